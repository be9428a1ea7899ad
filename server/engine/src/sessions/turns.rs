//! Changing a session's conversation between runs. Each change is appended to the log.

use std::sync::Arc;

use cascade_agent::{Notes, Record, Thread, ThreadId, blocking};
use cascade_protocol::{HunkState, ProposalId, RunId, SessionId};
use cascade_store::{Session, StoredRun, Tables};
use cascade_workspace::{Draft, Proposal};

use crate::log::drafts::{self, LoggedDraft};
use crate::log::{self, Author};
use crate::review::Review;
use crate::{Engine, Error, Result};

/// What a rewind or a branch has come to.
pub(crate) struct Arrival {
    pub session_id: SessionId,
    pub proposal_id: Option<ProposalId>,
    /// Changes that could not be taken back or brought back, since their lines have changed.
    pub conflicts: usize,
}

/// A session as it stood between one turn and the next.
pub(super) struct Moment {
    /// The turns before it.
    pub kept: Vec<StoredRun>,
    /// The id of their last entry.
    pub until: i64,
    /// The runs after it, and the ids that their hunks have.
    pub later: Vec<(RunId, RunId)>,
    pub is_present: bool,
    /// The hunks that were pending.
    pending: LoggedDraft,
}

impl Engine {
    /// Forgets the conversation. Pending hunks stay.
    pub(crate) async fn clear(self: &Arc<Self>, id: &SessionId) -> Result<()> {
        let (_idle, author) = (self.idle_session(id).await?, Author::of_session(id));
        let clear = move |tables: &Tables<'_>| {
            tables.mark_cleared(&author.session)?;
            author.append_records(tables, &ThreadId::default(), &[Record::Reset])
        };
        Ok(self.store.update(clear).await?)
    }

    /// The conversation's bytes before and after. `instruction` is kept with the user's others.
    pub(crate) async fn compact(
        self: &Arc<Self>,
        id: &SessionId,
        instruction: Option<String>,
    ) -> Result<(usize, usize)> {
        let (_idle, author, top) =
            (self.idle_session(id).await?, Author::of_session(id), ThreadId::default());
        let compact = move |tables: &Tables<'_>| {
            let mut thread = log::thread(tables, &author.session, &top, None)?;
            let (before, notes) = (
                thread.bytes(),
                Notes { instructions: Vec::from_iter(instruction.clone()), ..Notes::default() },
            );
            thread.notes.absorb(notes.clone());
            let records = match (thread.compact(), instruction) {
                (true, _) => thread.records(),
                (false, Some(text)) => vec![
                    Record::Notes(notes),
                    Record::Message(Arc::new(cascade_models::Message::user(text))),
                ],
                (false, None) => Vec::new(),
            };
            author.append_records(tables, &top, &records)?;
            Ok((before, thread.bytes()))
        };
        Ok(self.store.update(compact).await?)
    }

    /// With no `turn`, to the one before the last. It changes no text: it proposes.
    pub(crate) async fn rewind(
        self: &Arc<Self>,
        id: &SessionId,
        turn: Option<usize>,
    ) -> Result<Arrival> {
        let idle = self.idle_session(id).await?;
        let moment = self.moment(id, move |count| turn.unwrap_or(count.saturating_sub(1))).await?;
        if moment.is_present {
            return Err(Error::Usage(
                "no turn comes after that one, so there is nothing to rewind.".to_owned(),
            ));
        }
        let (later, until) = (moment.later.clone(), moment.until);
        let (draft, conflicts) = self.draft_back_to(&idle.session, moment).await?;
        for proposal_id in self.proposals_of(id).await? {
            let close = |proposal: &mut Proposal| {
                proposal.reject(
                    &[HunkState::Pending, HunkState::Conflict]
                        .map(|state| proposal.keys_in(state))
                        .concat(),
                    None,
                );
                // The model must not hear of turns that it no longer has.
                proposal.take_feedback();
            };
            self.change(&self.review(&proposal_id).await?, close).await;
        }
        let (author, top) = (Author::of_session(id), ThreadId::default());
        let rewind = move |tables: &Tables<'_>| {
            later.iter().try_for_each(|(run, _)| tables.mark_rewound(run))?;
            let thread: Thread = log::thread(tables, &author.session, &top, Some(until))?;
            author.append_records(tables, &top, &thread.records())
        };
        self.store.update(rewind).await?;
        self.arrive(id, draft, conflicts).await
    }

    /// `choose` is given the number of turns, and picks one. Turn 0 is the start.
    pub(super) async fn moment(
        &self,
        id: &SessionId,
        choose: impl FnOnce(usize) -> usize + Send + 'static,
    ) -> Result<Moment> {
        let id = id.clone();
        let read = move |tables: &Tables<'_>| {
            let mut kept = tables.turns(&id)?;
            kept.retain(|run| !run.is_cleared);
            let (count, turn) = (kept.len(), choose(kept.len()));
            if turn > count {
                return Ok(Err(Error::Usage(format!(
                    "there is no turn {turn}. This session has {count}."
                ))));
            }
            kept.truncate(turn);
            let later = tables.runs_after(&id, kept.last().map(|run| &run.id))?;
            let next = later
                .iter()
                .find(|(.., is_turn)| *is_turn)
                .map(|(run, ..)| tables.run_log(run))
                .transpose()?;
            Ok(Ok(Moment {
                until: kept.last().and_then(|run| run.finished.as_ref()).map_or(0, |(id, _)| *id),
                kept,
                later: later.into_iter().map(|(run, origin, _)| (run, origin)).collect(),
                is_present: turn == count,
                pending: drafts::at_start(tables, &next.unwrap_or_default())?,
            }))
        };
        self.store.read(read).await?
    }

    /// The present text, less what was applied of later runs, and with what was pending then. The
    /// user's own typing stays. Returns how many places that could not be done for.
    pub(super) async fn draft_back_to(
        self: &Arc<Self>,
        session: &Session,
        moment: Moment,
    ) -> Result<(Arc<Draft>, usize)> {
        let root = self.root(&self.folder_of(session)?);
        let (draft, mut conflicts) =
            (Arc::new(Draft::new(self.buffers.freeze().over(root.clone()))), 0);
        let origins = Arc::new(Vec::from_iter(moment.later.into_iter().map(|(_, origin)| origin)));
        // The hunks of the turns that a branch began with are its parent's.
        let mut holder = Some(session.clone());
        while let Some(session) = holder {
            for proposal_id in self.proposals_of(&session.id).await? {
                let (draft, origins) = (draft.clone(), origins.clone());
                conflicts += self
                    .look(&self.review(&proposal_id).await?, move |proposal| {
                        proposal.undo_into(&draft, &origins)
                    })
                    .await?;
            }
            holder = match session.parent_id {
                Some(parent) => self.session(&parent).await.ok(),
                None => None,
            };
        }
        let into = draft.clone();
        conflicts +=
            blocking(move || into.merge_versions(moment.pending.versions(&root)).conflicts.len())
                .await;
        Ok((draft, conflicts))
    }

    /// Offers all that `draft` changes as the session's new proposal.
    pub(super) async fn arrive(
        self: &Arc<Self>,
        session: &SessionId,
        draft: Arc<Draft>,
        conflicts: usize,
    ) -> Result<Arrival> {
        let (review, run) = (
            Review::new(ProposalId::random(), session.clone(), Proposal::new(draft.root().clone())),
            RunId::random(),
        );
        let (session_id, own) = (session.clone(), run.clone());
        self.store.write(move |tables| tables.add_rewind(&session_id, &own));
        self.cut(&review, draft.fork(), draft, run).await?;
        let proposal_id = self.look(&review, Proposal::is_open).await.then(|| review.id.clone());
        Ok(Arrival { session_id: session.clone(), proposal_id, conflicts })
    }
}
