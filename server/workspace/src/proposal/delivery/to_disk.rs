//! A delivery written to the disk, for when there is no editor.

use std::io;
use std::path::Path;

use super::{Delivery, FileDelivery};
use crate::disk;
use crate::transaction::{self, FileWrite};

impl Delivery {
    /// Changes every file or none. `journal` is a folder outside the workspace.
    pub fn write_to_disk(&self, journal: &Path) -> io::Result<()> {
        transaction::commit(journal, || {
            let writes: io::Result<Vec<_>> = self.files.iter().map(FileDelivery::writes).collect();
            Ok(writes?.into_iter().flatten().collect())
        })
    }
}

impl FileDelivery {
    fn writes(&self) -> io::Result<Vec<FileWrite>> {
        let present = disk::read(self.path.real(), self.path.name()).map_err(io::Error::other)?;
        let is_taken = self.move_to.as_ref().is_some_and(|(to, _)| to.real().exists());
        if is_taken || present.as_ref().map(|file| &file.text) != self.sight.text.as_ref() {
            return Err(io::Error::other(format!(
                "{} changed just now. Apply again.",
                self.destination()
            )));
        }
        let bom = present.and_then(|file| file.bom);
        let like = self.path.real().to_owned();
        let moved_away = self.move_to.as_ref().map(|_| FileWrite {
            path: like.clone(),
            bytes: None,
            like: like.clone(),
            executable: None,
        });
        let bytes = self.result().map(|text| disk::encode(text, bom));
        let written = FileWrite {
            path: self.destination().real().to_owned(),
            bytes,
            like,
            executable: self.executable,
        };
        Ok(std::iter::once(written).chain(moved_away).collect())
    }
}
