use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use cascade_text::lines;
use cascade_workspace::Access;
use serde::Deserialize;
use serde_json::json;

use crate::{Change, object};

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Writes, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    content: Option<String>,
    executable: Option<bool>,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "file_write",
        description: "Create a file, or replace all of one that you have read. With executable and no content, change only its mode.",
        parameters: object(
            json!({ "path": "string", "content?": "string", "executable?": "boolean" }),
        ),
    }
}

fn run(context: &ToolContext, Arguments { path, content, executable }: Arguments) -> ToolOutput {
    let path = context.draft.root().locate(path, Access::Write)?;
    if content.is_none() && executable.is_none() {
        return Err("content is missing. Give the whole text of the file.".into());
    }
    if let Some(content) = content {
        let change = Change::open(context, &path)?;
        change.require_read()?;
        match change.original() {
            // A search text proves that the model knows what it replaces. A whole file does not.
            Some(original) if !context.knows(&path, original) => {
                return Err(format!("{path} has changed since you read it, and this would undo that. Read it again first.").into());
            }
            Some(_) => match lines::with_final_newline_of(change.before(), &lines::to_lf(&content))
            {
                same if same == change.before() && executable.is_none() => {
                    return Ok(format!("{path} already has this text, so it is unchanged."));
                }
                after => change.commit(&after)?,
            },
            None => change.commit(&content)?,
        }
    }
    executable.map_or(Ok(()), |executable| context.draft.set_executable(&path, executable))?;
    Ok(format!("Saved {path}."))
}
