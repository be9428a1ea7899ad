//! The result of running the project's own tests on a draft.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    pub output: String,
    pub status: CheckStatus,
    /// The text is no longer what was tested.
    pub stale: bool,
    /// It was skipped, and not by the user's choice.
    pub could_not_run: bool,
    pub sandbox: SandboxLevel,
    /// Files with tests that the proposal changes or deletes, which can make any check pass.
    pub changed_tests: Vec<String>,
    /// The hunks that it ran on, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<crate::HunkId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CheckStatus {
    Running,
    Passed,
    Failed,
    /// It fails in the same way without the draft.
    FailedBefore,
    /// It passed, but nothing kept it from reading the user's files in place of the draft.
    Unverified,
    Skipped,
}

impl Check {
    pub fn running(command: &str, sandbox: SandboxLevel, changed_tests: Vec<String>) -> Self {
        Self {
            command: command.to_owned(),
            output: String::new(),
            status: CheckStatus::Running,
            stale: false,
            could_not_run: false,
            sandbox,
            changed_tests,
            hunks: None,
        }
    }

    /// Whether nothing speaks against the proposal.
    pub fn holds(&self) -> bool {
        !self.could_not_run && !matches!(self.status, CheckStatus::Running | CheckStatus::Failed)
    }

    /// Whether it has passed on the present text. An old failure does not count: it may have kept any test from running.
    pub fn vouches(&self) -> bool {
        !self.stale && self.hunks.is_none() && self.status == CheckStatus::Passed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxLevel {
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}

impl SandboxLevel {
    pub fn is_confined(self) -> bool {
        self != Self::None
    }
}

impl fmt::Display for SandboxLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
