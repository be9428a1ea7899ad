//! Starting and stopping runs.

use std::fmt;

use gen_lsp_types::{Diagnostic, Location, Uri};
use serde::{Deserialize, Serialize};

use crate::{AgentId, RunId, SessionId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunParams {
    pub prompt: String,
    pub session_id: Option<SessionId>,
    pub mode: Option<Mode>,
    pub tier: Option<Tier>,
    pub selection: Option<Location>,
    pub active_file: Option<Uri>,
    pub diagnostics: Option<Vec<Diagnostic>>,
    /// Each is the base64 of a PNG, JPEG, GIF or WebP file.
    pub images: Option<Vec<String>>,
    /// Show the plan, and change nothing.
    pub plan: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContinueParams {
    pub session_id: SessionId,
    /// Takes up the offer of a run that ended as `budget`.
    pub raise_cap: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunStarted {
    pub run_id: RunId,
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRef {
    pub run_id: RunId,
    /// For a cancel: just this agent, and those below it.
    pub agent_id: Option<AgentId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRef {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SteerParams {
    pub run_id: RunId,
    /// With none, every agent.
    pub agent_id: Option<AgentId>,
    pub prompt: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Auto,
    Ask,
    Rewrite,
    Solo,
    Team,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    T1,
    T2,
    T3,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::T1, Self::T2, Self::T3];

    pub fn stronger(self) -> Self {
        Self::ALL[(self as usize).saturating_sub(1)]
    }

    /// As prose writes it.
    pub fn name(self) -> &'static str {
        ["T1", "T2", "T3"][self as usize]
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
