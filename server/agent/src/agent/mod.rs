//! An agent: its model, its place in the tree, and its thread.

mod steps;

use std::sync::Arc;

use cascade_models::{Lineup, Message, Model};
use cascade_protocol::{AgentId, AgentRole, AgentState, AgentStatus, EventKind, HunkAuthor, Tier};
use cascade_text::lines::clip;
use cascade_workspace::Draft;

use crate::ask::Manner;
use crate::calls::Toolbox;
use crate::{Asker, Desk, Notes, Role, Run, Stop, Thread, ThreadId, ToolContext};

pub enum Place<'a> {
    /// It has the session's own conversation.
    Top,
    /// At the top, but with a conversation of its own.
    Apart,
    /// With its name among its parent's threads.
    Under(&'a ToolContext, &'a str),
}

pub struct Agent {
    pub(crate) context: Arc<ToolContext>,
    pub(crate) lineup: Lineup,
    pub(crate) prompts: (&'static str, &'static str),
    pub(crate) manner: Option<Manner>,
    pub(crate) toolbox: Arc<Toolbox>,
    pub(crate) messages: Vec<Arc<Message>>,
    /// How many of them this agent has added.
    pub(crate) own_messages: usize,
    kind: AgentRole,
    title: String,
    parent: Option<AgentId>,
    steers_seen: usize,
    is_judged: bool,
    /// For the model, if it is asked again.
    asides: Vec<String>,
}

impl Agent {
    pub fn new(
        run: Arc<Run>,
        role: Role,
        lineup: Lineup,
        draft: Arc<Draft>,
        place: Place<'_>,
    ) -> Self {
        let (thread, cancel, parent) = match place {
            Place::Top => (ThreadId::default(), run.cancel.clone(), None),
            Place::Apart => {
                (ThreadId::default().child(&AgentId::random().0), run.cancel.clone(), None)
            }
            Place::Under(parent, name) => {
                (parent.thread.child(name), parent.desk.cancel.child_token(), Some(parent))
            }
        };
        let above = (
            parent.map(|parent| parent.agent_id.clone()),
            parent.map(|parent| parent.asker.clone()).unwrap_or_default(),
        );
        Self::seat(run, role, lineup, draft, (thread, Arc::new(Desk::new(cancel))), above)
    }

    fn seat(
        run: Arc<Run>,
        role: Role,
        lineup: Lineup,
        draft: Arc<Draft>,
        place: (ThreadId, Arc<Desk>),
        (parent, mut asker): (Option<AgentId>, Asker),
    ) -> Self {
        let Role { kind, title, prompt, short_prompt, tools, forbidden } = role;
        // The title is a model's text, and must not pass for a line of the dialog.
        asker.names.insert(0, format!("{} {:?}", lineup.tier().name(), clip(&title, 80)));
        asker.forbidden.extend(forbidden);
        asker.cancel = place.1.cancel.clone();
        let context = Arc::new(ToolContext::new(run, place, asker, draft, lineup.model()));
        context.run.directory.0.lock().insert(context.agent_id.clone(), context.desk.clone());
        Self {
            toolbox: Arc::new(Toolbox::new(tools, context.clone())),
            context,
            lineup,
            prompts: (prompt, short_prompt),
            manner: None,
            messages: Vec::new(),
            own_messages: 0,
            kind,
            title,
            parent,
            steers_seen: 0,
            // A planner's verdict would be on its team's work.
            is_judged: kind == AgentRole::Planner,
            asides: Vec::new(),
        }
    }

    pub fn context(&self) -> &Arc<ToolContext> {
        &self.context
    }

    pub fn model(&self) -> &Model {
        self.lineup.model()
    }

    pub fn lineup(&self) -> &Lineup {
        &self.lineup
    }

    pub fn tier(&self) -> Tier {
        self.lineup.tier()
    }

    pub fn has_tools(&self) -> bool {
        !self.toolbox.specs().is_empty()
    }

    /// Whether it has changed files with its own tools.
    pub fn has_edited(&self) -> bool {
        let own = &self.messages[self.messages.len().saturating_sub(self.own_messages)..];
        own.iter().any(|message| matches!(&**message, Message::Tool(result) if !result.is_error && self.toolbox.writes(&result.name)))
    }

    pub fn files_read(&self) -> Vec<String> {
        self.context.notes.lock().read.keys().cloned().collect()
    }

