//! Keeps hunks on their lines while the text changes under them.
//!
//! A hunk has two sides, and the text shows one of them. Applying and undoing are both a *flip* to
//! the other side, and both are learned in the same way: by looking at the text.

mod mapping;
mod revise;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use ropey::Rope;

use crate::diff::{self, Change};
use crate::lines::{self, Ending};
pub use revise::Revision;

/// Names a hunk within its tracker. A later hunk has a larger key.
pub type Key = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

/// Replace these whole lines by this text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub lines: Range<usize>,
    pub text: String,
}

impl Splice {
    /// The hunks that turn `old` into `new`.
    pub fn between(old: &Rope, new: &Rope) -> Vec<Self> {
        diff::changes_for_review(old, new).into_iter().map(|change| Self::of(change, new)).collect()
    }

    pub(crate) fn of(change: Change, new: &Rope) -> Self {
        Self { text: lines::slice(new, &change.new).into(), lines: change.old }
    }
}

#[derive(Clone, Debug)]
pub struct Hunk {
    old: String,
    new: String,
    /// The user turned it down, so the same text, typed by them, is theirs.
    dismissed: bool,
    place: Place,
}

#[derive(Clone, Debug)]
struct Place {
    lines: Range<usize>,
    side: Side,
    /// The text's ending here when this side appeared, to notice a later conversion.
    ending: Ending,
    /// The flip from this side was sent to the text's owner.
    sent: bool,
    /// Set while the hunk's lines are typed on: the last text that showed them whole, and where.
    /// Looking again from there lets a conflict heal, whatever happened in between.
    last_intact: Option<(Rope, Range<usize>)>,
}

impl Hunk {
    pub fn text(&self, side: Side) -> &str {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }

    pub fn side(&self) -> Side {
        self.place.side
    }

    pub fn lines(&self) -> Range<usize> {
        self.place.lines.clone()
    }

    /// False for a conflict.
    pub fn is_intact(&self) -> bool {
        self.place.last_intact.is_none()
    }
}

/// A flip that has been worked out and has yet to show in the text.
#[derive(Clone, Debug)]
pub struct Flip {
    /// In the order of the text.
    pub splices: Vec<(Key, Splice)>,
    pub result: Rope,
}

#[derive(Clone, Debug, Default)]
pub struct Tracker {
    text: Rope,
    hunks: BTreeMap<Key, Hunk>,
    /// The outcome of the last flip that was sent. If just that text shows, nothing is guessed.
    awaited: Option<Box<Tracker>>,
}

impl Tracker {
    pub fn new(text: Rope) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn text(&self) -> &Rope {
        &self.text
    }

    pub fn hunk(&self, key: Key) -> Option<&Hunk> {
        self.hunks.get(&key)
    }

    pub fn insert(&mut self, key: Key, splice: Splice) {
        let old = lines::slice(&self.text, &splice.lines).into();
        let ending = Ending::near(&self.text, splice.lines.start);
        let place =
            Place { lines: splice.lines, side: Side::Old, ending, sent: false, last_intact: None };
        self.hunks.insert(key, Hunk { old, new: splice.text, dismissed: false, place });
    }

    pub fn remove(&mut self, key: Key) {
        self.hunks.remove(&key);
    }

    /// Takes over the hunks of a tracker of another version of this text.
    pub fn absorb(&mut self, mut other: Tracker) {
        other.follow(&self.text);
        self.hunks.append(&mut other.hunks);
        self.awaited = None;
    }

    pub fn dismiss(&mut self, key: Key) {
        self.hunks.entry(key).and_modify(|hunk| hunk.dismissed = true);
    }

    pub fn set_new_text(&mut self, key: Key, text: &str) {
        self.hunks.entry(key).and_modify(|hunk| hunk.new = hunk.place.ending.conform(text));
        self.awaited = None;
    }

