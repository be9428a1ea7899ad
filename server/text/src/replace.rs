//! The string form of an edit. All text here has LF endings.

use std::collections::HashMap;

use crate::lines;

const PLACES_SHOWN: usize = 10;
const CLOSEST_LINES: usize = 30;
const CLOSEST_WIDTH: usize = 300;

/// The reader is a model, which retries with only this text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplaceError {
    #[error("old_string is empty. Give the text to replace, or use file_write for a whole file.")]
    Empty,
    #[error(
        "old_string and new_string are the same. Put the present text in old_string and the wanted text in new_string."
    )]
    Same,
    #[error(
        "old_string occurs {count} times, at lines {places}. Include nearby lines so that it matches once, or set replace_all."
    )]
    Ambiguous { count: usize, places: String },
    #[error(
        "old_string was not found. Copy it exactly from the file. The closest text starts at line {line}:\n{closest}"
    )]
    Missing { line: usize, closest: String },
}

/// As [`replace`], where `old` can match only whole lines.
pub fn replace_lines(text: &str, old: &str, new: &str) -> Result<String, ReplaceError> {
    if old.is_empty() || old == new {
        replace(text, old, new, false)
    } else {
        replace_reindented(text, old, new, false)
    }
}

pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String, ReplaceError> {
    if old == new {
        return Err(ReplaceError::Same);
    }
    if old.is_empty() {
        return if text.is_empty() { Ok(new.to_owned()) } else { Err(ReplaceError::Empty) };
    }
    let Some(first) = text.find(old) else { return replace_reindented(text, old, new, all) };
    // `rfind` also sees a second match that overlaps the first.
    let last = text.rfind(old).unwrap_or(first);
    if all {
        return Ok(text.replace(old, new));
    }
    if first != last {
        let mut starts: Vec<_> = text.match_indices(old).map(|(at, _)| at).collect();
        if starts.len() == 1 {
            starts.push(last);
        }
        return Err(ambiguous(
            starts.len(),
            starts.iter().map(|at| text[..*at].matches('\n').count()),
        ));
    }

    Ok(text.replacen(old, new, 1))
}

fn ambiguous(count: usize, lines: impl Iterator<Item = usize>) -> ReplaceError {
    let places: Vec<_> = lines.take(PLACES_SHOWN).map(|line| (line + 1).to_string()).collect();
    let more = if count > PLACES_SHOWN { ", …" } else { "" };
    ReplaceError::Ambiguous { count, places: places.join(", ") + more }
}

/// Matches whole lines that differ from `old` by one change of indentation, and makes the same
/// change to `new`.
fn replace_reindented(text: &str, old: &str, new: &str, all: bool) -> Result<String, ReplaceError> {
    let file: Vec<_> = lines::split(text).collect();
    let wanted: Vec<_> = old.lines().collect();
    let from = common_indent(&wanted);
    let matches = |window: &[&str]| {
        let pairs = || window.iter().zip(&wanted);
        pairs().all(|(have, want)| have.trim() == want.trim()) && {
            let to = common_indent(window);
            // Between tabs and spaces, only lines of one depth can be carried over.
            let is_flat = || new.lines().all(|line| line.trim().is_empty() || indent(line) == from);
            (to.starts_with(from) || from.starts_with(to) || is_flat())
                && pairs().all(|(have, want)| {
                    have.trim().is_empty() || indent(have)[to.len()..] == indent(want)[from.len()..]
                })
        }
    };
    let mut starts: Vec<_> = file
        .windows(wanted.len())
        .enumerate()
        .filter(|(_, w)| matches(w))
        .map(|(at, _)| at)
        .collect();
    let is_exact = |start: &usize| common_indent(&file[*start..*start + wanted.len()]) == from;
    if !all && starts.iter().any(is_exact) {
        starts.retain(is_exact);
    }
    match starts.len() {
        0 => return Err(closest(&file, &wanted)),
        count if count > 1 && !all => return Err(ambiguous(count, starts.into_iter())),
        _ => starts.dedup_by(|next, kept| *next < *kept + wanted.len()),
    }

    let (mut edited, mut done) = (String::new(), 0);
    for start in starts {
        let window = &file[start..start + wanted.len()];
        let to = common_indent(window);
        let replacement: String = new.lines().map(|line| reindent(line, from, to) + "\n").collect();
        edited.extend(file[done..start].iter().copied());
        edited += &lines::with_final_newline_of(&window.concat(), &replacement);
        done = start + wanted.len();
    }
    edited.extend(file[done..].iter().copied());
    Ok(edited)
}

