use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use serde::Deserialize;
use serde_json::json;

use crate::{listing, object, scope};

const MAX_MATCHES: usize = 500;

pub(crate) const TOOL: BlockingTool<Search> = BlockingTool { spec, effect: Effect::Reads, run };

#[derive(Deserialize)]
pub(crate) struct Search {
    pub pattern: String,
    pub path: Option<String>,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "grep",
        description: "Find lines by regular expression (ripgrep syntax; (?i) ignores case). path is a file or folder; give it to search ignored ones.",
        parameters: object(json!({ "pattern": "string", "path?": "string" })),
    }
}

fn run(context: &ToolContext, Search { pattern, path }: Search) -> ToolOutput {
    let found =
        context.draft.grep(&pattern, &scope(context, path.as_deref())?, MAX_MATCHES, &|| {
            context.is_cancelled()
        })?;
    Ok(listing(
        context,
        found.items.iter().map(|found| format!("{}:{}:{}", found.path, found.line, found.text)),
        found.has_more,
    ))
}
