//! What a tool call can reach: one agent's draft, and what that agent has seen of it.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cascade_models::{Model, ToolCall};
use cascade_protocol::AgentId;
use cascade_protocol::config::EditForm;
use cascade_text::{Rope, content_hash};
use cascade_workspace::{Draft, WorkspacePath};
use parking_lot::Mutex;

use crate::early::Early;
use crate::{Asker, Desk, Notes, Record, Run, Stop, ThreadId};

const MAX_RESULT_BYTES: usize = 64 * 1024;

pub struct ToolContext {
    pub run: Arc<Run>,
    pub agent_id: AgentId,
    pub thread: ThreadId,
    pub desk: Arc<Desk>,
    pub asker: Asker,
    pub draft: Arc<Draft>,
    pub edit_form: EditForm,
    /// How much of the model's context the first message may take.
    pub brief_bytes: usize,
    /// How much one result may take.
    pub result_bytes: usize,
    pub(crate) notes: Mutex<Notes>,
    unlogged: Mutex<Notes>,
    /// Agents below this one log their merges into it, from tasks of their own.
    logging: Mutex<()>,
    pub(crate) early: Early,
    pub(crate) steps: AtomicUsize,
    queried: Mutex<HashSet<(WorkspacePath, String)>>,
    unfinished: Mutex<HashSet<String>>,
}

impl ToolContext {
    pub(crate) fn new(
        run: Arc<Run>,
        (thread, desk): (ThreadId, Arc<Desk>),
        asker: Asker,
        draft: Arc<Draft>,
        model: &Model,
    ) -> Self {
        Self {
            run,
            agent_id: AgentId::random(),
            thread,
            desk,
            logging: Mutex::default(),
            early: Early::default(),
            steps: AtomicUsize::default(),
            asker,
            draft,
            edit_form: model.edit_form(),
            brief_bytes: model.prompt_bytes() / 2,
            result_bytes: (model.prompt_bytes() / 3).min(MAX_RESULT_BYTES),
            notes: Mutex::default(),
            unlogged: Mutex::default(),
            queried: Mutex::default(),
            unfinished: Mutex::default(),
        }
    }

    /// It reaches the log with the next [`log`](Self::log).
    pub fn note(&self, change: Notes) {
        self.unlogged.lock().absorb(change.clone());
        self.notes.lock().absorb(change);
    }

    /// Logs `records` in one step with what the agent has changed and noted since the last time, so
    /// that a kill never leaves an edit's result without the edit.
    pub fn log(&self, records: impl IntoIterator<Item = Record>) {
        let _turn = self.logging.lock();
        let files = self.draft.take_unlogged();
        self.note(Notes {
            changed: files.iter().map(|file| file.path.to_string()).collect(),
            ..Notes::default()
        });
        let notes = Some(std::mem::take(&mut *self.unlogged.lock()))
            .filter(|notes| *notes != Notes::default());
        let files = (!files.is_empty()).then_some(Record::Files(files));
        let records =
            Vec::from_iter(files.into_iter().chain(notes.map(Record::Notes)).chain(records));
        if !records.is_empty() {
            self.run.host.record(&self.agent_id, &self.thread, records);
        }
    }

    /// For what the user has said other than in a prompt.
    pub fn note_instruction(&self, words: String) {
        self.note(Notes { instructions: vec![words], ..Notes::default() });
    }

    pub fn approved(&self, call_uid: &str) -> Option<Vec<cascade_protocol::Assignment>> {
        self.notes.lock().approved.get(call_uid).cloned()
    }

    pub fn instructions(&self) -> Vec<String> {
        self.notes.lock().instructions.clone()
    }

    /// How often the agent has begun to ask its model.
    pub fn steps(&self) -> usize {
        self.steps.load(Ordering::Relaxed)
    }

    /// Waits for the whole reply, if the call has started before that. False if it is not in it.
    pub async fn call_stands(&self, call_uid: &str) -> bool {
        self.early.stands(call_uid).await
    }

    /// An error once this agent, or the whole run, is to stop.
    pub fn check_stopped(&self) -> Result<(), Stop> {
        self.run.check_stopped()?;
        if self.is_cancelled() { Err(Stop::Cancelled) } else { Ok(()) }
    }

    pub fn note_read(&self, path: &WorkspacePath, text: &Rope) {
        self.note(Notes {
            read: [(path.to_string(), content_hash(text))].into(),
            ..Notes::default()
        });
    }

    pub fn has_read(&self, path: &WorkspacePath) -> bool {
        self.notes.lock().read.contains_key(path.name())
    }

    /// Whether `text` is the version of the file that the agent knows.
    pub fn knows(&self, path: &WorkspacePath, text: &Rope) -> bool {
        self.notes.lock().read.get(path.name()).is_some_and(|hash| *hash == content_hash(text))
    }

    /// Notes that this doubtful text is being sent back. True if it already was: the model insists.
    pub fn insists_on(&self, path: &WorkspacePath, text: &Rope) -> bool {
        !self.queried.lock().insert((path.clone(), content_hash(text)))
    }

    /// For a call whose work has stopped partway. If the run ends before the model has answered
    /// that, continuing the run makes the call again.
    pub fn leave_unfinished(&self, call_uid: String) {
        self.unfinished.lock().insert(call_uid);
    }

    pub(crate) fn was_left_unfinished(&self, call: &ToolCall) -> bool {
        self.unfinished.lock().remove(&call.uid)
    }

    pub fn is_cancelled(&self) -> bool {
        self.desk.cancel.is_cancelled()
    }

    /// For a [`BlockingTool`](crate::BlockingTool), which has a thread to itself.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::runtime::Handle::current().block_on(work)
    }
}
