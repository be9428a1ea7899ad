use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use cascade_workspace::Access;
use serde::Deserialize;
use serde_json::json;

use crate::{object, show};

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Reads, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    start_line: Option<usize>,
    end_line: Option<usize>,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "file_read",
        description: "Read a file, or some of its lines (from 1, inclusive). A large file gives its outline.",
        parameters: object(
            json!({ "path": "string", "start_line?": "integer", "end_line?": "integer" }),
        ),
    }
}

fn run(context: &ToolContext, Arguments { path, start_line, end_line }: Arguments) -> ToolOutput {
    let path = context.draft.root().locate(path, Access::Read)?;
    let wanted = start_line
        .or(end_line)
        .map(|_| start_line.unwrap_or(1).saturating_sub(1)..end_line.unwrap_or(usize::MAX));
    if wanted.as_ref().is_some_and(|wanted| wanted.is_empty()) {
        return Err(
            "end_line is before start_line. Lines count from 1, and both ends are included.".into(),
        );
    }
    show(context, &path, wanted, context.result_bytes)
}
