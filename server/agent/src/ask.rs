//! One reply from the agent's model, with the request fitted to whichever model gives it.

use cascade_models::{Outcome, Preamble, Reply, Request};
use cascade_protocol::{AgentState, CallUsage, EventKind};

use crate::text_form::{self, TextForm};
use crate::{Agent, Record, Stop};

/// How the agent speaks to its present model.
pub(crate) struct Manner {
    preamble: Preamble,
    /// For a model that takes no tools.
    text_form: Option<TextForm>,
}

impl Agent {
    /// The calls in the reply are ready to run.
    pub(crate) async fn ask(&mut self) -> Result<(Reply, CallUsage), Stop> {
        let (context, mut name) = (self.context.clone(), self.model().name());
        loop {
            if name != self.model().name() {
                name = self.model().name();
                self.report(AgentState::Running);
            }
            let wants_text = !self.model().takes_tools() && !self.toolbox.specs().is_empty();
            let manner =
                self.manner.take().filter(|manner| manner.text_form.is_some() == wants_text);
            let manner = manner.unwrap_or_else(|| self.new_manner(wants_text));
            let outcome = context.desk.cancel.run_until_cancelled(self.send(&manner)).await;
            let manner = self.manner.insert(manner);
            match outcome.ok_or(Stop::Cancelled)?? {
                Outcome::Reply(mut reply, usage) => {
                    manner.read_calls(&mut reply);
                    context.early.recognise(&mut reply.message.calls);
                    return Ok((reply, usage));
                }
                Outcome::Refit => {}
                Outcome::DropReasoning => {
                    let mut thread = self.thread();
                    thread.drop_reasoning();
                    self.replace_thread(thread);
                }
            }
        }
    }

    fn new_manner(&self, in_text: bool) -> Manner {
        let (specs, (prompt, short_prompt)) = (self.toolbox.specs(), self.prompts);
        let text_form = in_text.then(|| TextForm::new(specs, self.context.edit_form));
        let (mut system, tools) = match &text_form {
            Some(form) => (format!("{short_prompt}\n{}", form.manual()), Vec::new()),
            None => (prompt.trim_end().to_owned(), specs.to_vec()),
        };
        system.extend(self.context.run.identity.iter().map(|identity| format!("\n\n{identity}")));
        self.context.log([Record::Prompt { system: system.clone(), tools: tools.clone() }]);
        Manner { preamble: Preamble::new(system, tools), text_form }
    }

    async fn send(&mut self, Manner { preamble, text_form }: &Manner) -> Result<Outcome, Stop> {
        let (limit, fixed) = (
            self.model().prompt_bytes(),
            preamble.bytes() + text_form.as_ref().map_or(0, TextForm::bytes),
        );
        let request = Request { preamble, messages: &self.messages, early: None };
        let (bytes, weighed) = (request.bytes(), self.model().weigh(request));
        let mut size = bytes + fixed - preamble.bytes();
        if size.max(weighed) > limit {
            // The provider's own count shows how dense this text is.
            let room = (limit as f64 * bytes as f64 / weighed as f64) as usize;
            // An agent with no tools could not get back what was cut from its task.
            let pinned = if self.toolbox.specs().is_empty() { self.own_messages } else { 0 };
            let mut thread = self.thread();
            if thread.fit(room.saturating_sub(fixed), pinned) {
                let (agent_id, after) = (self.context.agent_id.clone(), fixed + thread.bytes());
                if thread.instructions_outgrow(room.saturating_sub(fixed)) {
                    let message = format!(
                        "Your instructions no longer fit the context of {} in full, so the longest and oldest were cut.",
                        self.model().id()
                    );
                    self.context.run.host.emit(EventKind::Warning { message });
                }
                self.replace_thread(thread);
                self.context.run.host.emit(EventKind::Compacted {
                    agent_id,
                    from_bytes: size,
                    to_bytes: after,
                });
                size = after;
            }
        }
        // The limit is a cautious guess, so a near miss is left to the provider to judge.
        if size > 2 * limit {
            return Ok(self.lineup.outgrow().await.map(|()| Outcome::Refit)?);
        }
        let as_text = preamble
            .tools
            .is_empty()
            .then(|| text_form::render(text_form.as_ref(), &self.messages));
        let start = |call| self.toolbox.start_early(call);
        let early = self.toolbox.early_tool().map(|tool| (tool, &start as _));
        let request =
            Request { preamble, messages: as_text.as_deref().unwrap_or(&self.messages), early };
        Ok(self.lineup.reply(&self.context.agent_id, request).await?)
    }
}

impl Manner {
    fn read_calls(&self, Reply { message, is_cut_off }: &mut Reply) {
        if let Some(last) = message.calls.last_mut().filter(|_| *is_cut_off) {
            last.fault = Some(text_form::CUT_OFF.to_owned());
        } else if let Some(form) = self.text_form.as_ref().filter(|_| message.calls.is_empty()) {
            message.calls = form.parse(&message.text, *is_cut_off);
        }
    }
}
