//! Where a file does not parse.

use std::fmt;

use crate::Parsed;

const SHORT_LINES: usize = 5;

#[derive(Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// Counted from 1, as is `column`.
    line: usize,
    column: usize,
    problem: String,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.problem)
    }
}

impl Parsed<'_> {
    pub(crate) fn errors(&self) -> Vec<SyntaxError> {
        let mut errors = Vec::new();
        self.walk(|node| {
            let mut cursor = node.walk();
            // A missing token that the grammar hides shows only as a mark on its parent.
            let is_innermost =
                node.has_error() && !node.children(&mut cursor).any(|child| child.has_error());
            // The parser often stumbles a little after the mistake, so a short error is told from its start.
            let is_short = node.is_error()
                && node.end_position().row - node.start_position().row < SHORT_LINES;
            let is_cause = is_innermost || is_short;
            if is_cause {
                let problem = if node.is_missing() {
                    format!("`{}` is missing", node.kind())
                } else {
                    format!("cannot parse `{}`", self.first_line(node))
                };
                let start = node.start_position();
                errors.push(SyntaxError { line: start.row + 1, column: start.column + 1, problem });
            }
            node.has_error() && !is_cause
        });
        errors
    }

    /// An error that this text has and `before` did not. A file that was broken may stay as broken.
    pub fn error_added_since(&self, file_name: &str, before: &str) -> Option<SyntaxError> {
        let mut errors = self.errors();
        if errors.is_empty() {
            return None;
        }
        let known = Parsed::new(file_name, before)?.errors();
        let is_new = |error: &SyntaxError| known.iter().all(|old| old.problem != error.problem);
        (errors.len() > known.len())
            .then(|| errors.swap_remove(errors.iter().position(is_new).unwrap_or(known.len())))
    }
}
