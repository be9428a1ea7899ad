//! Managers and workers. Each works on a fork of its parent's draft, which is merged when it ends.

mod boardroom;
mod delegate;
mod motion;
mod order;
mod peers;
mod report;
mod work;
mod worker_tools;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cascade_agent::{Agent, Notes, Place, Record, Role, Run, Stop, Thread, ToolContext, blocking};
use cascade_models::Lineup;
use cascade_protocol::config::Execution;
use cascade_protocol::{AgentState, Assignment, Complexity, EventKind, Tier};
use cascade_workspace::Merged;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::roles;
pub(crate) use delegate::Delegate;
use peers::{Bus, Stance};
use report::Report;
pub use report::describe_conflicts;
pub(crate) use report::diff_of;
pub(crate) use worker_tools::Post;

/// A plan that needs more than this has gone wrong.
const MAX_AGENTS: usize = 500;

pub(crate) struct Team {
    run: Arc<Run>,
    managers: Lineup,
    workers: Lineup,
    is_continued: bool,
    is_preview: bool,
    complexity: Option<Complexity>,
    /// The user has sent a plan back, so they see the next one whatever its size.
    is_sent_back: AtomicBool,
    /// The plan that a preview has come to.
    pub preview: Mutex<Option<String>>,
    worker_slots: Arc<Semaphore>,
    hires_left: Semaphore,
    bus: Bus,
    /// Each file, and the titles of the workers that have changed it.
    touched: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

/// The terms on which an agent is taken on.
struct Hire<'a> {
    parent: &'a Arc<ToolContext>,
    /// Its name among the parent's threads.
    name: &'a str,
    is_manager: bool,
    /// See [`Post::requested`].
    requested: Option<Arc<AtomicUsize>>,
    /// It starts once this allows.
    ready: Option<BoxFuture<'a, Result<(), Stop>>>,
    /// The parent's call. If its reply turns out not to have it, the work is dropped.
    call: Option<&'a str>,
    /// It is stopped with this, as well as with its parent.
    within: Option<&'a CancellationToken>,
}

impl<'a> Hire<'a> {
    fn worker(
        parent: &'a Arc<ToolContext>,
        name: &'a str,
        requested: Option<Arc<AtomicUsize>>,
    ) -> Self {
        Self { parent, name, is_manager: false, requested, ready: None, call: None, within: None }
    }
}

impl Team {
    pub(crate) async fn new(
        run: Arc<Run>,
        is_continued: bool,
        is_preview: bool,
        complexity: Option<Complexity>,
    ) -> Result<Arc<Self>, Stop> {
        let (managers, workers) =
            (run.roster.lineup(Tier::T2).await?, run.roster.lineup(Tier::T3).await?);
        let one_at_a_time = match run.config.t3_execution {
            Execution::Auto => workers.model().is_local(),
            execution => execution == Execution::Sequential,
        };
        Ok(Arc::new(Self {
            run,
            managers,
            workers,
            is_continued,
            is_preview,
            complexity,
            is_sent_back: AtomicBool::new(false),
            preview: Mutex::default(),
            worker_slots: Arc::new(Semaphore::new(if one_at_a_time { 1 } else { MAX_AGENTS })),
            hires_left: Semaphore::new(MAX_AGENTS),
            bus: Bus::default(),
            touched: Mutex::default(),
        }))
    }

    pub(crate) fn is_preview(&self) -> bool {
        self.is_preview
    }

