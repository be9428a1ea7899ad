//! A run, from its config to its proposal.

use std::sync::Arc;

use cascade_agent::{Host, Inheritance, Run, Stop, blocking};
use cascade_models::Roster;
use cascade_orchestrator::{Crew, Focus, Job, Reviewer};
use cascade_protocol::config::Autonomy;
use cascade_protocol::{EventKind, ProposalId, RunParams};
use cascade_workspace::{Access, Draft, Proposal, path_of_uri};
use parking_lot::Mutex;

use super::{Errand, Order, Running};
use crate::offer::Offer;
use crate::review::Review;
use crate::run_host::{Ending, RunHost};
use crate::{Engine, Error, Result, history};

/// A run that is ready for its agents.
struct Prepared {
    crew: Crew,
    job: Job,
    inheritance: Inheritance,
    offer: Arc<Offer>,
}

impl Engine {
    pub(super) async fn execute(
        self: &Arc<Self>,
        order: Order,
        host: &Arc<RunHost>,
        running: &Running,
    ) -> Ending {
        let errand = order.errand.clone();
        let Prepared { crew, job, inheritance, offer } =
            match running.cancel.run_until_cancelled(self.prepare(order, host, running)).await {
                Some(Ok(prepared)) => prepared,
                Some(Err(error)) => return Ending::stopped(Stop::Failed(error.to_string())),
                None => return Ending::stopped(Stop::Cancelled),
            };
        let (run, prompt) = (&crew.run, job.prompt.clone());
        let outcome = match &errand {
            Errand::Check(..) => crew.check(&offer.draft).await.map(|_| String::new()),
            _ => crew.carry_out(job, inheritance, offer.draft.clone()).await,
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
        host: &Arc<RunHost>,
        running: &Running,
    ) -> Result<Prepared> {
        let Order { params, session, folder, buffers, errand } = order;
        let (mut config, warnings) = self.load_config(&folder, Some(&**host)).await?;
        warnings.into_iter().for_each(|message| host.emit(EventKind::Warning { message }));
        config.autonomy = self.autonomy(Some(&session.id)).unwrap_or(config.autonomy);

        let (config, root) = (Arc::new(config), self.root(&folder));
        let (shell, allowances) = (
            self.shell(&session.id, root.clone(), config.sandbox.clone()),
            self.live(&session.id).allowances.clone(),
        );
        let run = Arc::new(Run::new(
            config.clone(),
            host.clone(),
            shell,
            allowances,
            running.cancel.clone(),
            running.skip_checks.clone(),
        ));

        let (mut inheritance, mut feedback, mut live, mut only) =
            (Inheritance::default(), Vec::new(), None, None);
        if let Errand::Check(review, keys) = errand {
            (live, only) = (Some(review), Some(keys));
        } else {
            // Before any file is read, so that the run sees what the hook does.
            run.task_hooks(&config.hooks.pre_task, &params.prompt, "")
                .await
                .map_err(Error::Hook)?;
            if let Some(id) = params.session_id.clone() {
                inheritance =
                    self.store.read(move |tables| history::inheritance(tables, &id)).await?;
                (live, feedback) = self.catch_up(&session.id).await?;
            }
        }

        let roster = Arc::new(Roster::new(
            config,
            self.home.config_file().display().to_string(),
            self.endpoints.clone(),
        ));
        let (engine, run_id) = (self.clone(), host.run_id.clone());
        blocking(move || {
            root.check_rules()?;
            let review = live.unwrap_or_else(|| {
                Review::new(ProposalId::random(), session.id, Proposal::new(root.clone()))
            });
            let draft = Arc::new(Draft::new(buffers.over(root)));
            let carried =
                Arc::new(Mutex::new(review.proposal().carry_into(&draft, only.as_deref())?));
            let (job, outlines) = (engine.job(params, &draft, feedback)?, engine.outlines.clone());
            let offer = Arc::new(Offer {
                engine,
                review,
                run_id,
                draft,
                carried,
                only,
                new_hunks: Mutex::default(),
                checks: Mutex::default(),
            });
            Ok(Prepared {
                crew: Crew::new(run, roster, outlines, offer.clone()),
                job,
                inheritance,
                offer,
            })
        })
        .await
    }

    fn job(&self, params: RunParams, draft: &Draft, feedback: Vec<String>) -> Result<Job> {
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
            mode: params.mode.unwrap_or_default(),
            tier: params.tier,
            focus: params.selection.map(focus).transpose()?,
            // The user did not ask for it, so a closed or foreign file is left out in silence.
            active_file: params.active_file.and_then(|uri| locate(&uri).ok()),
            feedback,
        })
    }
}
