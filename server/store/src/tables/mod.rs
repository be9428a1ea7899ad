//! Every query of the store, by subject.

mod charges;
mod log;
mod proposals;
mod runs;
mod search;
mod sessions;

use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::Result;
use crate::folder::Folder;
pub use charges::Charged;
pub use log::{LogEntry, LogFilter, Logged};
pub use proposals::StoredProposal;
pub use runs::{RunKind, StoredRun};
pub use sessions::Session;

const NOW: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

pub struct Tables<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) folder: &'a Folder,
}

impl Tables<'_> {
    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<rusqlite::Result<_>>()?)
    }

    /// `subject` is a workspace for its config, or the path of its `.env`.
    pub fn trust(&self, subject: &str, hash: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO trust VALUES (?, ?)", (subject, hash))
    }

    pub fn trusted_hash(&self, subject: &str) -> Result<Option<String>> {
        self.one("SELECT config_hash FROM trust WHERE workspace = ?", [subject], |row| row.get(0))
    }
}
