//! How a run is routed, and what a team plans and says.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AgentId, Mode, Tier};

/// What a prompt is taken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Chat,
    Question,
    #[default]
    Change,
    Team,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Complexity {
    Simple,
    Moderate,
    Complex,
    Large,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub mode: Mode,
    pub tier: Tier,
    #[serde(default)]
    pub verdict: Verdict,
    /// For a team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub complexity: Option<Complexity>,
    pub reasons: Vec<String>,
}

/// One `delegate` call: a section, or a worker's task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub title: String,
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// Rules for what the agent, and those below it, must not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deny: Option<Vec<crate::config::Rule>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<Vec<Assignment>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub sections: Vec<Assignment>,
    /// Rough. `None` if a price is unknown.
    pub estimated_cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critique: Option<String>,
    /// All of the above, as plain text.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PeerAction {
    Send,
    Broadcast,
    Claim,
    Release,
    Barrier,
    /// `request_workers`.
    Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PeerTraffic {
    pub agent_id: AgentId,
    /// The sender's title.
    pub from: String,
    pub action: PeerAction,
    /// Who got it.
    pub to: Vec<AgentId>,
    /// All of it, as one line.
    pub text: String,
}

/// The agent that wrote a hunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HunkAuthor {
    pub agent_id: AgentId,
    pub title: String,
    pub tier: Tier,
    pub model: String,
    /// What it had been asked to do.
    pub reason: String,
}
