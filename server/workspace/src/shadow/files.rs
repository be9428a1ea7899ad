//! File operations for slots. A command may have left links anywhere in one, so none of these follows a link.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    Link,
    Folder,
}

impl Kind {
    /// `None` for a FIFO, a socket or a device.
    pub(super) fn of(metadata: &Metadata) -> Option<Self> {
        [
            (metadata.is_file(), Self::File),
            (metadata.is_symlink(), Self::Link),
            (metadata.is_dir(), Self::Folder),
        ]
        .into_iter()
        .find_map(|(is, kind)| is.then_some(kind))
    }
}

/// Differs whenever a file has been written. A folder's differs only if it is another folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, status) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), (metadata.ctime(), metadata.ctime_nsec(), metadata.mode()))
        };
        #[cfg(not(unix))]
        let (identity, status) = (metadata.created().ok(), ());
        Self::of_value((
            identity,
            (!metadata.is_dir()).then(|| (metadata.len(), metadata.modified().ok(), status)),
        ))
    }

    pub(super) fn of_value(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Clocks of file systems are coarse, so a file this new can change again and keep its stamp.
pub(super) fn is_too_new_to_trust(path: &Path) -> bool {
    let age = path
        .symlink_metadata()
        .and_then(|metadata| metadata.modified())
        .map(|modified| modified.elapsed());
    matches!(age, Ok(Ok(age)) if age < Duration::from_secs(2))
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // Go makes its caches read-only, and a command may do the same.
            walk(path)
                .filter(|(_, metadata)| metadata.is_dir())
                .for_each(|(folder, _)| open_up(&folder));
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    };
    removed.or_else(|error| {
        if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn open_up(folder: &Path) {
    #[cfg(unix)]
    let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
}

/// Makes `folder` a real folder below `base`, whatever stood in the way.
pub(super) fn make_folder(base: &Path, folder: &Path) -> io::Result<()> {
    let mut path = base.to_owned();
    for part in folder {
        path.push(part);
        if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            remove(&path)?;
            fs::create_dir(&path)?;
        }
    }
    Ok(())
}

/// The path for a new file below `base`, with nothing at it and no link on the way.
pub(super) fn clear(base: &Path, file: &Path) -> io::Result<PathBuf> {
    make_folder(base, file.parent().unwrap_or(Path::new("")))?;
    let path = base.join(file);
    remove(&path).map(|()| path)
}

/// A file or a link. `to` must be clear.
pub(super) fn copy(from: &Path, to: &Path, keep_time: bool) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_symlink() {
        return link(&from.read_link()?, to);
    }
    fs::copy(from, to)?;
    set_time(to, if keep_time { metadata.modified()? } else { SystemTime::now() })
}

pub(super) fn set_time(file: &Path, time: SystemTime) -> io::Result<()> {
    File::options().read(true).write(cfg!(windows)).open(file)?.set_modified(time)
}

pub(super) fn link(target: &Path, at: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, at);
    #[cfg(windows)]
    return if at.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, at)
    } else {
        std::os::windows::fs::symlink_file(target, at)
    };
}

/// With their times, and without what `is_left_out` names.
pub(super) fn copy_folder(
    from: &Path,
    to: &Path,
    is_left_out: impl Fn(&Path) -> bool,
) -> io::Result<()> {
    for (path, metadata) in walk(from).filter(|(path, _)| !is_left_out(path)) {
        let copied = to.join(path.strip_prefix(from).unwrap_or(&path));
        let done = match Kind::of(&metadata) {
            Some(Kind::Folder) => fs::create_dir_all(&copied),
            Some(_) => copy(&path, &if path == from { to.to_owned() } else { copied }, true),
            None => Ok(()),
        };
        // The user's own build may be deleting files meanwhile.
        done.or_else(|error| {
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
    }
    Ok(())
}

pub(super) fn walk(folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok().map(|metadata| (entry.into_path(), metadata)))
}

/// It stops counting once past `enough`. Each entry counts as a block at least, so that very many count as large.
pub(super) fn size(folder: &Path, enough: u64) -> u64 {
    let mut total = 0;
    walk(folder).any(|(_, metadata)| {
        total += metadata.len().max(4096);
        total > enough
    });
    total
}

pub(super) fn hash(file: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(file)?)?.finalize())
}

pub(super) fn is_binary(file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file).and_then(|file| file.take(8192).read_to_end(&mut start)).is_ok()
        && start.contains(&0)
        && encoding_rs::Encoding::for_bom(&start).is_none()
}
