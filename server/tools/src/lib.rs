//! The tools that models call, one to a file. To add one, write its file and list it here.

mod change;
mod file_delete;
mod file_edit;
mod file_move;
mod file_read;
mod file_write;
mod find_definition;
mod finish;
mod glob;
mod grep;
mod lint_config;
mod rename_symbol;
mod run_code;
mod shell;
mod shell_logs;
mod show;

use std::sync::Arc;

use cascade_agent::{Tool, ToolContext, ToolError};
use cascade_workspace::{Access, WorkspacePath};
use serde_json::{Value, json};

pub use change::Change;
pub use find_definition::definitions;
pub use show::{language_of, show};

/// For an agent that only answers.
pub fn reading() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(file_read::TOOL),
        Arc::new(grep::TOOL),
        Arc::new(glob::TOOL),
        Arc::new(find_definition::TOOL),
        Arc::new(finish::Finish),
    ]
}

pub fn editing() -> Vec<Arc<dyn Tool>> {
    let writing: [Arc<dyn Tool>; _] = [
        Arc::new(file_edit::TOOL),
        Arc::new(file_write::TOOL),
        Arc::new(file_delete::TOOL),
        Arc::new(file_move::TOOL),
        Arc::new(rename_symbol::TOOL),
        Arc::new(shell::Shell),
        Arc::new(shell_logs::TOOL),
    ];
    reading().into_iter().chain(writing).collect()
}

/// For an agent that does its work itself.
pub fn scripting() -> Vec<Arc<dyn Tool>> {
    let mut tools = editing();
    tools.push(Arc::new(run_code::RunCode));
    tools
}

/// The schema of an object. A property may be given as the name of its type, and one whose name
/// ends in `?` is optional.
pub fn object(properties: Value) -> Value {
    let mut required = Vec::new();
    let mut schemas = serde_json::Map::new();
    for (name, schema) in properties.as_object().into_iter().flatten() {
        required.extend((!name.ends_with('?')).then_some(name));
        let schema = if schema.is_string() { json!({ "type": schema }) } else { schema.clone() };
        schemas.insert(name.trim_end_matches('?').to_owned(), schema);
    }
    json!({ "type": "object", "properties": schemas, "required": required })
}

/// Where a search looks: the whole workspace unless the call says otherwise.
fn scope(context: &ToolContext, path: Option<&str>) -> Result<WorkspacePath, ToolError> {
    Ok(context
        .draft
        .root()
        .locate(path.filter(|path| !path.is_empty()).unwrap_or("."), Access::Read)?)
}

/// One result to a line, as many as fit.
fn listing(
    context: &ToolContext,
    lines: impl Iterator<Item = String>,
    mut has_more: bool,
) -> String {
    let mut listing = String::new();
    for line in lines {
        if listing.len() + line.len() > context.result_bytes {
            has_more = true;
            break;
        }
        listing.extend([&line, "\n"]);
    }
    match (has_more, listing.lines().count()) {
        (true, count) => {
            format!("{listing}[There are more than these {count}. Narrow the pattern or the path.]")
        }
        (false, 0) => "No matches.".to_owned(),
        (false, _) => listing.trim_end().to_owned(),
    }
}
