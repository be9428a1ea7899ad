//! Listing, searching, reading, renaming and deleting sessions.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cascade_protocol::{
    ListSessionsParams, RenameSessionParams, SessionId, SessionList, SessionRef, SessionSummary,
    SessionView, Turn,
};
use cascade_store::{Session, StoredRun};

use super::title_of;
use crate::{Engine, Error, Result, log, workspace_key};

const LISTED: u32 = 50;

fn summary(session: Session, excerpt: Option<String>) -> SessionSummary {
    let Session { id, workspace, title, parent_id, updated_at, .. } = session;
    SessionSummary { session_id: id, title, workspace, updated_at, parent_id, excerpt }
}

pub(super) fn turn_of(run: &StoredRun) -> Turn {
    let finished = log::finished(run);
    Turn {
        run_id: run.id.clone(),
        prompt: run.prompt.clone(),
        started_at: run.created_at,
        status: finished.as_ref().map(|finished| finished.status),
        cost_usd: finished.as_ref().and_then(|finished| finished.cost_usd),
        error: finished.as_ref().and_then(|finished| finished.error.clone()),
        answer: finished.map(|finished| finished.answer).unwrap_or_default(),
    }
}

impl Engine {
    /// The most recently used first.
    pub async fn list_sessions(
        &self,
        ListSessionsParams { query, limit, all }: ListSessionsParams,
    ) -> Result<SessionList> {
        let mut workspaces =
            Vec::from_iter(self.folders.lock().iter().map(|folder| Some(workspace_key(folder))));
        if all == Some(true) || workspaces.is_empty() {
            workspaces = vec![None];
        }
        let (limit, query) =
            (limit.unwrap_or(LISTED), query.filter(|words| !words.trim().is_empty()));
        let read = move |tables: &cascade_store::Tables<'_>| {
            let mut sessions = Vec::new();
            for workspace in workspaces.iter().map(Option::as_deref) {
                match &query {
                    Some(words) => {
                        let found = tables.search(workspace, words, limit)?;
                        sessions.extend(
                            found
                                .into_iter()
                                .map(|(session, excerpt)| summary(session, Some(excerpt))),
                        );
                    }
                    None => sessions.extend(
                        tables
                            .sessions(workspace, limit)?
                            .into_iter()
                            .map(|session| summary(session, None)),
                    ),
                }
            }
            Ok(sessions)
        };
        let mut sessions = self.store.read(read).await?;
        sessions.sort_by_key(|session| std::cmp::Reverse(session.updated_at));
        sessions.truncate(limit as usize);
        Ok(SessionList { sessions })
    }

    pub async fn latest_session(&self) -> Result<SessionId> {
        let listed =
            self.list_sessions(ListSessionsParams { limit: Some(1), ..Default::default() }).await?;
        listed.sessions.into_iter().next().map(|session| session.session_id).ok_or(Error::NoSession)
    }

    /// All that a client needs to show the session again. A run with its id then goes on from there.
    pub async fn get_session(
        self: &Arc<Self>,
        SessionRef { session_id }: SessionRef,
    ) -> Result<SessionView> {
        let (session, runs) = self.session_and_runs(&session_id).await?;
        let turns = runs.iter().filter(|run| !run.is_cleared).map(turn_of).collect();
        let proposal_id = self.proposals_of(&session_id).await?.into_iter().next();
        Ok(SessionView { summary: summary(session, None), turns, proposal_id })
    }

    /// It may have a run going on, or belong to a folder that is not open.
    pub(crate) async fn session_and_runs(
        self: &Arc<Self>,
        id: &SessionId,
    ) -> Result<(Session, Vec<StoredRun>)> {
        let read = || {
            let id = id.clone();
            self.store.read(move |tables| tables.turns(&id))
        };
        let (session, mut runs) = (self.session(id).await?, read().await?);
        if runs.last().is_some_and(|run| run.finished.is_none())
            && self.idle_session(id).await.is_ok()
        {
            runs = read().await?;
        }
        Ok((session, runs))
    }

    pub async fn rename_session(
        &self,
        RenameSessionParams { session_id, title }: RenameSessionParams,
    ) -> Result<()> {
        self.session(&session_id).await?;
        let title = Some(title_of(&title)).filter(|title| !title.is_empty());
        let title = title.ok_or_else(|| Error::Usage("a title cannot be empty.".to_owned()))?;
        Ok(self.store.update(move |tables| tables.rename_session(&session_id, &title)).await?)
    }

    pub async fn delete_session(
        self: &Arc<Self>,
        SessionRef { session_id }: SessionRef,
    ) -> Result<()> {
        self.session(&session_id).await?;
        if !self.delete_unless_busy(vec![session_id.clone()]).await? {
            return Err(Error::SessionBusy(session_id));
        }
        Ok(())
    }

    /// Once in a process, and never the session in hand.
    pub(crate) fn delete_old_sessions_soon(self: &Arc<Self>, days: u32) {
        if self.has_pruned.swap(true, Ordering::Relaxed) {
            return;
        }
        let engine = self.clone();
        self.tasks.spawn(async move {
            let prune = async {
                engine
                    .delete_unless_busy(
                        engine.store.read(move |tables| tables.sessions_unused_for(days)).await?,
                    )
                    .await
            };
            if let Err(error) = prune.await {
                tracing::warn!("old sessions were not deleted: {error}");
            }
        });
    }

    /// True if none was busy.
    async fn delete_unless_busy(&self, sessions: Vec<SessionId>) -> Result<bool> {
        let (count, mut deleted) = (sessions.len(), 0);
        for session_id in sessions {
            let turn = self.live(&session_id).turn.clone();
            let _turn = turn.lock().await;
            let (id, is_running) = (
                session_id.clone(),
                self.running.lock().values().any(|running| running.host.session_id == session_id),
            );
            let delete = move |tables: &cascade_store::Tables<'_>| {
                let is_idle = !is_running && !tables.is_busy_elsewhere(&id)?;
                is_idle.then(|| tables.delete_session(&id)).transpose()
            };
            if self.store.update(delete).await?.is_some() {
                self.reviews.forget(&session_id);
                self.end_session(SessionRef { session_id }).await?;
                deleted += 1;
            }
        }
        if deleted > 0 {
            self.store.reclaim().await?;
        }
        Ok(deleted == count)
    }
}
