//! Lines as LSP counts them: ended by LF, CRLF or CR.

use std::borrow::Cow;
use std::ops::Range;

use ropey::{Rope, RopeSlice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Lf,
    CrLf,
    Cr,
}

impl Ending {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::CrLf => "\r\n",
            Self::Cr => "\r",
        }
    }

    /// The ending that a new line at `line` should take: that line's, else the one before's.
    pub fn near(text: &Rope, line: usize) -> Self {
        let next_line = (line + 1).min(text.len_lines() - 1);
        let mut before = text.bytes_at(text.line_to_byte(next_line)).reversed();
        match (before.next(), before.next()) {
            (Some(b'\n'), Some(b'\r')) => Self::CrLf,
            (Some(b'\r'), _) => Self::Cr,
            _ => Self::Lf,
        }
    }

    /// Gives every line of `text` this ending.
    pub fn conform(self, text: &str) -> String {
        to_lf(text).replace('\n', self.as_str())
    }
}

pub fn to_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// Each line keeps its ending. A final ending starts no further line.
pub fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match text.bytes().position(|byte| matches!(byte, b'\n' | b'\r')) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let (line, rest) = text.split_at(length);
        text = rest;
        (!line.is_empty()).then_some(line)
    })
}

/// One line without its ending.
pub fn body(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

/// Whether more text would run into the last line.
pub fn is_open(text: &str) -> bool {
    !text.is_empty() && !text.ends_with(['\n', '\r'])
}

/// `new`, with a final newline just if `old` has one. Models are careless about it.
pub fn with_final_newline_of(old: &str, new: &str) -> String {
    match (is_open(old), is_open(new)) {
        (true, false) => new.strip_suffix('\n').unwrap_or(new).to_owned(),
        (false, true) if !old.is_empty() => format!("{new}\n"),
        _ => new.to_owned(),
    }
}

/// The number of lines that [`split`] gives.
pub fn count(text: &Rope) -> usize {
    let last = text.len_lines() - 1;
    last + usize::from(text.line_to_byte(last) < text.len_bytes())
}

/// The characters of `lines`, as far as the text has them.
pub fn chars(text: &Rope, lines: &Range<usize>) -> Range<usize> {
    let start_of = |line: usize| text.line_to_char(line.min(text.len_lines()));
    start_of(lines.start)..start_of(lines.end)
}

pub fn slice<'a>(text: &'a Rope, lines: &Range<usize>) -> RopeSlice<'a> {
    text.slice(chars(text, lines))
}

pub fn replace(text: &mut Rope, lines: &Range<usize>, with: &str) {
    let chars = chars(text, lines);
    text.remove(chars.clone());
    text.insert(chars.start, with);
}

/// At most `limit` bytes of `text`, cut between characters.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}
