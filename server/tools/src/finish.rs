use std::sync::Arc;

use cascade_agent::{Effect, Tool, ToolContext, ToolOutput, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde::Deserialize;
use serde_json::json;

use crate::object;

pub(crate) struct Finish;

#[derive(Deserialize)]
struct Arguments {
    summary: Option<String>,
}

impl Tool for Finish {
    fn spec(&self, _: EditForm) -> ToolSpec {
        ToolSpec {
            name: "finish",
            description: "End the task with a short summary. Send it in the same reply as your last calls: it counts only if they succeed.",
            parameters: object(json!({ "summary": "string" })),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Finishes
    }

    fn call(&self, _: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        ready(
            parse_arguments(&call.arguments)
                .map(|Arguments { summary }| summary.unwrap_or_default()),
        )
        .boxed()
    }
}