    /// Works out the flip of those of `keys` that are intact. Of two that overlap, the later is taken.
    pub fn plan(&self, keys: impl IntoIterator<Item = Key>) -> Flip {
        let mut chosen: Vec<_> = keys
            .into_iter()
            .filter_map(|key| self.hunks.get_key_value(&key))
            .filter(|(_, hunk)| hunk.is_intact())
            .collect();
        chosen.sort_by_key(|(_, hunk)| (hunk.place.lines.start, hunk.place.lines.end));
        chosen.dedup_by(|next, kept| {
            let collide = mapping::collide(&next.1.place.lines, &kept.1.place.lines);
            if collide && next.0 > kept.0 {
                std::mem::swap(next, kept);
            }
            collide
        });
        let splices: Vec<_> =
            chosen.into_iter().map(|(key, hunk)| (*key, self.splice(hunk))).collect();
        let mut result = self.text.clone();
        for (_, splice) in splices.iter().rev() {
            lines::replace(&mut result, &splice.lines, &splice.text);
        }
        Flip { splices, result }
    }

    /// Flips hunks in the tracker's own text.
    pub fn flip(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.commit(&self.plan(keys));
    }

    /// Notes that `flip` is on its way to the real text.
    pub fn expect(&mut self, flip: &Flip) {
        self.awaited = None;
        let mut outcome = self.clone();
        outcome.commit(flip);
        self.awaited = Some(Box::new(outcome));
        for (key, _) in &flip.splices {
            self.hunks.entry(*key).and_modify(|hunk| hunk.place.sent = true);
        }
    }

    /// Moves on to `present`: hunks shift, conflict, heal, or are seen to have flipped.
    pub fn follow(&mut self, present: &Rope) {
        if let Some(mut outcome) = self.awaited.take_if(|outcome| outcome.text == *present) {
            for (key, hunk) in &mut self.hunks {
                if let Some(flipped) = outcome.hunks.remove(key) {
                    hunk.place = flipped.place;
                }
            }
            self.text = present.clone();
            return;
        }
        let mut changes = diff::changes_in_content(&self.text, present);
        if let Some((flip, rest)) = self.flip_within(&changes, present) {
            self.commit(&flip);
            changes = rest;
        }
        self.shift(&changes, present);
    }

    /// The hunk's other side, made to fit the text as it is now.
    fn splice(&self, hunk: &Hunk) -> Splice {
        let Place { lines, side, .. } = &hunk.place;
        let ending = Ending::near(&self.text, lines.start);
        let wanted = hunk.text(side.other());
        let mut text =
            if ending == hunk.place.ending { wanted.to_owned() } else { ending.conform(wanted) };

        let count = lines::count(&self.text);
        let ends_open = count == self.text.len_lines();
        let gained_final_newline = lines::is_open(hunk.text(*side)) && !ends_open;
        if lines::is_open(&text) && (lines.end < count || gained_final_newline) {
            text.push_str(ending.as_str());
        }
        if ends_open && lines.start >= count {
            text.insert_str(0, ending.as_str());
        }
        Splice { lines: lines.clone(), text }
    }

    /// The lines that each splice of `flip` takes and leaves.
    fn changes_of(&self, flip: &Flip) -> Vec<Change> {
        let (mut added, mut removed) = (0, 0);
        let change = |(key, splice): &(Key, Splice)| {
            let hunk = &self.hunks[key];
            let length = lines::split(hunk.text(hunk.side().other())).count();
            let start = splice.lines.start + added - removed;
            (added, removed) = (added + length, removed + splice.lines.len());
            Change { old: splice.lines.clone(), new: start..start + length }
        };
        flip.splices.iter().map(change).collect()
    }

    fn commit(&mut self, flip: &Flip) {
        let changes = self.changes_of(flip);
        let flipped: Vec<_> =
            flip.splices.iter().filter_map(|(key, _)| self.hunks.remove_entry(key)).collect();
        self.shift(&changes, &flip.result);
        for ((key, mut hunk), change) in flipped.into_iter().zip(changes) {
            let ending = Ending::near(&self.text, change.new.start);
            hunk.place = Place {
                lines: change.new,
                side: hunk.side().other(),
                ending,
                sent: false,
                last_intact: None,
            };
            self.hunks.insert(key, hunk);
        }
    }

