use cascade_agent::{BlockingTool, Effect, ToolContext, ToolError, ToolOutput};
use cascade_models::ToolSpec;
use cascade_protocol::config::EditForm;
use cascade_syntax::Parsed;
use cascade_text::{Rope, lines};
use cascade_workspace::WorkspacePath;
use serde::Deserialize;
use serde_json::json;

use crate::{Change, listing, object, scope};

const MAX_FILES: usize = 5000;
const FILES_NAMED: usize = 30;

pub(crate) const TOOL: BlockingTool<Arguments> = BlockingTool { spec, effect: Effect::Writes, run };

#[derive(Deserialize)]
pub(crate) struct Arguments {
    name: String,
    new_name: String,
    path: Option<String>,
}

fn spec(_: EditForm) -> ToolSpec {
    ToolSpec {
        name: "rename_symbol",
        description: "Rename every identifier with this name, in all files or under path. Needs no reads. Leaves strings and comments, and lists them.",
        parameters: object(json!({ "name": "string", "new_name": "string", "path?": "string" })),
    }
}

#[derive(Default)]
struct Renaming {
    files: Vec<(WorkspacePath, Rope)>,
    uses: usize,
    /// Where the name still stands.
    left: Vec<String>,
    /// Files that had the new name already.
    clashes: Vec<String>,
}

fn run(context: &ToolContext, Arguments { name, new_name, path }: Arguments) -> ToolOutput {
    let is_identifier = |name: &str| {
        !name.is_empty()
            && name.chars().all(is_word)
            && !name.starts_with(|c: char| c.is_ascii_digit())
    };
    if !is_identifier(&name) || !is_identifier(&new_name) || name == new_name {
        return Err(
            "name and new_name must be two different plain identifiers, such as parse_config."
                .into(),
        );
    }
    let found = context.draft.files_with_word(
        &name,
        &scope(context, path.as_deref())?,
        MAX_FILES,
        &|| context.is_cancelled(),
    )?;
    if found.has_more {
        return Err(format!(
            "Nothing was renamed: more than {MAX_FILES} files have {name}. Narrow it with path."
        )
        .into());
    }
    let mut renaming = Renaming::default();
    for path in &found.items {
        renaming.add(context, path, &name, &new_name)?;
    }

    let Renaming { files, uses, left, clashes } = renaming;
    let left = if left.is_empty() {
        String::new()
    } else {
        format!("\nLeft as they were:\n{}", listing(context, left.into_iter(), false))
    };
    if files.is_empty() {
        return Err(format!("Nothing was renamed: no identifier is called {name}.{left}").into());
    }
    let names: Vec<_> = files.iter().take(FILES_NAMED).map(|(path, _)| path.name()).collect();
    let more = if files.len() > FILES_NAMED { ", …" } else { "" };
    let clashes = if clashes.is_empty() {
        String::new()
    } else {
        format!("\nCheck for clashes: {new_name} was already used in {}.", clashes.join(", "))
    };
    let report = format!(
        "Renamed {uses} uses in {} files: {}{more}.{clashes}{left}",
        files.len(),
        names.join(", ")
    );
    context.draft.write_all(files)?;
    Ok(report)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

impl Renaming {
    fn add(
        &mut self,
        context: &ToolContext,
        path: &WorkspacePath,
        name: &str,
        new_name: &str,
    ) -> Result<(), ToolError> {
        if context.is_cancelled() {
            return Err("The run was stopped.".into());
        }
        let change = match Change::open(context, path) {
            Ok(change) => change,
            Err(ToolError(why)) => {
                self.left.push(why);
                return Ok(());
            }
        };
        let parsed = Parsed::new(path.name(), change.before());
        let uses = parsed.as_ref().map(|parsed| parsed.identifiers(name)).unwrap_or_default();
        let (mut after, mut done) = (String::new(), 0);
        for bytes in &uses {
            after.extend([&change.before()[done..bytes.start], new_name]);
            done = bytes.end;
        }
        after.push_str(&change.before()[done..]);

        let why = if parsed.is_some() { "" } else { " (no grammar)" };
        let has_name = |(_, line): &(usize, &str)| {
            line.split(|c| c == '$' || !is_word(c)).any(|word| word == name)
        };
        let remaining = (1..).zip(after.lines()).filter(has_name);
        self.left.extend(remaining.map(|(number, line)| {
            format!("{path}:{number}{why}: {}", lines::clip(line.trim(), 160))
        }));
        if !uses.is_empty() {
            self.clashes.extend(
                parsed
                    .filter(|parsed| !parsed.identifiers(new_name).is_empty())
                    .map(|_| path.to_string()),
            );
            self.files.push((
                path.clone(),
                change
                    .admit(&after)
                    .map_err(|ToolError(why)| format!("Nothing was renamed. {why}"))?,
            ));
            self.uses += uses.len();
        }
        Ok(())
    }
}
