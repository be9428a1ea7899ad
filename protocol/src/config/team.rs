//! The part of the config that is about routing and teams.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Verdict;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Routing {
    /// They come before the built-in rules, and the first that matches decides.
    pub rules: Vec<RoutingRule>,
    /// Whether work that fails moves to a stronger tier.
    pub escalate: bool,
}

impl Default for Routing {
    fn default() -> Self {
        Self { rules: Vec::new(), escalate: true }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RoutingRule {
    /// Whole words, in any letter case. A final `*` stands for the rest of a word, and `*` alone for any prompt.
    pub phrases: Vec<String>,
    pub verdict: Option<Verdict>,
    /// Where a single agent starts.
    pub tier: Option<crate::Tier>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PlanApproval {
    #[default]
    Never,
    /// A prompt that is judged complex, or a plan of three sections or more.
    Complex,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Execution {
    Auto,
    Parallel,
    Sequential,
}
