//! The loop: ask the model, run its calls, and ask again.

use std::sync::Arc;

use cascade_models::{Fault, Image, Lineup, Message, Model, ModelError, ToolCall, ToolResult};
use cascade_protocol::config::Rule;
use cascade_protocol::{AgentId, AgentRole, AgentState, AgentStatus, CapHit, EventKind};
use cascade_workspace::Draft;

use crate::ask::Manner;
use crate::calls::Toolbox;
use crate::repeats::Repeats;
use crate::{Effect, Notes, Record, Run, Thread, ThreadId, Tool, ToolContext};

const MAX_STEPS: usize = 600;

pub struct Role {
    pub kind: AgentRole,
    pub title: String,
    pub prompt: &'static str,
    /// In place of `prompt` for a model with no tool support, which is small and easily confused.
    pub short_prompt: &'static str,
    pub tools: Vec<Arc<dyn Tool>>,
    /// What the agent above has ruled out for this one.
    pub forbidden: Vec<Rule>,
}

#[derive(Default)]
pub struct Task {
    pub text: String,
    /// What was asked, which `text` ends with. It outlasts compaction, and the rest does not.
    pub instruction: Option<String>,
    pub images: Vec<Image>,
}

impl From<String> for Task {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Debug, Default)]
pub struct Answer {
    pub text: String,
    pub is_cut_off: bool,
}

/// Why an agent ended with no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Stop {
    #[error("cancelled")]
    Cancelled,
    #[error("{0}")]
    Budget(CapHit),
    #[error("{0}")]
    Failed(String),
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        match error.fault {
            Fault::Budget(hit) => Self::Budget(hit),
            _ => Self::Failed(error.to_string()),
        }
    }
}

