//! Proposals under review: finding them, keeping them current, and telling clients and the store.

mod requests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use cascade_agent::blocking;
use cascade_protocol::{HunkState, ProposalId, SessionId};
use cascade_text::tracker::Key;
use cascade_workspace::Proposal;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::{Notify, watch};

use crate::log::{self, Author};
use crate::{Engine, Error, Result};

/// Proposals that nobody is using stay in memory up to this many, and open ones up to that.
/// The store has the rest.
const KEPT_SETTLED: usize = 8;
const KEPT_OPEN: usize = 64;

/// Keystrokes that come faster than this are rebased over together.
const FOLLOW_INTERVAL: Duration = Duration::from_millis(15);

pub(crate) struct Review {
    pub id: ProposalId,
    pub session_id: SessionId,
    state: Mutex<Reviewed>,
    /// Kept apart so that a keystroke never waits for a rebase.
    is_open: AtomicBool,
    /// The store's, when this was last read from it.
    revision: AtomicI64,
    /// Held through an apply, so that no hunk is on its way twice.
    pub applying: tokio::sync::Mutex<()>,
}

struct Reviewed {
    proposal: Proposal,
    /// What clients were last told.
    states: Vec<(Key, HunkState)>,
    checks: Vec<cascade_protocol::Check>,
}

#[derive(Default)]
pub(crate) struct Reviews {
    /// The most recently used is last.
    in_memory: Mutex<Vec<Arc<Review>>>,
    typed_in: Mutex<HashSet<Arc<Path>>>,
    pub wake: Arc<Notify>,
    /// Ticks whenever any buffer changes.
    pub ticks: watch::Sender<()>,
}

impl Review {
    pub(crate) fn new(id: ProposalId, session_id: SessionId, proposal: Proposal) -> Arc<Self> {
        let is_open = AtomicBool::new(proposal.is_open());
        let state = Mutex::new(Reviewed {
            states: proposal.states().collect(),
            checks: proposal.checks().to_vec(),
            proposal,
        });
        Arc::new(Self {
            id,
            session_id,
            state,
            is_open,
            revision: AtomicI64::new(0),
            applying: tokio::sync::Mutex::default(),
        })
    }

    /// This can wait for a rebase, so it is for blocking threads.
    pub(crate) fn proposal(&self) -> MappedMutexGuard<'_, Proposal> {
        MutexGuard::map(self.state.lock(), |state| &mut state.proposal)
    }

    fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }
}

impl Reviews {
    pub(crate) fn note_change(&self, path: Arc<Path>) {
        self.ticks.send_replace(());
        if self.in_memory.lock().iter().any(|review| review.is_open()) {
            self.typed_in.lock().insert(path);
            self.wake.notify_one();
        }
    }

    pub(crate) fn in_memory(&self) -> Vec<Arc<Review>> {
        self.in_memory.lock().clone()
    }

    pub(crate) fn forget(&self, session: &SessionId) {
        self.in_memory.lock().retain(|review| review.session_id != *session);
    }

    /// Returns the copy that is in memory, which is `review` unless another got there first.
    fn keep(&self, review: Arc<Review>) -> Arc<Review> {
        let mut all = self.in_memory.lock();
        let review = all
            .iter()
            .position(|known| known.id == review.id)
            .map_or(review, |index| all.remove(index));
        all.push(review.clone());
        for (is_open, limit) in [(false, KEPT_SETTLED), (true, KEPT_OPEN)] {
            let is_spare = |review: &Arc<Review>| {
                review.is_open() == is_open && Arc::strong_count(review) == 1
            };
            if all.iter().filter(|review| is_spare(review)).count() > limit
                && let Some(oldest) = all.iter().position(is_spare)
            {
                all.remove(oldest);
            }
        }
        review
    }
}

/// Rebases open proposals as the user types, off the path of the keystroke.
pub(crate) async fn follow_typing(engine: Weak<Engine>, wake: Arc<Notify>) {
    loop {
        wake.notified().await;
        let Some(engine) = engine.upgrade() else { return };
        blocking(move || {
            let typed_in = std::mem::take(&mut *engine.reviews.typed_in.lock());
            let open: Vec<_> = engine
                .reviews
                .in_memory
                .lock()
                .iter()
                .filter(|review| review.is_open())
                .cloned()
                .collect();
            for review in open {
                let state = &mut *review.state.lock();
                state.proposal.refresh(&engine.buffers, &|path| typed_in.contains(path));
                state.proposal.mark_stale(&engine.buffers, Some(&typed_in));
                engine.publish(&review, state, Save::IfDecided);
            }
        })
        .await;
        tokio::time::sleep(FOLLOW_INTERVAL).await;
    }
}

