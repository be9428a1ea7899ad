//! Proposals, with the user's decisions on their hunks.

use cascade_protocol::{ProposalId, SessionId};
use cascade_text::Rope;

use super::{Session, Tables};
use crate::Result;

pub struct StoredProposal {
    pub session: Session,
    pub data: String,
    pub texts: Vec<Rope>,
    pub revision: i64,
}

impl Tables<'_> {
    pub fn save_proposal(
        &self,
        id: &ProposalId,
        session: &SessionId,
        data: &str,
        texts: &[Rope],
    ) -> Result<()> {
        // Another process may have deleted the session.
        if self.session(session)?.is_none() {
            return Ok(());
        }
        let hashes = texts
            .iter()
            .map(|text| self.add_text(session, text))
            .collect::<Result<Vec<_>>>()?
            .join(" ");
        let sql = "INSERT INTO proposals VALUES (?1, ?2, ?5, 1, ?3, ?4)
                   ON CONFLICT DO UPDATE SET data = ?3, text_hashes = ?4, writer = ?5, revision = revision + 1";
        self.execute(sql, (&id.0, &session.0, data, hashes, &self.folder.owner))
    }

    /// Whether another process has written the proposal since its revision `known` was read.
    pub fn has_moved_on(&self, id: &ProposalId, known: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM proposals WHERE id = ? AND writer != ? AND revision != ?";
        Ok(self.one(sql, (&id.0, &self.folder.owner, known), |_| Ok(()))?.is_some())
    }

    pub fn proposal(&self, id: &ProposalId) -> Result<Option<StoredProposal>> {
        let sql = "SELECT session_id, data, text_hashes, revision FROM proposals WHERE id = ?";
        let Some((session, data, hashes, revision)) =
            self.one(sql, [&id.0], |row| <(String, String, String, i64)>::try_from(row))?
        else {
            return Ok(None);
        };
        let texts = hashes.split_whitespace().map(|hash| self.text(hash)).collect::<Result<_>>()?;
        Ok(self.session(&SessionId(session))?.map(|session| StoredProposal {
            session,
            data,
            texts,
            revision,
        }))
    }

    /// Newest first.
    pub fn proposals_of(&self, session: &SessionId) -> Result<Vec<ProposalId>> {
        let sql = "SELECT id FROM proposals WHERE session_id = ? ORDER BY rowid DESC";
        self.all(sql, [&session.0], |row| row.get(0).map(ProposalId))
    }

    pub fn latest_proposal(&self, workspace: &str) -> Result<Option<ProposalId>> {
        let sql = "SELECT proposals.id FROM proposals JOIN sessions ON sessions.id = session_id WHERE workspace = ? ORDER BY proposals.rowid DESC";
        self.one(sql, [workspace], |row| row.get(0).map(ProposalId))
    }
}