    /// Has a new agent do `assignment`, and merges its work into the parent's draft.
    async fn assign(self: &Arc<Self>, hire: Hire<'_>, assignment: Assignment) -> Report {
        let Hire { parent, name, is_manager, requested, ready, call, within } = hire;
        let (title, forbidden) =
            (assignment.title.clone(), assignment.deny.clone().unwrap_or_default());
        if self.hires_left.forget_permits(1) == 0 {
            return Report::of(
                title,
                Err(Stop::Failed(format!(
                    "a run can have {MAX_AGENTS} agents. Do the rest yourself."
                ))),
            );
        }
        let (team, manager) = (self.clone(), parent.clone());
        let post = (!is_manager).then(|| {
            Arc::new(Post {
                team,
                manager,
                title: title.clone(),
                requested,
                call: call.unwrap_or_default().to_owned(),
                shared: Mutex::default(),
                slot: Mutex::default(),
            })
        });
        let section = Arc::new(AtomicUsize::new(0));
        let role = || {
            let own = post.as_ref().map_or_else(
                || roles::manager(Delegate::new(self.clone(), Some(section.clone()))),
                roles::worker,
            );
            Role { title: title.clone(), forbidden: forbidden.clone(), ..own }
        };
        let (fork, lineup) =
            (parent.draft.fork(), if is_manager { &self.managers } else { &self.workers });
        let mut agent = Agent::new(
            self.run.clone(),
            role(),
            lineup.clone(),
            fork.clone(),
            Place::Under(parent, name),
        );
        let (thread, cancel, mut earlier) =
            (agent.context().thread.clone(), agent.context().desk.cancel.clone(), Notes::default());
        agent.report(AgentState::Waiting);
        if !is_manager {
            self.bus.join(agent.context(), &title);
        }

        let work = async {
            let turn = async {
                if let Some(ready) = ready {
                    ready.await?;
                }
                self.bus.take_stance(&thread, Stance::Working);
                if let Some(post) = &post {
                    post.take_slot().await;
                }
                Ok::<_, Stop>(())
            };
            cancel.run_until_cancelled(turn).await.ok_or(Stop::Cancelled)??;
            self.run.check_stopped()?;
            let recalled = if self.is_continued {
                self.run.host.recall(&thread).await?
            } else {
                Thread::default()
            };
            earlier.clone_from(&recalled.notes);
            // An agent that had to wait starts from what the others have done meanwhile.
            parent.draft.restart(&fork);
            agent.report(AgentState::Running);
            self.work(&mut agent, assignment, recalled, (&role, &section)).await
        };
        let stands = || async { parent.call_stands(call.unwrap_or_default()).await };
        let stop_if_unwanted = async {
            if stands().await {
                within.unwrap_or(&cancel).cancelled().await;
            }
            cancel.cancel();
            std::future::pending().await
        };
        let outcome =
            tokio::select! { biased; outcome = work => outcome, never = stop_if_unwanted => never };

        let is_unfinished =
            outcome.is_err() && (!cancel.is_cancelled() || self.run.check_stopped().is_err());
        let mut report = Report {
            earlier,
            is_unfinished,
            was_dropped: !stands().await,
            ..Report::of(title, outcome)
        };
        if report.was_dropped {
            agent.context().log([Record::HandedOver]);
        } else {
            let draft = parent.draft.clone();
            report.merged = blocking(move || draft.merge(&fork)).await;
            report.drift = self.note_merge(
                parent,
                agent.context(),
                &report.title,
                &report.merged,
                !is_manager,
            );
            report
                .merged
                .changed
                .splice(..0, post.iter().flat_map(|post| std::mem::take(&mut *post.shared.lock())));
        }
        self.bus.leave(&thread);
        post.iter().for_each(|post| drop(post.slot.lock().take()));
        agent.conclude(&report.outcome);
        report
    }

    /// Logs a merge. Returns a line for each file that several workers have now changed.
    fn note_merge(
        &self,
        parent: &ToolContext,
        child: &ToolContext,
        title: &str,
        merged: &Merged,
        is_worker: bool,
    ) -> Vec<String> {
        parent.log([]);
        child.note(Notes {
            conflicts: describe_conflicts(&format!("\"{title}\""), merged),
            ..Notes::default()
        });
        child.log([Record::HandedOver]);
        let mut touched = self.touched.lock();
        let drift = |path: String| {
            let workers = touched.entry(path.clone()).or_default();
            if is_worker && workers.insert(title.to_owned()) && workers.len() > 1 {
                self.run.host.emit(EventKind::Drift {
                    path: path.clone(),
                    workers: workers.iter().cloned().collect(),
                });
            }
            let titles = Vec::from_iter(workers.iter().take(10).map(|title| format!("{title:?}")))
                .join(", ");
            (workers.len() > 1).then(|| {
                format!("Drift: {path} was changed by {titles}. See that their changes agree.")
            })
        };
        merged.changed.iter().map(|version| version.path.to_string()).filter_map(drift).collect()
    }
}
