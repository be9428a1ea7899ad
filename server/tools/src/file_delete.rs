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
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "file_delete",
        description: "Delete a file.",
        parameters: object(json!({ "path": "string" })),
    }
}

fn run(context: &ToolContext, arguments: Arguments) -> ToolOutput {
    let path = context.draft.root().locate(arguments.path, Access::Remove)?;
    lint_config::require_consent(context, &path, || format!("Delete {path}"))?;
    context.draft.delete(&path)?;
    Ok(format!("Deleted {path}."))
}
