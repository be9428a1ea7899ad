use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use serde_json::json;

use crate::grep::Search;
use crate::{listing, object, scope};

const MAX_FILES: usize = 1000;

pub(crate) const TOOL: BlockingTool<Search> = BlockingTool { spec, effect: Effect::Reads, run };

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "glob",
        description: "List files by glob, such as *.rs (at any depth) or src/**/*.ts. path is the folder to look in.",
        parameters: object(json!({ "pattern": "string", "path?": "string" })),
    }
}

fn run(context: &ToolContext, Search { pattern, path }: Search) -> ToolOutput {
    let found =
        context.draft.glob(&pattern, &scope(context, path.as_deref())?, MAX_FILES, &|| {
            context.is_cancelled()
        })?;
    Ok(listing(context, found.items.iter().map(ToString::to_string), found.has_more))
}
