//! The loop: ask the model, run its calls, and ask again.

use std::sync::Arc;

use cascade_models::{Delta, Message, Model, ModelError, Reply, Request, ToolSpec};
use cascade_protocol::config::Rule;
use cascade_protocol::{AgentId, AgentState, AgentStatus, CallUsage, EventKind, Tier};
use cascade_workspace::Draft;
use parking_lot::Mutex;

use crate::calls::Toolbox;
use crate::history::{History, Inheritance};
use crate::repeats::Repeats;
use crate::text_form::{self, TextForm};
use crate::{Effect, Record, Run, Tool, ToolContext};

const MAX_STEPS: usize = 600;
const MAX_RESULT_BYTES: usize = 64 * 1024;

pub struct Role {
    pub title: String,
    pub tier: Tier,
    pub prompt: &'static str,
    /// In place of `prompt` for a model with no tool support, which is small and easily confused.
    pub short_prompt: &'static str,
    pub tools: Vec<Arc<dyn Tool>>,
    /// What the agent above has ruled out for this one.
    pub forbidden: Vec<Rule>,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub text: String,
    pub is_cut_off: bool,
}

/// Why an agent ended with no answer.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("cancelled")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        Self::Failed(error.to_string())
    }
}

pub struct Agent {
    context: Arc<ToolContext>,
    status: AgentStatus,
    model: Model,
    prompts: (&'static str, &'static str),
    toolbox: Toolbox,
    history: History,
}

/// The part of a request that never changes.
struct Preamble {
    system: String,
    tools: Vec<ToolSpec>,
    text_form: Option<TextForm>,
}

impl Agent {
    pub fn new(
        run: Arc<Run>,
        role: Role,
        model: Model,
        draft: Arc<Draft>,
        parent: Option<&ToolContext>,
    ) -> Self {
        let Role { title, tier, prompt, short_prompt, tools, forbidden } = role;
        let mut asker = parent.map(|parent| parent.asker.clone()).unwrap_or_default();
        // The title is a model's text, and must not pass for a line of the dialog.
        asker.names.insert(
            0,
            format!(
                "{} {:?}",
                tier.to_string().to_uppercase(),
                cascade_text::lines::clip(&title, 80)
            ),
        );
        asker.forbidden.extend(forbidden);
        let parent_id = parent.map(|parent| parent.agent_id.clone());
        let context = Arc::new(ToolContext {
            run,
            agent_id: AgentId::random(),
            asker,
            draft,
            edit_form: model.edit_form(),
            brief_bytes: model.prompt_bytes() / 2,
            result_bytes: (model.prompt_bytes() / 3).min(MAX_RESULT_BYTES),
            read: Mutex::default(),
            queried: Mutex::default(),
        });

        let status = AgentStatus {
            agent_id: context.agent_id.clone(),
            parent_id,
            tier,
            model: model.id().to_owned(),
            title,
            state: AgentState::Waiting,
        };
        Self {
            toolbox: Toolbox::new(tools, context.clone()),
            history: History::new(context.clone()),
            context,
            status,
            model,
            prompts: (prompt, short_prompt),
        }
    }

    pub fn context(&self) -> &Arc<ToolContext> {
        &self.context
    }

    /// Continues where the session's last run ended.
    pub fn inherit(&mut self, Inheritance { messages, read }: Inheritance) {
        *self.context.read.lock() = read;
        self.history.inherit(messages);
    }

    pub fn report(&self, state: AgentState) {
        self.context.run.host.emit(EventKind::Agent(AgentStatus { state, ..self.status.clone() }));
    }

    /// Reports how the agent's work ended, and logs what the loop has not.
    pub fn conclude<T>(self, outcome: &Result<T, Stop>) {
        self.log_files();
        self.record(Record::Read(self.context.read.lock().clone()));
        self.report(match outcome {
            Ok(_) => AgentState::Done,
            Err(Stop::Cancelled) => AgentState::Cancelled,
            Err(Stop::Failed(_)) => AgentState::Failed,
        });
    }

