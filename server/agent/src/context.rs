//! What a tool call can reach: one agent's draft, and what that agent has seen of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cascade_protocol::AgentId;
use cascade_protocol::config::EditForm;
use cascade_text::{Rope, content_hash};
use cascade_workspace::{Draft, WorkspacePath};
use parking_lot::Mutex;

use crate::{Asker, Run};

/// Each file that an agent has read, with the hash of the version that it knows.
pub type ReadLog = BTreeMap<String, String>;

pub struct ToolContext {
    pub run: Arc<Run>,
    pub agent_id: AgentId,
    pub asker: Asker,
    pub draft: Arc<Draft>,
    pub edit_form: EditForm,
    /// How much of the model's context the first message may take.
    pub brief_bytes: usize,
    /// How much one result may take.
    pub result_bytes: usize,
    pub(crate) read: Mutex<ReadLog>,
    pub(crate) queried: Mutex<HashSet<(WorkspacePath, String)>>,
}

impl ToolContext {
    pub fn note_read(&self, path: &WorkspacePath, text: &Rope) {
        self.read.lock().insert(path.to_string(), content_hash(text));
    }

    pub fn has_read(&self, path: &WorkspacePath) -> bool {
        self.read.lock().contains_key(path.name())
    }

    /// Whether `text` is the version of the file that the agent knows.
    pub fn knows(&self, path: &WorkspacePath, text: &Rope) -> bool {
        self.read.lock().get(path.name()).is_some_and(|hash| *hash == content_hash(text))
    }

    /// Notes that this doubtful text is being sent back. True if it already was: the model insists.
    pub fn insists_on(&self, path: &WorkspacePath, text: &Rope) -> bool {
        !self.queried.lock().insert((path.clone(), content_hash(text)))
    }

    pub fn is_cancelled(&self) -> bool {
        self.run.cancel.is_cancelled()
    }

    /// For a [`BlockingTool`](crate::BlockingTool), which has a thread to itself.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::runtime::Handle::current().block_on(work)
    }
}
