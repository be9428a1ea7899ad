//! A proposal: hunks that follow the user's text, and what the user has decided about each.
//!
//! A hunk's state is never set from an editor's answer. It is worked out from the text.

mod checks;
mod delivery;
mod feedback;
mod file_op;
mod revise;
mod stored;
mod view;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cascade_protocol::{HunkFilter, HunkId, HunkState, RunId};
use cascade_text::tracker::{Key, Side, Splice, Tracker};
use cascade_text::{Rope, lines};
use serde::{Deserialize, Serialize};

use crate::buffers::Milestone;
use crate::{Buffers, Root, Sight, WorkspacePath, path_of_uri, resolve};
pub use delivery::Delivery;
use file_op::{FileOp, Operation};
pub use revise::Carried;
pub use stored::Stored;

#[derive(Clone)]
pub struct Proposal {
    root: Arc<Root>,
    files: Vec<File>,
    entries: BTreeMap<Key, Entry>,
    next_key: Key,
    checked: checks::Checked,
}

#[derive(Clone)]
struct File {
    /// Where the file is now. A rename that lands moves this.
    path: WorkspacePath,
    /// At the last look.
    sight: Sight,
    tracker: Tracker,
    awaited: Option<Arc<Milestone>>,
}

impl File {
    fn new(path: WorkspacePath, text: Rope) -> Self {
        Self { path, sight: Sight::default(), tracker: Tracker::new(text), awaited: None }
    }
}

#[derive(Clone)]
struct Entry {
    review: Review,
    change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    id: HunkId,
    run_id: RunId,
    author: Option<cascade_protocol::HunkAuthor>,
    /// An index into `files`.
    file: usize,
    /// The user turned it down before it was ever applied.
    dismissed: bool,
    /// Without this, the new text is the user's own doing, and is not Cascade's to undo.
    was_sent: bool,
    /// If the old text shows after this, the hunk was taken back, and is not offered again.
    was_applied: bool,
    /// It went, from this side, to an editor that does not sync the file.
    unconfirmed_from: Option<Side>,
    edited_by_user: bool,
    note: Option<String>,
    /// The state that the model last heard of.
    told: Option<HunkState>,
}

#[derive(Clone)]
enum Change {
    /// As it was cut. The file's tracker knows where it is now.
    Lines {
        base: Rope,
        splice: Splice,
    },
    File(FileOp),
}

#[derive(Debug, thiserror::Error)]
pub enum ReviewError {
    #[error(
        "this proposal has no hunk {0}. A follow-up may have replaced it: get the proposal again."
    )]
    UnknownHunk(HunkId),
    #[error("the text of hunk {0} cannot be changed: it is not a pending edit or new file.")]
    NotEditable(HunkId),
    #[error("hunk {0} is not in conflict, so there is nothing to redo.")]
    NoConflict(HunkId),
}

