//! The anchored form of an edit: a batch of operations that all resolve against one text, and then
//! apply together or not at all. All text here has LF endings.

#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::ops::Range;

use ropey::Rope;
use serde::Deserialize;

use crate::anchor::{AnchorError, Anchors, Hints};
use crate::{diff, lines};

const REPORT_LINES: usize = 80;
const REPORT_WIDTH: usize = 200;

#[derive(Clone, Debug, Deserialize)]
pub struct Operation {
    pub op: Op,
    /// The line, or the first line of a range.
    #[serde(alias = "start_hash")]
    pub hash: String,
    pub end_hash: Option<String>,
    pub content: Option<String>,
    pub occurrence: Option<usize>,
    pub line: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    ReplaceLine,
    InsertAfter,
    InsertBefore,
    DeleteLine,
    ReplaceRange,
    DeleteRange,
}

/// Operations are numbered from 1.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BatchError {
    #[error("operations is empty. Give at least one.")]
    Empty,
    #[error("in operation {0}, {1}")]
    Anchor(usize, AnchorError),
    #[error("operation {0} needs `{1}`.")]
    Lacks(usize, &'static str),
    #[error("in operation {0}, end_hash comes before hash. Swap them.")]
    Backwards(usize),
    #[error("operations {0} and {1} overlap. Make them one operation.")]
    Overlap(usize, usize),
}

pub fn apply(text: &str, operations: &[Operation]) -> Result<String, BatchError> {
    if operations.is_empty() {
        return Err(BatchError::Empty);
    }
    let anchors = Anchors::new(text);
    let mut edits = Vec::new();
    for (number, operation) in (1..).zip(operations) {
        let content = match operation.op {
            Op::DeleteLine | Op::DeleteRange => None,
            _ => Some(operation.content.as_deref().ok_or(BatchError::Lacks(number, "content"))?),
        };
        edits.push((resolve(&anchors, operation, number)?, number, content, operation.op));
    }
    // At one place, what goes after the line above comes ahead of what goes before the line below.
    edits.sort_by_key(|(range, _, _, op)| (range.start, range.end, *op != Op::InsertAfter));

    let mut edited = String::with_capacity(text.len());
    let mut push = |line: &str| edited.extend([line, "\n"]);
    let (mut done, mut previous) = (0, 0);
    for (range, number, content, _) in edits {
        if range.start < done {
            return Err(BatchError::Overlap(previous.min(number), previous.max(number)));
        }
        anchors.lines()[done..range.start].iter().copied().for_each(&mut push);
        if let Some(content) = content.map(lines::to_lf) {
            push(content.strip_suffix('\n').unwrap_or(&content));
        }
        (done, previous) = (range.end, number);
    }
    anchors.lines()[done..].iter().copied().for_each(push);
    Ok(lines::with_final_newline_of(text, &edited))
}

/// The lines that the operation replaces.
fn resolve(
    anchors: &Anchors<'_>,
    operation: &Operation,
    number: usize,
) -> Result<Range<usize>, BatchError> {
    let failed = |error| BatchError::Anchor(number, error);
    let hints = Hints { occurrence: operation.occurrence, line: operation.line };
    let starts = anchors.candidates(&operation.hash, hints).map_err(failed)?;
    let ambiguous = || failed(anchors.ambiguous(&operation.hash, &starts));

    if matches!(operation.op, Op::ReplaceRange | Op::DeleteRange) {
        let end_hash =
            operation.end_hash.as_deref().ok_or(BatchError::Lacks(number, "end_hash"))?;
        let ends = anchors.candidates(end_hash, Hints::default()).map_err(failed)?;
        // One sure end settles the other: it is the nearest in the right direction.
        let range = match (&starts[..], &ends[..]) {
            ([start], _) => ends.iter().find(|end| *end >= start).map(|end| (*start, *end)),
            (_, [end]) => starts.iter().rfind(|start| *start <= end).map(|start| (*start, *end)),
            _ => return Err(ambiguous()),
        };
        let (start, end) = range.ok_or(BatchError::Backwards(number))?;
        anchors.require_telling(end).or_else(|_| anchors.require_telling(start)).map_err(failed)?;
        return Ok(start..end + 1);
    }

    anchors.require_telling(starts[0]).map_err(failed)?;
    let [line] = starts[..] else { return Err(ambiguous()) };
    Ok(match operation.op {
        Op::InsertAfter => line + 1..line + 1,
        Op::InsertBefore => line..line,
        _ => line..line + 1,
    })
}

/// What changed, with fresh anchors, and which old ones still hold, so that no new read is needed.
pub fn report(before: &str, after: &str) -> String {
    let changes = diff::changes(&Rope::from(before), &Rope::from(after));
    let Some(first) = changes.first() else { return String::new() };
    let (old_lines, anchors) = (before.lines().collect::<Vec<_>>(), Anchors::new(after));
    let fresh = |sign: char, index: usize| {
        let line = anchors.lines().get(index)?;
        Some(format!("{sign}{}|{}", anchors.name(index), lines::clip(line, REPORT_WIDTH)))
    };
    let mut shown = changes.iter().flat_map(|change| {
        let above = change.new.start.checked_sub(1).and_then(|index| fresh(' ', index));
        let removed = old_lines[change.old.clone()]
            .iter()
            .map(|line| format!("-{}", lines::clip(line, REPORT_WIDTH)));
        let added = change.new.clone().filter_map(|index| fresh('+', index));
        above.into_iter().chain(removed).chain(added).chain(fresh(' ', change.new.end))
    });

    // The line above a change has a new neighbour, which can be part of its anchor.
    let valid_through = first.new.start.saturating_sub(1);
    let mut report = format!(
        "anchors_valid_through: {valid_through}, must_refresh_from_line: {}. \
         Later lines that are not shown keep their hash, but their number may have moved.",
        valid_through + 1
    );
    for line in shown.by_ref().take(REPORT_LINES) {
        let _ = write!(report, "\n{line}");
    }
    if shown.next().is_some() {
        report.push_str("\n… read the file for the rest.");
    }
    report
}
