//! The editor's open documents.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use cascade_text::Rope;
use cascade_text::position::{Encoding, Position};
use gen_lsp_types::{Range, Uri};
use parking_lot::Mutex;

use crate::disk::{self, DiskFile};
use crate::path::{WorkspacePath, path_of_uri, resolve};
use crate::{FileError, Frozen};

/// No lock is held across I/O, so a keystroke never waits for the disk.
#[derive(Default)]
pub struct Buffers(Mutex<State>);

#[derive(Default)]
struct State {
    encoding: Encoding,
    /// With links, two of these can be one file.
    open: HashMap<Uri, Buffer>,
    edits: u64,
    milestones: HashMap<Arc<Path>, Vec<Weak<Milestone>>>,
}

#[derive(Clone)]
struct Buffer {
    uri: Uri,
    spelled: PathBuf,
    real: Arc<Path>,
    version: i32,
    text: Rope,
    last_edit: u64,
}

/// The text that an edit on its way to the editor should produce. Proposals look at buffers only
/// now and then, and would miss it if the user typed on at once.
pub(crate) struct Milestone {
    pub text: Rope,
    reached: AtomicBool,
}

impl Milestone {
    pub(crate) fn is_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }
}

/// An entry of `contentChanges`. With no range, it is the whole text.
#[derive(Debug, serde::Deserialize)]
pub struct TextChange {
    pub range: Option<Range>,
    pub text: String,
}

/// A file as the user has it at one moment.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    /// The buffer's, else the disk's. `None` if it is missing or must not be edited.
    pub(crate) text: Option<Rope>,
    /// The editor's name and version for it, if it is synced.
    pub(crate) buffer: Option<(Uri, i32)>,
    pub(crate) is_on_disk: bool,
    pub(crate) is_executable: bool,
    /// A milestone that the buffer passed since the last look. The proposal fills this in.
    pub(crate) passed: Option<Rope>,
    pub(crate) has_bom: bool,
}

impl Sight {
    pub(crate) fn of_disk(file: Result<Option<DiskFile>, FileError>) -> Self {
        match file {
            Ok(Some(DiskFile { text, is_lossy, is_executable, bom })) => Self {
                text: (!is_lossy).then_some(text),
                is_on_disk: true,
                has_bom: bom.is_some(),
                is_executable,
                ..Self::default()
            },
            Ok(None) => Self::default(),
            Err(_) => Self { is_on_disk: true, ..Self::default() },
        }
    }

    pub(crate) fn of_buffer(path: &Path, text: Rope) -> Self {
        let metadata = path.metadata().ok();
        let is_executable = metadata.as_ref().is_some_and(disk::is_executable);
        Self { text: Some(text), is_on_disk: metadata.is_some(), is_executable, ..Self::default() }
    }
}

pub fn to_position(position: gen_lsp_types::Position) -> Position {
    Position { line: position.line as usize, column: position.character as usize }
}

impl Buffers {
    pub fn set_encoding(&self, encoding: Encoding) {
        self.0.lock().encoding = encoding;
    }

    pub fn encoding(&self) -> Encoding {
        self.0.lock().encoding
    }

    /// Like `change` and `close`, this returns the file that is concerned, if the URI names one.
    pub fn open(&self, uri: Uri, version: i32, text: &str) -> Option<Arc<Path>> {
        let path = path_of_uri(&uri)?;
        let (real, text): (Arc<Path>, _) = (resolve(&path).into(), Rope::from(text));
        let state = &mut *self.0.lock();
        state.edits += 1;
        state.find(&uri).and_then(|known| state.open.remove(&known));
        let buffer = Buffer {
            uri: uri.clone(),
            spelled: path,
            real: real.clone(),
            version,
            text,
            last_edit: state.edits,
        };
        buffer.note_milestones(&state.milestones);
        state.open.insert(uri, buffer);
        Some(real)
    }