    /// Notes what the checks say. The verdict on the agent's first attempt goes on its model's record.
    pub fn note_checks(&mut self, complaints: &[String], passed: Option<bool>) {
        self.context.note(Notes { failed_checks: Some(complaints.to_vec()), ..Notes::default() });
        if self.manner.is_some()
            && !std::mem::replace(&mut self.is_judged, true)
            && let Some(passed) = passed
        {
            let (agent_id, model) = (self.context.agent_id.clone(), self.model().name());
            self.context.run.host.emit(EventKind::Outcome { agent_id, model, passed });
        }
    }

    /// Goes on with a thread that the log already has.
    pub fn inherit(&mut self, Thread { messages, notes }: Thread) {
        (self.messages, *self.context.notes.lock()) = (messages, notes);
    }

    /// Starts the thread anew, from these notes.
    pub fn restart(&mut self, notes: Notes) {
        self.replace_thread(Thread { messages: Vec::new(), notes });
    }

    /// Ends this agent in `state`, and puts a new one in its place. Returns what [`condense`](Self::condense) does.
    pub fn give_way(&mut self, role: Role, lineup: Lineup, state: AgentState) -> String {
        let ToolContext { run, thread, desk, asker, draft, .. } = &*self.context;
        let above = Asker { names: asker.names[1..].to_vec(), ..asker.clone() };
        let successor = Self::seat(
            run.clone(),
            role,
            lineup,
            draft.clone(),
            (thread.clone(), desk.clone()),
            (self.parent.clone(), above),
        );
        let previous = std::mem::replace(self, successor);
        self.inherit(previous.thread());
        // What it makes of another's failure says little about its model.
        (self.steers_seen, self.is_judged) = (previous.steers_seen, true);
        previous.end(state);
        self.report(AgentState::Running);
        self.condense()
    }

    /// Drops the thread's messages, and returns a digest of them for the next task. That task says
    /// itself what the checks found.
    pub fn condense(&mut self) -> String {
        let Thread { messages, notes } = self.thread();
        let without_checks = Thread {
            messages,
            notes: Notes { failed_checks: None, changed: Default::default(), ..notes.clone() },
        };
        self.restart(Notes { read: Default::default(), ..notes });
        without_checks.digest(self.context.brief_bytes)
    }

    pub(crate) fn thread(&self) -> Thread {
        Thread { messages: self.messages.clone(), notes: self.context.notes.lock().clone() }
    }

    pub(crate) fn replace_thread(&mut self, thread: Thread) {
        self.context.log(thread.records());
        self.inherit(thread);
    }

    pub fn report(&self, state: AgentState) {
        self.context.run.host.emit(EventKind::Agent(AgentStatus {
            agent_id: self.context.agent_id.clone(),
            parent_id: self.parent.clone(),
            role: self.kind,
            tier: self.lineup.tier(),
            provider: self.model().provider().to_owned(),
            model: self.model().id().to_owned(),
            title: self.title.clone(),
            state,
        }));
    }

    /// Reports how the agent's work ended, and logs what the loop has not.
    pub fn conclude<T>(self, outcome: &Result<T, Stop>) {
        self.end(match outcome {
            Ok(_) => AgentState::Done,
            Err(Stop::Cancelled | Stop::Budget(_)) => AgentState::Cancelled,
            Err(Stop::Failed(_) | Stop::Stalled(_)) => AgentState::Failed,
        });
    }

    fn end(self, state: AgentState) {
        self.context.run.directory.0.lock().remove(&self.context.agent_id);
        self.context.log([]);
        self.report(state);
    }

    /// Puts the agent's name, and what it was last asked for, under the edits that follow.
    fn sign(&self) {
        let (asked, is_repair) = {
            let notes = self.context.notes.lock();
            (
                notes.instructions.last().map(|words| clip(words, 300).to_owned()),
                notes.failed_checks.iter().flatten().next().is_some(),
            )
        };
        let reason = format!(
            "{}{}",
            if is_repair { "To make a check pass, for: " } else { "" },
            asked.unwrap_or_default()
        );
        let (agent_id, title, model) =
            (self.context.agent_id.clone(), self.title.clone(), self.model().id().to_owned());
        self.context.draft.sign(HunkAuthor { agent_id, title, tier: self.tier(), model, reason });
    }
}