impl Proposal {
    pub fn new(root: Arc<Root>) -> Self {
        Self {
            root,
            files: Vec::new(),
            entries: BTreeMap::new(),
            next_key: 0,
            checked: checks::Checked::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether any hunk still waits for the user or the editor, or would if the user's own change went again.
    pub fn is_open(&self) -> bool {
        self.states().any(|(key, state)| {
            state.is_open() || (state == HunkState::Applied && !self.was_sent(key))
        })
    }

    pub fn was_sent(&self, key: Key) -> bool {
        self.entries.get(&key).is_some_and(|entry| entry.review.was_sent)
    }

    pub fn are_in_one_file(&self, a: Key, b: Key) -> bool {
        let [a, b] = [a, b].map(|key| self.entries.get(&key).map(|entry| entry.review.file));
        a == b
    }

    pub fn states(&self) -> impl Iterator<Item = (Key, HunkState)> {
        self.entries.keys().map(|key| (*key, self.state(*key)))
    }

    /// Its files that the editor has open.
    pub fn open_files(&self) -> impl Iterator<Item = Arc<Path>> {
        self.files
            .iter()
            .filter(|file| file.sight.buffer.is_some())
            .map(|file| file.path.real.clone())
    }

    /// The files that `keys` change, under their names before and after.
    pub fn files_of(&self, keys: &[Key]) -> Vec<WorkspacePath> {
        let names = |entry: &Entry| match &entry.change {
            Change::File(FileOp { operation: Operation::Rename { from, to }, .. }) => {
                vec![from.clone(), to.clone()]
            }
            _ => vec![self.files[entry.review.file].path.clone()],
        };
        let paths: std::collections::BTreeSet<_> =
            keys.iter().filter_map(|key| self.entries.get(key)).flat_map(names).collect();
        paths.into_iter().collect()
    }

    pub fn keys_in(&self, state: HunkState) -> Vec<Key> {
        self.states().filter(|(_, own)| *own == state).map(|(key, _)| key).collect()
    }

    pub fn root(&self) -> &Arc<Root> {
        &self.root
    }

    pub fn id_of(&self, key: Key) -> Option<&HunkId> {
        self.entries.get(&key).map(|entry| &entry.review.id)
    }

    /// The side of a hunk that the text shows, and whether it shows it whole.
    pub fn standing(&self, key: Key) -> (Side, bool) {
        let Some(entry) = self.entries.get(&key) else { return (Side::Old, false) };
        let file = &self.files[entry.review.file];
        match (&entry.change, file.tracker.hunk(key)) {
            (Change::File(op), _) => (op.side, op.is_intact),
            (_, Some(hunk)) => (hunk.side(), hunk.is_intact() && file.sight.text.is_some()),
            (_, None) => (Side::Old, false),
        }
    }

    /// A hunk that a follow-up withdrew counts as rejected.
    pub fn state(&self, key: Key) -> HunkState {
        let Some(Entry { review, .. }) = self.entries.get(&key) else { return HunkState::Rejected };
        match self.standing(key) {
            _ if review.unconfirmed_from.is_some() => HunkState::Unconfirmed,
            (Side::New, _) => HunkState::Applied,
            _ if review.dismissed || review.was_applied => HunkState::Rejected,
            (Side::Old, true) => HunkState::Pending,
            (Side::Old, false) => HunkState::Conflict,
        }
    }

    /// Rebases onto the present text of the files for which `is_due` holds.
    pub fn refresh(&mut self, buffers: &Buffers, is_due: &dyn Fn(&Path) -> bool) {
        self.follow(&|path| buffers.look(path), is_due);
    }

    fn follow(&mut self, look: &dyn Fn(&WorkspacePath) -> Sight, is_due: &dyn Fn(&Path) -> bool) {
        let mut due: Vec<_> = self.files.iter().map(|file| is_due(file.path.real())).collect();
        // Renames first, since they decide where the rest is looked for.
        for Entry { review, change } in self.entries.values_mut() {
            if let Change::File(op) = change
                && let Operation::Rename { from, to } = &op.operation
                && (is_due(from.real()) || is_due(to.real()))
                && !review.dismissed
            {
                let ends = [from.clone(), to.clone()];
                if op.observe_rename(&look(&ends[0]), &look(&ends[1])) {
                    self.files[review.file].path = ends[usize::from(op.side == Side::New)].clone();
                }
                due[review.file] = true;
            }
        }
        for (file, _) in self.files.iter_mut().zip(&due).filter(|(_, due)| **due) {
            let passed = file
                .awaited
                .take_if(|milestone| milestone.is_reached())
                .map(|milestone| milestone.text.clone());
            file.sight = Sight { passed, ..look(&file.path) };
            for text in file.sight.passed.iter().chain(&file.sight.text) {
                file.tracker.follow(text);
            }
        }
        for (key, Entry { review, change }) in
            self.entries.iter_mut().filter(|(_, entry)| due[entry.review.file])
        {
            let file = &self.files[review.file];
            let side = match change {
                Change::File(op) if review.dismissed => op.side,
                Change::File(op) => op.observe(&file.path, &file.sight),
                Change::Lines { .. } => {
                    file.tracker.hunk(*key).map_or(Side::Old, |hunk| hunk.side())
                }
            };
            review.was_applied |= side == Side::New && review.was_sent;
            review.unconfirmed_from.take_if(|from| *from != side || file.sight.buffer.is_some());
        }
    }

    pub fn select(&self, filter: &HunkFilter) -> Result<Vec<Key>, ReviewError> {
        let named: Option<Vec<Key>> =
            filter.hunks.as_deref().map(|ids| self.keys_of(ids)).transpose()?;
        let file = filter.uri.as_ref().map(|uri| path_of_uri(uri).map(|path| resolve(&path)));
        let is_chosen = |key: &Key| {
            let review = &self.entries[key].review;
            filter.run_id.as_ref().is_none_or(|run| *run == review.run_id)
                && file
                    .as_ref()
                    .is_none_or(|file| file.as_deref() == Some(self.files[review.file].path.real()))
        };
        Ok(named
            .unwrap_or_else(|| self.entries.keys().copied().collect())
            .into_iter()
            .filter(is_chosen)
            .collect())
    }

    /// Sorted, and each once.
    fn keys_of(&self, ids: &[HunkId]) -> Result<Vec<Key>, ReviewError> {
        let known: BTreeMap<_, _> =
            self.entries.iter().map(|(key, entry)| (&entry.review.id, *key)).collect();
        let key_of = |id: &HunkId| {
            known.get(id).copied().ok_or_else(|| ReviewError::UnknownHunk(id.clone()))
        };
        let keys: std::collections::BTreeSet<_> =
            ids.iter().map(key_of).collect::<Result<_, _>>()?;
        Ok(keys.into_iter().collect())
    }

    /// Turns down those of `keys` that have not gone to the editor.
    pub fn reject(&mut self, keys: &[Key], note: Option<&str>) {
        for key in keys {
            let state = self.state(*key);
            let Some(Entry { review, .. }) = self.entries.get_mut(key) else { continue };
            if matches!(state, HunkState::Pending | HunkState::Conflict) {
                (review.dismissed, review.note) = (true, note.map(str::to_owned));
                self.files[review.file].tracker.dismiss(*key);
            }
        }
    }

    /// Drops a hunk that a later run has replaced, unless the user has decided on it meanwhile.
    pub fn withdraw(&mut self, key: Key) {
        if matches!(self.state(key), HunkState::Pending | HunkState::Conflict)
            && let Some(entry) = self.entries.remove(&key)
        {
            self.files[entry.review.file].tracker.remove(key);
        }
    }

    /// Changes what a pending hunk proposes.
    pub fn set_new_text(&mut self, id: &HunkId, text: &str) -> Result<(), ReviewError> {
        let key = self.keys_of(std::slice::from_ref(id))?[0];
        let is_pending = self.state(key) == HunkState::Pending;
        let refused = || ReviewError::NotEditable(id.clone());
        let Entry { review, change } =
            self.entries.get_mut(&key).filter(|_| is_pending).ok_or_else(refused)?;
        match change {
            Change::Lines { splice, .. } => {
                let like = if splice.text.is_empty() { "\n" } else { &splice.text };
                let tracker = &mut self.files[review.file].tracker;
                tracker.set_new_text(key, &lines::with_final_newline_of(like, &lines::to_lf(text)));
                splice.text = tracker.hunk(key).ok_or_else(refused)?.text(Side::New).to_owned();
            }
            Change::File(FileOp { operation: Operation::Create(content), .. }) => {
                content.text = Rope::from(text)
            }
            Change::File(_) => return Err(refused()),
        }
        (review.edited_by_user, review.told) = (true, None);
        Ok(())
    }
}
