//! The store's folder: the database, and a locked file for each process that has it open.
#![expect(clippy::disallowed_methods, reason = "the store is not in the workspace")]

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::{Result, is_damage, schema};

pub(crate) struct Folder {
    path: PathBuf,
    /// This process's name in the tables.
    pub owner: String,
    /// The system unlocks it when the process ends, however it ends.
    presence: Option<File>,
    /// What tells the file that was opened from one that has taken its place.
    opened: Option<u64>,
}

impl Folder {
    pub(crate) fn new(path: PathBuf) -> Self {
        let owner = format!("{}-{}", std::process::id(), since_1970().as_nanos());
        Self { path, owner, presence: None, opened: None }
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.path.join("store.db")
    }

    fn processes(&self) -> PathBuf {
        self.path.join("processes")
    }

    pub(crate) fn open(&mut self) -> Result<Connection> {
        let mut folders = fs::DirBuilder::new();
        // It holds the user's code and prompts.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(self.processes())?;
        #[cfg(unix)]
        fs::set_permissions(&self.path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let _turn = self.take_turn()?;
        // Closing any handle to a database drops the process's locks on it, so this comes first.
        create(&self.file())?;
        let mut connection = self.connect()?;
        schema::prepare(&mut connection)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        self.opened = self.identity();
        if self.presence.is_none() {
            let others = fs::read_dir(self.processes())?.flatten();
            others
                .filter(|other| !is_locked(&other.path()))
                .for_each(|gone| drop(fs::remove_file(gone.path())));
            self.presence.insert(create(&self.processes().join(&self.owner))?).lock()?;
        }
        Ok(connection)
    }

    /// A file that turns out to be newer or damaged is left as it is when this closes.
    fn connect(&self) -> Result<Connection> {
        let connection = Connection::open(self.file())?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(connection)
    }

    /// Processes that switch a new file to WAL at once fail without waiting, so they take turns.
    fn take_turn(&self) -> io::Result<File> {
        let turn = create(&self.path.join("turn.lock"))?;
        turn.lock().map(|()| turn)
    }

    /// Another process has found it damaged, and set it aside.
    pub(crate) fn was_replaced(&self) -> bool {
        self.identity() != self.opened
    }

    /// Elsewhere, a file that is open cannot be moved.
    fn identity(&self) -> Option<u64> {
        #[cfg(unix)]
        return Some(std::os::unix::fs::MetadataExt::ino(&fs::metadata(self.file()).ok()?));
        #[cfg(not(unix))]
        None
    }

    pub(crate) fn is_alive(&self, owner: &str) -> bool {
        owner == self.owner || is_locked(&self.processes().join(owner))
    }

    /// Returns where it is now. It is checked again, since another process may have replaced it.
    pub(crate) fn set_aside_if_damaged(&self) -> Result<Option<PathBuf>> {
        let _turn = self.take_turn()?;
        let verdict = self.connect().and_then(|connection| {
            Ok(connection.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))?)
        });
        if verdict.map_or_else(|fault| !is_damage(&fault), |verdict| verdict == "ok") {
            return Ok(None);
        }
        let name = format!("damaged-{}.db", since_1970().as_millis());
        for suffix in ["-wal", "-shm", ""] {
            match fs::rename(
                self.path.join(format!("store.db{suffix}")),
                self.path.join(format!("{name}{suffix}")),
            ) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(Some(self.path.join(name)))
    }
}

fn since_1970() -> std::time::Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn create(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true).open(path)
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}
