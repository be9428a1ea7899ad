//! What an agent sees and changes: a copy-on-write layer over the run's snapshot.

mod authors;
mod fork;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_text::Rope;
use parking_lot::Mutex;

use crate::shadow::Content;
use crate::{FileError, Root, Sight, Snapshot, Source, WorkspacePath, disk};
pub use fork::{FileConflict, Merged};

pub struct Draft {
    snapshot: Arc<Snapshot>,
    layer: Mutex<Layer>,
    author: Mutex<Option<Arc<cascade_protocol::HunkAuthor>>>,
    strokes: Arc<authors::Strokes>,
}

#[derive(Default)]
struct Layer {
    entries: Entries,
    /// What a fork began with.
    start: Entries,
    restarts: u64,
    unlogged: BTreeSet<WorkspacePath>,
    edits: u64,
}

type Entries = BTreeMap<WorkspacePath, Entry>;

#[derive(Clone, Debug, Default, PartialEq)]
struct Entry {
    /// `None` is a deleted file.
    text: Option<Rope>,
    /// `None` leaves the mode alone.
    executable: Option<bool>,
    moved_from: Option<WorkspacePath>,
}

/// One file of a draft beside what the snapshot had. A missing text is a missing file.
#[derive(Clone, Debug)]
pub struct FileVersion {
    pub path: WorkspacePath,
    pub moved_from: Option<WorkspacePath>,
    pub base: Option<Rope>,
    pub text: Option<Rope>,
    pub executable: Option<bool>,
}

impl Layer {
    fn set(&mut self, path: &WorkspacePath, change: impl FnOnce(&mut Entry)) {
        change(self.entries.entry(path.clone()).or_default());
        self.unlogged.insert(path.clone());
        self.edits += 1;
    }
}

impl Draft {
    pub fn new(snapshot: Snapshot) -> Self {
        Self {
            snapshot: Arc::new(snapshot),
            layer: Mutex::default(),
            author: Mutex::default(),
            strokes: Arc::default(),
        }
    }