    /// Finds the hunks whose flips are among `changes`, and the changes that are left over.
    fn flip_within(&self, changes: &[Change], present: &Rope) -> Option<(Flip, Vec<Change>)> {
        let reach = mapping::reach(changes, &self.text, present);
        let in_reach = |hunk: &Hunk| {
            !hunk.dismissed && mapping::near(&reach, &hunk.place.lines).next().is_some()
        };
        let trial =
            self.plan(self.hunks.iter().filter(|(_, hunk)| in_reach(hunk)).map(|(key, _)| *key));
        if trial.splices.is_empty() {
            return None;
        }

        // Suppose that they all flipped, and see which of them the present text contradicts.
        let rest = diff::changes_in_content(&trial.result, present);
        let contradictions = mapping::reach(&rest, &trial.result, present);
        let did_flip = |((key, splice), own): &(&(Key, Splice), Change)| {
            if self.hunks[key].place.sent || rest.is_empty() {
                return mapping::spares(&contradictions, &own.new);
            }
            // Nobody asked for this flip, so a likeness within a larger change is chance.
            let is_same = |change: &Change| {
                let shown = Cow::from(lines::slice(present, &change.new));
                change.old == own.old
                    && lines::split(&shown)
                        .map(lines::body)
                        .eq(lines::split(&splice.text).map(lines::body))
            };
            mapping::near(changes, &own.old).any(is_same)
        };
        let flipped = trial.splices.iter().zip(self.changes_of(&trial)).filter(did_flip);
        let keys: Vec<_> = flipped.map(|((key, _), _)| *key).collect();
        let (flip, rest) = match keys.len() {
            0 => return None,
            count if count == trial.splices.len() => (trial, rest),
            _ => {
                let flip = self.plan(keys);
                let rest = diff::changes_in_content(&flip.result, present);
                (flip, rest)
            }
        };
        let size = |changes: &[Change]| {
            changes.iter().map(|change| change.old.len() + change.new.len()).sum::<usize>()
        };
        (size(&rest) < size(changes)).then_some((flip, rest))
    }

    fn shift(&mut self, changes: &[Change], present: &Rope) {
        let reach = mapping::reach(changes, &self.text, present);
        let emptied = present.len_bytes() == 0 && self.text.len_bytes() > 0;
        let mut second_looks: Vec<Tracker> = Vec::new();
        for (key, hunk) in &mut self.hunks {
            let was = hunk.lines();
            let (lines, touched) = mapping::map(changes, &was);
            hunk.place.lines = lines;
            // An empty range is held in place by its neighbours alone. Typing may take one line from
            // beside an insertion; with more gone, so is the code that it was meant for.
            let least = if hunk.side() == Side::Old { 2 } else { 1 };
            let is_adrift = was.is_empty()
                && mapping::near(changes, &was)
                    .any(|change| change.new.is_empty() && change.old.len() >= least);
            match &hunk.place.last_intact {
                None if touched || is_adrift || emptied => {
                    hunk.place.last_intact = Some((self.text.clone(), was))
                }
                Some((text, lines)) if mapping::near(&reach, &was).next().is_some() => {
                    let place = Place { lines: lines.clone(), last_intact: None, ..hunk.place };
                    let hunk = Hunk { place, ..hunk.clone() };
                    match second_looks.iter_mut().find(|tracker| tracker.text.is_instance(text)) {
                        Some(tracker) => drop(tracker.hunks.insert(*key, hunk)),
                        None => second_looks
                            .push(Self { hunks: [(*key, hunk)].into(), ..Self::new(text.clone()) }),
                    }
                }
                _ => {}
            }
        }
        self.text = present.clone();
        for mut tracker in second_looks {
            tracker.follow(present);
            self.hunks.append(&mut tracker.hunks);
        }
    }

    /// What stands on the hunk's lines now.
    pub fn current(&self, hunk: &Hunk) -> Cow<'_, str> {
        lines::slice(&self.text, &hunk.place.lines).into()
    }
}
