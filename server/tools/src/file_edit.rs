use cascade_agent::{BlockingTool, Effect, ToolContext, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use cascade_text::anchored::{self, Operation};
use cascade_text::lines::to_lf;
use cascade_text::replace::{replace, replace_lines};
use cascade_workspace::{Access, FileError};
use serde::Deserialize;
use serde_json::json;

use crate::{Change, object};

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Writes, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<bool>,
    /// Set for a SEARCH/REPLACE block.
    whole_lines: Option<bool>,
    operations: Option<Vec<Operation>>,
}

fn spec(form: EditForm) -> ToolSpec {
    if form != EditForm::Anchored {
        return ToolSpec {
            name: "file_edit",
            description: "Replace text in a file that you have read. old_string must match exactly once, unless replace_all is set.",
            parameters: object(
                json!({ "path": "string", "old_string": "string", "new_string": "string", "replace_all?": "boolean" }),
            ),
        };
    }
    let ops = [
        "replace_line",
        "insert_after",
        "insert_before",
        "delete_line",
        "replace_range",
        "delete_range",
    ];
    let operation = object(json!({
        "op": { "type": "string", "enum": ops },
        "hash": "string", "end_hash?": "string", "content?": "string", "occurrence?": "integer", "line?": "integer",
    }));
    ToolSpec {
        name: "file_edit",
        description: "Edit by anchors, shown before each line as in 12#a1b2c3|text. end_hash ends a range. content is whole lines. \
                      A batch applies whole or not at all. occurrence or line picks among equal lines.",
        parameters: object(
            json!({ "path": "string", "operations": { "type": "array", "items": operation } }),
        ),
    }
}

fn run(context: &ToolContext, arguments: Arguments) -> ToolOutput {
    let path = context.draft.root().locate(&arguments.path, Access::Write)?;
    let change = Change::open(context, &path)?;
    change.require_read()?;
    if change.original().is_none() && arguments.old_string.as_deref() != Some("") {
        return Err(FileError::Missing(path.to_string()).into());
    }

    let operations = arguments.operations.filter(|operations| !operations.is_empty());
    let is_anchored = operations.is_some() || context.edit_form == EditForm::Anchored;
    let after = match (operations, arguments.old_string, arguments.new_string) {
        (Some(_), Some(old), _) if !old.is_empty() => {
            Err("give old_string or operations, not both.".to_owned())
        }
        (Some(operations), ..) => {
            anchored::apply(change.before(), &operations).map_err(|error| error.to_string())
        }
        (None, Some(old), Some(new)) if arguments.whole_lines == Some(true) => {
            replace_lines(change.before(), &old, &new).map_err(|error| error.to_string())
        }
        (None, Some(old), Some(new)) => replace(
            change.before(),
            &to_lf(&old),
            &to_lf(&new),
            arguments.replace_all == Some(true),
        )
        .map_err(|error| error.to_string()),
        _ => Err("give both old_string and new_string, or else operations.".to_owned()),
    };
    let after = after.map_err(|error| format!("{path} is unchanged: {error}"))?;
    change.commit(&after)?;
    Ok(if is_anchored {
        format!("Edited {path}. {}", anchored::report(change.before(), &after))
    } else {
        format!("Edited {path}.")
    })
}
