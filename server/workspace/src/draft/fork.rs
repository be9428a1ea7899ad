//! Private copies of a draft for agents that work at once, and their way back.

use std::sync::Arc;

use cascade_text::Rope;
use cascade_text::merge::{self, Conflict};

use super::{Draft, Entries, Entry, FileVersion};
use crate::WorkspacePath;

#[derive(Debug, Default)]
pub struct Merged {
    /// What the merge changed, each with the text before the merge as its base.
    pub changed: Vec<FileVersion>,
    pub conflicts: Vec<(WorkspacePath, FileConflict)>,
}

#[derive(Debug)]
pub enum FileConflict {
    /// The draft keeps the lines that it had.
    Lines(Conflict),
    /// One side deleted or moved the file and the other changed it. The changed file is kept.
    Deleted,
}

impl Draft {
    pub fn fork(&self) -> Arc<Draft> {
        let fork = self.pristine();
        self.restart(&fork);
        Arc::new(fork)
    }

    /// Goes back to the state that `earlier` was forked from.
    pub fn revert_to(&self, earlier: &Draft) {
        let (then, paths) = (
            earlier.layer.lock().start.clone(),
            Vec::from_iter(self.layer.lock().entries.keys().cloned()),
        );
        for path in paths {
            let old = then
                .get(&path)
                .cloned()
                .unwrap_or_else(|| Entry { text: self.base(&path), ..Entry::default() });
            self.layer.lock().set(&path, |entry| *entry = old);
        }
    }

    /// Brings a fork up to date, of which nothing is left to merge.
    pub fn restart(&self, fork: &Draft) {
        let start = self.layer.lock().entries.clone();
        let layer = &mut *fork.layer.lock();
        (layer.entries, layer.start) = (start.clone(), start);
        layer.restarts += 1;
    }

    /// How often it has taken in others' work, which going back to an older state would undo.
    pub fn restarts(&self) -> u64 {
        self.layer.lock().restarts
    }

    pub fn merge(&self, fork: &Draft) -> Merged {
        let (start, mut theirs) = {
            let layer = fork.layer.lock();
            (layer.start.clone(), layer.entries.clone())
        };
        theirs.retain(|path, entry| start.get(path) != Some(entry));
        self.merge_entries(&start, theirs)
    }

    /// Merges in the changes that the log has of another draft, each from its own base.
    pub fn merge_versions(&self, versions: Vec<FileVersion>) -> Merged {
        let (mut start, mut theirs) = (Entries::new(), Entries::new());
        for FileVersion { path, moved_from, base, text, executable } in versions {
            // A deleted file is known by what was saved there.
            self.snapshot.saved_hash(&path);
            start.insert(path.clone(), Entry { text: base, ..Entry::default() });
            theirs.insert(path, Entry { text, executable, moved_from });
        }
        self.merge_entries(&start, theirs)
    }

    fn merge_entries(&self, start: &Entries, theirs: Entries) -> Merged {
        let mut merged = Merged::default();
        let mut layer = self.layer.lock();
        for (path, theirs) in theirs {
            let entry_in = |entries: &Entries| {
                entries
                    .get(&path)
                    .cloned()
                    .unwrap_or_else(|| Entry { text: self.base(&path), ..Entry::default() })
            };
            let (base, ours) = (entry_in(start), entry_in(&layer.entries));
            let mut conflicts = Vec::new();
            let text = merge_texts(base.text, ours.text.clone(), theirs.text, &mut conflicts);
            let executable = if theirs.executable == base.executable {
                ours.executable
            } else {
                theirs.executable
            };
            let moved_from = theirs.moved_from.or(ours.moved_from);

            merged.conflicts.extend(conflicts.into_iter().map(|conflict| (path.clone(), conflict)));
            layer.set(&path, |entry| {
                *entry = Entry { text: text.clone(), executable, moved_from: moved_from.clone() }
            });
            merged.changed.push(FileVersion {
                path,
                moved_from,
                base: ours.text,
                text,
                executable,
            });
        }
        merged
    }
}

fn merge_texts(
    base: Option<Rope>,
    ours: Option<Rope>,
    theirs: Option<Rope>,
    conflicts: &mut Vec<FileConflict>,
) -> Option<Rope> {
    match (ours, theirs) {
        (ours, theirs) if ours == base || ours == theirs => theirs,
        (ours, theirs) if theirs == base => ours,
        (Some(ours), Some(theirs)) => {
            let merge = merge::merge(&base.unwrap_or_default(), &ours, &theirs);
            conflicts.extend(merge.conflicts.into_iter().map(FileConflict::Lines));
            Some(merge.text)
        }
        (ours, theirs) => {
            conflicts.push(FileConflict::Deleted);
            ours.or(theirs)
        }
    }
}
