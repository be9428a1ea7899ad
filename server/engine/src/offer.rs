//! A run's draft on its way into the session's proposal, once or several times.

use std::sync::Arc;

use cascade_agent::{Record, ThreadId};
use cascade_orchestrator::Reviewer;
use cascade_protocol::{Check, HunkFilter, HunkState};
use cascade_text::tracker::{Key, Side};
use cascade_workspace::{Carried, Draft, Proposal, Tested};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use crate::Engine;
use crate::review::Review;
use crate::run_host::RunHost;

/// Files that make an editor or an agent run things. A change to one is never applied unreviewed.
const CONFIG_NAMES: &[&str] = &[
    ".cascade",
    ".mcp.json",
    ".vscode",
    ".idea",
    ".nvim.lua",
    ".exrc",
    ".envrc",
    ".husky",
    ".githooks",
];

pub(crate) struct Offer {
    pub engine: Arc<Engine>,
    pub review: Arc<Review>,
    pub host: Arc<RunHost>,
    pub draft: Arc<Draft>,
    pub carried: Arc<Mutex<Carried>>,
    /// For a run that only checks: its hunks. Its draft is not cut again.
    pub only: Option<Vec<Key>>,
    pub new_hunks: Mutex<Vec<Key>>,
    /// Those of this run.
    pub checks: Mutex<Vec<Check>>,
}

impl Offer {
    /// Logs that the proposal has all of the draft, so that a kill leaves nothing to recover.
    pub(crate) fn note_handed_over(&self) {
        let (author, records) =
            (self.host.author(), [Record::Files(self.draft.take_unlogged()), Record::HandedOver]);
        if self.draft.edits() > 0 {
            self.engine
                .store
                .write(move |tables| author.append_records(tables, &ThreadId::default(), &records));
        }
    }

    /// For autonomy: applies the proposal if nothing in it needs a person's eye. True if all of it landed.
    pub(crate) async fn apply_if_sound(&self) -> bool {
        let is_sound = |proposal: &Proposal| {
            let files = proposal.files_of(&proposal.keys_in(HunkState::Pending));
            let changes_config = files.iter().any(|path| {
                path.name()
                    .split('/')
                    .any(|part| CONFIG_NAMES.iter().any(|name| name.eq_ignore_ascii_case(part)))
            });
            !files.is_empty()
                && !changes_config
                && proposal.keys_in(HunkState::Conflict).is_empty()
                && proposal.checks().iter().all(Check::vouches)
        };
        if self.new_hunks.lock().is_empty() || !self.engine.look(&self.review, is_sound).await {
            return false;
        }
        let result = self.engine.flip(&self.review, HunkFilter::default(), Side::Old).await;
        result.is_ok_and(|result| result.conflicts.is_empty() && result.message.is_none())
    }
}

impl Reviewer for Offer {
    fn offer(&self) -> BoxFuture<'_, ()> {
        let (engine, draft, carried, run_id) = (
            self.engine.clone(),
            self.draft.clone(),
            self.carried.clone(),
            self.host.run_id.clone(),
        );
        let cut = move |proposal: &mut Proposal| {
            proposal.revise(&mut carried.lock(), &draft, &run_id, &engine.buffers)
        };
        async move {
            if self.only.is_none() {
                let new_hunks = self.engine.change(&self.review, cut).await;
                self.new_hunks.lock().extend(new_hunks);
                self.note_handed_over();
            }
        }
        .boxed()
    }

    fn show(&self, checks: Vec<Check>, tested: Option<Tested>) -> BoxFuture<'_, ()> {
        self.checks.lock().clone_from(&checks);
        let only = self.only.clone();
        self.engine
            .change(&self.review, move |proposal| proposal.set_checks(checks, tested, only))
            .boxed()
    }
}
