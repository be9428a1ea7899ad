//! One manager's or worker's task, from its first message to its check.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use cascade_agent::{Agent, Answer, Notes, Reach, Role, Stop, Task, Thread};
use cascade_protocol::Assignment;
use futures_util::future::join_all;

use super::report::Report;
use super::{Hire, Team};
use crate::checks::Checker;
use crate::ladder::Ladder;
use crate::{brief, off_thread};

impl Team {
    /// `role` is for whoever takes over, and `requested` counts the workers that a manager's own ask for.
    pub(super) async fn work(
        self: &Arc<Self>,
        agent: &mut Agent,
        assignment: Assignment,
        recalled: Thread,
        (role, requested): (&(dyn Fn() -> Role + Sync), &Arc<AtomicUsize>),
    ) -> Result<String, Stop> {
        let check = assignment.check.clone().filter(|check| !check.trim().is_empty());
        let (outcome, briefing) = if recalled.has_reply() {
            agent.inherit(recalled);
            (agent.resume(None).await, None)
        } else {
            if !recalled.messages.is_empty() {
                let Notes { changed, conflicts, .. } = recalled.notes;
                agent.restart(Notes { changed, conflicts, ..Notes::default() });
            }
            self.begin(agent, assignment, requested).await?
        };

        let (context, mut caveat) = (agent.context().clone(), String::new());
        let mut checker = check.as_deref().map_or(Checker::None, Checker::Task);
        if let Some(text) =
            check.as_deref().filter(|_| matches!(outcome, Ok(_) | Err(Stop::Stalled(_))))
            && let Err(why) =
                self.run.permit_command(&context.asker, "shell", text, Reach::Shadow).await
        {
            (checker, caveat) = (Checker::None, format!("\nIts check `{text}` was not run. {why}"));
        }
        let mut ladder = Ladder {
            checker,
            role,
            checked_at: None,
            briefing,
            needs_change: false,
            hand_over: None,
        };
        let mut climbed = ladder.climb(agent, outcome).await?;
        // The user may have steered it while its workers or its check ran.
        while context.desk.has_steers() {
            let outcome = agent.heed(ladder.briefing.take()).await;
            climbed = ladder.climb(agent, outcome).await?;
        }
        climbed
            .failure
            .map_or(Ok(climbed.answer.text + &caveat), |failure| Err(Stop::Failed(failure)))
    }

    /// A manager whose workers are named calls its model only if one of them fails or conflicts. If
    /// it has not, this also returns what it must be told before it does.
    async fn begin(
        self: &Arc<Self>,
        agent: &mut Agent,
        assignment: Assignment,
        requested: &Arc<AtomicUsize>,
    ) -> Result<(Result<Answer, Stop>, Option<String>), Stop> {
        let (Assignment { mut task, files, workers, .. }, context) =
            (assignment, agent.context().clone());
        let start = |(number, worker): (usize, Assignment)| {
            let (context, worker) = (&context, Assignment { workers: None, ..worker });
            Box::pin(async move {
                self.assign(
                    Hire::worker(context, &number.to_string(), Some(requested.clone())),
                    worker,
                )
                .await
            })
        };
        let reports = join_all(workers.into_iter().flatten().enumerate().map(start)).await;
        context.check_stopped().or_else(|stop| {
            if reports.iter().all(|report| report.outcome.is_ok()) && !reports.is_empty() {
                Ok(())
            } else {
                Err(stop)
            }
        })?;
        if !reports.is_empty() && reports.iter().all(Report::is_clean) {
            let text = Vec::from_iter(reports.iter().map(Report::headline)).join("\n");
            let briefing = format!("{task}\n\nYour workers report:\n{text}");
            return Ok((Ok(Answer { text, is_cut_off: false }), Some(briefing)));
        }

        let brief = move || {
            let mut files = files.unwrap_or_default();
            if !reports.is_empty() {
                files.splice(..0, reports.iter().flat_map(Report::conflicted_files));
                let told = Vec::from_iter(
                    reports
                        .iter()
                        .map(|report| report.describe(context.result_bytes / reports.len())),
                );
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
        Ok((agent.work(off_thread(&self.run, brief).await?).await, None))
    }
}
