//! A file as a model sees it, in a read or in its first message. Either counts as reading it.

use std::borrow::Cow;
use std::ops::Range;

use cascade_agent::{ToolContext, ToolError};
use cascade_protocol::config::EditForm;
use cascade_syntax::{Language, Parsed};
use cascade_text::anchor::Anchors;
use cascade_text::{Rope, fence, lines};
use cascade_workspace::WorkspacePath;

/// A longer line is minified code or data.
const MAX_LINE_BYTES: usize = 16 * 1024;

pub fn language_of(path: &WorkspacePath) -> &'static str {
    Language::of(path.name()).map_or("", |language| language.name)
}

/// The `wanted` lines (from 0) in about `limit` bytes. A whole file that does not fit is outlined.
pub fn show(
    context: &ToolContext,
    path: &WorkspacePath,
    wanted: Option<Range<usize>>,
    limit: usize,
) -> Result<String, ToolError> {
    let source = context.draft.read(path)?;
    let count = lines::count(&source.text);
    if let Some(wanted) = wanted.as_ref().filter(|wanted| wanted.start >= count.max(1)) {
        return Err(
            format!("{path} has {count} lines, so it has no line {}.", wanted.start + 1).into()
        );
    }
    context.note_read(path, &source.text);

    let is_too_large = wanted.is_none() && source.text.len_bytes() > limit;
    let mut shown =
        is_too_large.then(|| outline(path, &source.text, limit)).flatten().unwrap_or_else(|| {
            let wanted = wanted.map_or(0..count, |wanted| wanted.start..wanted.end.min(count));
            page(context.edit_form, path, &source.text, wanted, limit)
        });
    if source.is_lossy {
        shown.push_str("\n[This file is not UTF-8: some characters show as \u{fffd}, and it can be edited only once it is open in the editor.]");
    }
    Ok(shown)
}

fn page(
    form: EditForm,
    path: &WorkspacePath,
    text: &Rope,
    wanted: Range<usize>,
    limit: usize,
) -> String {
    let whole = (form == EditForm::Anchored).then(|| lines::to_lf(&Cow::from(text)).into_owned());
    let anchors = whole.as_deref().map(Anchors::new);
    let (mut code, mut notes, mut end) = (String::new(), String::new(), wanted.start);
    for (index, line) in wanted.clone().zip(text.lines_at(wanted.start)) {
        let line = Cow::from(line);
        let body = lines::body(&line);
        let kept = lines::clip(body, MAX_LINE_BYTES.min(limit));
        if index > wanted.start && code.len() + kept.len() > limit {
            notes += &format!("\n[Cut to fit. Read on with start_line {}.]", index + 1);
            break;
        }
        if kept.len() < body.len() {
            notes += &format!(
                "\n[Line {} is {} bytes long; only its first {} are shown. Search it with grep.]",
                index + 1,
                body.len(),
                kept.len()
            );
        }
        code.extend(anchors.iter().map(|anchors| anchors.name(index) + "|"));
        code.extend([kept, "\n"]);
        end = index + 1;
    }
    let count = lines::count(text);
    let extent = if end - wanted.start == count {
        String::new()
    } else {
        format!(" (lines {}-{end} of {count})", wanted.start + 1)
    };
    format!("{path}{extent}\n{}{notes}", fence::wrap(language_of(path), &code))
}

fn outline(path: &WorkspacePath, text: &Rope, limit: usize) -> Option<String> {
    let whole = lines::to_lf(&Cow::from(text)).into_owned();
    let mut items = Parsed::new(path.name(), &whole)?.outline();
    let row = |item: &cascade_syntax::Item| {
        format!(
            "{}{}-{} {}\n",
            "  ".repeat(item.depth),
            item.lines.start + 1,
            item.lines.end,
            item.heading
        )
    };
    // The innermost items go first, so that the outline still spans the file.
    while items.iter().map(|item| row(item).len()).sum::<usize>() > limit
        && let Some(deepest) = items.iter().map(|item| item.depth).max().filter(|depth| *depth > 0)
    {
        items.retain(|item| item.depth < deepest);
    }
    let rows: String = items.iter().map(row).collect();
    let more = if rows.len() > limit {
        "\n[The outline is cut too. Use find_definition or grep for the rest.]"
    } else {
        ""
    };
    (!items.is_empty()).then(|| {
        let (count, rows) = (lines::count(text), lines::clip(&rows, limit).trim_end());
        format!("{path} has {count} lines, too many to show. Read parts of it with start_line and end_line. Its outline:\n{rows}{more}")
    })
}
