//! Accepting and stopping runs.

mod execute;

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_agent::Stop;
use cascade_orchestrator::named_paths;
use cascade_protocol::{
    ApplyParams, Mode, RedoHunkParams, RunId, RunParams, RunRef, RunStarted, SessionId,
};
use cascade_store::Session;
use cascade_text::tracker::Key;
use cascade_workspace::{Frozen, path_of_uri, resolve, uri_of_path};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::review::Review;
use crate::run_host::{Ending, RunHost};
use crate::{Engine, Error, Result, workspace_key};

/// All that is settled when a run is accepted.
struct Order {
    params: RunParams,
    session: Session,
    folder: PathBuf,
    buffers: Frozen,
    errand: Errand,
}

#[derive(Clone)]
enum Errand {
    Prompt,
    /// The prompt is to make this conflict again.
    Redo(Arc<Review>, Key),
    /// No agent: only the checks, on these hunks.
    Check(Arc<Review>, Vec<Key>),
}

#[derive(Clone)]
pub(crate) struct Running {
    session: SessionId,
    pub cancel: CancellationToken,
    /// A cancel also skips.
    skip_checks: CancellationToken,
}

impl Engine {
    /// Returns before the run's first notice. From then on, faults are reported by `finished`.
    pub async fn run(self: &Arc<Self>, params: RunParams) -> Result<RunStarted> {
        self.start(params, Errand::Prompt).await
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
            Errand::Redo(review, key),
        )
        .await
    }

    /// Runs the checks again, on the present text with just the chosen hunks.
    pub async fn check_hunks(
        self: &Arc<Self>,
        ApplyParams { proposal_id, filter }: ApplyParams,
    ) -> Result<RunStarted> {
        let review = self.review(&proposal_id).await?;
        let keys = self.look(&review, move |proposal| proposal.select(&filter)).await?;
        let params = RunParams {
            prompt: format!("Check {proposal_id}"),
            session_id: Some(review.session_id.clone()),
            ..RunParams::default()
        };
        self.start(params, Errand::Check(review, keys)).await
    }

    pub async fn cancel(&self, run: RunRef) -> Result<()> {
        self.signal(run.run_id, |running| &running.cancel).await
    }

    pub async fn skip_checks(&self, run: RunRef) -> Result<()> {
        self.signal(run.run_id, |running| &running.skip_checks).await
    }

    /// That the run has just ended is no fault.
    async fn signal(&self, run_id: RunId, token: fn(&Running) -> &CancellationToken) -> Result<()> {
        if let Some(running) = self.running.lock().get(&run_id) {
            token(running).cancel();
            return Ok(());
        }
        let id = run_id.clone();
        if self.store.read(move |tables| tables.has_run(&id)).await? {
            Ok(())
        } else {
            Err(Error::UnknownRun(run_id))
        }
    }

    async fn start(self: &Arc<Self>, params: RunParams, errand: Errand) -> Result<RunStarted> {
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

        let (host, cancel) = (
            Arc::new(RunHost::new(self.clone(), session.workspace.clone())),
            CancellationToken::new(),
        );
        let running =
            Running { session: session.id.clone(), skip_checks: cancel.child_token(), cancel };
        let started = RunStarted { run_id: host.run_id.clone(), session_id: session.id.clone() };
        {
            let mut all = self.running.lock();
            if all.values().any(|other| other.session == session.id) {
                return Err(Error::SessionBusy(session.id));
            }
            all.insert(host.run_id.clone(), running.clone());
        }
        let logged = (session.clone(), host.run_id.clone(), params.clone());
        self.store.write(move |tables| {
            tables.add_run(&logged.0, &logged.1, &serde_json::to_string(&logged.2)?)
        });

        let (engine, order) = (self.clone(), Order { params, session, folder, buffers, errand });
        self.tasks.spawn(async move {
            let ending = AssertUnwindSafe(engine.execute(order, &host, &running)).catch_unwind().await;
            let fault = || Stop::Failed("Cascade hit a fault of its own; your text is untouched. Please report it, with the server's log.".to_owned());
            host.finish(ending.unwrap_or_else(|_| Ending::stopped(fault()))).await;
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
}
