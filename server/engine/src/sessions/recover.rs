//! Bringing a killed run to the end that a cancel would have given it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cascade_agent::{Notes, Record, Stop, ThreadId, blocking};
use cascade_orchestrator::describe_conflicts;
use cascade_protocol::{ProposalId, RunId};
use cascade_store::Session;
use cascade_workspace::{Draft, Proposal};

use crate::log::drafts::{self, LoggedDraft};
use crate::log::{self, Author};
use crate::review::Review;
use crate::run_host::{Ending, Tally};
use crate::{Engine, Error, Result, workspace_key};

const KILLED: &str = "Cascade was ended before this run was. Its work so far is kept, and /continue goes on from there.";

impl Engine {
    /// No run of the session may be going on in this process.
    pub(super) async fn recover_runs(self: &Arc<Self>, session: &Session) -> Result<()> {
        let id = session.id.clone();
        let adopt = move |tables: &cascade_store::Tables<'_>| match tables.is_busy_elsewhere(&id)? {
            true => Ok(None),
            false => tables.adopt_runs(&id).map(Some),
        };
        let killed = self
            .store
            .update(adopt)
            .await?
            .ok_or_else(|| Error::SessionBusy(session.id.clone()))?;
        for (run, only_checked) in killed {
            self.recover_run(session, run, only_checked).await?;
        }
        Ok(())
    }

    /// Does that for each session of the open folders.
    pub(crate) async fn recover_all(self: &Arc<Self>) -> Result<()> {
        let folders = self.folders.lock().clone();
        for workspace in folders.iter().map(|folder| workspace_key(folder)) {
            for (session, goes_on) in
                self.store.read(move |tables| tables.unfinished(&workspace)).await?
            {
                // Another process may be quicker.
                if !goes_on && let Err(error) = self.idle_session(&session).await {
                    tracing::info!("{error}");
                }
            }
        }
        Ok(())
    }

    async fn recover_run(
        self: &Arc<Self>,
        session: &Session,
        run: RunId,
        only_checked: bool,
    ) -> Result<()> {
        let (id, session_id) = (run.clone(), session.id.clone());
        let read = move |tables: &cascade_store::Tables<'_>| {
            let entries = tables.run_log(&id)?;
            let mut drafts = drafts::of_run(tables, &entries)?;
            // Work that began while its reply still streamed is dropped, since that reply is asked for again.
            let above =
                |thread: &ThreadId| std::iter::successors(thread.parent(), ThreadId::parent);
            let open = drafts.iter().filter(|(_, draft)| !draft.is_handed_over);
            for leader in BTreeSet::from_iter(open.flat_map(|(thread, _)| above(thread))) {
                if log::thread(tables, &session_id, &leader, None)?.awaits_reply() {
                    drafts.retain(|thread, _| above(thread).all(|other| other != leader));
                }
            }
            Ok((drafts, entries))
        };
        let (drafts, entries) = self.store.read(read).await?;
        let author = Author { run: Some(run.clone()), ..Author::of_session(&session.id) };
        let mut live = self.live_review(&session.id).await?;
        if !only_checked && drafts.values().any(|draft| !draft.is_handed_over) {
            live = Some(self.offer_logged(session, live, drafts, &author, &run).await?);
        }

        let mut tally = Tally::default();
        for event in log::events(&entries) {
            tally.count(&event.kind);
            tally.seq = event.seq;
        }
        let elapsed_ms = entries
            .last()
            .zip(entries.first())
            .map_or(0, |(last, first)| last.at.abs_diff(first.at));
        let proposal_id = match live {
            Some(review) if !self.look(&review, Proposal::is_empty).await => {
                Some(review.id.clone())
            }
            _ => None,
        };
        let finished = tally.close(
            (&session.id, &run),
            elapsed_ms,
            Ending { proposal_id, ..Ending::stopped(Stop::Failed(KILLED.to_owned())) },
        );
        Ok(self.store.update(move |tables| author.append_event(tables, &finished)).await?)
    }

    /// Makes hunks of all that `draft` changes. `blank` is the same workspace with no change.
    pub(super) async fn cut(
        self: &Arc<Self>,
        review: &Arc<Review>,
        blank: Arc<Draft>,
        draft: Arc<Draft>,
        run: RunId,
    ) -> Result<()> {
        let engine = self.clone();
        let cut = move |proposal: &mut Proposal| {
            let mut carried = proposal.carry_into(&blank, None)?;
            proposal.revise(&mut carried, &draft, &run, &engine.buffers);
            Ok(())
        };
        self.change(review, cut).await
    }

    /// Merges logged drafts on the texts that they were made on, and cuts them into `live` or a new
    /// proposal. That is then rebased like any other, so what has changed since is a conflict.
    async fn offer_logged(
        self: &Arc<Self>,
        session: &Session,
        live: Option<Arc<Review>>,
        mut drafts: BTreeMap<ThreadId, LoggedDraft>,
        author: &Author,
        run: &RunId,
    ) -> Result<Arc<Review>> {
        let (root, top) = (self.root(&self.folder_of(session)?), ThreadId::default());
        let review = live.unwrap_or_else(|| {
            Review::new(ProposalId::random(), session.id.clone(), Proposal::new(root.clone()))
        });
        drafts.retain(|thread, draft| *thread == top || !draft.is_handed_over);
        let buffers = self.buffers.freeze();
        let merge = move || {
            let versions = Vec::from_iter(
                drafts.into_iter().map(|(thread, draft)| (thread, draft.versions(&root))),
            );
            // A file's base is that of the highest agent that has it, which comes last here.
            let bases =
                Vec::from_iter(versions.iter().rev().flat_map(|(_, files)| files.iter().cloned()));
            let draft = Draft::new(buffers.over(root).as_of(&bases));
            let blank = draft.fork();
            let merged = Vec::from_iter(
                versions.into_iter().map(|(thread, files)| (thread, draft.merge_versions(files))),
            );
            (draft.take_unlogged(), merged, draft, blank)
        };
        let (files, merged, draft, blank) = blocking(merge).await;

        self.cut(&review, blank, Arc::new(draft), run.clone()).await?;

        let note = |(thread, merged)| {
            let conflicts = describe_conflicts("The agent", &merged);
            (
                thread,
                vec![Record::Notes(Notes { conflicts, ..Notes::default() }), Record::HandedOver],
            )
        };
        let mut records =
            Vec::from_iter(merged.into_iter().filter(|(thread, _)| *thread != top).map(note));
        records.push((top, vec![Record::Files(files), Record::HandedOver]));
        let author = author.clone();
        self.store.write(move |tables| {
            records
                .iter()
                .try_for_each(|(thread, records)| author.append_records(tables, thread, records))
        });
        Ok(review)
    }
}