pub struct Agent {
    pub(crate) context: Arc<ToolContext>,
    pub(crate) lineup: Lineup,
    pub(crate) prompts: (&'static str, &'static str),
    pub(crate) manner: Option<Manner>,
    pub(crate) toolbox: Toolbox,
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

/// A reply, and the results that its calls already have.
struct Step {
    answer: Answer,
    calls: Vec<ToolCall>,
    results: Vec<Option<ToolResult>>,
}

impl Agent {
    /// `parent` comes with this agent's name among the parent's threads.
    pub fn new(
        run: Arc<Run>,
        role: Role,
        lineup: Lineup,
        draft: Arc<Draft>,
        parent: Option<(&ToolContext, &str)>,
    ) -> Self {
        let Role { kind, title, prompt, short_prompt, tools, forbidden } = role;
        let mut asker = parent.map(|(parent, _)| parent.asker.clone()).unwrap_or_default();
        // The title is a model's text, and must not pass for a line of the dialog.
        asker.names.insert(
            0,
            format!("{} {:?}", lineup.tier().name(), cascade_text::lines::clip(&title, 80)),
        );
        asker.forbidden.extend(forbidden);
        let thread =
            parent.map_or_else(ThreadId::default, |(parent, name)| parent.thread.child(name));
        let context = Arc::new(ToolContext::new(run, thread, asker, draft, lineup.model()));
        Self {
            toolbox: Toolbox::new(tools, context.clone()),
            context,
            lineup,
            prompts: (prompt, short_prompt),
            manner: None,
            messages: Vec::new(),
            own_messages: 0,
            kind,
            title,
            parent: parent.map(|(parent, _)| parent.agent_id.clone()),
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

    /// Takes over `previous`'s thread without its messages, and returns a digest of them for the
    /// first task. That task says itself what the checks found.
    pub fn take_over(&mut self, previous: Self) -> String {
        let Thread { messages, notes } = previous.thread();
        let without_checks =
            Thread { messages, notes: Notes { failed_checks: None, ..notes.clone() } };
        self.steers_seen = previous.steers_seen;
        previous.conclude(&Ok(()));
        self.restart(Notes { read: Default::default(), ..notes });
        without_checks.digest(self.context.brief_bytes / 2)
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
        self.context.log([]);
        self.report(match outcome {
            Ok(_) => AgentState::Done,
            Err(Stop::Cancelled | Stop::Budget(_)) => AgentState::Cancelled,
            Err(Stop::Failed(_)) => AgentState::Failed,
        });
    }

    /// Works on `task` until the model finishes or replies with no call.
    pub async fn work(&mut self, task: impl Into<Task>) -> Result<Answer, Stop> {
        let Task { text, instruction, images } = task.into();
        self.context.note(Notes { instructions: Vec::from_iter(instruction), ..Notes::default() });
        self.push(Message::User { text, images, is_aside: false });
        self.go_on(None).await
    }

    /// Goes on from where the inherited thread stopped, and asks nothing that has been answered.
    /// The model hears `aside` if it is asked again.
    pub async fn resume(&mut self, aside: Option<String>) -> Result<Answer, Stop> {
        self.take_back_asides();
        self.asides.extend(aside);
        let newest = self.thread().newest_step();
        let Some(Message::Assistant(reply)) =
            self.messages.get(newest).map(|message| (**message).clone())
        else {
            return self.go_on(None).await;
        };
        let results = self.messages.drain(newest + 1..).map(|message| match &*message {
            Message::Tool(result) if !result.is_unfinished => Some(result.clone()),
            _ => None,
        });
        let answer = Answer { text: reply.text, is_cut_off: false };
        let step = Step { answer, calls: reply.calls, results: results.collect() };
        self.go_on(Some(step)).await
    }

    /// Asides that got no reply wait again, if the calls before them are to be made again.
    fn take_back_asides(&mut self) {
        let mut thread = self.thread();
        let count = thread
            .messages
            .iter()
            .rev()
            .take_while(|message| matches!(***message, Message::User { is_aside: true, .. }))
            .count();
        let asides = thread.messages.split_off(thread.messages.len() - count);
        if count > 0 && thread.has_open_calls() {
            self.asides.extend(asides.iter().map(|message| message.text().to_owned()));
            self.replace_thread(thread);
        }
    }

    /// For the top agent, once all else is done. If true, the run takes no more steering.
    pub fn has_heeded_all(&self) -> bool {
        self.context
            .run
            .steering
            .close_if_heard(self.steers_seen, &self.context.notes.lock().instructions)
    }

    /// Works on what the user has said meanwhile, with `aside` ahead of it.
    pub async fn heed(&mut self, aside: Option<String>) -> Result<Answer, Stop> {
        self.asides.extend(aside);
        self.go_on(None).await
    }

    /// An agent with no tools gives one reply to one task, so steering waits for another.
    fn unseen_steers(&self) -> (Vec<String>, usize) {
        match self.toolbox.specs().is_empty() {
            true => (Vec::new(), self.steers_seen),
            false => self
                .context
                .run
                .steering
                .news(self.steers_seen, &self.context.notes.lock().instructions),
        }
    }

    async fn go_on(&mut self, mut begun: Option<Step>) -> Result<Answer, Stop> {
        let mut repeats = Repeats::default();
        let mut may_nudge = self.toolbox.has(Effect::Writes);
        for _ in 0..MAX_STEPS {
            let Step { mut answer, calls, results } = match begun.take() {
                Some(step) => step,
                None => self.next_step().await?,
            };
            if calls.is_empty() && answer.is_cut_off && std::mem::take(&mut may_nudge) {
                self.asides.push(
                    "Your reply was cut off at the output limit. Go on, in smaller steps."
                        .to_owned(),
                );
                continue;
            }
            let (results, summary) = self.toolbox.run(&calls, results).await;
            let is_stuck = repeats.is_stuck(&calls, &results);
            self.own_messages += results.len();
            self.messages.extend(results.into_iter().map(|result| Arc::new(Message::Tool(result))));

            let has_ended = calls.is_empty() || summary.is_some();
            if has_ended && self.unseen_steers().0.is_empty() {
                answer.is_cut_off &= summary.is_none();
                answer.text = summary.filter(|summary| !summary.is_empty()).unwrap_or(answer.text);
                return Ok(answer);
            }
            if is_stuck && !has_ended {
                let model = self.model().id();
                return Err(Stop::Failed(format!(
                    "{model} was stopped for repeating itself. Reword the prompt, or use a stronger tier."
                )));
            }
        }
        Err(Stop::Failed(format!(
            "the agent was stopped after {MAX_STEPS} model calls. Split the task, or continue the run."
        )))
    }

    async fn next_step(&mut self) -> Result<Step, Stop> {
        self.context.run.check_stopped()?;
        let steers;
        (steers, self.steers_seen) = self.unseen_steers();
        let told =
            steers.iter().map(|prompt| format!("While you were working, the user added: {prompt}"));
        let text = Vec::from_iter(self.asides.drain(..).chain(told)).join("\n\n");
        if !text.is_empty() {
            self.context.note(Notes { instructions: steers, ..Notes::default() });
            self.push(Message::User { text, images: Vec::new(), is_aside: true });
        }

        let (reply, usage) = self.ask().await?;
        let answer = Answer { text: reply.message.text.clone(), is_cut_off: reply.is_cut_off };
        let calls = reply.message.calls.clone();
        self.push(Message::Assistant(reply.message));
        // Only now, so that a call that the client sees as finished is never paid for again.
        self.context.run.host.emit(EventKind::Usage(usage));
        Ok(Step { answer, results: vec![None; calls.len()], calls })
    }

    fn push(&mut self, message: Message) {
        let message = Arc::new(message);
        self.context.log([Record::Message(message.clone())]);
        self.messages.push(message);
        self.own_messages += 1;
    }
}
