//! Applying and undoing hunks. They are one path: ask for a flip, then look at the text.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use cascade_agent::blocking;
use cascade_protocol::{ApplyParams, ApplyResult, HunkFilter, HunkState, SessionRef};
use cascade_text::tracker::{Key, Side};
use cascade_workspace::{Delivery, Proposal, transaction};
use tokio::time::{Instant, timeout, timeout_at};

use crate::review::Review;
use crate::{Editor, Engine, Error, Result};

/// An editor may show the edit for the user to confirm before it answers.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

/// How long after its answer an editor has to show the edit.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(2);

impl Engine {
    pub async fn apply(
        self: &Arc<Self>,
        ApplyParams { proposal_id, filter }: ApplyParams,
    ) -> Result<ApplyResult> {
        let review = self.review(&proposal_id).await?;
        let result = self.flip(&review, filter, Side::Old).await?;
        // An editor gets its answer first. With none, the process is about to end.
        match self.editor {
            Some(_) => self.offer_installs_soon(review),
            None => self.offer_installs(&review).await,
        }
        Ok(result)
    }

    pub async fn undo(
        self: &Arc<Self>,
        ApplyParams { proposal_id, filter }: ApplyParams,
    ) -> Result<ApplyResult> {
        self.flip(&self.review(&proposal_id).await?, filter, Side::New).await
    }

    /// Undoes the session's applied hunks, newest first, and nothing that the user typed.
    pub async fn rollback(
        self: &Arc<Self>,
        SessionRef { session_id }: SessionRef,
    ) -> Result<ApplyResult> {
        self.session(&session_id).await?;
        let mut total = ApplyResult::default();
        for proposal_id in self.proposals_of(&session_id).await? {
            let result =
                self.undo(ApplyParams { proposal_id, filter: HunkFilter::default() }).await?;
            total.applied.extend(result.applied);
            total.conflicts.extend(result.conflicts);
            total.unconfirmed.extend(result.unconfirmed);
            total.message = total.message.or(result.message);
        }
        Ok(total)
    }

    /// Takes back what a killed process had half written to the disk. True if there was something.
    pub async fn recover(&self) -> Result<bool> {
        let journal = self.home.journal();
        blocking(move || transaction::recover(&journal)).await.map_err(Error::Recovery)
    }

    /// Flips the chosen hunks that show `from`.
    pub(crate) async fn flip(
        self: &Arc<Self>,
        review: &Arc<Review>,
        filter: HunkFilter,
        from: Side,
    ) -> Result<ApplyResult> {
        let _turn = review.applying.lock().await;
        let choose = move |proposal: &Proposal| -> Result<Vec<Key>> {
            let is_due = |key: &Key| {
                proposal.state(*key) != HunkState::Rejected
                    && proposal.standing(*key).0 == from
                    && (from == Side::Old || proposal.was_sent(*key))
            };
            Ok(proposal.select(&filter)?.into_iter().filter(is_due).collect())
        };
        let chosen = self.look(review, choose).await?;

        // Undoing a hunk can uncover an older one on the same lines, hence the rounds.
        let (mut unsent, mut refusal) = (BTreeSet::from_iter(chosen.iter().copied()), None);
        while !unsent.is_empty() && refusal.is_none() {
            let (engine, keys) = (self.clone(), unsent.clone());
            let delivery = Arc::new(
                self.change(review, move |proposal| engine.dispatch(proposal, keys, from)).await,
            );
            if delivery.is_empty() {
                break;
            }
            unsent = &unsent - &delivery.keys().collect();
            match &self.editor {
                Some(editor) => {
                    refusal = self.send_to_editor(&**editor, review, &delivery, from).await
                }
                None => {
                    let journal = self.home.journal();
                    blocking(move || delivery.write_to_disk(&journal))
                        .await
                        .map_err(Error::Write)?;
                }
            }
        }
        Ok(self.change(review, move |proposal| outcome(proposal, &chosen, from, refusal)).await)
    }

    fn dispatch(&self, proposal: &mut Proposal, keys: BTreeSet<Key>, from: Side) -> Delivery {
        let due = if from == Side::Old { HunkState::Pending } else { HunkState::Applied };
        let keys: Vec<_> = keys.into_iter().filter(|key| proposal.state(*key) == due).collect();
        let delivery = proposal.dispatch(&keys);
        if self.editor.is_some() {
            proposal.await_editor(&delivery, &self.buffers);
        }
        delivery
    }

    /// Returns why the edit did not all arrive, if it did not.
    async fn send_to_editor(
        self: &Arc<Self>,
        editor: &dyn Editor,
        review: &Arc<Review>,
        delivery: &Arc<Delivery>,
        from: Side,
    ) -> Option<String> {
        let edit = delivery.workspace_edit(self.buffers.encoding());
        let has_text_work =
            edit.document_changes.as_ref().is_some_and(|changes| !changes.is_empty());
        let answer = if has_text_work {
            timeout(ANSWER_TIMEOUT, editor.apply_edit(edit)).await.ok()
        } else {
            None
        };
        if let Some(refusal) = answer.filter(|answer| !answer.applied) {
            let untouched = delivery.keys_from(refusal.failed_change.unwrap_or(0) as usize);
            self.change(review, move |proposal| proposal.recall(&untouched)).await;
            return Some(format!(
                "The editor did not apply the edit: {}",
                refusal.failure_reason.as_deref().unwrap_or("it gave no reason.")
            ));
        }
        let with_modes = delivery.clone();
        if let Err(error) = blocking(move || with_modes.set_modes()).await {
            return Some(format!("A file's mode could not be set: {error}"));
        }

        let (deadline, mut ticks) =
            (Instant::now() + CONFIRM_TIMEOUT, self.reviews.ticks.subscribe());
        loop {
            let delivery = delivery.clone();
            let is_awaited = move |proposal: &Proposal| {
                delivery.keys().any(|key| {
                    proposal.state(key) != HunkState::Unconfirmed
                        && proposal.standing(key).0 == from
                })
            };
            if !self.look(review, is_awaited).await {
                return None;
            }
            if timeout_at(deadline, ticks.changed()).await.is_err() {
                return Some("The editor has not shown the edit. It may have dropped it because you typed: try again.".to_owned());
            }
        }
    }
}

fn outcome(
    proposal: &Proposal,
    chosen: &[Key],
    from: Side,
    refusal: Option<String>,
) -> ApplyResult {
    let mut result = ApplyResult::default();
    let mut is_any_left = false;
    for (key, id) in chosen.iter().filter_map(|key| Some((*key, proposal.id_of(*key)?.clone()))) {
        match (proposal.state(key), proposal.standing(key)) {
            (HunkState::Unconfirmed, _) => result.unconfirmed.push(id),
            (_, (side, _)) if side != from => result.applied.push(id),
            (_, (_, false)) => result.conflicts.push(id),
            _ => is_any_left = true,
        }
    }
    let held_back = || {
        "Some hunks wait for an unconfirmed edit to their file. Open or save that file, then try again.".to_owned()
    };
    result.message = is_any_left.then(|| refusal.unwrap_or_else(held_back));
    result
}
