//! Changing a session's conversation between runs. Each change is appended to the log.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cascade_agent::{Notes, Record, Thread, ThreadId, blocking};
use cascade_protocol::{HunkState, ProposalId, RunId, SessionId};
use cascade_store::{LogEntry, Logged, Session, StoredRun, Tables};
use cascade_workspace::{Draft, Proposal};
use serde_json::Value;

use crate::log::drafts::{self, LoggedDraft};
use crate::log::{self, Author};
use crate::review::Review;
use crate::{Engine, Error, Result};

pub(crate) struct Rewound {
    pub turn: usize,
    pub proposal_id: Option<ProposalId>,
    /// Changes that could not be taken back or brought back, since their lines have changed.
    pub conflicts: usize,
}

/// A session as it stood at the end of one turn.
struct Moment {
    /// Up to and with that turn, and after it.
    kept: Vec<StoredRun>,
    later: Vec<StoredRun>,
    /// The id of its last entry.
    until: i64,
    thread: Thread,
    draft: LoggedDraft,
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
            let before = thread.bytes();
            thread
                .notes
                .absorb(Notes { instructions: Vec::from_iter(instruction), ..Notes::default() });
            if !thread.compact() {
                return Ok((before, before));
            }
            author.append_records(tables, &top, &thread.records())?;
            Ok((before, thread.bytes()))
        };
        Ok(self.store.update(compact).await?)
    }

    /// With no `turn`, from the session as it is now. Returns the branch, and its proposal.
    pub(crate) async fn branch(
        self: &Arc<Self>,
        id: &SessionId,
        turn: Option<usize>,
    ) -> Result<(SessionId, Option<ProposalId>)> {
        let idle = self.idle_session(id).await?;
        let (parent, root) = (&idle.session, self.root(&self.folder_of(&idle.session)?));
        let Moment { kept, mut until, draft, .. } =
            self.moment(id, move |count| turn.unwrap_or(count)).await?;
        until = turn.map_or(i64::MAX, |_| until);
        let title = format!("{} (branch)", parent.title.trim_end_matches(" (branch)"));
        let branch = Session {
            id: SessionId::random(),
            title,
            parent_id: Some(id.clone()),
            ..parent.clone()
        };
        let (copy, original) = (branch.clone(), id.clone());
        let run = self
            .store
            .update(move |tables| copy_turns(tables, &original, &copy, &kept, until))
            .await?;

        let review = match (turn, self.live_review(id).await?) {
            (None, None) => return Ok((branch.id, None)),
            (None, Some(live)) => {
                let draft = Arc::new(Draft::new(self.buffers.freeze().over(root)));
                let into = draft.clone();
                self.look(&live, move |proposal| proposal.carry_into(&into, None).map(drop))
                    .await?;
                self.propose(&branch.id, draft, run).await?
            }
            _ => {
                self.offer_logged(
                    &branch,
                    None,
                    BTreeMap::from([(ThreadId::default(), draft)]),
                    &Author::of_session(&branch.id),
                    &run,
                )
                .await?
            }
        };
        Ok((branch.id, self.id_if_open(&review).await))
    }

    /// With no `turn`, to the one before the last. It changes no text: it proposes.
    pub(crate) async fn rewind(
        self: &Arc<Self>,
        id: &SessionId,
        turn: Option<usize>,
    ) -> Result<Rewound> {
        let idle = self.idle_session(id).await?;
        let root = self.root(&self.folder_of(&idle.session)?);
        let Moment { kept, later, thread, draft: then, .. } =
            self.moment(id, move |count| turn.unwrap_or(count.saturating_sub(1))).await?;
        let later = Vec::from_iter(later.into_iter().map(|run| run.id));
        let Some(last) = later.last().cloned() else {
            return Err(Error::Usage(
                "no turn comes after that one, so there is nothing to rewind.".to_owned(),
            ));
        };

        let (draft, mut conflicts, mut reviews) =
            (Arc::new(Draft::new(self.buffers.freeze().over(root.clone()))), 0, Vec::new());
        for proposal_id in self.proposals_of(id).await? {
            let (review, draft, later) =
                (self.review(&proposal_id).await?, draft.clone(), later.clone());
            conflicts +=
                self.look(&review, move |proposal| proposal.undo_into(&draft, &later)).await?;
            reviews.push(review);
        }
        // What was pending then and has been replaced since comes back.
        let into = draft.clone();
        conflicts +=
            blocking(move || into.merge_versions(then.versions(&root)).conflicts.len()).await;
        for review in &reviews {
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
            self.change(review, close).await;
        }
        // A later rewind takes this proposal back with the turn that it is filed under.
        let review =
            self.propose(id, draft, kept.last().map_or(last, |run| run.id.clone())).await?;

        let author = Author::of_session(id);
        let rewind = move |tables: &Tables<'_>| {
            later.iter().try_for_each(|run| tables.mark_rewound(run))?;
            author.append_records(tables, &ThreadId::default(), &thread.records())
        };
        self.store.update(rewind).await?;
        Ok(Rewound { turn: kept.len(), proposal_id: self.id_if_open(&review).await, conflicts })
    }

    /// `choose` is given the number of turns, and picks one. Turn 0 is the start.
    async fn moment(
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
            let (later, top) = (kept.split_off(turn), ThreadId::default());
            let until = kept.last().and_then(|run| run.finished.as_ref()).map_or(0, |(id, _)| *id);
            let entries =
                kept.last().map(|run| tables.run_log(&run.id)).transpose()?.unwrap_or_default();
            let draft = drafts::of_run(tables, &entries)?.remove(&top).unwrap_or_default();
            Ok(Ok(Moment {
                thread: log::thread(tables, &id, &top, Some(until))?,
                kept,
                later,
                until,
                draft,
            }))
        };
        self.store.read(read).await?
    }

    /// A new proposal of all that `draft` changes.
    async fn propose(
        self: &Arc<Self>,
        session: &SessionId,
        draft: Arc<Draft>,
        run: RunId,
    ) -> Result<Arc<Review>> {
        let review =
            Review::new(ProposalId::random(), session.clone(), Proposal::new(draft.root().clone()));
        let engine = self.clone();
        let cut = move |proposal: &mut Proposal| -> Result<()> {
            let mut carried = proposal.carry_into(&draft, None)?;
            proposal.revise(&mut carried, &draft, &run, &engine.buffers);
            Ok(())
        };
        self.change(&review, cut).await?;
        Ok(review)
    }

    async fn id_if_open(self: &Arc<Self>, review: &Arc<Review>) -> Option<ProposalId> {
        self.look(review, |proposal| proposal.states().any(|(_, state)| state.is_open()))
            .await
            .then(|| review.id.clone())
    }
}

