//! Questions that only a person can answer.

use serde::{Deserialize, Serialize};

use crate::RunId;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApproveParams {
    pub run_id: RunId,
    #[serde(flatten)]
    pub question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub kind: ApprovalKind,
    pub title: String,
    pub detail: String,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub decision: Decision,
    pub label: String,
}

impl Question {
    /// `yeses` are the ways to agree. Denying is always on offer.
    pub fn new(kind: ApprovalKind, title: String, detail: String, yeses: &[Decision]) -> Self {
        let label = |decision| match decision {
            Decision::Once => "Allow once",
            Decision::Session => "Allow for this session",
            Decision::Always => "Always allow in this workspace",
            Decision::Confined => "Allow all confined commands in this workspace",
            Decision::Deny => "Deny",
        };
        let choices = yeses
            .iter()
            .chain(&[Decision::Deny])
            .map(|decision| Choice { decision: *decision, label: label(*decision).to_owned() });
        Self { kind, title, detail, choices: choices.collect() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ApprovalKind {
    Command,
    Network,
    RealTree,
    Tool,
    Edit,
    Checks,
    Grant,
    Install,
    Trust,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApproveResult {
    pub decision: Decision,
    /// For the model, with a denial.
    pub reason: Option<String>,
}

impl From<Decision> for ApproveResult {
    fn from(decision: Decision) -> Self {
        Self { decision, reason: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Once,
    Session,
    Always,
    /// All confined commands, in this workspace.
    Confined,
    Deny,
}
