//! Every query of the store.

use cascade_protocol::{AgentId, ProposalId, RunId, SessionId};
use cascade_text::Rope;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::Result;

pub struct Tables<'a>(pub(crate) &'a Connection);

#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub workspace: String,
}

#[derive(Debug)]
pub struct LogEntry {
    pub agent_id: Option<AgentId>,
    pub kind: String,
    /// JSON.
    pub data: String,
}

pub struct StoredProposal {
    pub session: Session,
    pub data: String,
    pub texts: Vec<Rope>,
}

impl Tables<'_> {
    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn one<T>(
        &self,
        sql: &str,
        key: &str,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row([key], read).optional()?)
    }

    fn all<T>(
        &self,
        sql: &str,
        key: &str,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map([key], read)?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn add_run(&self, session: &Session, run: &RunId, params: &str) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO sessions (id, workspace) VALUES (?, ?)",
            (&session.id.0, &session.workspace),
        )?;
        self.execute(
            "INSERT INTO runs (id, session_id, params) VALUES (?, ?, ?)",
            (&run.0, &session.id.0, params),
        )
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.one("SELECT workspace FROM sessions WHERE id = ?", &id.0, |row| {
            Ok(Session { id: id.clone(), workspace: row.get(0)? })
        })
    }

    pub fn has_run(&self, id: &RunId) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM runs WHERE id = ?", &id.0, |_| Ok(()))?.is_some())
    }

    pub fn append(&self, run: &RunId, entry: &LogEntry) -> Result<()> {
        let agent = entry.agent_id.as_ref().map(|id| &id.0);
        self.execute(
            "INSERT INTO log (run_id, agent_id, kind, data) VALUES (?, ?, ?, ?)",
            (&run.0, agent, &entry.kind, &entry.data),
        )
    }

    /// In the order that it happened.
    pub fn session_log(&self, id: &SessionId) -> Result<Vec<LogEntry>> {
        let sql = "SELECT agent_id, kind, data FROM log JOIN runs ON runs.id = run_id WHERE session_id = ? ORDER BY log.id";
        self.all(sql, &id.0, |row| {
            Ok(LogEntry {
                agent_id: row.get::<_, Option<String>>(0)?.map(AgentId),
                kind: row.get(1)?,
                data: row.get(2)?,
            })
        })
    }

    /// Keeps each version once, and returns its hash.
    pub fn add_text(&self, text: &Rope) -> Result<String> {
        let hash = cascade_text::content_hash(text);
        if self.one("SELECT 1 FROM texts WHERE hash = ?", &hash, |_| Ok(()))?.is_none() {
            self.execute("INSERT INTO texts VALUES (?, ?)", (&hash, String::from(text)))?;
        }
        Ok(hash)
    }

    fn text(&self, hash: &str) -> Result<Rope> {
        let text =
            self.one("SELECT text FROM texts WHERE hash = ?", hash, |row| row.get::<_, String>(0))?;
        Ok(text.ok_or("a file version is missing from it")?.into())
    }

    pub fn save_proposal(
        &self,
        id: &ProposalId,
        session: &SessionId,
        data: &str,
        texts: &[Rope],
    ) -> Result<()> {
        let hashes =
            texts.iter().map(|text| self.add_text(text)).collect::<Result<Vec<_>>>()?.join(" ");
        let sql = "INSERT INTO proposals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET data = ?3, text_hashes = ?4";
        self.execute(sql, (&id.0, &session.0, data, hashes))
    }

    pub fn proposal(&self, id: &ProposalId) -> Result<Option<StoredProposal>> {
        let sql = "SELECT session_id, workspace, data, text_hashes FROM proposals JOIN sessions ON sessions.id = session_id WHERE proposals.id = ?";
        let row = self.one(sql, &id.0, |row| <(String, String, String, String)>::try_from(row))?;
        let Some((session, workspace, data, hashes)) = row else { return Ok(None) };
        let texts = hashes.split_whitespace().map(|hash| self.text(hash)).collect::<Result<_>>()?;
        Ok(Some(StoredProposal {
            session: Session { id: SessionId(session), workspace },
            data,
            texts,
        }))
    }

    /// Newest first.
    pub fn proposals_of(&self, session: &SessionId) -> Result<Vec<ProposalId>> {
        self.all(
            "SELECT id FROM proposals WHERE session_id = ? ORDER BY rowid DESC",
            &session.0,
            |row| row.get(0).map(ProposalId),
        )
    }

    pub fn latest_proposal(&self, workspace: &str) -> Result<Option<ProposalId>> {
        let sql = "SELECT proposals.id FROM proposals JOIN sessions ON sessions.id = session_id WHERE workspace = ? ORDER BY proposals.rowid DESC";
        self.one(sql, workspace, |row| row.get(0).map(ProposalId))
    }

    pub fn trust(&self, workspace: &str, config_hash: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO trust VALUES (?, ?)", (workspace, config_hash))
    }

    pub fn trusted_hash(&self, workspace: &str) -> Result<Option<String>> {
        self.one("SELECT config_hash FROM trust WHERE workspace = ?", workspace, |row| row.get(0))
    }
}
