//! Reviewing proposals.

use gen_lsp_types::{Range, Uri, WorkspaceEdit};
use serde::{Deserialize, Serialize};

use crate::{Check, HunkId, ProposalId, RunId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProposalRef {
    pub proposal_id: ProposalId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposalView {
    /// The pending hunks, against the present text.
    pub edit: WorkspaceEdit,
    pub hunks: Vec<Hunk>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    pub id: HunkId,
    pub run_id: RunId,
    pub kind: HunkKind,
    pub uri: Uri,
    pub range: Range,
    pub old_text: String,
    pub new_text: String,
    /// For a conflict, the text that is there now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_uri: Option<Uri>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executable: Option<bool>,
    pub state: HunkState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<crate::HunkAuthor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HunkKind {
    Edit,
    Create,
    Delete,
    Rename,
    Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HunkState {
    Pending,
    Applied,
    Unconfirmed,
    Rejected,
    Conflict,
}

impl HunkState {
    /// Whether the hunk still waits for the user or the editor.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Applied | Self::Rejected)
    }
}

/// Each field that is set narrows the choice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HunkFilter {
    pub hunks: Option<Vec<HunkId>>,
    pub uri: Option<Uri>,
    pub run_id: Option<RunId>,
}

/// For `apply`, `undo` and `check`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplyParams {
    pub proposal_id: ProposalId,
    #[serde(flatten)]
    pub filter: HunkFilter,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ApplyResult {
    pub applied: Vec<HunkId>,
    pub conflicts: Vec<HunkId>,
    pub unconfirmed: Vec<HunkId>,
    /// Why a hunk that was asked for is in none of the lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RejectParams {
    pub proposal_id: ProposalId,
    #[serde(flatten)]
    pub filter: HunkFilter,
    /// Goes to the model with the next prompt.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EditHunkParams {
    pub proposal_id: ProposalId,
    pub hunk: HunkId,
    pub new_text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RedoHunkParams {
    pub proposal_id: ProposalId,
    pub hunk: HunkId,
}
