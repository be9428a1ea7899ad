//! Managers and workers. Each works on a fork of its parent's draft, which is merged when it ends.

mod delegate;
mod order;
mod report;

use std::sync::Arc;

use cascade_agent::{Agent, Notes, Record, Role, Run, Stop, Task, Thread, ToolContext};
use cascade_models::Lineup;
use cascade_protocol::config::{Execution, Rule};
use cascade_protocol::{AgentState, Tier};
use futures_util::future::join_all;
use serde::Deserialize;
use tokio::sync::Semaphore;

use crate::{brief, checks, off_thread, roles};
pub(crate) use delegate::Delegate;
use report::Report;
pub use report::describe_conflicts;

/// A plan that needs more than this has gone wrong.
const MAX_AGENTS: usize = 500;

pub(crate) struct Team {
    run: Arc<Run>,
    managers: Lineup,
    workers: Lineup,
    is_continued: bool,
    worker_slots: Semaphore,
    hires_left: Semaphore,
}

#[derive(Deserialize)]
struct Assignment {
    title: String,
    task: String,
    files: Option<Vec<String>>,
    after: Option<Vec<String>>,
    check: Option<String>,
    /// Rules for what the agent, and those below it, must not do.
    deny: Option<Vec<Rule>>,
    workers: Option<Vec<Assignment>>,
}

impl Team {
    pub(crate) async fn new(run: Arc<Run>, is_continued: bool) -> Result<Arc<Self>, Stop> {
        let (managers, workers) =
            (run.roster.lineup(Tier::T2).await?, run.roster.lineup(Tier::T3).await?);
        let one_at_a_time = match run.config.t3_execution {
            Execution::Auto => workers.model().is_local(),
            execution => execution == Execution::Sequential,
        };
        let worker_slots = Semaphore::new(if one_at_a_time { 1 } else { MAX_AGENTS });
        Ok(Arc::new(Self {
            run,
            managers,
            workers,
            is_continued,
            worker_slots,
            hires_left: Semaphore::new(MAX_AGENTS),
        }))
    }

    /// Has an agent of `tier` do `assignment` once `ready` allows, and merges its work into the parent's draft.
    async fn assign(
        self: &Arc<Self>,
        (parent, name): (&Arc<ToolContext>, &str),
        tier: Tier,
        assignment: Assignment,
        ready: impl Future<Output = Result<(), Stop>>,
    ) -> Report {
        let title = assignment.title.clone();
        if self.hires_left.forget_permits(1) == 0 {
            return Report::unstarted(
                title,
                Stop::Failed(format!("a run can have {MAX_AGENTS} agents. Do the rest yourself.")),
            );
        }
        let (role, lineup) = match tier {
            Tier::T3 => (roles::worker(title.clone()), &self.workers),
            _ => (roles::manager(self.clone(), title.clone()), &self.managers),
        };
        let role = Role { forbidden: assignment.deny.clone().unwrap_or_default(), ..role };
        let fork = parent.draft.fork();
        let mut agent =
            Agent::new(self.run.clone(), role, lineup.clone(), fork.clone(), Some((parent, name)));
        agent.report(AgentState::Waiting);

        let (context, mut slot, mut earlier) = (agent.context().clone(), None, Notes::default());
        let work = async {
            let turn = async {
                ready.await?;
                Ok::<_, Stop>(if tier == Tier::T3 {
                    self.worker_slots.acquire().await.ok()
                } else {
                    None
                })
            };
            slot = self.run.cancel.run_until_cancelled(turn).await.ok_or(Stop::Cancelled)??;
            self.run.check_stopped()?;
            let recalled = if self.is_continued {
                self.run.host.recall(&context.thread).await?
            } else {
                Thread::default()
            };
            earlier.clone_from(&recalled.notes);
            // An agent that had to wait starts from what the others have done meanwhile.
            parent.draft.restart(&fork);
            agent.report(AgentState::Running);
            self.work(&mut agent, assignment, recalled).await
        };
        let outcome = work.await;
        let draft = parent.draft.clone();
        let merged = cascade_agent::blocking(move || draft.merge(&fork)).await;
        parent.log([]);
        context.note(Notes {
            conflicts: describe_conflicts(&format!("\"{title}\""), &merged),
            ..Notes::default()
        });
        context.log([Record::HandedOver]);
        agent.conclude(&outcome);
        Report { title, outcome, merged, earlier }
    }

    /// A manager whose workers are named calls its model only if one of them fails or conflicts.
    async fn work(
        self: &Arc<Self>,
        agent: &mut Agent,
        assignment: Assignment,
        recalled: Thread,
    ) -> Result<String, Stop> {
        let Assignment { mut task, files, workers, check, .. } = assignment;
        let (context, check) =
            (agent.context().clone(), check.filter(|check| !check.trim().is_empty()));
        if recalled.has_reply() {
            agent.inherit(recalled);
            let summary = agent.resume(None).await?.text;
            return checks::for_task(agent, check.as_deref(), summary, String::new()).await;
        }
        if !recalled.messages.is_empty() {
            let Notes { changed, conflicts, .. } = recalled.notes;
            agent.restart(Notes { changed, conflicts, ..Notes::default() });
        }
        let start = |(number, worker): (usize, Assignment)| {
            let (context, worker) = (&context, Assignment { workers: None, ..worker });
            Box::pin(async move {
                self.assign((context, &number.to_string()), Tier::T3, worker, async { Ok(()) })
                    .await
            })
        };
        let reports = join_all(workers.into_iter().flatten().enumerate().map(start)).await;
        if !reports.is_empty() && reports.iter().all(Report::is_clean) {
            let summary = reports.iter().map(Report::headline).collect::<Vec<_>>().join("\n");
            let briefing = format!("{task}\n\nYour workers report:\n{summary}\n\n");
            return checks::for_task(agent, check.as_deref(), summary, briefing).await;
        }

        self.run.check_stopped()?;
        let brief = move || {
            let mut files = files.unwrap_or_default();
            if !reports.is_empty() {
                files.splice(..0, reports.iter().flat_map(Report::conflicted_files));
                let told: Vec<_> = reports
                    .iter()
                    .map(|report| report.describe(context.result_bytes / reports.len()))
                    .collect();
                task += &format!(
                    "\n\nYour workers have been at this, and not all went well. Put it right.\n\n{}",
                    told.join("\n\n")
                );
            }
            Task {
                text: brief::for_task(&context, &task, &files),
                instruction: Some(task),
                images: Vec::new(),
            }
        };
        let brief = off_thread(&self.run, brief).await?;
        let summary = agent.work(brief).await?.text;
        checks::for_task(agent, check.as_deref(), summary, String::new()).await
    }
}
