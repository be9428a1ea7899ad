//! The way from a proposal into a run's draft, and from the draft back into hunks.

use std::collections::BTreeSet;
use std::ops::Range;

use cascade_protocol::{HunkId, HunkState, RunId};
use cascade_text::Rope;
use cascade_text::tracker::{Key, Side, Splice, Tracker};

use super::file_op::{Content, FileOp, Operation};
use super::{Change, Entry, File, Proposal, Review};
use crate::{Buffers, Draft, FileError, FileVersion, Snapshot, WorkspacePath};

/// The hunks that a run's draft began with, and the proposal as it stood then.
pub struct Carried {
    start: Proposal,
    keys: Vec<Key>,
}

impl Proposal {
    /// Puts the hunks that the text does not show yet into `draft`, for a follow-up to build on.
    /// With `only`, just those of them.
    pub fn carry_into(&self, draft: &Draft, only: Option<&[Key]>) -> Result<Carried, FileError> {
        let start = self.as_found_by(draft);
        let is_coming = |key: &Key| {
            only.is_none_or(|only| only.binary_search(key).is_ok())
                && matches!(start.state(*key), HunkState::Pending | HunkState::Unconfirmed)
                && start.standing(*key) == (Side::Old, true)
        };
        let keys: Vec<_> = start.entries.keys().copied().filter(is_coming).collect();
        start.plan(&keys).write_into(draft)?;
        Ok(Carried { start, keys })
    }

    /// Takes the applied hunks of these runs back in `draft`, and leaves the user's text alone.
    /// Returns how many could not be, since their lines have changed.
    pub fn undo_into(&self, draft: &Draft, runs: &[RunId]) -> Result<usize, FileError> {
        let is_due =
            |key: &Key| self.was_sent(*key) && runs.contains(&self.entries[key].review.run_id);
        let mut left = BTreeSet::from_iter(self.entries.keys().copied().filter(is_due));
        let mut shadow = self.clone();
        // Undoing a hunk can uncover an older one on the same lines, hence the rounds.
        loop {
            shadow.follow(&|path| draft.look(path), &|_| true);
            // It is the draft that counts: undoing a rewind there brings back what that had undone.
            let shown = Vec::from_iter(
                left.iter().copied().filter(|key| shadow.standing(*key).0 == Side::New),
            );
            let delivery = shadow.dispatch(&shown);
            if delivery.is_empty() {
                return Ok(shown.len());
            }
            delivery.write_into(draft)?;
            left = &left - &delivery.keys().collect();
        }
    }

    fn as_found_by(&self, draft: &Draft) -> Self {
        let mut start = self.clone();
        start.follow(&|path| draft.snapshot().look(path), &|_| true);
        start
    }

    /// Cuts what a run did to `draft` into hunks. Carried hunks that it left alone keep their ids.
    /// Returns the new ones, which are carried too should the run go on.
    pub fn revise(
        &mut self,
        carried: &mut Carried,
        draft: &Draft,
        run_id: &RunId,
        buffers: &Buffers,
    ) -> Range<Key> {
        let first_new = self.next_key;
        let (accepted, pending): (Vec<Key>, Vec<Key>) = carried.keys.iter().partition(|key| {
            matches!(self.state(**key), HunkState::Applied | HunkState::Unconfirmed)
        });
        let mut revision = Revising {
            proposal: self,
            start: &carried.start,
            run_id,
            draft,
            path: None,
            accepted,
            pending,
            kept: BTreeSet::new(),
        };
        for version in draft.versions() {
            revision.cut(version, draft.snapshot());
        }
        let Revising { pending, kept, accepted, .. } = revision;
        for key in pending.into_iter().filter(|key| !kept.contains(key)) {
            // Text that the user has put into a hunk meanwhile stays on offer, beside the run's.
            if self
                .entries
                .get(&key)
                .is_some_and(|entry| !entry.review.edited_by_user || entry.review.told.is_some())
            {
                self.withdraw(key);
            }
        }
        let keys = accepted
            .into_iter()
            .chain(kept)
            .chain(first_new..self.next_key)
            .filter(|key| self.entries.contains_key(key));
        let keys = BTreeSet::from_iter(keys).into_iter().collect();
        *carried = Carried { start: self.as_found_by(draft), keys };
        self.refresh(buffers, &|_| true);
        first_new..self.next_key
    }

    fn file_at(&self, path: &WorkspacePath) -> Option<usize> {
        self.files.iter().position(|file| file.path == *path)
    }
}

struct Revising<'a> {
    proposal: &'a mut Proposal,
    start: &'a Proposal,
    run_id: &'a RunId,
    draft: &'a Draft,
    /// The file that is being cut, by its name in the draft.
    path: Option<WorkspacePath>,
    /// Carried hunks that the user applied while the run went on.
    accepted: Vec<Key>,
    /// The other carried hunks, and those of them that the draft still has.
    pending: Vec<Key>,
    kept: BTreeSet<Key>,
}