/// The threads and the outcomes are copied, and the costs are not. Returns the last turn's copy.
fn copy_turns(
    tables: &Tables<'_>,
    original: &SessionId,
    branch: &Session,
    turns: &[StoredRun],
    until: i64,
) -> cascade_store::Result<RunId> {
    tables.add_session(branch)?;
    let copies: HashMap<_, _> = turns.iter().map(|run| (run.id.clone(), RunId::random())).collect();
    let mut entries = tables.threads(original, until)?;
    for run in turns {
        tables.copy_run(&run.id, &copies[&run.id], &branch.id)?;
        entries.extend(
            tables
                .run_log(&run.id)?
                .into_iter()
                .filter(|logged| matches!(&*logged.entry.kind, "route" | "finished")),
        );
    }
    entries.sort_by_key(|logged| logged.id);
    // What was cleared is not the branch's.
    let first = entries.iter().position(|logged| {
        logged.entry.run_id.as_ref().is_some_and(|run| copies.contains_key(run))
    });
    for Logged { mut entry, .. } in entries.drain(first.unwrap_or(entries.len())..) {
        let run_id = entry.run_id.and_then(|run| copies.get(&run).cloned());
        let mut answer = None;
        if entry.thread.is_none() {
            let mut event: serde_json::Map<String, Value> = serde_json::from_str(&entry.data)?;
            event.insert("runId".to_owned(), serde_json::to_value(&run_id)?);
            event.shift_remove("proposalId");
            answer = event.get("answer").and_then(Value::as_str).map(str::to_owned);
            entry.data = serde_json::to_string(&event)?;
        }
        let id = tables.append(&LogEntry {
            session_id: branch.id.clone(),
            run_id: run_id.clone(),
            agent_id: entry.agent_id.filter(|_| run_id.is_some()),
            ..entry
        })?;
        run_id.zip(answer).map_or(Ok(()), |(run, answer)| tables.finish_run(&run, id, &answer))?;
    }
    Ok(turns.last().map_or_else(RunId::random, |run| copies[&run.id].clone()))
}
