//! A run, from the request to its proposal.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_agent::{Host, Inheritance, Run, Stop, blocking};
use cascade_models::Roster;
use cascade_orchestrator::{Crew, Focus, Job, named_paths};
use cascade_protocol::{
    CancelParams, EventKind, Mode, ProposalId, RedoHunkParams, RunParams, RunStarted, SessionId,
};
use cascade_store::Session;
use cascade_text::tracker::Key;
use cascade_workspace::{
    Access, Carried, Draft, Frozen, Proposal, path_of_uri, resolve, uri_of_path,
};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::review::Review;
use crate::run_host::RunHost;
use crate::{Engine, Error, Result, history, workspace_key};

/// All that is settled when a run is accepted.
struct Order {
    params: RunParams,
    session: Session,
    folder: PathBuf,
    buffers: Frozen,
    /// The conflict that this run makes again.
    redoes: Option<(Arc<Review>, Key)>,
}

/// A run that is ready for its agents.
struct Prepared {
    crew: Crew,
    job: Job,
    inheritance: Inheritance,
    draft: Arc<Draft>,
    review: Arc<Review>,
    carried: Carried,
}

impl Engine {
    /// Returns before the run's first notice. From then on, faults are reported by `finished`.
    pub async fn run(self: &Arc<Self>, params: RunParams) -> Result<RunStarted> {
        self.start(params, None).await
    }

    /// Has an agent make a conflicting hunk again, on the present text.
    pub async fn redo_hunk(
        self: &Arc<Self>,
        RedoHunkParams { proposal_id, hunk }: RedoHunkParams,
    ) -> Result<RunStarted> {
        let review = self.review(&proposal_id).await?;
        let (prompt, key, path) =
            self.look(&review, move |proposal| proposal.redo_prompt(&hunk)).await?;
        let (session_id, active_file) =
            (Some(review.session_id.clone()), Some(uri_of_path(path.real())));
        self.start(
            RunParams {
                prompt,
                session_id,
                active_file,
                mode: Some(Mode::Solo),
                ..RunParams::default()
            },
            Some((review, key)),
        )
        .await
    }

    /// Cancelling a run that has just ended is no fault.
    pub async fn cancel(&self, CancelParams { run_id }: CancelParams) -> Result<()> {
        if let Some((_, cancel)) = self.running.lock().get(&run_id) {
            cancel.cancel();
            return Ok(());
        }
        let id = run_id.clone();
        if self.store.read(move |tables| tables.has_run(&id)).await? {
            Ok(())
        } else {
            Err(Error::UnknownRun(run_id))
        }
    }

    async fn start(
        self: &Arc<Self>,
        params: RunParams,
        redoes: Option<(Arc<Review>, Key)>,
    ) -> Result<RunStarted> {
        // Before any wait, so that the run sees the text that its prompt was written for.
        let buffers = self.buffers.freeze();
        if params.prompt.trim().is_empty() {
            return Err(Error::EmptyPrompt);
        }
        if params.mode == Some(Mode::Rewrite) && params.selection.is_none() {
            return Err(Error::NoSelection);
        }
        let (folder, session) = match &params.session_id {
            Some(id) => self
                .session(id)
                .await
                .and_then(|session| Ok((self.folder_of(&session)?, session)))?,
            None => self.folder_for(&params).map(|folder| {
                (
                    folder.clone(),
                    Session { id: SessionId::random(), workspace: workspace_key(&folder) },
                )
            })?,
        };

        let (host, cancel) =
            (Arc::new(RunHost::new(self.clone(), session.id.clone())), CancellationToken::new());
        let started = RunStarted { run_id: host.run_id.clone(), session_id: session.id.clone() };
        {
            let mut running = self.running.lock();
            if running.values().any(|(busy, _)| *busy == session.id) {
                return Err(Error::SessionBusy(session.id));
            }
            running.insert(host.run_id.clone(), (session.id.clone(), cancel.clone()));
        }
        let logged = (session.clone(), host.run_id.clone(), params.clone());
        self.store.write(move |tables| {
            tables.add_run(&logged.0, &logged.1, &serde_json::to_string(&logged.2)?)
        });

        let (engine, order) = (self.clone(), Order { params, session, folder, buffers, redoes });
        self.tasks.spawn(async move {
            let ended = AssertUnwindSafe(engine.execute(order, &host, cancel)).catch_unwind().await;
            let (outcome, proposal_id) = ended.unwrap_or_else(|_| (Err(internal_fault()), None));
            host.finish(outcome, proposal_id).await;
        });
        Ok(started)
    }