    pub fn root(&self) -> &Arc<Root> {
        self.snapshot.root()
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// `None` if there is no such file.
    pub fn find(&self, path: &WorkspacePath) -> Result<Option<Source>, FileError> {
        let entry = self.layer.lock().entries.get(path).cloned();
        match entry {
            Some(entry) => Ok(entry.text.map(|text| Source { text, is_lossy: false })),
            None => self.snapshot.read(path),
        }
    }

    pub fn read(&self, path: &WorkspacePath) -> Result<Source, FileError> {
        self.find(path)?.ok_or_else(|| FileError::Missing(path.to_string()))
    }

    /// The text that an edit would start from, or why there can be no edit.
    pub fn editable(&self, path: &WorkspacePath) -> Result<Option<Rope>, FileError> {
        match self.find(path)? {
            Some(source) if source.is_lossy => Err(FileError::NotUtf8(path.to_string())),
            Some(source) => Ok(Some(source.text)),
            None => self.require_room_for(path).map(|()| None),
        }
    }

    /// A new file cannot lie within a file of the draft, nor be the folder of one.
    fn require_room_for(&self, new: &WorkspacePath) -> Result<(), FileError> {
        let layer = self.layer.lock();
        let mut files =
            layer.entries.iter().filter(|(_, entry)| entry.text.is_some()).map(|(path, _)| path);
        match files
            .find(|file| file.real.starts_with(&new.real) || new.real.starts_with(&file.real))
        {
            Some(file) if file.real.starts_with(&new.real) => {
                Err(FileError::Folder(new.to_string()))
            }
            Some(file) => Err(FileError::Exists(file.to_string())),
            None => Ok(()),
        }
    }

    fn existing(&self, path: &WorkspacePath) -> Result<Rope, FileError> {
        self.editable(path)?.ok_or_else(|| FileError::Missing(path.to_string()))
    }

    pub fn write(&self, path: &WorkspacePath, text: Rope) -> Result<(), FileError> {
        self.write_all(vec![(path.clone(), text)])
    }

    /// All at once, so that a run that is stopped never offers half of a change.
    pub fn write_all(&self, files: Vec<(WorkspacePath, Rope)>) -> Result<(), FileError> {
        let before =
            files.iter().map(|(path, _)| self.editable(path)).collect::<Result<Vec<_>, _>>()?;
        files
            .iter()
            .zip(before)
            .for_each(|((path, text), before)| self.note_stroke(path, before, Some(text.clone())));
        let mut layer = self.layer.lock();
        for (path, text) in files {
            layer.set(&path, |entry| entry.text = Some(text));
        }
        Ok(())
    }

    pub fn set_executable(&self, path: &WorkspacePath, executable: bool) -> Result<(), FileError> {
        let text = self.existing(path)?;
        self.note_stroke(path, Some(text.clone()), Some(text.clone()));
        self.layer
            .lock()
            .set(path, |entry| (entry.text, entry.executable) = (Some(text), Some(executable)));
        Ok(())
    }

    pub fn delete(&self, path: &WorkspacePath) -> Result<(), FileError> {
        self.note_stroke(path, Some(self.existing(path)?), None);
        // Pins the disk under a buffer too, so that what is saved there later is not deleted with it.
        self.snapshot.saved_hash(path);
        self.layer.lock().set(path, |entry| *entry = Entry::default());
        Ok(())
    }

    pub fn rename(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<(), FileError> {
        let text = self.existing(from)?;
        if self.editable(to)?.is_some() {
            return Err(FileError::Exists(to.to_string()));
        }
        self.note_stroke(to, Some(text.clone()), Some(text.clone()));
        let mut layer = self.layer.lock();
        let mut moved = Entry::default();
        layer.set(from, |entry| moved = std::mem::take(entry));
        let moved_from = moved.moved_from.or_else(|| Some(from.clone()));
        layer.set(to, |entry| *entry = Entry { text: Some(text), moved_from, ..moved });
        Ok(())
    }

    /// Grows with each change.
    pub fn edits(&self) -> u64 {
        self.layer.lock().edits
    }

    /// The files that changed since the last call, for the event log. A fork's bases are what it began with.
    pub fn take_unlogged(&self) -> Vec<FileVersion> {
        let paths = std::mem::take(&mut self.layer.lock().unlogged);
        self.since_start(paths)
    }

    /// All that this draft has changed itself.
    pub fn changes(&self) -> Vec<FileVersion> {
        let layer = self.layer.lock();
        let paths = layer
            .entries
            .iter()
            .filter(|(path, entry)| layer.start.get(path) != Some(entry))
            .map(|(path, _)| path.clone())
            .collect();
        drop(layer);
        self.since_start(paths)
    }

    fn since_start(&self, paths: BTreeSet<WorkspacePath>) -> Vec<FileVersion> {
        let entries: Vec<_> = paths
            .into_iter()
            .filter_map(|path| Some((self.layer.lock().entries.get(&path)?.clone(), path)))
            .collect();
        let from_start = |(entry, path): (Entry, WorkspacePath)| {
            let start = self.layer.lock().start.get(&path).map(|start| start.text.clone());
            let version = self.version(path, entry);
            FileVersion { base: start.unwrap_or(version.base.clone()), ..version }
        };
        entries.into_iter().map(from_start).collect()
    }

    /// Every file that the draft touches. A moved file is listed once, with the base that it had before.
    pub fn versions(&self) -> Vec<FileVersion> {
        let entries = self.layer.lock().entries.clone();
        let mut versions: BTreeMap<_, _> = entries
            .into_iter()
            .map(|(path, entry)| (path.clone(), self.version(path, entry)))
            .collect();
        for path in versions.keys().cloned().collect::<Vec<_>>() {
            let Some(mut version) = versions.remove(&path) else { continue };
            // Onto a path that was taken, or from one that is taken again, a move is just edits.
            let is_gone = |from: &WorkspacePath| {
                versions.get(from).is_some_and(|old| old.base.is_some() && old.text.is_none())
            };
            version.moved_from =
                version.moved_from.filter(|from| version.base.is_none() && is_gone(from));
            if let Some(old) = version.moved_from.as_ref().and_then(|from| versions.remove(from)) {
                version.base = old.base;
            }
            versions.insert(path, version);
        }
        versions.into_values().collect()
    }

    fn version(
        &self,
        path: WorkspacePath,
        Entry { text, executable, moved_from }: Entry,
    ) -> FileVersion {
        FileVersion { base: self.base(&path), path, moved_from, text, executable }
    }

    /// Every change reads its file first, so this is already pinned and cannot fail.
    fn base(&self, path: &WorkspacePath) -> Option<Rope> {
        self.snapshot.read(path).ok().flatten().map(|source| source.text)
    }

    /// The same snapshot with no change made.
    pub(crate) fn pristine(&self) -> Self {
        Self {
            snapshot: self.snapshot.clone(),
            layer: Mutex::default(),
            author: Mutex::default(),
            strokes: self.strokes.clone(),
        }
    }

    /// The file as it would be seen had the draft been applied.
    pub(crate) fn look(&self, path: &WorkspacePath) -> Sight {
        match self.layer.lock().entries.get(path).cloned() {
            Some(Entry { text: None, .. }) => Sight::default(),
            Some(Entry { text, .. }) => {
                Sight { text, is_on_disk: true, ..self.snapshot.look(path) }
            }
            None => self.snapshot.look(path),
        }
    }

    pub(crate) fn is_executable(&self, path: &WorkspacePath) -> bool {
        let entry = self.layer.lock().entries.get(path).cloned().unwrap_or_default();
        entry.executable.unwrap_or_else(|| {
            self.snapshot.look(entry.moved_from.as_ref().unwrap_or(path)).is_executable
        })
    }

    /// The part of [`overlay`](Self::overlay) that commands see: in the workspace, not closed, and exact.
    pub(crate) fn texts(&self) -> HashMap<Arc<Path>, Option<Rope>> {
        let mut texts = self.overlay();
        let is_exact = |path: &Path| {
            self.find(&self.root().name(path))
                .is_ok_and(|source| source.is_none_or(|source| !source.is_lossy))
        };
        // Words of a prompt are looked up as files, and that a file was missing then need not stay so.
        let is_known = |path: &Path, text: &Option<Rope>| {
            text.is_some() || self.layer.lock().entries.contains_key(&self.root().name(path))
        };
        texts.retain(|path, text| {
            path.starts_with(self.root().real())
                && is_known(path, text)
                && !self.root().closes(path, false)
                && is_exact(path)
        });
        texts
    }

    /// [`texts`](Self::texts) as they would be saved, by their paths from the root.
    pub(crate) fn contents(&self) -> BTreeMap<PathBuf, Option<Content>> {
        let content = |(path, text): (Arc<Path>, Option<Rope>)| {
            let path = self.root().name(&path);
            let content = text.map(|text| Content {
                bytes: disk::encode(&text, self.snapshot.bom(&path)),
                is_executable: self.is_executable(&path),
            });
            (path.real.strip_prefix(self.root().real()).unwrap_or(&path.real).to_owned(), content)
        };
        self.texts().into_iter().map(content).collect()
    }

    pub(crate) fn overlay(&self) -> HashMap<Arc<Path>, Option<Rope>> {
        let mut overlay = self.snapshot.overlay();
        overlay.extend(
            self.layer
                .lock()
                .entries
                .iter()
                .map(|(path, entry)| (path.real.clone(), entry.text.clone())),
        );
        overlay
    }
}