    pub fn change(&self, uri: &Uri, version: i32, changes: &[TextChange]) -> Option<Arc<Path>> {
        let state = &mut *self.0.lock();
        let buffer = state.open.get_mut(&state.find(uri)?)?;
        for TextChange { range, text } in changes {
            match range {
                None => buffer.text = Rope::from(text.as_str()),
                Some(range) => {
                    let start = state
                        .encoding
                        .to_char(&buffer.text, to_position(range.start.min(range.end)));
                    if range.start != range.end {
                        buffer.text.remove(
                            start
                                ..state
                                    .encoding
                                    .to_char(&buffer.text, to_position(range.start.max(range.end))),
                        );
                    }
                    buffer.text.insert(start, text);
                }
            }
            buffer.note_milestones(&state.milestones);
        }
        state.edits += 1;
        (buffer.version, buffer.last_edit) = (version, state.edits);
        Some(buffer.real.clone())
    }

    pub fn close(&self, uri: &Uri) -> Option<Arc<Path>> {
        let state = &mut *self.0.lock();
        Some(state.open.remove(&state.find(uri)?)?.real)
    }

    /// Freezes every buffer, so that what is typed during a run never reaches its agents.
    pub fn freeze(&self) -> Frozen {
        let mut buffers: Vec<_> = self.0.lock().open.values().cloned().collect();
        buffers.sort_by_key(|buffer| buffer.last_edit);
        Frozen(buffers.into_iter().map(|buffer| (buffer.real, buffer.text)).collect())
    }

    pub(crate) fn open_files(&self) -> Vec<Arc<Path>> {
        self.0.lock().open.values().map(|buffer| buffer.real.clone()).collect()
    }

    /// Whether the disk has what the user sees.
    pub fn is_saved(&self, path: &WorkspacePath) -> bool {
        let on_disk = Sight::of_disk(disk::read(&path.real, &path.name)).text;
        self.look(path)
            .text
            .zip(on_disk)
            .is_some_and(|(seen, saved)| cascade_text::diff::is_same_content(&seen, &saved))
    }

    pub fn is_open(&self, real: &Path) -> bool {
        self.0.lock().open.values().any(|buffer| *buffer.real == *real)
    }

    pub fn look(&self, path: &WorkspacePath) -> Sight {
        let buffer = self
            .0
            .lock()
            .open
            .values()
            .filter(|buffer| buffer.real == path.real)
            .max_by_key(|buffer| buffer.last_edit)
            .cloned();
        match buffer {
            Some(buffer) => Sight {
                buffer: Some((buffer.uri, buffer.version)),
                ..Sight::of_buffer(&path.real, buffer.text)
            },
            // A link has appeared on the way, so this is no longer the file that was checked.
            None if *resolve(&path.real) != *path.real => {
                Sight { is_on_disk: true, ..Sight::default() }
            }
            None => Sight::of_disk(disk::read(&path.real, &path.name)),
        }
    }

    /// The watch lasts for as long as the milestone is kept.
    pub(crate) fn watch_for(&self, path: &WorkspacePath, text: Rope) -> Arc<Milestone> {
        let milestone = Arc::new(Milestone { text, reached: AtomicBool::new(false) });
        let milestones = &mut self.0.lock().milestones;
        milestones.retain(|_, watched| {
            watched.retain(|milestone| milestone.strong_count() > 0);
            !watched.is_empty()
        });
        milestones.entry(path.real.clone()).or_default().push(Arc::downgrade(&milestone));
        milestone
    }
}

impl State {
    /// The URI under which the document was opened, should the client spell it another way now.
    fn find(&self, uri: &Uri) -> Option<Uri> {
        if self.open.contains_key(uri) {
            return Some(uri.clone());
        }
        let path = path_of_uri(uri)?;
        self.open.values().find(|buffer| buffer.spelled == path).map(|buffer| buffer.uri.clone())
    }
}

impl Buffer {
    fn note_milestones(&self, milestones: &HashMap<Arc<Path>, Vec<Weak<Milestone>>>) {
        for milestone in milestones.get(&self.real).into_iter().flatten().filter_map(Weak::upgrade)
        {
            milestone.reached.fetch_or(milestone.text == self.text, Ordering::Relaxed);
        }
    }
}