    /// The folder that holds the selection, a named file or the active file; else the first.
    fn folder_for(&self, params: &RunParams) -> Result<PathBuf> {
        let folders = self.folders.lock().clone();
        let selected = params.selection.as_ref().and_then(|selection| path_of_uri(&selection.uri));
        let active = params.active_file.as_ref().and_then(path_of_uri);
        if folders.len() <= 1 {
            let beside_file = || selected.or(active)?.parent().map(Path::to_owned);
            return folders.into_iter().next().or_else(beside_file).ok_or(Error::NoFolder);
        }
        let holding = |file: &PathBuf| {
            let file = resolve(file);
            folders
                .iter()
                .filter(|folder| file.starts_with(resolve(folder)))
                .max_by_key(|folder| folder.as_os_str().len())
        };
        let active = active.as_ref().and_then(holding);
        let is_file = |path: &PathBuf| path.is_file() || self.buffers.is_open(&resolve(path));
        let named = || {
            named_paths(&params.prompt).find_map(|name| {
                holding(
                    &active
                        .into_iter()
                        .chain(&folders)
                        .map(|folder| folder.join(name))
                        .find(is_file)?,
                )
            })
        };
        Ok(selected
            .as_ref()
            .and_then(holding)
            .or_else(named)
            .or(active)
            .unwrap_or(&folders[0])
            .clone())
    }

    async fn execute(
        self: &Arc<Self>,
        mut order: Order,
        host: &Arc<RunHost>,
        cancel: CancellationToken,
    ) -> (std::result::Result<String, Stop>, Option<ProposalId>) {
        let redoes = order.redoes.take();
        let Prepared { crew, job, inheritance, draft, review, carried } =
            match cancel.run_until_cancelled(self.prepare(order, host, &cancel)).await {
                Some(Ok(prepared)) => prepared,
                Some(Err(error)) => return (Err(Stop::Failed(error.to_string())), None),
                None => return (Err(Stop::Cancelled), None),
            };
        let outcome = crew.carry_out(job, inheritance, draft.clone()).await;

        let (engine, run_id) = (self.clone(), host.run_id.clone());
        let cut = move |proposal: &mut Proposal| {
            (proposal.revise(&carried, &draft, &run_id, &engine.buffers), proposal.is_empty())
        };
        let (new_hunks, is_empty) = self.change(&review, cut).await;
        if let Some((review, key)) = redoes.filter(|_| outcome.is_ok()) {
            let replace = move |proposal: &mut Proposal| {
                if new_hunks.into_iter().any(|new| proposal.are_in_one_file(new, key)) {
                    proposal.withdraw(key);
                }
            };
            self.change(&review, replace).await;
        }
        (outcome, (!is_empty).then(|| review.id.clone()))
    }

    async fn prepare(
        self: &Arc<Self>,
        order: Order,
        host: &Arc<RunHost>,
        cancel: &CancellationToken,
    ) -> Result<Prepared> {
        let Order { params, session, folder, buffers, .. } = order;
        let (config, warnings) = self.load_config(&folder).await?;
        warnings.into_iter().for_each(|message| host.emit(EventKind::Warning { message }));

        let (mut inheritance, mut feedback, mut live) = (Inheritance::default(), Vec::new(), None);
        if params.session_id.is_some() {
            let id = session.id.clone();
            inheritance = self.store.read(move |tables| history::inheritance(tables, &id)).await?;
            (live, feedback) = self.catch_up(&session.id).await?;
        }

        let config = Arc::new(config);
        let roster = Arc::new(Roster::new(
            config.clone(),
            self.home.config_file().display().to_string(),
            self.endpoints.clone(),
        ));
        let crew = Crew {
            run: Arc::new(Run { config, cancel: cancel.clone(), host: host.clone() }),
            roster,
            outlines: self.outlines.clone(),
        };
        let engine = self.clone();
        blocking(move || {
            let root = engine.root(&folder);
            root.check_rules()?;
            let review = live.unwrap_or_else(|| {
                Review::new(ProposalId::random(), session.id, Proposal::new(root.clone()))
            });
            let draft = Arc::new(Draft::new(buffers.over(root)));
            let carried = review.proposal().carry_into(&draft)?;
            let job = engine.job(params, &draft, feedback)?;
            Ok(Prepared { crew, job, inheritance, draft, review, carried })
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

fn internal_fault() -> Stop {
    Stop::Failed("Cascade hit a fault of its own; your text is untouched. Please report it, with the server's log.".to_owned())
}
