//! Cuts the result of a run that started on top of pending hunks.

use std::collections::BTreeSet;

use ropey::Rope;

use super::{Key, Splice, Tracker, mapping};

/// What a run changed, apart from the pending hunks that it left alone.
#[derive(Debug)]
pub struct Revision {
    /// Pending hunks that the run changed or took back.
    pub withdrawn: Vec<Key>,
    /// The text that `splices` apply to.
    pub base: Rope,
    pub splices: Vec<Splice>,
}

impl Tracker {
    /// `self` is the tracker as the run found it, and `result` the run's draft. The draft began
    /// with `pending` and `accepted` flipped; the user has since applied the latter.
    pub fn revise(&self, pending: &[Key], accepted: &[Key], result: &Rope) -> Revision {
        let mut kept = BTreeSet::from_iter(pending.iter().copied());
        let accepted = BTreeSet::from_iter(accepted.iter().copied());
        let mut withdrawn = Vec::new();
        let (mut draft, splices) = loop {
            let mut draft = self.clone();
            draft.hunks.retain(|key, _| kept.contains(key) || accepted.contains(key));
            draft.flip(kept.iter().chain(&accepted).copied());
            let splices = Splice::between(&draft.text, result);
            let count = withdrawn.len();
            withdrawn.extend(kept.extract_if(.., |key| draft.is_revised(*key, &splices)));
            if withdrawn.len() == count {
                break (draft, splices);
            }
        };

        // Flipping the kept hunks back carries the new ones to the text without them.
        let first = self.hunks.keys().next_back().map_or(0, |key| key + 1);
        for (key, splice) in (first..).zip(splices) {
            draft.insert(key, splice);
        }
        draft.flip(kept);
        let fresh = draft.hunks.split_off(&first).into_values();
        let splices =
            fresh.map(|hunk| Splice { lines: hunk.place.lines, text: hunk.new }).collect();
        Revision { withdrawn, base: draft.text, splices }
    }

    fn is_revised(&self, key: Key, splices: &[Splice]) -> bool {
        self.hunk(key).is_some_and(|hunk| {
            let lines = &hunk.place.lines;
            let first = splices.partition_point(|splice| splice.lines.end < lines.start);
            let mut near =
                splices[first..].iter().take_while(|splice| splice.lines.start <= lines.end);
            // Two insertions or two deletions side by side would share one place, with no order.
            let is_alike = |splice: &Splice| {
                (hunk.old.is_empty() && splice.lines.is_empty())
                    || (hunk.new.is_empty() && splice.text.is_empty())
            };
            near.any(|splice| mapping::collide(lines, &splice.lines) || is_alike(splice))
        })
    }
}
