//! A run, from its config to its proposal.

use std::sync::Arc;

use cascade_agent::{Host, Run, Stop, Thread, ThreadId, blocking};
use cascade_models::Needs;
use cascade_orchestrator::{Crew, Focus, Job, Judgement, Reviewer, Start, classify};
use cascade_protocol::config::{Autonomy, PlanApproval, ThinkingLevel};
use cascade_protocol::{EventKind, Mode, ProposalId, RunParams, Verdict};
use cascade_workspace::{Access, Draft, Proposal, path_of_uri};
use parking_lot::Mutex;

use super::{Errand, Order, Running};
use crate::config::Loaded;
use crate::offer::Offer;
use crate::review::Review;
use crate::run_host::Ending;
use crate::{Engine, Error, Result, log};

/// A run that is ready for its agents.
struct Prepared {
    crew: Crew,
    job: Job,
    thread: Thread,
    offer: Arc<Offer>,
}

impl Engine {
    pub(super) async fn execute(self: &Arc<Self>, order: Order, running: &Running) -> Ending {
        let (errand, Running { host, signals }) = (order.errand.clone(), running);
        let Prepared { crew, job, thread, offer } =
            match signals.cancel.run_until_cancelled(self.prepare(order, running)).await {
                Some(Ok(prepared)) => prepared,
                Some(Err(error)) => return Ending::stopped(Stop::Failed(error.to_string())),
                None => return Ending::stopped(Stop::Cancelled),
            };
        let (run, prompt) = (&crew.run, job.prompt.clone());
        let outcome = match &errand {
            Errand::Check(..) => crew.check(&offer.draft).await.map(|_| String::new()),
            _ => crew.carry_out(job, thread, offer.draft.clone()).await,
        };
        offer.offer().await;

        if let (Errand::Redo(review, key), Ok(_)) = (errand, &outcome) {
            let new_hunks = offer.new_hunks.lock().clone();
            let replace = move |proposal: &mut Proposal| {
                if new_hunks.into_iter().any(|new| proposal.are_in_one_file(new, key)) {
                    proposal.withdraw(key);
                }
            };
            self.change(&review, replace).await;
        }
        let may_apply =
            run.config.autonomy == Autonomy::Auto && outcome.is_ok() && crew.is_fully_checked();
        let applied =
            may_apply && run.cancel.run_until_cancelled(offer.apply_if_sound()).await == Some(true);
        if let (Ok(answer), None) = (&outcome, &offer.only)
            && let Err(failure) = run.task_hooks(&run.config.hooks.post_task, &prompt, answer).await
        {
            host.emit(EventKind::Warning { message: format!("After the task, {failure}") });
        }

        let is_checked = !offer.checks.lock().is_empty();
        let (is_empty, checks) = self
            .look(&offer.review, |proposal| (proposal.is_empty(), proposal.checks().to_vec()))
            .await;
        Ending {
            outcome,
            proposal_id: (!is_empty).then(|| offer.review.id.clone()),
            checks: if is_checked { checks } else { Vec::new() },
            applied,
        }
    }

    async fn prepare(
        self: &Arc<Self>,
        order: Order,
        Running { host, signals }: &Running,
    ) -> Result<Prepared> {
        let Order { mut params, images, session, folder, buffers, errand } = order;
        let Loaded { mut config, layers, identity_prompt } =
            self.load_config(&folder, Some(&session), Some(&**host)).await?;
        layers
            .into_iter()
            .flat_map(|layer| layer.warnings)
            .for_each(|message| host.emit(EventKind::Warning { message }));
        if let Some(days) = config.session_retention_days {
            self.delete_old_sessions_soon(days.get());
        }

        let (mut thread, mut feedback, mut live, mut only, mut start) =
            (Thread::default(), Vec::new(), None, None, Start::Fresh);
        let is_follow_up = params.session_id.is_some() && matches!(errand, Errand::Prompt);
        match errand {
            Errand::Check(review, keys) => {
                signals.steering.close();
                (live, only) = (Some(review), Some(keys));
            }
            Errand::Continue(resumption) => {
                signals.steering.restore(resumption.steers);
                resumption.raised.into_iter().for_each(|hit| config.budget.raise(hit));
                config.plan_approval = if resumption.approves_plan {
                    PlanApproval::Never
                } else {
                    config.plan_approval
                };
                start = resumption.route.map_or(Start::Fresh, Start::Continue);
            }
            Errand::Stronger(from) => {
                let thinks_harder = from == from.stronger();
                config.thinking_level =
                    config.thinking_level.max(thinks_harder.then_some(ThinkingLevel::Xhigh));
                start = Start::Stronger(from);
            }
            Errand::Prompt | Errand::Redo(..) => {}
        }
        if let Some(id) = params.session_id.clone().filter(|_| only.is_none()) {
            let read = move |tables: &cascade_store::Tables<'_>| {
                let steers = if is_follow_up { log::last_steers(tables, &id)? } else { Vec::new() };
                Ok((log::thread(tables, &id, &ThreadId::default(), None)?, steers))
            };
            let steers;
            (thread, steers) = self.store.read(read).await?;
            // The last run accepted these, and was stopped before they were heard.
            let unheard =
                steers.into_iter().filter(|prompt| !thread.notes.instructions.contains(prompt));
            params.prompt = Vec::from_iter(unheard.chain([params.prompt])).join("\n\n");
        }

