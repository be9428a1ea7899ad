//! The store's tables. `user_version` counts the migrations that a file has had.
//!
//! A migration that has been released is never changed: `tests/e2e/fixtures` has a store of each version.

use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::Result;

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

pub(crate) fn prepare(connection: &mut Connection) -> Result<()> {
    connection.busy_timeout(Duration::from_secs(10))?;
    let version =
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
    let due = MIGRATIONS
        .get(version as usize..)
        .ok_or("a newer Cascade wrote it, so this one leaves it alone; update Cascade")?;
    if version == 0 {
        // It can be chosen only while the file is empty.
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA secure_delete = FAST",
    )?;
    if !due.is_empty() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        due.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}
