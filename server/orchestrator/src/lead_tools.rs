//! The tools that only the top agent has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cascade_agent::{Effect, Tool, ToolContext, ToolOutput, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;
use cascade_protocol::{ApprovalKind, Choice, Decision, Question};
use cascade_text::lines::clip;
use cascade_tools::object;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

const MAX_OPTIONS: usize = 8;

pub(crate) struct AskUser;

impl Tool for AskUser {
    fn spec(&self, _: EditForm) -> ToolSpec {
        ToolSpec {
            name: "ask_user",
            description: "Ask the user, if a wrong guess would waste the work.",
            parameters: object(
                json!({ "question": "string", "options?": { "type": "array", "items": { "type": "string" } } }),
            ),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Talks
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        #[derive(Deserialize)]
        struct Arguments {
            question: String,
            options: Option<Vec<String>>,
        }
        let arguments = parse_arguments(&call.arguments);
        async move {
            let Arguments { question, options } = arguments?;
            let options = options.into_iter().flatten().take(MAX_OPTIONS);
            let mut choices = Vec::from_iter(options.map(|option| Choice { decision: Decision::Once, label: clip(&option, 200).to_owned() }));
            choices.push(Choice { decision: Decision::Deny, label: "Let the agent decide".to_owned() });
            let (title, detail) = ("The agent has a question".to_owned(), clip(&question, 4000).to_owned());
            let asked = clip(&question, 300).to_owned();
            let question = Question { kind: ApprovalKind::Question, title, detail, choices, plan: None };
            let answer = context.run.consult(question).await.and_then(|result| result.answer.or(result.reason)).filter(|answer| !answer.trim().is_empty());
            let Some(answer) = answer else { return Ok("There is no answer. Decide yourself, and say what you chose.".to_owned()) };
            context.note_instruction(format!("Asked {asked:?}, I answered: {answer}"));
            Ok(format!("The user answers: {answer}"))
        }
        .boxed()
    }
}

/// Lets a single agent pass a job that is too large to T1, so that routing can afford to guess low.
pub(crate) struct HandOver {
    /// The user has asked for one agent, or there is nobody above.
    pub is_refused: AtomicBool,
    pub reason: Mutex<Option<String>>,
}

impl Tool for HandOver {
    fn spec(&self, _: EditForm) -> ToolSpec {
        ToolSpec {
            name: "hand_over",
            description: "Pass the job to a team, if it has several large, independent parts.",
            parameters: object(json!({ "reason": "string" })),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Finishes
    }

    fn call(&self, _: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        #[derive(Deserialize)]
        struct Arguments {
            reason: String,
        }
        let hand_over = |Arguments { reason }| match self.is_refused.load(Ordering::Relaxed) {
            true => Err("This job is for one agent. Do it yourself, step by step.".into()),
            false => Ok(self.reason.lock().insert(reason).clone()),
        };
        ready(parse_arguments(&call.arguments).and_then(hand_over)).boxed()
    }
}
