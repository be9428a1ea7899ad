//! Files on disk as text.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cascade_text::Rope;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::FileError;

pub const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Clone, Debug)]
pub(crate) struct DiskFile {
    /// Without the BOM, as editors show it.
    pub text: Rope,
    pub bom: Option<&'static Encoding>,
    /// Some bytes could not be decoded, so writing the text back would lose them.
    pub is_lossy: bool,
    pub is_executable: bool,
}

/// `None` if there is no such file. `name` is for messages.
pub(crate) fn read(path: &Path, name: &str) -> Result<Option<DiskFile>, FileError> {
    let failed = |error| FileError::Io(name.to_owned(), error);
    // Looked at before it is opened, since opening a FIFO blocks.
    let metadata = match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => return Err(FileError::Folder(name.to_owned())),
        Ok(metadata) if !metadata.is_file() => return Err(FileError::Special(name.to_owned())),
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
            return Err(FileError::TooLarge(name.to_owned()));
        }
        Ok(metadata) => metadata,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(failed(error)),
    };
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
        .map_err(failed)?;

    let (text, _, is_lossy) = UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(FileError::Binary(name.to_owned()));
    }
    let bom = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    Ok(Some(DiskFile {
        text: Rope::from(text),
        bom,
        is_lossy,
        is_executable: is_executable(&metadata),
    }))
}

/// For Cascade's own settings, which count as saved and not as typed.
pub fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    Ok(read(path, &path.to_string_lossy())?.map(|file| file.text.into()))
}

/// Changes one of Cascade's own settings files, which other processes may be changing too.
pub fn update_text(path: &Path, change: impl FnOnce(&str) -> io::Result<String>) -> io::Result<()> {
    let path = crate::resolve(path);
    let folder = path.parent().unwrap_or(&path);
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)?;
    let lock = fs::File::create(path.with_extension("lock"))?;
    lock.lock()?;
    let staged = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&staged, change(&read_text(&path).map_err(io::Error::other)?.unwrap_or_default())?)?;
    Ok(staged.persist(&path).map(drop)?)
}

/// In order. It is for a folder of Cascade's own, and empty if there is none.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()),
    );
    files.sort();
    files
}

/// Removes a file that [`update_text`] made.
pub fn remove_own(path: &Path) -> io::Result<()> {
    let _ = fs::remove_file(path.with_extension("lock"));
    fs::remove_file(path)
}

/// Opens `text` in the user's own editor, on the terminal, and returns what they have saved.
pub fn edit_by_hand(text: &str, suffix: &str) -> io::Result<String> {
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|command| !command.is_empty()));
    let words = shlex::split(editor.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or(ErrorKind::InvalidInput)?;
    let file = tempfile::Builder::new().suffix(suffix).tempfile()?;
    fs::write(&file, text)?;
    let status = std::process::Command::new(program).args(arguments).arg(file.path()).status()?;
    status
        .success()
        .then_some(())
        .ok_or_else(|| io::Error::other(format!("the editor ended with {status}")))?;
    Ok(read_text(file.path()).map_err(io::Error::other)?.unwrap_or_default())
}

/// A file that the user has named on the command line. More than `limit` bytes are not read.
pub fn read_named(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

pub(crate) fn encode(text: &Rope, bom: Option<&'static Encoding>) -> Vec<u8> {
    let text = format!("{}{text}", if bom.is_some() { "\u{feff}" } else { "" });
    match bom {
        Some(encoding) if encoding == UTF_16LE => {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
        Some(encoding) if encoding == UTF_16BE => {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        }
        _ => text.into_bytes(),
    }
}

#[cfg(unix)]
pub(crate) fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub(crate) fn is_executable(_: &Metadata) -> bool {
    false
}

/// Whoever may read the file may then run it.
#[cfg(unix)]
pub(crate) fn set_executable(path: &Path, executable: bool) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = fs::metadata(path)?.permissions().mode();
    let mode = if executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub(crate) fn set_executable(_: &Path, _: bool) -> io::Result<()> {
    Ok(())
}
