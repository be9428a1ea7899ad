//! The event log, and the file versions that it refers to.

use cascade_protocol::{AgentId, RunId, SessionId};
use cascade_text::Rope;
use rusqlite::Row;

use super::Tables;
use crate::Result;

const COLUMNS: &str = "log.id, log.session_id, run_id, agent_id, thread, log.kind, at, data";

#[derive(Clone, Debug)]
pub struct LogEntry {
    pub session_id: SessionId,
    /// `None` for what is done between runs.
    pub run_id: Option<RunId>,
    pub agent_id: Option<AgentId>,
    /// `None` for what belongs to no conversation.
    pub thread: Option<String>,
    pub kind: String,
    /// JSON.
    pub data: String,
}

#[derive(Debug)]
pub struct Logged {
    pub id: i64,
    /// Milliseconds since 1970.
    pub at: i64,
    pub entry: LogEntry,
}

/// `None` lets all through.
pub struct LogFilter {
    pub workspace: Option<String>,
    pub session: Option<SessionId>,
    pub run: Option<RunId>,
    pub since: i64,
    pub kinds: Vec<&'static str>,
}

fn read(row: &Row<'_>) -> rusqlite::Result<Logged> {
    let entry = LogEntry {
        session_id: SessionId(row.get(1)?),
        run_id: row.get::<_, Option<_>>(2)?.map(RunId),
        agent_id: row.get::<_, Option<_>>(3)?.map(AgentId),
        thread: row.get(4)?,
        kind: row.get(5)?,
        data: row.get(7)?,
    };
    Ok(Logged { id: row.get(0)?, at: row.get(6)?, entry })
}

impl Tables<'_> {
    /// Returns the entry's id.
    pub fn append(
        &self,
        LogEntry { session_id, run_id, agent_id, thread, kind, data }: &LogEntry,
    ) -> Result<i64> {
        let (run, agent) = (run_id.as_ref().map(|id| &id.0), agent_id.as_ref().map(|id| &id.0));
        let sql = "INSERT INTO log (session_id, run_id, agent_id, thread, kind, data) VALUES (?, ?, ?, ?, ?, ?)";
        self.execute(sql, (&session_id.0, run, agent, thread, kind, data))?;
        Ok(self.connection.last_insert_rowid())
    }

    /// The kind and data of a thread's entries, from its last of the kind `restart` up to the entry `until`.
    /// A rewind restarts the session's own thread. In the others, what was rewound is left out.
    pub fn thread(
        &self,
        session: &SessionId,
        thread: &str,
        restart: &str,
        until: i64,
    ) -> Result<Vec<(String, String)>> {
        let sql = "SELECT kind, data FROM log WHERE session_id = ?1 AND thread = ?2 AND id <= ?4 AND id > ifnull(
                       (SELECT id FROM log WHERE session_id = ?1 AND thread = ?2 AND kind = ?3 AND id <= ?4 ORDER BY id DESC LIMIT 1), 0)
                       AND (?2 = '' OR NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run_id AND is_rewound))
                   ORDER BY id";
        self.all(sql, (&session.0, thread, restart, until), |row| row.try_into())
    }

    /// In the order that it happened, as is all that follows.
    pub fn run_log(&self, run: &RunId) -> Result<Vec<Logged>> {
        self.all(&format!("SELECT {COLUMNS} FROM log WHERE run_id = ? ORDER BY id"), [&run.0], read)
    }

    /// Every thread's entries up to the entry `until`.
    pub fn threads(&self, session: &SessionId, until: i64) -> Result<Vec<Logged>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM log WHERE session_id = ? AND thread IS NOT NULL AND id <= ? ORDER BY id"
        );
        self.all(&sql, (&session.0, until), read)
    }

    /// The data of the session's events of one kind, since it was last cleared.
    pub fn events(&self, session: &SessionId, kind: &str) -> Result<Vec<String>> {
        let sql = "SELECT data FROM log JOIN runs ON runs.id = run_id
                   WHERE log.session_id = ? AND thread IS NULL AND log.kind = ? AND NOT is_cleared ORDER BY log.id";
        self.all(sql, (&session.0, kind), |row| row.get(0))
    }

    /// The data of the events of one kind in the last turn that has ended, unless that was cleared.
    pub fn events_of_last_turn(&self, session: &SessionId, kind: &str) -> Result<Vec<String>> {
        let sql = "SELECT data FROM log WHERE kind = ?2 AND run_id = (SELECT id FROM runs WHERE session_id = ?1
                       AND kind IN ('prompt', 'continue') AND owner IS NULL AND NOT is_rewound AND NOT is_cleared ORDER BY seq DESC LIMIT 1)
                   ORDER BY id";
        self.all(sql, (&session.0, kind), |row| row.get(0))
    }

    /// Leaves out the copies that branches have.
    pub fn find_entries(&self, filter: &LogFilter) -> Result<Vec<Logged>> {
        let kinds = format!("'{}'", filter.kinds.join("', '"));
        let sql = format!(
            "SELECT {COLUMNS} FROM sessions CROSS JOIN log ON log.session_id = sessions.id LEFT JOIN runs ON runs.id = run_id
             WHERE (?1 IS NULL OR workspace = ?1) AND (?2 IS NULL OR sessions.id = ?2) AND (?3 IS NULL OR run_id = ?3)
                 AND at >= ?4 AND log.kind IN ({kinds}) AND copy_of IS NULL
             ORDER BY log.id"
        );
        let (session, run) =
            (filter.session.as_ref().map(|id| &id.0), filter.run.as_ref().map(|id| &id.0));
        self.all(&sql, (&filter.workspace, session, run, filter.since), read)
    }

    /// Keeps each version once, for as long as a session uses it, and returns its hash.
    pub fn add_text(&self, session: &SessionId, text: &Rope) -> Result<String> {
        let hash = cascade_text::content_hash(text);
        if self.one("SELECT 1 FROM texts WHERE hash = ?", [&hash], |_| Ok(()))?.is_none() {
            self.execute("INSERT INTO texts VALUES (?, ?)", (&hash, String::from(text)))?;
        }
        self.use_text(session, &hash).map(|()| hash)
    }

    pub fn use_text(&self, session: &SessionId, hash: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO text_uses VALUES (?, ?)", (&session.0, hash))
    }

    pub fn text(&self, hash: &str) -> Result<Rope> {
        let text = self
            .one("SELECT text FROM texts WHERE hash = ?", [hash], |row| row.get::<_, String>(0))?;
        Ok(text.ok_or("a file version is missing from it")?.into())
    }
}
