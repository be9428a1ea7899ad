//! Writing several files so that all change or none does.
//!
//! Each file is replaced by a rename, so it is never half written. A journal outside the workspace
//! holds the old contents until the last rename: a failure is taken back at once, and a process
//! that was killed is taken back by the next one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk;

const MANIFEST: &str = "manifest.json";
const LOCK: &str = "lock";

pub(crate) struct FileWrite {
    pub path: PathBuf,
    /// `None` deletes the file.
    pub bytes: Option<Vec<u8>>,
    /// The file whose mode and owner the new one takes, if that exists.
    pub like: PathBuf,
    pub executable: Option<bool>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    path: PathBuf,
    /// The hash of what is written, so that a later edit by the user is not taken back with it.
    written: Option<String>,
    /// The folders made for it, innermost first.
    new_folders: Vec<PathBuf>,
}

/// `prepare` runs while no other process writes, so what it reads stays true.
pub(crate) fn commit(
    journal: &Path,
    prepare: impl FnOnce() -> io::Result<Vec<FileWrite>>,
) -> io::Result<()> {
    fs::create_dir_all(journal)?;
    let _lock = lock(journal)?;
    take_back(journal)?;
    let written = prepare().and_then(|writes| write_all(journal, &writes));
    take_back(journal)?;
    written
}

/// Takes back a write whose process was killed. True if there was one.
pub fn recover(journal: &Path) -> io::Result<bool> {
    if !journal.join(MANIFEST).exists() {
        return Ok(false);
    }
    let _lock = lock(journal)?;
    take_back(journal)
}

fn lock(journal: &Path) -> io::Result<File> {
    let file = File::create(journal.join(LOCK))?;
    file.lock()?;
    Ok(file)
}

fn write_all(journal: &Path, writes: &[FileWrite]) -> io::Result<()> {
    let mut records = Vec::new();
    for (index, write) in writes.iter().enumerate() {
        if write.path.exists() {
            fs::copy(&write.path, journal.join(index.to_string())).map_err(about(&write.path))?;
        }
        let new_folders = write
            .path
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.exists())
            .map(Path::to_owned)
            .collect();
        records.push(Record {
            path: write.path.clone(),
            written: write.bytes.as_deref().map(hash),
            new_folders,
        });
    }
    let manifest = journal.join(MANIFEST);
    stage(&manifest, &serde_json::to_vec(&records)?, &manifest)?;
    fs::rename(staged(&manifest), &manifest)?;

    // All that is slow or likely to fail comes before the first file changes.
    for write in writes {
        let Some(bytes) = &write.bytes else { continue };
        let staged = stage(&write.path, bytes, &write.like).map_err(about(&write.path))?;
        write.executable.map_or(Ok(()), |executable| disk::set_executable(&staged, executable))?;
    }
    for write in writes {
        let done = if write.bytes.is_some() {
            fs::rename(staged(&write.path), &write.path)
        } else {
            fs::remove_file(&write.path)
        };
        done.map_err(about(&write.path))?;
    }
    fs::remove_file(manifest)
}

/// Restores what the manifest lists, if there is one, and empties the journal.
fn take_back(journal: &Path) -> io::Result<bool> {
    let manifest = read_if_present(&journal.join(MANIFEST))?;
    let records: Vec<Record> =
        manifest.as_deref().map(serde_json::from_slice).transpose()?.unwrap_or_default();
    for (index, record) in records.iter().enumerate().rev() {
        let backup = journal.join(index.to_string());
        let _ = fs::remove_file(staged(&record.path));
        if read_if_present(&record.path)?.as_deref().map(hash) == record.written {
            match read_if_present(&backup)? {
                Some(bytes) => fs::rename(stage(&record.path, &bytes, &backup)?, &record.path)?,
                None if record.written.is_some() => fs::remove_file(&record.path)?,
                None => {}
            }
        }
        for folder in &record.new_folders {
            let _ = fs::remove_dir(folder);
        }
    }
    // First, so that no manifest ever outlives its backups.
    if manifest.is_some() {
        fs::remove_file(journal.join(MANIFEST))?;
    }
    for entry in fs::read_dir(journal)? {
        let path = entry?.path();
        if !path.ends_with(LOCK) {
            fs::remove_file(path)?;
        }
    }
    Ok(manifest.is_some())
}

/// Beside the target, since a rename cannot leave its file system. The hash keeps the name short.
fn staged(path: &Path) -> PathBuf {
    path.with_file_name(format!(".cascade-{:.16}.tmp", hash(path.as_os_str().as_encoded_bytes())))
}

fn stage(path: &Path, bytes: &[u8], like: &Path) -> io::Result<PathBuf> {
    let staged = staged(path);
    staged.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::create_new(&staged)?;
    if let Ok(metadata) = like.metadata() {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only root needs to.
            let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
        }
        file.set_permissions(metadata.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_data()?;
    Ok(staged)
}

fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        read => read.map(Some),
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

fn about(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: PathBuf, text: Option<&str>) -> FileWrite {
        FileWrite {
            like: path.clone(),
            path,
            bytes: text.map(|text| text.into()),
            executable: None,
        }
    }

    /// Its last write fails, after the others have changed their files.
    fn doomed(folder: &Path) -> Vec<FileWrite> {
        fs::write(folder.join("a"), "old a").unwrap();
        fs::write(folder.join("b"), "old b").unwrap();
        let files =
            [("a", Some("new a")), ("b", None), ("sub/c", Some("new c")), ("missing", None)];
        files.map(|(name, text)| write(folder.join(name), text)).into()
    }

    fn contents(folder: &Path) -> Vec<String> {
        let mut texts: Vec<_> = fs::read_dir(folder)
            .unwrap()
            .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
            .collect();
        texts.sort();
        texts
    }

    #[test]
    fn a_failure_midway_changes_nothing() {
        let (folder, journal) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        commit(journal.path(), || Ok(doomed(folder.path()))).unwrap_err();
        assert_eq!(contents(folder.path()), ["old a", "old b"]);
    }

    #[test]
    fn recovery_takes_back_a_dead_process_but_not_later_edits() {
        let (folder, journal) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        write_all(journal.path(), &doomed(folder.path())).unwrap_err();
        fs::write(folder.path().join("a"), "typed since").unwrap();
        assert!(recover(journal.path()).unwrap());
        assert_eq!(contents(folder.path()), ["old b", "typed since"]);
    }
}
