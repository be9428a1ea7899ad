//! Line diffs between ropes. Their cost follows the span that changed, not the size of the text.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use ropey::Rope;
use similar::{DiffTag, TextDiff};

use crate::lines::{self, Ending};

/// A minimal diff can take quadratic time. Over more lines, one that is nearly minimal will do.
const MINIMAL_LINES: usize = 4000;

/// Past this, `similar` gives a diff that is right but not short.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// Equal lines kept after the last difference, so that it can slide down as the others do.
const SLACK_LINES: usize = 8;

/// Lines `old` of one text became lines `new` of the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The changes from `old` to `new`, in order, with an unchanged line between any two.
pub fn changes(old: &Rope, new: &Rope) -> Vec<Change> {
    changes_by(old, new, |line| line, as_git)
}

/// As [`changes`], blind to line endings, which editors convert as they open a file.
pub fn changes_in_content(old: &Rope, new: &Rope) -> Vec<Change> {
    changes_by(old, new, lines::body, as_git)
}

/// Whether [`changes_in_content`] would find none, without the work of finding them.
pub fn is_same_content(old: &Rope, new: &Rope) -> bool {
    if lines::count(old) != lines::count(new) {
        return false;
    }
    let span = changed_span(old, new);
    let mut pairs =
        old.lines_at(span.old.start).zip(new.lines_at(span.new.start)).take(span.old.len());
    pairs.all(|(old, new)| lines::body(&Cow::from(old)) == lines::body(&Cow::from(new)))
}

/// As [`changes`], for hunks that are accepted one by one. The shortest diff may keep a brace and
/// call a real line moved, and then accepting half of it would delete that line.
pub fn changes_for_review(old: &Rope, new: &Rope) -> Vec<Change> {
    changes_by(
        old,
        new,
        |line| line,
        |input| {
            let shortest = as_git(input);
            match unique_lines_moved(input, &shortest) {
                0 => shortest,
                moved => Some(by_unique_lines(input))
                    .filter(|changes| unique_lines_moved(input, changes) < moved)
                    .unwrap_or(shortest),
            }
        },
    )
}

type Input<'a> = InternedInput<&'a str>;

fn changes_by(
    old: &Rope,
    new: &Rope,
    key: impl Fn(&str) -> &str,
    diff: impl Fn(&Input<'_>) -> Vec<Change>,
) -> Vec<Change> {
    if old.is_instance(new) {
        return Vec::new();
    }
    let span = changed_span(old, new);
    let old_text = Cow::from(lines::slice(old, &span.old));
    let new_text = Cow::from(lines::slice(new, &span.new));
    let mut input = Input::default();
    input.reserve(span.old.len() as u32, span.new.len() as u32);
    input.update_before(lines::split(&old_text).map(&key));
    input.update_after(lines::split(&new_text).map(&key));

    let place = |lines: Range<usize>| span.old.start + lines.start..span.old.start + lines.end;
    diff(&input)
        .into_iter()
        .map(|change| Change { old: place(change.old), new: place(change.new) })
        .collect()
}

/// Git's algorithm and its way of sliding changes, so that merges come out as git's do.
fn as_git(input: &Input<'_>) -> Vec<Change> {
    let is_small = input.before.len().max(input.after.len()) <= MINIMAL_LINES;
    let mut diff =
        Diff::compute(if is_small { Algorithm::MyersMinimal } else { Algorithm::Myers }, input);
    diff.postprocess_no_heuristic(input);
    let widen = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    diff.hunks().map(|hunk| Change { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}

/// The patience diff, which first pairs the lines that stand once in each text.
fn by_unique_lines(input: &Input<'_>) -> Vec<Change> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let ops = similar::capture_diff_slices_deadline(
        similar::Algorithm::Patience,
        &input.before,
        &input.after,
        deadline,
    );
    let (mut old, mut new) = (0, 0);
    let runs = ops
        .chunk_by(|a, b| a.tag() != DiffTag::Equal && b.tag() != DiffTag::Equal)
        .filter_map(|run| {
            let start = (old, new);
            old += run.iter().map(|op| op.old_range().len()).sum::<usize>();
            new += run.iter().map(|op| op.new_range().len()).sum::<usize>();
            (run[0].tag() != DiffTag::Equal)
                .then_some(Change { old: start.0..old, new: start.1..new })
        });
    runs.collect()
}

/// How many lines that stand once in each text are both removed and added.
fn unique_lines_moved(input: &Input<'_>, changes: &[Change]) -> usize {
    let mut counts = vec![[0u32; 2]; input.interner.num_tokens() as usize];
    for (side, tokens) in [&input.before, &input.after].into_iter().enumerate() {
        tokens.iter().for_each(|token| counts[token.0 as usize][side] += 1);
    }
    let removed = changes.iter().flat_map(|change| &input.before[change.old.clone()]);
    removed.filter(|token| counts[token.0 as usize] == [1, 1]).count()
}

/// The lines left once the texts' common start and end are set aside.
fn changed_span(old: &Rope, new: &Rope) -> Change {
    let prefix = common_bytes(old.chunks(), new.chunks(), Direction::Forward);
    let suffix = common_bytes(backwards(old), backwards(new), Direction::Backward)
        .min(old.len_bytes().min(new.len_bytes()) - prefix);

    let start = old.byte_to_line(prefix).min(new.byte_to_line(prefix));
    let lines_in_suffix = |text: &Rope| {
        lines::count(text)
            .saturating_sub(text.byte_to_line(text.len_bytes() - suffix) + 1 + SLACK_LINES)
    };
    let tail = lines_in_suffix(old).min(lines_in_suffix(new));
    Change { old: start..lines::count(old) - tail, new: start..lines::count(new) - tail }
}

fn backwards(text: &Rope) -> impl Iterator<Item = &str> {
    text.chunks_at_byte(text.len_bytes()).0.reversed()
}

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

fn common_bytes<'a>(
    mut left_chunks: impl Iterator<Item = &'a str>,
    mut right_chunks: impl Iterator<Item = &'a str>,
    direction: Direction,
) -> usize {
    let take = |bytes: &'a [u8], length: usize| match direction {
        Direction::Forward => bytes.split_at(length),
        Direction::Backward => {
            let (rest, taken) = bytes.split_at(bytes.len() - length);
            (taken, rest)
        }
    };
    let (mut left, mut right): (&[u8], &[u8]) = (&[], &[]);
    let mut common = 0;
    loop {
        if left.is_empty() {
            let Some(chunk) = left_chunks.next() else { return common };
            left = chunk.as_bytes();
        }
        if right.is_empty() {
            let Some(chunk) = right_chunks.next() else { return common };
            right = chunk.as_bytes();
        }
        let length = left.len().min(right.len());
        let ((a, left_rest), (b, right_rest)) = (take(left, length), take(right, length));
        // Versions of one rope share most of their chunks, which need no reading.
        if !std::ptr::eq(a, b) && a != b {
            let pairs = a.iter().zip(b);
            return common
                + match direction {
                    Direction::Forward => pairs.take_while(|(a, b)| a == b).count(),
                    Direction::Backward => pairs.rev().take_while(|(a, b)| a == b).count(),
                };
        }
        (left, right, common) = (left_rest, right_rest, common + length);
    }
}

