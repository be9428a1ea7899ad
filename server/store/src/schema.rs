//! The store's tables. `user_version` counts the migrations that a file has had.

use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::Result;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        workspace TEXT NOT NULL,
        created_at INTEGER NOT NULL DEFAULT (unixepoch())
    );
    CREATE INDEX sessions_by_workspace ON sessions (workspace);

    CREATE TABLE runs (
        id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL,
        params TEXT NOT NULL,
        created_at INTEGER NOT NULL DEFAULT (unixepoch())
    );
    CREATE INDEX runs_by_session ON runs (session_id);

    CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL,
        agent_id TEXT,
        kind TEXT NOT NULL,
        data TEXT NOT NULL,
        at_ms INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER))
    );
    CREATE INDEX log_by_run ON log (run_id);

    CREATE TABLE texts (hash TEXT PRIMARY KEY, text TEXT NOT NULL);

    CREATE TABLE proposals (
        id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL,
        data TEXT NOT NULL,
        text_hashes TEXT NOT NULL
    );
    CREATE INDEX proposals_by_session ON proposals (session_id);

    CREATE TABLE trust (workspace TEXT PRIMARY KEY, config_hash TEXT NOT NULL);
"];

pub(crate) fn prepare(connection: &mut Connection) -> Result<()> {
    connection.busy_timeout(Duration::from_secs(10))?;
    let version =
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
    let due = MIGRATIONS
        .get(version as usize..)
        .ok_or("a newer Cascade wrote it, so this one leaves it alone; update Cascade")?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL")?;
    if !due.is_empty() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        due.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}