        let mut judgement =
            classify(&params.prompt, params.selection.is_some(), &config.routing.rules);
        let is_plain = params.mode.unwrap_or_default() == Mode::Auto
            && params.plan != Some(true)
            && images.is_empty();
        if judgement.verdict == Verdict::Chat && !(is_plain && matches!(start, Start::Fresh)) {
            judgement.verdict = Verdict::Change;
        }
        let needs = Needs {
            vision: !images.is_empty() && config.models.vision.is_none(),
            prompt_bytes: params.prompt.len() + thread.bytes(),
        };
        let roster =
            self.roster(config, &folder, Some(host).filter(|_| only.is_none()), needs).await?;
        let root = self.root(&folder);
        let (shell, allowances) = (
            self.shell(&session.id, root.clone(), roster.config.sandbox.clone()),
            self.live(&session.id).allowances.clone(),
        );
        let run = Arc::new(Run::new(
            roster,
            identity_prompt?,
            host.clone(),
            shell,
            allowances,
            signals.clone(),
        ));
        if only.is_none() {
            // Before any file is read, so that the run sees what the hook does.
            run.task_hooks(&run.config.hooks.pre_task, &params.prompt, "")
                .await
                .map_err(Error::Hook)?;
            if params.session_id.is_some() {
                (live, feedback) = match judgement.verdict {
                    // What the user made of the hunks is kept for an agent that can use it.
                    Verdict::Chat => (self.live_review(&session.id).await?, Vec::new()),
                    _ => self.catch_up(&session.id, matches!(start, Start::Continue(_))).await?,
                };
            }
        }

        let (engine, host) = (self.clone(), host.clone());
        blocking(move || {
            root.check_rules()?;
            let review = live.unwrap_or_else(|| {
                Review::new(ProposalId::random(), session.id, Proposal::new(root.clone()))
            });
            let draft = Arc::new(Draft::new(buffers.over(root)));
            let carried =
                Arc::new(Mutex::new(review.proposal().carry_into(&draft, only.as_deref())?));
            let job = Job { images, start, feedback, ..engine.job(params, &draft, judgement)? };
            let outlines = engine.outlines.clone();
            let offer = Arc::new(Offer {
                engine,
                review,
                host,
                draft,
                carried,
                only,
                new_hunks: Mutex::default(),
                checks: Mutex::default(),
            });
            offer.note_handed_over();
            Ok(Prepared { crew: Crew::new(run, outlines, offer.clone()), job, thread, offer })
        })
        .await
    }

    fn job(&self, params: RunParams, draft: &Draft, judgement: Judgement) -> Result<Job> {
        let locate = |uri: &gen_lsp_types::Uri| -> Result<_> {
            Ok(draft.root().locate(
                path_of_uri(uri).ok_or_else(|| Error::NotAFile(uri.0.clone()))?,
                Access::Read,
            )?)
        };
        let diagnostics = params.diagnostics.unwrap_or_default();
        let focus = |selection: gen_lsp_types::Location| -> Result<_> {
            Ok(Focus::new(
                draft,
                locate(&selection.uri)?,
                selection.range,
                self.buffers.encoding(),
                &diagnostics,
            )?)
        };
        Ok(Job {
            prompt: params.prompt,
            images: Vec::new(),
            judgement,
            start: Start::Fresh,
            is_preview: params.plan == Some(true),
            mode: params.mode.unwrap_or_default(),
            tier: params.tier,
            focus: params.selection.map(focus).transpose()?,
            // The user did not ask for it, so a closed or foreign file is left out in silence.
            active_file: params.active_file.and_then(|uri| locate(&uri).ok()),
            feedback: Vec::new(),
        })
    }
}
