//! Sessions, and deleting one with all that only it uses.

use cascade_protocol::SessionId;
use rusqlite::Row;

use super::{NOW, Tables};
use crate::Result;

pub(super) const COLUMNS: &str = "sessions.id, workspace, title, settings, parent_id, updated_at";

#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub workspace: String,
    pub title: String,
    /// JSON.
    pub settings: String,
    pub parent_id: Option<SessionId>,
    /// Milliseconds since 1970. The store sets it.
    pub updated_at: i64,
}

pub(super) fn read(row: &Row<'_>) -> rusqlite::Result<Session> {
    Ok(Session {
        id: SessionId(row.get(0)?),
        workspace: row.get(1)?,
        title: row.get(2)?,
        settings: row.get(3)?,
        parent_id: row.get::<_, Option<_>>(4)?.map(SessionId),
        updated_at: row.get(5)?,
    })
}

impl Tables<'_> {
    pub fn add_session(&self, session: &Session) -> Result<()> {
        let Session { id, workspace, title, settings, parent_id, .. } = session;
        let sql = "INSERT INTO sessions (id, workspace, title, settings, parent_id) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, (&id.0, workspace, title, settings, parent_id.as_ref().map(|id| &id.0)))?;
        // Any other title is the start of a prompt, which is indexed with its run.
        parent_id
            .as_ref()
            .map_or(Ok(()), |_| self.index(-self.connection.last_insert_rowid(), title))
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.one(&format!("SELECT {COLUMNS} FROM sessions WHERE id = ?"), [&id.0], read)
    }

    /// The most recently used first. With no workspace, those of all.
    pub fn sessions(&self, workspace: Option<&str>, limit: u32) -> Result<Vec<Session>> {
        let condition = if workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
        let sql = format!(
            "SELECT {COLUMNS} FROM sessions WHERE {condition} ORDER BY updated_at DESC, seq DESC LIMIT ?2"
        );
        self.all(&sql, (workspace, limit), read)
    }

    pub fn sessions_unused_for(&self, days: u32) -> Result<Vec<SessionId>> {
        let sql = format!("SELECT id FROM sessions WHERE updated_at < {NOW} - ? * 86400000");
        self.all(&sql, [days], |row| row.get(0).map(SessionId))
    }

    pub fn rename_session(&self, id: &SessionId, title: &str) -> Result<()> {
        let seq = self.one(
            "UPDATE sessions SET title = ? WHERE id = ? RETURNING seq",
            (title, &id.0),
            |row| row.get::<_, i64>(0),
        )?;
        seq.map_or(Ok(()), |seq| self.index(-seq, title))
    }

    pub fn set_settings(&self, id: &SessionId, settings: &str) -> Result<()> {
        self.execute("UPDATE sessions SET settings = ? WHERE id = ?", (settings, &id.0))
    }

    pub fn delete_session(&self, id: &SessionId) -> Result<()> {
        // Freed pages are overwritten too, which costs too much to do for every write.
        self.connection.execute_batch("PRAGMA secure_delete = ON")?;
        let statements = [
            "DELETE FROM search WHERE rowid IN (SELECT seq FROM runs WHERE session_id = ?1 UNION SELECT -seq FROM sessions WHERE id = ?1)",
            "DELETE FROM texts WHERE hash IN (SELECT hash FROM text_uses AS own WHERE session_id = ?1
                 AND NOT EXISTS (SELECT 1 FROM text_uses WHERE hash = own.hash AND session_id != ?1))",
            "DELETE FROM text_uses WHERE session_id = ?",
            "DELETE FROM log WHERE session_id = ?",
            "DELETE FROM proposals WHERE session_id = ?",
            "DELETE FROM runs WHERE session_id = ?",
            "DELETE FROM charges WHERE session_id = ? AND day < date('now', 'localtime')",
            "DELETE FROM sessions WHERE id = ?",
        ];
        statements.iter().try_for_each(|sql| self.execute(sql, [&id.0]))?;
        Ok(self.connection.execute_batch("PRAGMA secure_delete = FAST")?)
    }
}
