use crate::disk::MAX_FILE_BYTES;

/// Why a file cannot be used. The reader is often a model, which has only this text to go on.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0} does not exist. Find the file with glob.")]
    Missing(String),
    #[error("{0} already exists. Choose another path, or delete that file first.")]
    Exists(String),
    #[error("{0} is outside the workspace. Use a path inside it.")]
    Outside(String),
    #[error("{0} is protected (a secret, in .git, or listed in .cascadeignore). Work without it.")]
    Protected(String),
    #[error("{0} is a folder. Name a file; glob lists them.")]
    Folder(String),
    #[error("{0} is a symbolic link, which cannot be moved or deleted. Leave that to the user.")]
    Link(String),
    #[error("{0} is a FIFO, a socket or a device, not a text file.")]
    Special(String),
    #[error("{0} is a binary file, not a text file.")]
    Binary(String),
    #[error("{0} is larger than the limit of {limit} MiB. Search it with grep.", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(String),
    #[error(
        "{0} is not UTF-8 and has no BOM, so an edit could garble it. It can be edited once it is open in the editor."
    )]
    NotUtf8(String),
    #[error("the path is empty, has a NUL in it or is too long. Give a path such as src/main.rs.")]
    BadPath,
    #[error("{0}")]
    BadRules(String),
    #[error("{0}: {1}")]
    Io(String, std::io::Error),
}
