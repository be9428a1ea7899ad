//! Runs. Each has one owning process, and one whose owner is gone was killed.

use cascade_protocol::{RunId, SessionId};

use super::{NOW, Tables};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    Prompt,
    Continue,
    /// It has no agent, and is not a turn.
    Check,
}

const KINDS: [(RunKind, &str); 3] =
    [(RunKind::Prompt, "prompt"), (RunKind::Continue, "continue"), (RunKind::Check, "check")];

#[derive(Clone, Debug)]
pub struct StoredRun {
    pub id: RunId,
    pub kind: RunKind,
    pub prompt: String,
    pub created_at: i64,
    pub is_cleared: bool,
    /// The id and the data of its last event.
    pub finished: Option<(i64, String)>,
}

impl Tables<'_> {
    pub fn add_run(
        &self,
        session: &SessionId,
        run: &RunId,
        kind: RunKind,
        prompt: &str,
        params: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO runs (id, session_id, kind, prompt, params, owner) VALUES (?, ?, ?, ?, ?, ?)";
        self.execute(
            sql,
            (&run.0, &session.0, KINDS[kind as usize].1, prompt, params, &self.folder.owner),
        )?;
        if kind == RunKind::Prompt {
            self.index(self.connection.last_insert_rowid(), prompt)?;
        }
        self.execute(&format!("UPDATE sessions SET updated_at = {NOW} WHERE id = ?"), [&session.0])
    }

    pub fn finish_run(&self, run: &RunId, finished_id: i64, answer: &str) -> Result<()> {
        let sql = "UPDATE runs SET owner = NULL, finished_id = ? WHERE id = ? RETURNING seq, iif(kind = 'prompt', prompt, '')";
        match self.one(sql, (finished_id, &run.0), |row| <(i64, String)>::try_from(row))? {
            Some((seq, prompt)) if !answer.is_empty() => {
                self.index(seq, &format!("{prompt}\n{answer}"))
            }
            _ => Ok(()),
        }
    }

    pub fn has_run(&self, id: &RunId) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM runs WHERE id = ?", [&id.0], |_| Ok(()))?.is_some())
    }

    pub fn params_of(&self, run: &RunId) -> Result<String> {
        Ok(self
            .one("SELECT params FROM runs WHERE id = ?", [&run.0], |row| row.get(0))?
            .unwrap_or_default())
    }

    /// Oldest first, without those that were rewound.
    pub fn turns(&self, session: &SessionId) -> Result<Vec<StoredRun>> {
        let sql = "SELECT runs.id, runs.kind, prompt, created_at, is_cleared, finished_id, data FROM runs LEFT JOIN log ON log.id = finished_id
                   WHERE runs.session_id = ? AND runs.kind IN ('prompt', 'continue') AND NOT is_rewound ORDER BY seq";
        self.all(sql, [&session.0], |row| {
            let kind: String = row.get(1)?;
            Ok(StoredRun {
                id: RunId(row.get(0)?),
                kind: KINDS
                    .iter()
                    .find(|(_, name)| *name == kind)
                    .map_or(RunKind::Prompt, |(kind, _)| *kind),
                prompt: row.get(2)?,
                created_at: row.get(3)?,
                is_cleared: row.get(4)?,
                finished: Option::zip(row.get(5)?, row.get(6)?),
            })
        })
    }

    /// Whether another process has a run going on in the session.
    pub fn is_busy_elsewhere(&self, session: &SessionId) -> Result<bool> {
        let owners = self.all(
            "SELECT owner FROM runs WHERE session_id = ? AND owner IS NOT NULL",
            [&session.0],
            |row| row.get::<_, String>(0),
        )?;
        Ok(owners.iter().any(|owner| *owner != self.folder.owner && self.folder.is_alive(owner)))
    }

    /// Makes this process the owner of the session's unfinished runs, and returns them.
    pub fn adopt_runs(&self, session: &SessionId) -> Result<Vec<(RunId, bool)>> {
        let sql = "UPDATE runs SET owner = ? WHERE session_id = ? AND owner IS NOT NULL RETURNING id, kind = 'check'";
        self.all(sql, (&self.folder.owner, &session.0), |row| Ok((RunId(row.get(0)?), row.get(1)?)))
    }

    /// The workspace's sessions with a run that has not finished, oldest first, and whether it still goes on.
    pub fn unfinished(&self, workspace: &str) -> Result<Vec<(SessionId, bool)>> {
        let sql = "SELECT session_id, owner FROM runs INDEXED BY runs_under_way CROSS JOIN sessions ON sessions.id = session_id
                   WHERE owner IS NOT NULL AND workspace = ? ORDER BY runs.seq";
        self.all(sql, [workspace], |row| {
            Ok((SessionId(row.get(0)?), self.folder.is_alive(&row.get::<_, String>(1)?)))
        })
    }

    /// All that came after the turn `after` or, with none, since the session was cleared: each run's
    /// id, the id that its hunks have, and whether it was a turn. What was rewound is among them.
    pub fn runs_after(
        &self,
        session: &SessionId,
        after: Option<&RunId>,
    ) -> Result<Vec<(RunId, RunId, bool)>> {
        let sql = "SELECT id, ifnull(copy_of, id), kind IN ('prompt', 'continue') FROM runs
                   WHERE session_id = ? AND NOT is_cleared AND seq > ifnull((SELECT seq FROM runs WHERE id = ?), 0) ORDER BY seq";
        self.all(sql, (&session.0, after.map(|id| &id.0)), |row| {
            Ok((RunId(row.get(0)?), RunId(row.get(1)?), row.get(2)?))
        })
    }

    /// Gives the hunks of a rewind or a branch their place among the runs.
    pub fn add_rewind(&self, session: &SessionId, id: &RunId) -> Result<()> {
        self.execute("INSERT INTO runs (id, session_id, kind, prompt, params) VALUES (?, ?, 'rewind', '', '')", (&id.0, &session.0))
    }

    pub fn mark_rewound(&self, run: &RunId) -> Result<()> {
        self.execute("UPDATE runs SET is_rewound = 1 WHERE id = ?", [&run.0])
    }

    pub fn mark_cleared(&self, session: &SessionId) -> Result<()> {
        self.execute("UPDATE runs SET is_cleared = 1 WHERE session_id = ?", [&session.0])
    }

    /// For a branch. The caller copies its entries.
    pub fn copy_run(&self, run: &RunId, copy: &RunId, session: &SessionId) -> Result<()> {
        let sql = "INSERT INTO runs (id, session_id, kind, prompt, params, created_at, copy_of)
                   SELECT ?, ?, kind, prompt, params, created_at, ifnull(copy_of, id) FROM runs WHERE id = ?";
        self.execute(sql, (&copy.0, &session.0, &run.0))
    }
}