impl Engine {
    pub(crate) async fn review(self: &Arc<Self>, id: &ProposalId) -> Result<Arc<Review>> {
        let known = self.reviews.in_memory.lock().iter().find(|review| review.id == *id).cloned();
        if let Some(review) = &known
            && !self.has_moved_on(review).await
        {
            return Ok(self.reviews.keep(review.clone()));
        }
        let (engine, id, key) = (self.clone(), id.clone(), id.clone());
        let stored = self
            .store
            .read(move |tables| tables.proposal(&key))
            .await?
            .ok_or_else(|| Error::UnknownProposal(id.clone()))?;
        blocking(move || {
            let root = engine.root(&engine.folder_of(&stored.session)?);
            let proposal = serde_json::from_str(&stored.data)
                .ok()
                .and_then(|data| Proposal::from_stored(root, data, &stored.texts, &engine.buffers));
            let proposal = proposal.ok_or_else(|| Error::DamagedProposal(id.clone()))?;
            let review = Review::new(id, stored.session.id, proposal);
            review.revision.store(stored.revision, Ordering::Relaxed);
            if let Some(old) = known {
                engine.reviews.in_memory.lock().retain(|review| !Arc::ptr_eq(review, &old));
                engine.notices.proposal_changed(&review.id);
            }
            Ok(engine.reviews.keep(review))
        })
        .await
    }

    /// Whether another process has changed it. While a run or an apply here is using it, this copy stands.
    async fn has_moved_on(&self, review: &Arc<Review>) -> bool {
        // One is the list's, and one the caller's.
        let is_in_use = Arc::strong_count(review) > 2;
        let (id, known) = (review.id.clone(), review.revision.load(Ordering::Relaxed));
        !is_in_use
            && self.store.read(move |tables| tables.has_moved_on(&id, known)).await.unwrap_or(false)
    }

    /// Newest first.
    pub(crate) async fn proposals_of(&self, session: &SessionId) -> Result<Vec<ProposalId>> {
        let session = session.clone();
        Ok(self.store.read(move |tables| tables.proposals_of(&session)).await?)
    }

    /// The session's newest proposal, if it is still open.
    pub(crate) async fn live_review(
        self: &Arc<Self>,
        session: &SessionId,
    ) -> Result<Option<Arc<Review>>> {
        let Some(latest) = self.proposals_of(session).await?.into_iter().next() else {
            return Ok(None);
        };
        let latest = self.review(&latest).await?;
        Ok(self.look(&latest, Proposal::is_open).await.then_some(latest))
    }

    /// For a follow-up: the session's live proposal, if it has one, and what the model has yet to hear.
    pub(crate) async fn catch_up(
        self: &Arc<Self>,
        session: &SessionId,
        is_mid_task: bool,
    ) -> Result<(Option<Arc<Review>>, Vec<String>)> {
        let Some(latest) = self.proposals_of(session).await?.into_iter().next() else {
            return Ok((None, Vec::new()));
        };
        let latest = self.review(&latest).await?;
        // An earlier one has news only if it was undone, which brought it into memory.
        let is_earlier =
            |review: &&Arc<Review>| review.session_id == *session && review.id != latest.id;
        let earlier: Vec<_> =
            self.reviews.in_memory.lock().iter().filter(is_earlier).cloned().collect();
        let mut feedback = Vec::new();
        for review in earlier.iter().chain([&latest]) {
            // In the middle of a task, it is no news that its edits are still there.
            let take = move |proposal: &mut Proposal| match is_mid_task
                && !proposal.has_untold_decisions()
            {
                true => Vec::new(),
                false => proposal.take_feedback(),
            };
            feedback.extend(self.change(review, take).await);
        }
        Ok((latest.is_open().then_some(latest), feedback))
    }

