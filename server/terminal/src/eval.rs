//! `cascade eval`: a line for each run on stderr, and the table on stdout.

use std::path::Path;

use cascade_engine::{EvalTask, Policy, Result, Trial, scoreboard};
use cascade_protocol::{Event, EventKind, RunStatus, SessionRef, wire_name};
use serde_json::json;

use crate::Terminal;
use crate::text::{print_line, say};

impl Terminal {
    pub async fn eval(
        &self,
        folder: &Path,
        mut policies: Vec<Policy>,
        as_json: bool,
    ) -> Result<bool> {
        self.keyboard.catch_signals();
        self.keyboard.stop_asking();
        if policies.is_empty() {
            policies = vec![Policy::T1, Policy::T3, Policy::Cascade];
        }
        let (tasks, models, mut trials) =
            (EvalTask::all_in(folder)?, self.engine.tier_models().await?, Vec::new());
        say(&format!("T1 is {}, T2 {} and T3 {}.", models[0], models[1], models[2]));
        let mut is_whole = true;
        for (task, policy) in
            tasks.iter().flat_map(|task| policies.iter().map(move |policy| (task, *policy)))
        {
            let (started, mut escalations, mut strong_calls) =
                (self.engine.start_trial(task, policy, &models).await?, 0, 0);
            let tally = |event: &Event| match &event.kind {
                EventKind::Escalation { .. } => escalations += 1,
                EventKind::Usage(usage) => {
                    strong_calls +=
                        u64::from(format!("{}:{}", usage.provider, usage.model) == models[0])
                }
                _ => {}
            };
            let finished = self.follow(&started, tally).await?;
            self.engine.delete_session(SessionRef { session_id: started.session_id }).await?;
            // A provider that cannot be reached, or a spent cap, says nothing about a policy.
            if finished.status == RunStatus::Cancelled
                || (finished.status != RunStatus::Done && finished.receipt.spend.calls == 0)
            {
                say(&format!("Stopped at {}. {}", task.name, finished.error.unwrap_or_default()));
                is_whole = false;
                break;
            }
            let trial = Trial {
                task: task.name.clone(),
                policy,
                passed: Trial::is_pass(&finished),
                escalations,
                strong_calls,
                finished,
            };
            let mark = if trial.passed { "✓" } else { "✗" };
            say(&format!(
                "{mark} {} · {} · {}",
                trial.task,
                wire_name(policy),
                trial.finished.receipt.summary
            ));
            if as_json {
                print_line(&json!(trial).to_string());
            }
            trials.push(trial);
        }
        if !as_json {
            print_line(&scoreboard(&trials));
        }
        Ok(is_whole)
    }
}