pub fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indentation that all lines with text share.
pub fn common_indent<'a>(lines: &[&'a str]) -> &'a str {
    let shared =
        |a: &'a str, b: &str| &a[..a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()];
    lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| indent(line))
        .reduce(|a, b| shared(a, b))
        .unwrap_or("")
}

/// Moves a line from depth `from` to depth `to`. One that is less deep than `from` stays that much less deep.
pub fn reindent(line: &str, from: &str, to: &str) -> String {
    if line.trim().is_empty() {
        return String::new();
    }
    let own = indent(line).len().min(from.len());
    format!("{}{}", &to[..to.len().saturating_sub(from.len() - own)], &line[own..])
}

/// The place where most of `wanted` lines up or, failing that, the line most like its longest.
fn closest(file: &[&str], wanted: &[&str]) -> ReplaceError {
    let offsets: HashMap<_, _> =
        wanted.iter().enumerate().map(|(offset, line)| (line.trim(), offset)).collect();
    let mut votes = vec![0; file.len()];
    for (at, line) in file.iter().enumerate() {
        if let Some(offset) = offsets.get(line.trim()).filter(|_| line.trim().len() > 2) {
            votes[at.saturating_sub(*offset)] += line.trim().len();
        }
    }
    let by_votes = (0..file.len()).rev().max_by_key(|at| votes[*at]).filter(|at| votes[*at] > 0);
    let start = by_votes.unwrap_or_else(|| {
        let (offset, longest) =
            wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len()).unwrap_or((0, &""));
        let likeness = |line: &&str| {
            strsim::sorensen_dice(
                lines::clip(line, CLOSEST_WIDTH),
                lines::clip(longest, CLOSEST_WIDTH),
            )
        };
        let best = file.iter().map(likeness).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        best.map_or(0, |(at, _)| at.saturating_sub(offset))
    });
    let shown = file[start..].iter().take(wanted.len().min(CLOSEST_LINES));
    let closest: Vec<_> = shown.map(|line| lines::clip(lines::body(line), CLOSEST_WIDTH)).collect();
    ReplaceError::Missing { line: start + 1, closest: closest.join("\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str =
        "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 1\n";

    fn refusal(old: &str) -> String {
        replace(CODE, old, "x", false).unwrap_err().to_string()
    }

    #[test]
    fn two_matches_are_refused_with_their_places() {
        assert!(refusal("return 1").starts_with("old_string occurs 2 times, at lines 3, 6."));
        assert!(matches!(
            replace("aaa", "aa", "b", false),
            Err(ReplaceError::Ambiguous { count: 2, .. })
        ));
        assert_eq!(replace(CODE, "return 1", "return 2", true).unwrap(), CODE.replace('1', "2"));
    }

    #[test]
    fn no_match_shows_the_closest_text() {
        assert!(
            refusal("def g(self):\n    return 7")
                .ends_with("line 5:\n    def g(self):\n        return 1")
        );
        assert!(refusal("def g(slef):").ends_with("line 5:\n    def g(self):"));
    }

    #[test]
    fn uniform_indentation_is_forgiven_and_carried_over() {
        let edited = replace(
            CODE,
            "def g(self):\n    return 1",
            "def g(self):\n    x = 2\n\n    return x",
            false,
        );
        assert_eq!(
            edited.unwrap(),
            CODE.replace(
                "g(self):\n        return 1",
                "g(self):\n        x = 2\n\n        return x"
            )
        );
        assert!(refusal("def g(self):\n  return 1").contains("was not found"));
    }

    #[test]
    fn an_exact_match_is_replaced_to_the_letter() {
        assert_eq!(
            replace("if a:\n    b()\n", "b()", "b()\nc()", false).unwrap(),
            "if a:\n    b()\nc()\n"
        );
    }

    #[test]
    fn tabs_and_spaces_are_never_mixed() {
        assert_eq!(replace("\t\ta()\n", "    a()", "    b()", false).unwrap(), "\t\tb()\n");
        assert!(replace("\t\ta()\n", "    a()", "    if x:\n        a()", false).is_err());
    }

    #[test]
    fn lines_match_only_whole_lines() {
        assert_eq!(
            replace_lines("discount = 0\ncount = 0\n  count = 0\n", "count = 0\n", "x\n").unwrap(),
            "discount = 0\nx\n  count = 0\n"
        );
    }
}
