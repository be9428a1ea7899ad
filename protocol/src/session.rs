//! Finding, reading and managing sessions.

use serde::{Deserialize, Serialize};

use crate::{ProposalId, RunId, RunStatus, SessionId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListSessionsParams {
    /// Words to search for.
    pub query: Option<String>,
    pub limit: Option<u32>,
    /// Those of every workspace, and not only of the open folders.
    pub all: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionList {
    pub sessions: Vec<SessionSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub session_id: SessionId,
    pub title: String,
    pub workspace: String,
    /// Milliseconds since 1970.
    pub updated_at: i64,
    /// The session that it is a branch of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<SessionId>,
    /// In a search: the words around the match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    #[serde(flatten)]
    pub summary: SessionSummary,
    pub turns: Vec<Turn>,
    /// Its newest proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal_id: Option<ProposalId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub run_id: RunId,
    pub prompt: String,
    /// Milliseconds since 1970.
    pub started_at: i64,
    /// `None` while it runs.
    pub status: Option<RunStatus>,
    pub answer: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RenameSessionParams {
    pub session_id: SessionId,
    pub title: String,
}
