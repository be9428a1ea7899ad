//! A search narrows the files and only those are parsed, so there is no index to keep.

use std::borrow::Cow;
use std::ops::Range;

use cascade_agent::{BlockingTool, Effect, ToolContext, ToolError, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use cascade_syntax::{Language, Parsed};
use cascade_text::lines;
use cascade_workspace::WorkspacePath;
use serde::Deserialize;
use serde_json::json;

use crate::{object, scope, show};

const MAX_FILES: usize = 5000;
const MAX_DEFINITIONS: usize = 100;
const SHOWN_WHOLE: usize = 3;

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Reads, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    name: String,
    path: Option<String>,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "find_definition",
        description: "Show the definition of a function, type or constant, by name.",
        parameters: object(json!({ "name": "string", "path?": "string" })),
    }
}

fn run(context: &ToolContext, Arguments { name, path }: Arguments) -> ToolOutput {
    let found = definitions(context, &name, &scope(context, path.as_deref())?)?;
    if found.is_empty() {
        return Ok(format!(
            "No definition of {name} was found. Try grep: not every language has a grammar."
        ));
    }
    let limit = context.result_bytes / found.len().min(SHOWN_WHOLE + 1);
    let shown = found.into_iter().enumerate().map(|(index, (path, lines))| match index {
        ..SHOWN_WHOLE => show(context, &path, Some(lines), limit),
        _ => Ok(format!("Also {path}:{}-{}", lines.start + 1, lines.end)),
    });
    Ok(shown.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// The file and lines of each item called `name`, which may be qualified, as in `Shape::area`.
pub fn definitions(
    context: &ToolContext,
    name: &str,
    within: &WorkspacePath,
) -> Result<Vec<(WorkspacePath, Range<usize>)>, ToolError> {
    let mut parts =
        name.trim().trim_end_matches("()").rsplit(['.', ':']).filter(|part| !part.is_empty());
    let (name, owner) =
        (parts.next().ok_or("name is empty. Give one such as parse_config.")?, parts.next());
    let files =
        context.draft.files_with_word(name, within, MAX_FILES, &|| context.is_cancelled())?;
    let (mut owned, mut others) = (Vec::new(), Vec::new());
    for path in files.items.into_iter().filter(|path| Language::of(path.name()).is_some()) {
        if context.is_cancelled() || owned.len() + others.len() >= MAX_DEFINITIONS {
            break;
        }
        let Ok(source) = context.draft.read(&path) else { continue };
        let text = lines::to_lf(&Cow::from(&source.text)).into_owned();
        let items =
            Parsed::new(path.name(), &text).map(|parsed| parsed.outline()).unwrap_or_default();
        for item in items.iter().filter(|item| item.name == name) {
            let is_owned = items.iter().any(|outer| {
                Some(&*outer.name) == owner && outer.lines.contains(&item.lines.start)
            });
            if is_owned { &mut owned } else { &mut others }
                .push((path.clone(), item.lines.clone()));
        }
    }
    Ok(if owned.is_empty() { others } else { owned })
}
