use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use serde::Deserialize;
use serde_json::json;

use crate::{object, shell};

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Writes, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    name: String,
    stop: Option<bool>,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "shell_logs",
        description: "Read or stop a background command.",
        parameters: object(json!({ "name": "string", "stop?": "boolean" })),
    }
}

fn run(context: &ToolContext, Arguments { name, stop }: Arguments) -> ToolOutput {
    let shell = context.run.shell();
    if stop == Some(true) {
        context.wait_for(shell.bench().stop(&name));
    }
    Ok(shell.bench().logs(&name, shell::output_limit(context))?)
}
