//! The loop: ask the model, run its calls, and ask again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cascade_models::{Message, ToolCall, ToolResult};
use cascade_protocol::EventKind;

use crate::directory::Inbox;
use crate::repeats::Repeats;
use crate::{Agent, Answer, Effect, Notes, Record, Stop, Task};

const MAX_STEPS: usize = 600;

/// A reply, and the results that its calls already have.
struct Step {
    answer: Answer,
    calls: Vec<ToolCall>,
    results: Vec<Option<ToolResult>>,
}

impl Agent {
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
        !self.context.desk.has_steers()
            && self
                .context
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
            self.sign();
            let (results, summary) = self.toolbox.run(&calls, results).await;
            let is_stuck = repeats.is_stuck(&calls, &results);
            self.own_messages += results.len();
            self.messages.extend(results.into_iter().map(|result| Arc::new(Message::Tool(result))));

            let has_ended = calls.is_empty() || summary.is_some();
            if has_ended
                && self.unseen_steers().0.is_empty()
                && !(self.has_tools() && self.context.desk.has_steers())
            {
                answer.is_cut_off &= summary.is_none();
                answer.text = summary.filter(|summary| !summary.is_empty()).unwrap_or(answer.text);
                return Ok(answer);
            }
            if is_stuck && !has_ended {
                let model = self.model().id();
                return Err(Stop::Stalled(format!("{model} was stopped for repeating itself.")));
            }
        }
        Err(Stop::Failed(format!(
            "the agent was stopped after {MAX_STEPS} model calls. Split the task, or continue the run."
        )))
    }

    async fn next_step(&mut self) -> Result<Step, Stop> {
        self.context.check_stopped()?;
        self.context.steps.fetch_add(1, Ordering::Relaxed);
        let (mut steers, Inbox { steers: own, letters }) = (
            Vec::new(),
            if self.has_tools() { self.context.desk.take() } else { Inbox::default() },
        );
        self.asides.extend(letters);
        let (for_all, seen) = self.unseen_steers();
        steers.extend(for_all.into_iter().chain(own));
        self.steers_seen = seen;
        let told =
            steers.iter().map(|prompt| format!("While you were working, the user added: {prompt}"));
        let text = Vec::from_iter(self.asides.drain(..).chain(told)).join("\n\n");
        if !text.is_empty() {
            self.context.note(Notes { instructions: steers, ..Notes::default() });
            self.push(Message::User { text, images: Vec::new(), is_aside: true });
        }

        let asked = self.ask().await;
        if asked.is_err() {
            self.toolbox.settle_early(&[]).await;
        }
        let (reply, usage) = asked?;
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
