use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use cascade_workspace::Access;
use serde::Deserialize;
use serde_json::json;

use crate::{lint_config, object};

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Writes, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    to: String,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "file_move",
        description: "Move or rename a file.",
        parameters: object(json!({ "path": "string", "to": "string" })),
    }
}

fn run(context: &ToolContext, arguments: Arguments) -> ToolOutput {
    let root = context.draft.root();
    let (from, to) =
        (root.locate(arguments.path, Access::Remove)?, root.locate(arguments.to, Access::Write)?);
    let text = context.draft.read(&from)?.text;
    for path in [&from, &to] {
        lint_config::require_consent(context, path, || format!("Move {from} to {to}"))?;
    }
    context.draft.rename(&from, &to)?;
    if context.knows(&from, &text) {
        context.note_read(&to, &text);
    }
    Ok(format!("Moved {from} to {to}."))
}