impl Revising<'_> {
    fn cut(&mut self, version: FileVersion, snapshot: &Snapshot) {
        let FileVersion { path, moved_from, mut base, text, executable } = version;
        self.path = Some(path.clone());
        let origin = moved_from.as_ref().unwrap_or(&path);
        let file =
            self.start.file_at(origin).or_else(|| self.proposal.file_at(origin)).unwrap_or_else(
                || {
                    self.proposal
                        .files
                        .push(File::new(origin.clone(), base.clone().unwrap_or_default()));
                    self.proposal.files.len() - 1
                },
            );
        // A file that was made or deleted meanwhile is now changed like any other.
        match self.accepted.iter().find_map(|key| self.content_of(*key, file)) {
            Some((content, Side::New)) => base = Some(content.text.clone()),
            Some((_, Side::Old)) => base = None,
            None => {}
        }

        let was_executable = snapshot.look(origin).is_executable;
        match (base, text) {
            (None, None) => {}
            (None, Some(text)) => self.offer(
                file,
                Operation::Create(Content {
                    text,
                    executable: executable == Some(true),
                    saved_hash: None,
                }),
            ),
            (Some(text), None) => self.offer(
                file,
                Operation::Delete(Content {
                    text,
                    executable: was_executable,
                    saved_hash: snapshot.saved_hash(origin),
                }),
            ),
            (Some(base), Some(text)) => {
                let from = self.proposal.files[file].path.clone();
                if from != path {
                    self.offer(file, Operation::Rename { from, to: path });
                }
                if let Some(executable) =
                    executable.filter(|executable| cfg!(unix) && *executable != was_executable)
                {
                    self.offer(file, Operation::Mode { executable });
                }
                self.cut_lines(file, base, &text);
            }
        }
    }

    fn content_of(&self, key: Key, file: usize) -> Option<(&Content, Side)> {
        match &self.start.entries.get(&key).filter(|entry| entry.review.file == file)?.change {
            Change::File(op) => op.content(),
            Change::Lines { .. } => None,
        }
    }

    /// Adds a hunk for `operation`, unless a carried one says the same.
    fn offer(&mut self, file: usize, operation: Operation) {
        let is_same = |key: &&Key| {
            let entry = &self.start.entries[*key];
            entry.review.file == file
                && matches!(&entry.change, Change::File(op) if op.operation == operation)
        };
        match self.pending.iter().chain(&self.accepted).find(is_same) {
            Some(key) => self.kept.extend([*key]),
            None => drop(self.add(file, Change::File(FileOp::new(operation)))),
        }
    }

    fn cut_lines(&mut self, file: usize, base: Rope, text: &Rope) {
        let tracker = self.start.files.get(file).map(|file| &file.tracker);
        let in_file = |keys: &[Key]| -> Vec<Key> {
            keys.iter()
                .copied()
                .filter(|key| tracker.is_some_and(|tracker| tracker.hunk(*key).is_some()))
                .collect()
        };
        let (pending, accepted) = (in_file(&self.pending), in_file(&self.accepted));
        let (base, splices) = match tracker.filter(|_| pending.len() + accepted.len() > 0) {
            Some(tracker) => {
                let revision = tracker.revise(&pending, &accepted, text);
                self.kept.extend(
                    &BTreeSet::from_iter(pending) - &BTreeSet::from_iter(revision.withdrawn),
                );
                (revision.base, revision.splices)
            }
            None => (base.clone(), Splice::between(&base, text)),
        };

        let mut fresh = Tracker::new(base.clone());
        for splice in splices {
            fresh.insert(
                self.add(file, Change::Lines { base: base.clone(), splice: splice.clone() }),
                splice,
            );
        }
        self.proposal.files[file].tracker.absorb(fresh);
    }

    fn add(&mut self, file: usize, change: Change) -> Key {
        let (old, new) = match &change {
            Change::Lines { base, splice } => {
                (cascade_text::lines::slice(base, &splice.lines).to_string(), splice.text.as_str())
            }
            Change::File(_) => (String::new(), ""),
        };
        let review = Review {
            author: self.path.as_ref().and_then(|path| self.draft.author_of(path, &old, new)),
            id: HunkId::random(),
            run_id: self.run_id.clone(),
            file,
            dismissed: false,
            was_sent: false,
            was_applied: false,
            unconfirmed_from: None,
            edited_by_user: false,
            note: None,
            told: None,
        };
        let key = self.proposal.next_key;
        self.proposal.next_key += 1;
        self.proposal.entries.insert(key, Entry { review, change });
        key
    }
}
