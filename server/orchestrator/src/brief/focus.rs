//! The user's selection.

use std::borrow::Cow;
use std::ops::Range;

use cascade_agent::ToolContext;
use cascade_syntax::Parsed;
use cascade_text::position::Encoding;
use cascade_text::tracker::{Splice, Tracker};
use cascade_text::{Rope, fence, lines};
use cascade_workspace::{Draft, FileError, WorkspacePath, to_position};
use gen_lsp_types::{Diagnostic, Message};

const MAX_PROBLEMS: usize = 20;
const PROBLEM_BYTES: usize = 500;

pub struct Focus {
    pub(crate) path: WorkspacePath,
    /// In the draft's text, with LF endings.
    pub(crate) bytes: Range<usize>,
    problems: Vec<String>,
}

impl Focus {
    /// `range` and `diagnostics` are in the editor's text, which lacks the draft's pending hunks.
    pub fn new(
        draft: &Draft,
        path: WorkspacePath,
        range: gen_lsp_types::Range,
        encoding: Encoding,
        diagnostics: &[Diagnostic],
    ) -> Result<Self, FileError> {
        let drafted = draft.read(&path)?.text;
        let seen =
            draft.snapshot().read(&path)?.map_or_else(|| drafted.clone(), |source| source.text);
        let [start, end] = [range.start.min(range.end), range.start.max(range.end)]
            .map(|end| encoding.to_char(&seen, to_position(end)));
        let chars = carry_over(&seen, start..end, &drafted);
        let [start, end] = [chars.start, chars.end]
            .map(|end| lines::to_lf(&Cow::from(drafted.slice(..end))).len());

        let text = lines::to_lf(&Cow::from(&drafted)).into_owned();
        let mut focus = Self { path, bytes: start..end, problems: Vec::new() };
        let relevant = lines_of(&text, &focus.enclosing(&text).unwrap_or(start..end));
        let is_near = |problem: &&Diagnostic| {
            (problem.range.start.line as usize) < relevant.end
                && problem.range.end.line as usize >= relevant.start
        };
        focus.problems =
            diagnostics.iter().filter(is_near).take(MAX_PROBLEMS).map(describe_problem).collect();
        Ok(focus)
    }

    /// The whole lines of the smallest function, class or other item around the selection.
    pub(crate) fn enclosing(&self, text: &str) -> Option<Range<usize>> {
        let item = Parsed::new(self.path.name(), text)?.enclosing(&lines_of(text, &self.bytes))?;
        Some(bytes_of(text, &item.lines))
    }

    /// A bare cursor means the item that it is in, or else its line.
    pub(crate) fn grow_if_empty(&mut self, text: &str) {
        if self.bytes.is_empty() {
            self.bytes = self
                .enclosing(text)
                .unwrap_or_else(|| bytes_of(text, &lines_of(text, &self.bytes)));
        }
    }

    pub(crate) fn problems(&self) -> Option<String> {
        (!self.problems.is_empty())
            .then(|| format!("The editor reports:\n{}", self.problems.join("\n")))
    }

    /// For an agent that has been shown the file, or only its outline if it is large.
    pub(crate) fn describe(&self, context: &ToolContext) -> Option<String> {
        let text =
            lines::to_lf(&Cow::from(&context.draft.read(&self.path).ok()?.text)).into_owned();
        let (path, selected, lines) =
            (&self.path, &text[self.bytes.clone()], lines_of(&text, &self.bytes));
        let limit = context.result_bytes / 2;
        let is_shown_whole =
            text.len() <= context.run.config.at_file_max_file_size.min(context.brief_bytes);

        let mut parts = Vec::new();
        if !is_shown_whole {
            let around = self
                .enclosing(&text)
                .filter(|item| item.len() <= limit)
                .map(|item| lines_of(&text, &item));
            let around = around.unwrap_or(lines.start.saturating_sub(10)..lines.end + 10);
            parts.extend(cascade_tools::show(context, path, Some(around), limit).ok());
        }
        let within = Parsed::new(path.name(), &text)
            .and_then(|parsed| parsed.enclosing(&lines))
            .map(|item| format!(", in `{}`", item.name));
        let within = within.unwrap_or_default();
        parts.push(match selected.trim() {
            "" => format!("My cursor is on line {} of {path}{within}.", lines.start + 1),
            all if all == text.trim() && is_shown_whole => String::new(),
            _ => {
                let code =
                    fence::wrap(cascade_tools::language_of(path), lines::clip(selected, limit));
                format!(
                    "I have selected lines {}-{} of {path}{within}:\n{code}",
                    lines.start + 1,
                    lines.end
                )
            }
        });
        parts.extend(self.problems());
        parts.retain(|part| !part.is_empty());
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }
}

/// Where `chars` of `seen` are in `drafted`. If a hunk touches them, whole lines that cover it.
fn carry_over(seen: &Rope, chars: Range<usize>, drafted: &Rope) -> Range<usize> {
    let first = seen.char_to_line(chars.start);
    let selected = first
        ..(seen.char_to_line(chars.end.saturating_sub(1).max(chars.start)) + 1)
            .min(lines::count(seen));
    let mut tracker = Tracker::new(seen.clone());
    tracker.insert(0, Splice { lines: selected, text: String::new() });
    tracker.dismiss(0);
    tracker.follow(drafted);
    let Some(hunk) = tracker.hunk(0) else { return 0..0 };
    let whole = lines::chars(drafted, &hunk.lines());
    let moved = |at: usize| (whole.start + at - seen.line_to_char(first)).min(whole.end);
    if hunk.is_intact() { moved(chars.start)..moved(chars.end) } else { whole }
}

fn lines_of(text: &str, bytes: &Range<usize>) -> Range<usize> {
    let first = text[..bytes.start].matches('\n').count();
    first..first + text[bytes.clone()].lines().count().max(1)
}

fn bytes_of(text: &str, wanted: &Range<usize>) -> Range<usize> {
    let start_of = |line| lines::split(text).take(line).map(str::len).sum();
    start_of(wanted.start)..start_of(wanted.end)
}

fn describe_problem(problem: &Diagnostic) -> String {
    let message = match &problem.message {
        Message::String(text) => text,
        Message::MarkupContent(markup) => &markup.value,
    };
    let source = problem.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    format!(
        "- line {}: {}{source}",
        problem.range.start.line.saturating_add(1),
        lines::clip(message, PROBLEM_BYTES)
    )
}
