//! The workspace as a run found it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use cascade_text::Rope;
use parking_lot::Mutex;

use crate::disk::{self, DiskFile};
use crate::{FileError, FileVersion, Root, Sight, WorkspacePath};

pub struct Snapshot {
    root: Arc<Root>,
    buffers: HashMap<Arc<Path>, Rope>,
    /// A file on disk stays as it was first read, whatever a pull or a formatter does meanwhile.
    pinned: Mutex<HashMap<Arc<Path>, Option<DiskFile>>>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub text: Rope,
    /// It is not UTF-8, so some characters are shown wrong and it cannot be edited.
    pub is_lossy: bool,
}

/// The text of every open buffer at one moment.
pub struct Frozen(pub(crate) HashMap<Arc<Path>, Rope>);

impl Frozen {
    pub fn over(self, root: Arc<Root>) -> Snapshot {
        Snapshot { root, buffers: self.0, pinned: Mutex::default() }
    }
}

impl Snapshot {
    /// With these files as an earlier run found them, whatever they hold now.
    pub fn as_of(mut self, files: &[FileVersion]) -> Self {
        for FileVersion { path, base, .. } in files {
            self.buffers.remove(&path.real);
            let now = self.pin(path).ok().flatten();
            let (bom, is_executable) =
                now.map_or((None, false), |file| (file.bom, file.is_executable));
            let then =
                base.clone().map(|text| DiskFile { text, bom, is_lossy: false, is_executable });
            self.pinned.get_mut().insert(path.real.clone(), then);
        }
        self
    }

    pub fn root(&self) -> &Arc<Root> {
        &self.root
    }

    /// The open buffers, some of which may be closed to agents.
    pub fn open_files(&self) -> impl Iterator<Item = &Path> {
        self.buffers.keys().map(AsRef::as_ref)
    }

    pub fn read(&self, path: &WorkspacePath) -> Result<Option<Source>, FileError> {
        if let Some(text) = self.buffers.get(&path.real) {
            return Ok(Some(Source { text: text.clone(), is_lossy: false }));
        }
        Ok(self.pin(path)?.map(|file| Source { text: file.text, is_lossy: file.is_lossy }))
    }

    pub(crate) fn look(&self, path: &WorkspacePath) -> Sight {
        match self.buffers.get(&path.real) {
            Some(text) => Sight::of_buffer(&path.real, text.clone()),
            None => Sight::of_disk(self.pin(path)),
        }
    }

    /// The hash of the file on disk, even if a buffer lies over it.
    pub(crate) fn saved_hash(&self, path: &WorkspacePath) -> Option<String> {
        Some(cascade_text::content_hash(&self.pin(path).ok()??.text))
    }

    pub(crate) fn bom(&self, path: &WorkspacePath) -> Option<&'static encoding_rs::Encoding> {
        self.pin(path).ok()??.bom
    }

    fn pin(&self, path: &WorkspacePath) -> Result<Option<DiskFile>, FileError> {
        if let Some(pinned) = self.pinned.lock().get(&path.real) {
            return Ok(pinned.clone());
        }
        let file = disk::read(&path.real, &path.name)?;
        Ok(self.pinned.lock().entry(path.real.clone()).or_insert(file).clone())
    }

    /// The files that the disk does not speak for. `None` is a file that is missing.
    pub(crate) fn overlay(&self) -> HashMap<Arc<Path>, Option<Rope>> {
        let pinned = self.pinned.lock();
        let pinned = pinned
            .iter()
            .map(|(path, file)| (path.clone(), file.as_ref().map(|file| file.text.clone())));
        pinned
            .chain(self.buffers.iter().map(|(path, text)| (path.clone(), Some(text.clone()))))
            .collect()
    }
}