/// Carries an edit that was made on LF text over to `original`. Unchanged lines keep their bytes;
/// new lines take their neighbours' ending.
pub fn with_original_endings(original: &Rope, edited_lf: &str) -> Rope {
    let before = Rope::from(lines::to_lf(&Cow::from(original)).as_ref());
    let mut after = Rope::from(edited_lf);
    // Some clients sync a BOM as text, and models never repeat it.
    if before.get_char(0) == Some('\u{feff}') && after.get_char(0) != Some('\u{feff}') {
        after.insert_char(0, '\u{feff}');
    }
    let mut result = original.clone();
    for change in changes(&before, &after).iter().rev() {
        let new = Cow::from(lines::slice(&after, &change.new));
        lines::replace(
            &mut result,
            &change.old,
            &Ending::near(original, change.old.start).conform(&new),
        );
    }
    result
}

/// The hunks of a unified diff, with no file header.
pub fn unified(old: &str, new: &str) -> String {
    // To git and patch, a lone CR ends no line.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    TextDiff::configure()
        .timeout(TIME_LIMIT)
        .newline_terminated(true)
        .diff_slices(&old, &new)
        .unified_diff()
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_at_either_end_of_a_long_text_is_found() {
        let middle: String = (0..5000).map(|n| format!("line {n} 漢\n")).collect();
        let old = Rope::from(format!("a\n{middle}z"));
        let found = |new: String| changes(&old, &Rope::from(new));
        assert_eq!(found(format!("b\n{middle}z")), [Change { old: 0..1, new: 0..1 }]);
        assert_eq!(found(format!("a\n{middle}y")), [Change { old: 5001..5002, new: 5001..5002 }]);
        assert_eq!(found(format!("a\n{middle}z")), []);
    }

    #[test]
    fn a_line_is_not_called_moved_for_the_sake_of_a_brace() {
        let (old, new) =
            (Rope::from("mine\nold\n}\n}\nend\n"), Rope::from("new\n}\n}\nmine\nend\n"));
        assert!(changes(&old, &new).iter().any(|change| change.old.contains(&0)));
        assert!(changes_for_review(&old, &new).iter().all(|change| !change.old.contains(&0)));
    }

    #[test]
    fn new_lines_take_their_neighbours_ending() {
        let original = Rope::from("a\r\nb\nc\r\nd");
        assert_eq!(with_original_endings(&original, "a\nB\nB\nc\nd\ne"), "a\r\nB\nB\nc\r\nd\r\ne");
    }
}
