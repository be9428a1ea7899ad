//! Questions that only a person can answer.

use serde::{Deserialize, Serialize};

use crate::RunId;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApproveParams {
    pub run_id: RunId,
    pub kind: ApprovalKind,
    pub title: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalKind {
    Edit,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApproveResult {
    pub decision: Decision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Once,
    Session,
    Always,
    Deny,
}
