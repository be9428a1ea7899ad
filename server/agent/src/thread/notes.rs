//! What must outlast an agent's messages.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Commands fail for many idle reasons, so only the latest are kept.
const MAX_FAILED_COMMANDS: usize = 5;

/// The log holds these as changes, which [`absorb`](Self::absorb) adds up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    /// In the words of whoever gave them, without attachments. The first is the goal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
    /// Each file that the agent has read, with the hash of the version that it knows.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub read: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub changed: BTreeSet<String>,
    /// What the checks last said. It is empty once they pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_checks: Option<Vec<String>>,
    /// Each command and its output. With none, it has since succeeded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_commands: Vec<(String, Option<String>)>,
    /// What of the agent's work could not be merged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    /// By call, the sections that the user has approved in its place.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub approved: BTreeMap<String, Vec<cascade_protocol::Assignment>>,
}

impl Notes {
    pub fn absorb(&mut self, later: Self) {
        self.instructions.extend(later.instructions);
        self.read.extend(later.read);
        self.changed.extend(later.changed);
        self.failed_checks = later.failed_checks.or(self.failed_checks.take());
        for (command, output) in later.failed_commands {
            self.failed_commands.retain(|(known, _)| *known != command);
            self.failed_commands.push((command, output));
        }
        self.failed_commands
            .drain(..self.failed_commands.len().saturating_sub(MAX_FAILED_COMMANDS));
        self.conflicts.extend(later.conflicts);
        self.approved.extend(later.approved);
    }
}
