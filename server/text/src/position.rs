//! Editor columns, which count UTF-8 or UTF-16 units, to rope offsets and back.

use ropey::Rope;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Encoding {
    /// As LSP asks, a position past the end of its line, or of the text, means that end.
    pub fn to_char(self, text: &Rope, position: Position) -> usize {
        let Some(line) = text.get_line(position.line) else { return text.len_chars() };
        let ending = line
            .chars_at(line.len_chars())
            .reversed()
            .take_while(|c| matches!(c, '\n' | '\r'))
            .count();
        let column = match self {
            Self::Utf8 => line.byte_to_char(position.column.min(line.len_bytes())),
            Self::Utf16 => line.utf16_cu_to_char(position.column.min(line.len_utf16_cu())),
        };
        text.line_to_char(position.line) + column.min(line.len_chars() - ending)
    }

    /// Where `line` starts; past the last line, where the text ends.
    pub fn line_start(self, text: &Rope, line: usize) -> Position {
        if line < text.len_lines() {
            return Position { line, column: 0 };
        }
        let line = text.len_lines() - 1;
        let column = match self {
            Self::Utf8 => text.line(line).len_bytes(),
            Self::Utf16 => text.line(line).len_utf16_cu(),
        };
        Position { line, column }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rest(encoding: Encoding, line: usize, column: usize) -> String {
        let text = Rope::from("a😀漢b\r\nc\u{2028}d");
        text.slice(encoding.to_char(&text, Position { line, column })..).to_string()
    }

    #[test]
    fn columns_count_the_negotiated_units() {
        assert_eq!(rest(Encoding::Utf16, 0, 4), "b\r\nc\u{2028}d");
        assert_eq!(rest(Encoding::Utf8, 0, 8), "b\r\nc\u{2028}d");
    }

    #[test]
    fn positions_out_of_bounds_are_clamped() {
        assert_eq!(rest(Encoding::Utf16, 0, 99), "\r\nc\u{2028}d");
        assert_eq!(rest(Encoding::Utf16, 2, 0), "");
        assert_eq!(rest(Encoding::Utf16, 0, 2), "😀漢b\r\nc\u{2028}d");
        assert_eq!(rest(Encoding::Utf8, 0, 3), "😀漢b\r\nc\u{2028}d");
    }
}
