//! What model calls have cost, for the caps that span runs and processes, and how models have done.

use std::collections::HashMap;

use cascade_protocol::{RunId, SessionId};

use super::Tables;
use crate::Result;

/// In dollars.
#[derive(Clone, Copy, Debug, Default)]
pub struct Charged {
    /// With what a process had reserved when it was killed.
    pub spent: f64,
    pub held: f64,
    pub unpriced_calls: u32,
}

impl Tables<'_> {
    pub fn hold(
        &self,
        session: &SessionId,
        run: &RunId,
        call: u64,
        usd: Option<f64>,
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO charges (run_id, call, session_id, usd, owner) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, (&run.0, call as i64, &session.0, usd, &self.folder.owner))
    }

    pub fn settle(&self, run: &RunId, call: u64, usd: Option<f64>) -> Result<()> {
        self.execute(
            "UPDATE charges SET usd = ?, owner = NULL WHERE run_id = ? AND call = ?",
            (usd, &run.0, call as i64),
        )
    }

    pub fn charged_to(&self, session: &SessionId) -> Result<Charged> {
        self.charged("session_id = ?", &session.0)
    }

    /// Since midnight, local time.
    pub fn charged_today(&self) -> Result<Charged> {
        self.charged("day = date(?, 'localtime')", "now")
    }

    fn charged(&self, condition: &str, key: &str) -> Result<Charged> {
        let sql = format!(
            "SELECT owner, total(usd), count(*) - count(usd) FROM charges WHERE {condition} GROUP BY owner"
        );
        let mut charged = Charged::default();
        for (owner, usd, unpriced) in
            self.all(&sql, [key], |row| <(Option<String>, f64, u32)>::try_from(row))?
        {
            let is_held = owner.is_some_and(|owner| self.folder.is_alive(&owner));
            *(if is_held { &mut charged.held } else { &mut charged.spent }) += usd;
            charged.unpriced_calls += unpriced;
        }
        Ok(charged)
    }

    pub fn add_outcome(&self, model: &str, passed: bool) -> Result<()> {
        let sql = "INSERT INTO track_record VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET passes = passes + ?2, trials = trials + 1";
        self.execute(sql, (model, passed))
    }

    /// Each model's passes and trials.
    pub fn track_record(&self) -> Result<HashMap<String, (u32, u32)>> {
        let rows = self.all("SELECT * FROM track_record", (), |row| {
            Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))
        })?;
        Ok(rows.into_iter().collect())
    }
}
