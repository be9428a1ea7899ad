//! What an editor tells the engine. All of it is done at once and in order, whatever else runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::Uri;

use crate::{Encoding, Engine, TextChange};

impl Engine {
    pub fn set_encoding(&self, encoding: Encoding) {
        self.buffers.set_encoding(encoding);
    }

    /// Paths must be absolute.
    pub fn change_folders(&self, added: impl IntoIterator<Item = PathBuf>, removed: &[PathBuf]) {
        let mut folders = self.folders.lock();
        folders.retain(|folder| !removed.contains(folder));
        folders.extend(added);
    }

    /// The top layer of the config.
    pub fn set_settings(&self, settings: serde_json::Value) {
        *self.settings.lock() = settings;
    }

    pub fn did_open(&self, uri: Uri, version: i32, text: &str) {
        self.note_change(self.buffers.open(uri, version, text));
    }

    pub fn did_change(&self, uri: &Uri, version: i32, changes: &[TextChange]) {
        self.note_change(self.buffers.change(uri, version, changes));
    }

    pub fn did_close(&self, uri: &Uri) {
        self.note_change(self.buffers.close(uri));
    }

    /// The file was saved, or changed behind the editor.
    pub fn did_change_on_disk(self: &Arc<Self>, uri: &Uri) {
        let path = crate::path_of_uri(uri).map(|path| cascade_workspace::resolve(&path));
        self.note_change(path.inspect(|path| self.note_saved(path)).map(Into::into));
    }

    fn note_change(&self, path: Option<Arc<Path>>) {
        if let Some(path) = path {
            self.reviews.note_change(path);
        }
    }
}