    /// Runs `read` on the proposal, rebased onto the present text.
    pub(crate) async fn look<T: Send + 'static>(
        self: &Arc<Self>,
        review: &Arc<Review>,
        read: impl FnOnce(&Proposal) -> T + Send + 'static,
    ) -> T {
        self.update(review, Save::IfDecided, |proposal| read(proposal)).await
    }

    /// As [`look`](Self::look), for a change. Clients hear of it if it changes a hunk's state.
    pub(crate) async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        review: &Arc<Review>,
        change: impl FnOnce(&mut Proposal) -> T + Send + 'static,
    ) -> T {
        let result = self.update(review, Save::Always, change).await;
        // Nothing is sent or answered that a kill could still lose.
        self.store.catch_up().await;
        result
    }

    async fn update<T: Send + 'static>(
        self: &Arc<Self>,
        review: &Arc<Review>,
        save: Save,
        work: impl FnOnce(&mut Proposal) -> T + Send + 'static,
    ) -> T {
        let (engine, review) = (self.clone(), review.clone());
        blocking(move || {
            let state = &mut *review.state.lock();
            state.proposal.refresh(&engine.buffers, &|_| true);
            state.proposal.mark_stale(&engine.buffers, None);
            let result = work(&mut state.proposal);
            if save == Save::Always {
                state.proposal.mark_stale(&engine.buffers, None);
            }
            engine.publish(&review, state, save);
            result
        })
        .await
    }

    /// For the audit: what has reached the user's files or left them, and what was turned down.
    fn log_decisions(&self, review: &Review, before: &Reviewed, states: &[(Key, HunkState)]) {
        let was: HashMap<_, _> = before.states.iter().copied().collect();
        let mut decisions = BTreeMap::<_, Vec<_>>::new();
        for (key, state) in
            states.iter().filter(|(key, state)| was.get(key).is_some_and(|was| was != state))
        {
            let action = match (was[key], state) {
                (_, HunkState::Applied) if before.proposal.was_sent(*key) => "applied",
                (_, HunkState::Unconfirmed) => "sent",
                (HunkState::Applied | HunkState::Unconfirmed, HunkState::Rejected) => "undid",
                (_, HunkState::Rejected) => "rejected",
                _ => continue,
            };
            let path =
                Vec::from_iter(before.proposal.files_of(&[*key]).iter().map(ToString::to_string))
                    .join(", ");
            decisions
                .entry((action, path))
                .or_default()
                .extend(before.proposal.id_of(*key).cloned());
        }
        for ((action, path), hunks) in decisions {
            let decision = serde_json::json!({ "action": action, "path": path, "proposalId": review.id, "hunks": hunks });
            let author = Author::of_session(&review.session_id);
            self.store.write(move |tables| {
                author.append(tables, None, log::DECISION, &decision).map(drop)
            });
        }
    }

    fn publish(&self, review: &Arc<Review>, state: &mut Reviewed, save: Save) {
        let states: Vec<_> = state.proposal.states().collect();
        if states.is_empty() && state.states.is_empty() {
            return;
        }
        // A conflict is worked out from the text, so typing alone gives the store nothing to keep.
        let decided = |(key, state): &(Key, HunkState)| {
            (*key, if *state == HunkState::Conflict { HunkState::Pending } else { *state })
        };
        if save == Save::Always || !states.iter().map(decided).eq(state.states.iter().map(decided))
        {
            let (id, session, (stored, texts)) =
                (review.id.clone(), review.session_id.clone(), state.proposal.to_stored());
            let known = review.revision.load(Ordering::Relaxed);
            self.store.write(move |tables| {
                // What was merely observed here must not replace what another process has done.
                if save == Save::IfDecided && tables.has_moved_on(&id, known)? {
                    return Ok(());
                }
                tables.save_proposal(&id, &session, &serde_json::to_string(&stored)?, &texts)
            });
        }
        if states != state.states || state.proposal.checks() != state.checks {
            self.log_decisions(review, state, &states);
            state.checks = state.proposal.checks().to_vec();
            let was_open = review.is_open.swap(state.proposal.is_open(), Ordering::Relaxed);
            state.states = states;
            self.reviews.keep(review.clone());
            // Nothing followed this proposal until now, and the user may have typed since it was rebased.
            if !was_open {
                self.reviews.typed_in.lock().extend(state.proposal.open_files());
                self.reviews.wake.notify_one();
            }
            self.notices.proposal_changed(&review.id);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Save {
    Always,
    /// Only if a hunk was applied, undone or rejected.
    IfDecided,
}