    /// Works on `task` until the model finishes or replies with no call.
    pub async fn work(&mut self, task: String) -> Result<Answer, Stop> {
        self.history.push(Message::user(task));
        let mut preamble = self.preamble();
        let mut repeats = Repeats::default();
        let mut may_nudge = self.toolbox.has(Effect::Writes);
        for _ in 0..MAX_STEPS {
            let Reply { message, is_cut_off, .. } = self.ask(&mut preamble).await?;
            let (text, calls) = (message.text.clone(), message.calls.clone());
            self.history.push(Message::Assistant(message));
            if calls.is_empty() {
                if is_cut_off && std::mem::take(&mut may_nudge) {
                    self.history.push(Message::user(
                        "Your reply was cut off at the output limit. Go on, in smaller steps.",
                    ));
                    continue;
                }
                return Ok(Answer { text, is_cut_off });
            }

            let (results, summary) = self.toolbox.run(&calls).await;
            let is_stuck = repeats.is_stuck(&calls, &results);
            results.into_iter().for_each(|result| self.history.push(Message::Tool(result)));
            self.log_files();
            if let Some(summary) = summary {
                return Ok(Answer {
                    text: if summary.is_empty() { text } else { summary },
                    is_cut_off: false,
                });
            }
            if is_stuck {
                return Err(Stop::Failed(format!(
                    "{} was stopped for repeating itself. Reword the prompt, or use a stronger tier.",
                    self.model.id()
                )));
            }
        }
        Err(Stop::Failed(format!(
            "the agent was stopped after {MAX_STEPS} model calls. Split the task, or follow up to go on."
        )))
    }

    fn preamble(&self) -> Preamble {
        let (prompt, short_prompt) = self.prompts;
        let preamble = if self.model.takes_tools() || self.toolbox.specs().is_empty() {
            Preamble {
                system: prompt.trim_end().to_owned(),
                tools: self.toolbox.specs().to_vec(),
                text_form: None,
            }
        } else {
            let form = TextForm::new(self.toolbox.specs(), self.context.edit_form);
            Preamble {
                system: format!("{short_prompt}\n{}", form.manual()),
                tools: Vec::new(),
                text_form: Some(form),
            }
        };
        self.record(Record::Prompt {
            system: preamble.system.clone(),
            tools: preamble.tools.clone(),
        });
        preamble
    }

    /// One model call, with the calls in its reply ready to run.
    async fn ask(&mut self, preamble: &mut Preamble) -> Result<Reply, Stop> {
        let mut reply = match self.send(preamble).await {
            // The provider has just said that this model takes no tools.
            Err(Stop::Failed(_)) if !preamble.tools.is_empty() && !self.model.takes_tools() => {
                *preamble = self.preamble();
                self.send(preamble).await?
            }
            reply => reply?,
        };
        let usage = reply.usage.unwrap_or_default();
        self.context.run.host.emit(EventKind::Usage(CallUsage {
            agent_id: self.status.agent_id.clone(),
            model: self.status.model.clone(),
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            output_tokens: usage.output_tokens,
            cost_usd: self.model.cost_usd(reply.usage),
        }));

        if let Some(last) = reply.message.calls.last_mut().filter(|_| reply.is_cut_off) {
            last.fault = Some(text_form::CUT_OFF.to_owned());
        } else if let Some(form) =
            preamble.text_form.as_ref().filter(|_| reply.message.calls.is_empty())
        {
            reply.message.calls = form.parse(&reply.message.text, reply.is_cut_off);
        }
        Ok(reply)
    }

    async fn send(&mut self, preamble: &Preamble) -> Result<Reply, Stop> {
        let fixed_bytes = preamble.system.len()
            + preamble.text_form.as_ref().map_or(self.toolbox.bytes(), TextForm::bytes);
        let limit = self.model.prompt_bytes();
        // The limit is a cautious guess, so a near miss is left to the provider to judge.
        if fixed_bytes + self.history.fit(limit.saturating_sub(fixed_bytes)) > 2 * limit {
            let model = self.model.id();
            return Err(Stop::Failed(format!(
                "this is too much text for the context of {model}. Send less, or raise its `contextTokens` in `modelInfo`."
            )));
        }
        let as_text = preamble
            .tools
            .is_empty()
            .then(|| text_form::render(preamble.text_form.as_ref(), self.history.messages()));
        let request = Request {
            system: &preamble.system,
            tools: &preamble.tools,
            messages: as_text.as_deref().unwrap_or(self.history.messages()),
        };

        let Run { host, cancel, .. } = &*self.context.run;
        let agent_id = &self.status.agent_id;
        let on_delta = |delta: Delta<'_>| {
            host.emit(match delta {
                Delta::Text(text) => {
                    EventKind::Text { agent_id: agent_id.clone(), text: text.to_owned() }
                }
                Delta::Reasoning(text) => {
                    EventKind::Reasoning { agent_id: agent_id.clone(), text: text.to_owned() }
                }
            });
        };
        Ok(cancel
            .run_until_cancelled(self.model.reply(request, &on_delta))
            .await
            .ok_or(Stop::Cancelled)??)
    }

    fn log_files(&self) {
        let files = self.context.draft.take_unlogged();
        if !files.is_empty() {
            self.record(Record::Files(files));
        }
    }

    fn record(&self, record: Record) {
        self.context.run.host.record(&self.status.agent_id, record);
    }
}
