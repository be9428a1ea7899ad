use std::sync::Arc;

use cascade_agent::{Effect, Tool, ToolContext, ToolOutput, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;
use cascade_workspace::Command;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use crate::{object, shell};

pub(crate) struct RunCode;

#[derive(Deserialize)]
struct Arguments {
    language: Language,
    code: String,
    args: Option<Vec<String>>,
    timeout_s: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Language {
    Python,
    #[serde(alias = "nodejs", alias = "javascript")]
    Node,
    Bash,
}

impl Tool for RunCode {
    fn spec(&self, _: EditForm) -> ToolSpec {
        let (language, args) = (
            json!({ "enum": ["python", "node", "bash"], "type": "string" }),
            json!({ "type": "array", "items": { "type": "string" } }),
        );
        ToolSpec {
            name: "run_code",
            description: "Run a script, as shell would.",
            parameters: object(json!({ "language": language, "code": "string", "args?": args })),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Runs
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        let call = call.clone();
        async move {
            let Arguments { language, code, args, timeout_s } = parse_arguments(&call.arguments)?;
            // In each, the arguments start where they would after a script's name.
            let start = match language {
                Language::Python => vec!["python3", "-c", &code],
                Language::Node => vec!["node", "-e", &code, "--", "script"],
                Language::Bash => vec!["bash", "-c", &code, "script"],
            };
            let argv: Vec<_> =
                start.into_iter().map(str::to_owned).chain(args.into_iter().flatten()).collect();
            let text = shlex::try_join(argv.iter().map(String::as_str))
                .map_err(|_| "code and args cannot have a NUL in them.")?;
            shell::run_on_draft(
                context,
                &call,
                Command { argv, ..Command::script(&text, shell::timeout(timeout_s)) },
            )
            .await
        }
        .boxed()
    }
}
