//! Accepting and stopping runs.

mod again;
mod execute;
mod resume;

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_agent::{Host, Signals, Stop};
use cascade_models::Image;
use cascade_orchestrator::named_paths;
use cascade_protocol::{
    ApplyParams, EventKind, Mode, RedoHunkParams, RunId, RunParams, RunRef, RunStarted, SteerParams,
};
use cascade_store::{RunKind, Session};
use cascade_text::tracker::Key;
use cascade_workspace::{Frozen, path_of_uri, resolve, uri_of_path};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::review::Review;
use crate::run_host::{Ending, RunHost};
use crate::sessions::Idle;
use crate::{Engine, Error, Result};
use resume::Resumption;

const MAX_IMAGES: usize = 20;

/// All that is settled when a run is accepted.
struct Order {
    params: RunParams,
    images: Vec<Image>,
    session: Session,
    folder: PathBuf,
    buffers: Frozen,
    errand: Errand,
}

#[derive(Clone)]
enum Errand {
    Prompt,
    Continue(Resumption),
    /// With the tier that last had the prompt.
    Stronger(cascade_protocol::Tier),
    /// The prompt is to make this conflict again.
    Redo(Arc<Review>, Key),
    /// No agent: only the checks, on these hunks.
    Check(Arc<Review>, Vec<Key>),
}

#[derive(Clone)]
pub(crate) struct Running {
    pub host: Arc<RunHost>,
    pub signals: Signals,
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
        let Some(agent) = run.agent_id else {
            return self.signal(run.run_id, |signals| &signals.cancel).await;
        };
        let desk = self
            .running
            .lock()
            .get(&run.run_id)
            .and_then(|running| running.signals.directory.find(&agent));
        // That the agent has just ended is no fault.
        desk.inspect(|desk| desk.cancel.cancel());
        self.require_known(&run.run_id).await
    }

    pub async fn skip_checks(&self, run: RunRef) -> Result<()> {
        self.signal(run.run_id, |signals| &signals.skip_checks).await
    }

    /// It is heard at the next step. With no agent named, each hears it, also one that starts later.
    pub async fn steer(&self, SteerParams { run_id, agent_id, prompt }: SteerParams) -> Result<()> {
        if prompt.trim().is_empty() {
            return Err(Error::EmptyPrompt);
        }
        let running = self.running.lock().get(&run_id).cloned();
        let deliver = |Running { signals, .. }: &Running| match &agent_id {
            Some(agent) => {
                signals.directory.find(agent).map(|desk| desk.steer(prompt.clone())).is_some()
            }
            None => signals.steering.add(prompt.clone()),
        };
        match running.filter(deliver) {
            Some(running) => running.host.emit(EventKind::Steer { prompt, agent_id }),
            None if let Some(agent) = agent_id => {
                return Err(Error::Usage(format!(
                    "agent {agent} has ended, or is not of that run. Steer the whole run instead."
                )));
            }
            None => {
                return Err(self
                    .require_known(&run_id)
                    .await
                    .err()
                    .unwrap_or(Error::RunEnded(run_id)));
            }
        }
        self.store.catch_up().await;
        Ok(())
    }

    /// That the run has just ended is no fault.
    async fn signal(&self, run_id: RunId, token: fn(&Signals) -> &CancellationToken) -> Result<()> {
        if let Some(running) = self.running.lock().get(&run_id) {
            token(&running.signals).cancel();
            return Ok(());
        }
        self.require_known(&run_id).await
    }

    async fn require_known(&self, run_id: &RunId) -> Result<()> {
        let id = run_id.clone();
        let is_known = self.store.read(move |tables| tables.has_run(&id)).await?;
        if is_known { Ok(()) } else { Err(Error::UnknownRun(run_id.clone())) }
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
        let idle = match &params.session_id {
            Some(id) => Some(self.idle_session(id).await?),
            None => None,
        };
        self.launch(params, errand, buffers, idle).await
    }

    /// With no `idle`, in a new session.
    async fn launch(
        self: &Arc<Self>,
        params: RunParams,
        errand: Errand,
        buffers: Frozen,
        idle: Option<Idle>,
    ) -> Result<RunStarted> {
        let image = |(number, data): (usize, &String)| match number {
            ..=MAX_IMAGES => Image::from_base64(data).map_err(|why| Error::Image(number, why)),
            _ => Err(Error::Image(number, format!("a prompt can have {MAX_IMAGES}."))),
        };
        let images = (1..).zip(params.images.iter().flatten()).map(image).collect::<Result<_>>()?;
        let (folder, session) = match &idle {
            Some(Idle { session, .. }) => (self.folder_of(session)?, session.clone()),
            None => self
                .folder_for(&params)
                .map(|folder| (folder.clone(), self.new_session(&folder, &params.prompt)))?,
        };
        let host = Arc::new(RunHost::new(self.clone(), &session));
        let started = RunStarted { run_id: host.run_id.clone(), session_id: session.id.clone() };

        let (kind, prompt) = match errand {
            Errand::Prompt | Errand::Redo(..) | Errand::Stronger(_) => {
                (RunKind::Prompt, params.prompt.clone())
            }
            Errand::Continue(_) => (RunKind::Continue, "/continue".to_owned()),
            Errand::Check(..) => (RunKind::Check, params.prompt.clone()),
        };
        let (logged, run, asked) =
            (session.clone(), host.run_id.clone(), serde_json::json!(params).to_string());
        let add_run = move |tables: &cascade_store::Tables<'_>, session: &Session| {
            tables.add_run(&session.id, &run, kind, &prompt, &asked)
        };
        if idle.is_some() {
            let claim = move |tables: &cascade_store::Tables<'_>| {
                (!tables.is_busy_elsewhere(&logged.id)?)
                    .then(|| add_run(tables, &logged))
                    .transpose()
            };
            // A store that takes no more writes costs the run its log, and not its proposal.
            if matches!(self.store.update(claim).await, Ok(None)) {
                return Err(Error::SessionBusy(session.id));
            }
        } else {
            self.store.write(move |tables| {
                tables.add_session(&logged).and_then(|()| add_run(tables, &logged))
            });
        }
        let running = Running { host: host.clone(), signals: Signals::default() };
        self.running.lock().insert(host.run_id.clone(), running.clone());

        let (engine, order) =
            (self.clone(), Order { params, images, session, folder, buffers, errand });
        self.tasks.spawn(async move {
            let ending = AssertUnwindSafe(engine.execute(order, &running)).catch_unwind().await;
            running.signals.steering.close();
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
