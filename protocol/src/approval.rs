//! Questions that only a person can answer.

use serde::{Deserialize, Serialize};

use crate::{Assignment, Plan, RunId};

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
    /// For the kind `plan`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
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
        Self { kind, title, detail, choices: choices.collect(), plan: None }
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
    Plan,
    /// An agent's own question, which grants nothing.
    Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApproveResult {
    pub decision: Decision,
    /// For the model, with a denial.
    pub reason: Option<String>,
    /// To a question: a choice's label, or the user's own words.
    pub answer: Option<String>,
    /// With a yes to a plan: its sections, as the user has edited them.
    pub sections: Option<Vec<Assignment>>,
}

impl From<Decision> for ApproveResult {
    fn from(decision: Decision) -> Self {
        Self { decision, reason: None, answer: None, sections: None }
    }
}

impl From<&Choice> for ApproveResult {
    fn from(Choice { decision, label }: &Choice) -> Self {
        Self { answer: (*decision != Decision::Deny).then(|| label.clone()), ..(*decision).into() }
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
