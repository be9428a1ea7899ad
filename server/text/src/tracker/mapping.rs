//! Where a range of lines ends up after some changes, and whether they touched it.

use std::ops::Range;

use ropey::Rope;

use crate::diff::Change;
use crate::lines;

/// Whether two edits want the same lines. Neighbours do not; two insertions at one place do,
/// since nothing says which goes first.
pub(super) fn collide(a: &Range<usize>, b: &Range<usize>) -> bool {
    a == b || (a.start < b.end && b.start < a.end)
}

/// The changes that overlap `range` or border on it.
pub(super) fn near<'a>(
    changes: &'a [Change],
    range: &Range<usize>,
) -> impl Iterator<Item = &'a Change> + use<'a> {
    let (first, end) = (changes.partition_point(|change| change.old.end < range.start), range.end);
    changes[first..].iter().take_while(move |change| change.old.start <= end)
}

/// The new place of `range`, grown over the changes that touch it, and whether any does.
pub(super) fn map(changes: &[Change], range: &Range<usize>) -> (Range<usize>, bool) {
    let mut touching = near(changes, range).filter(|change| collide(&change.old, range));
    if let Some(first) = touching.next() {
        let last = touching.last().unwrap_or(first);
        let start = first.new.start.saturating_sub(first.old.start.saturating_sub(range.start));
        return (start..last.new.end + range.end.saturating_sub(last.old.end), true);
    }
    let before = changes[..changes.partition_point(|change| change.old.end <= range.start)].last();
    let start =
        before.map_or(range.start, |change| change.new.end + (range.start - change.old.end));
    (start..start + range.len(), false)
}

/// Whether `range` is as it was. An empty range stays so unless lines appear at it.
pub(super) fn spares(changes: &[Change], range: &Range<usize>) -> bool {
    let grows = |change: &Change| range.is_empty() && change.new.len() > change.old.len();
    !near(changes, range).any(|change| collide(&change.old, range) || grows(change))
}

/// Among repeated lines, an insertion or deletion could be in several places, and a diff reports
/// the last. This widens each change over all of them.
pub(super) fn reach(changes: &[Change], old: &Rope, new: &Rope) -> Vec<Change> {
    let mut floor = 0;
    let widen = |change: &Change| {
        let room = change.old.start - std::mem::replace(&mut floor, change.old.end);
        let (text, run) = match (change.old.is_empty(), change.new.is_empty()) {
            (true, _) => (new, &change.new),
            (_, true) => (old, &change.old),
            _ => return change.clone(),
        };
        let line = |index: usize| lines::slice(text, &(index..index + 1));
        let slide = (1..=room).take_while(|up| line(run.start - up) == line(run.end - up)).count();
        Change {
            old: change.old.start - slide..change.old.end,
            new: change.new.start - slide..change.new.end,
        }
    };
    changes.iter().map(widen).collect()
}
