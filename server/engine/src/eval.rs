//! `cascade eval`: the same tasks under several policies. No task's files are ever written, since a
//! run only proposes, and it is graded by its check on that proposal.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_models::Needs;
use cascade_protocol::{Check, CheckStatus, Finished, Mode, RunParams, RunStarted, Tier};
use cascade_workspace::disk;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::markdown::table;
use crate::{Engine, Error, Result};

#[derive(Deserialize)]
pub struct EvalTask {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    files: PathBuf,
    prompt: String,
    check: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// One agent on T1's model.
    T1,
    /// One agent on T3's model, with no escalation.
    T3,
    /// Routing and escalation, as in any run.
    Cascade,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub task: String,
    pub policy: Policy,
    pub passed: bool,
    pub escalations: u64,
    /// Those to T1's model.
    pub strong_calls: u64,
    pub finished: Finished,
}

impl EvalTask {
    /// In order of name.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let read = |task: PathBuf| -> Result<Option<Self>> {
            let (file, files) = (task.join("task.json"), task.join("files"));
            let faulty = |why: String| {
                Error::Usage(format!(
                    "{}: {why}. A task has `prompt` and `check`, and its project in files/ beside that.",
                    file.display()
                ))
            };
            let Some(text) = disk::read_text(&file)? else { return Ok(None) };
            let parsed: Self =
                serde_json::from_str(&text).map_err(|error| faulty(error.to_string()))?;
            let files = std::path::absolute(files)
                .ok()
                .filter(|files| files.is_dir())
                .ok_or_else(|| faulty("there is no files/".to_owned()))?;
            Ok(Some(Self {
                name: task.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                files,
                ..parsed
            }))
        };
        let tasks = disk::files_in(folder)
            .into_iter()
            .filter(|task| task.is_dir())
            .filter_map(|task| read(task).transpose())
            .collect::<Result<Vec<_>>>()?;
        match tasks.is_empty() {
            true => {
                Err(Error::Usage(format!("no folder in {} has a task.json.", folder.display())))
            }
            false => Ok(tasks),
        }
    }
}

impl Trial {
    /// A pass needs the check to have passed on a draft that left the tests alone.
    pub fn is_pass(finished: &Finished) -> bool {
        let has_passed = |check: &Check| {
            matches!(check.status, CheckStatus::Passed | CheckStatus::Unverified)
                && check.changed_tests.is_empty()
        };
        !finished.checks.is_empty() && finished.checks.iter().all(has_passed)
    }
}

impl Engine {
    /// Each tier's model, as `label:id`.
    pub async fn tier_models(self: &Arc<Self>) -> Result<Vec<String>> {
        let folder = self.first_folder()?;
        let roster = self
            .roster(
                self.load_config(&folder, None, None).await?.config,
                &folder,
                None,
                Needs::default(),
            )
            .await?;
        let mut names = Vec::new();
        for tier in Tier::ALL {
            names.push(roster.first_choice(tier).await?.0.name());
        }
        Ok(names)
    }

    /// Makes the task's project the engine's one folder, and starts its run. `models` are those of the tiers.
    pub async fn start_trial(
        self: &Arc<Self>,
        task: &EvalTask,
        policy: Policy,
        models: &[String],
    ) -> Result<RunStarted> {
        let pinned = match policy {
            Policy::T1 => Some(Tier::T1),
            Policy::T3 => Some(Tier::T3),
            Policy::Cascade => None,
        };
        let model = |tier: Tier| (tier.to_string(), json!(models[pinned.unwrap_or(tier) as usize]));
        *self.folders.lock() = vec![task.files.clone()];
        self.set_settings(json!({
            "models": Value::from_iter(Tier::ALL.map(model)),
            "checks": [task.check],
            "permissions": { "allow": ["Confined(*)"] },
            "autonomy": "manual",
            "planApproval": "never",
            "hooks": { "preTask": [], "postTask": [] },
        }));
        self.run(RunParams {
            prompt: task.prompt.clone(),
            mode: pinned.map(|_| Mode::Solo),
            tier: pinned,
            ..RunParams::default()
        })
        .await
    }
}

/// A row for each policy that has trials.
pub fn scoreboard(trials: &[Trial]) -> String {
    let row = |(policy, name): (Policy, &str)| {
        let own = Vec::from_iter(trials.iter().filter(|trial| trial.policy == policy));
        let sum = |of: fn(&Trial) -> u64| own.iter().map(|trial| of(trial)).sum::<u64>();
        let (passed, cost) = (
            sum(|trial| trial.passed.into()),
            own.iter().map(|trial| trial.finished.cost_usd).sum::<Option<f64>>(),
        );
        (!own.is_empty()).then(|| {
            [
                name.to_owned(),
                format!(
                    "{passed}/{} ({:.0}%)",
                    own.len(),
                    100.0 * passed as f64 / own.len() as f64
                ),
                cost.map_or_else(
                    || "unknown".to_owned(),
                    |usd| cascade_protocol::Dollars(usd).to_string(),
                ),
                sum(|trial| trial.finished.receipt.spend.calls).to_string(),
                sum(|trial| trial.strong_calls).to_string(),
                sum(|trial| trial.escalations).to_string(),
                format!("{:.0} s", sum(|trial| trial.finished.receipt.elapsed_ms) as f64 / 1000.0),
            ]
        })
    };
    let policies = [(Policy::T1, "all T1"), (Policy::T3, "all T3"), (Policy::Cascade, "cascade")];
    table(
        ["Policy", "Passed", "Cost", "Calls", "To T1's model", "Escalations", "Time"],
        policies.into_iter().filter_map(row),
    )
}
