//! Checks are programs, not opinions: the project's own tests run on the draft, and a failure goes
//! back to the agent.

mod changed_tests;
mod failures;
mod findings;
mod plan;
mod task;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cascade_agent::{Agent, Run, Stop};
use cascade_protocol::config::Rule;
use cascade_protocol::{Check, CheckStatus, EventKind};
use cascade_text::fence;
use cascade_workspace::{Access, Command, Draft, Exit, Ran, Tested};
use futures_util::future::BoxFuture;

use crate::{Crew, Job, named_paths, off_thread};
pub(crate) use findings::Findings;

const NOT_FOUND: Exit = Exit::Code(127);

const WITH_PACKAGES: &str =
    "[With packages that this session installed or changed. Your folder does not have them yet.]\n";

const JUDGE: &str = "Fix what is new, and what the user asked you to fix. If what is left is old and unrelated, change nothing, and say so.";

/// The user's side of a run: where its work and its checks are shown while it goes on.
pub trait Reviewer: Send + Sync {
    /// Brings the proposal up to date with the draft.
    fn offer(&self) -> BoxFuture<'_, ()>;

    fn show(&self, checks: Vec<Check>, tested: Option<Tested>) -> BoxFuture<'_, ()>;
}

/// What an agent's work is held to.
pub(crate) enum Checker<'a> {
    Project(&'a Crew),
    Task(&'a str),
    None,
}

impl Checker<'_> {
    pub(crate) async fn check(&self, agent: &Agent) -> Result<Findings, Stop> {
        match self {
            Self::Project(crew) => crew.check(&agent.context().draft).await,
            Self::Task(command) => task::check(agent.context(), command).await,
            Self::None => Ok(Findings::default()),
        }
    }
}

fn detected_checks() -> Rule {
    Rule::exactly("Checks", "detected")
}

struct Verdict {
    status: CheckStatus,
    output: String,
    could_not_run: bool,
    /// What the agent is told, if there may be something to repair.
    complaint: Option<String>,
    tested: Option<Tested>,
}

impl Verdict {
    fn skipped(output: String) -> Self {
        Self {
            status: CheckStatus::Skipped,
            output,
            could_not_run: false,
            complaint: None,
            tested: None,
        }
    }

    fn could_not_run(why: impl std::fmt::Display) -> Self {
        Self { could_not_run: true, ..Self::skipped(format!("could not run: {why}")) }
    }
}

impl Crew {
    /// Whether a check is sure to run on a change to the files that the job points at.
    pub(crate) async fn would_check(&self, job: &Job, draft: &Arc<Draft>) -> Result<bool, Stop> {
        let config = self.run.config.clone();
        if config.checks.as_ref().map_or(!self.run.has_rule(&detected_checks()), Vec::is_empty) {
            return Ok(false);
        }
        let in_hand = job
            .focus
            .as_ref()
            .map(|focus| &focus.path)
            .or(job.active_file.as_ref())
            .map(ToString::to_string);
        let (named, draft) =
            (Vec::from_iter(named_paths(&job.prompt).take(20).map(str::to_owned)), draft.clone());
        let is_due = move || {
            let exists = |name: &String| {
                draft.root().locate(name, Access::Read).is_ok_and(|path| path.real().is_file())
            };
            let files = Vec::from_iter(named.into_iter().filter(exists).chain(in_hand));
            // With no file to go by, it is any file at the root.
            let files = Vec::from_iter(
                files.iter().map(String::as_str).chain(files.is_empty().then_some("file")),
            );
            plan::for_paths(&config, &draft, &files).is_ok_and(|commands| !commands.is_empty())
        };
        off_thread(&self.run, is_due).await
    }

    /// Runs the checks that the draft's changes call for.
    pub async fn check(&self, draft: &Arc<Draft>) -> Result<Findings, Stop> {
        let (run, config, planned) = (&self.run, self.run.config.clone(), draft.clone());
        let (commands, changed_tests) = off_thread(run, move || {
            (plan::commands(&config, &planned), changed_tests::of(&planned))
        })
        .await?;
        let commands = commands.map_err(Stop::Failed)?;
        if commands.is_empty() {
            return Ok(Findings::default());
        }
        self.reviewer.offer().await;
        if run.config.checks.is_none()
            && let Err(why) = confirm_detected(run, &commands).await
        {
            self.is_unchecked.store(true, Ordering::Relaxed);
            run.host.emit(EventKind::Warning {
                message: format!("The proposal was not tested. {why}"),
            });
            return if run.cancel.is_cancelled() {
                Err(Stop::Cancelled)
            } else {
                Ok(Findings::default())
            };
        }

        let sandbox = run.level().await;
        let waiting =
            |command: &Command| Check::running(&command.text, sandbox, changed_tests.clone());
        let mut checks: Vec<_> = commands.iter().map(waiting).collect();
        self.reviewer.show(checks.clone(), None).await;
        let (mut complaints, mut tested) = (Vec::new(), None);
        for (index, command) in commands.iter().enumerate() {
            run.host.emit(EventKind::Check { agent_id: None, check: checks[index].clone() });
            let verdict = judge(run, draft, command).await.unwrap_or_else(Verdict::could_not_run);
            checks[index] = Check {
                status: verdict.status,
                output: verdict.output,
                could_not_run: verdict.could_not_run,
                ..waiting(command)
            };
            complaints.extend(verdict.complaint);
            tested = tested.or(verdict.tested);
            run.host.emit(EventKind::Check { agent_id: None, check: checks[index].clone() });
            self.reviewer.show(checks.clone(), tested.clone()).await;
        }

        match (run.cancel.is_cancelled(), run.skip_checks.is_cancelled()) {
            (true, _) => Err(Stop::Cancelled),
            (_, true) => Ok(Findings::default()),
            _ => Ok(Findings::of(&checks, complaints, draft)),
        }
    }
}

async fn confirm_detected(run: &Run, commands: &[Command]) -> cascade_agent::Permit {
    let listed: Vec<_> = commands.iter().map(|command| command.text.as_str()).collect();
    let detail = format!(
        "{}\n\nThey run on a copy of your files. To choose others, set `checks` in the config.",
        listed.join("\n")
    );
    let question = run.permit_for_good(
        detected_checks(),
        "Test proposals with the checks found in this project?",
        detail,
    );
    run.skip_checks
        .run_until_cancelled(question)
        .await
        .unwrap_or_else(|| Err("The checks were skipped.".to_owned()))
}

/// The error is why the check could not run.
async fn judge(run: &Run, draft: &Arc<Draft>, command: &Command) -> Result<Verdict, String> {
    let Some(permit) = run.skip_checks.run_until_cancelled(run.permit_unasked_commands()).await
    else {
        return Ok(Verdict::skipped(String::new()));
    };
    permit?;
    let is_confined = run.level().await.is_confined();
    loop {
        let shell = run.shell();
        let (ran, tested) = shell
            .check(draft, command, &run.skip_checks, &run.streamer(&command.text))
            .await
            .map_err(|error| error.to_string())?;
        let output = format!(
            "{}{}",
            if shell.has_installed() { WITH_PACKAGES } else { "" },
            failures::digest(&ran)
        );
        let verdict = |status, complaint| Verdict {
            status,
            output: output.clone(),
            could_not_run: false,
            complaint,
            tested,
        };
        match ran.exit {
            Exit::Cancelled => return Ok(Verdict::skipped(output)),
            Exit::Code(0) => {
                return Ok(verdict(
                    if is_confined { CheckStatus::Passed } else { CheckStatus::Unverified },
                    None,
                ));
            }
            _ => {}
        }
        let obstacle = shell.obstacle(&output).filter(|_| is_confined);
        if let Some(Some(grant)) = &obstacle
            && run.skip_checks.run_until_cancelled(run.offer(grant, &command.text)).await
                == Some(true)
        {
            continue;
        }

        let failure = failures::complaint(&command.text, &ran, &output);
        let before = shell
            .baseline(draft, command, &run.skip_checks)
            .await
            .map_err(|error| error.to_string())?;
        if before.exit.is_success() || before.exit == Exit::Cancelled {
            return Ok(verdict(CheckStatus::Failed, Some(failure)));
        }
        let new = failures::new_in(&ran, &before);
        return match (new.is_empty(), obstacle) {
            (true, _) if ran.exit == NOT_FOUND => {
                Err(format!("a program was not found. Install it, or change `checks`.\n{output}"))
            }
            (true, Some(Some(grant))) => {
                Err(format!("the sandbox blocked it. To let it through, put {grant}.\n{output}"))
            }
            (true, Some(None)) if failures::is_only_blocked(&before) => Err(format!(
                "the sandbox allows no network and no writes outside. Grant what it needs under `sandbox` in the config.\n{output}"
            )),
            // The agent still hears of it, since that may be what it was asked to fix.
            (true, _) if failures::lacks_something(&ran) => Ok(Verdict {
                complaint: Some(both_outputs(&failure, &before, &new)),
                ..Verdict::could_not_run(format!(
                    "something that it needs is missing, with or without the proposal.\n{output}"
                ))
            }),
            (is_old, _) => Ok(verdict(
                if is_old { CheckStatus::FailedBefore } else { CheckStatus::Failed },
                Some(both_outputs(&failure, &before, &new)),
            )),
        };
    }
}

fn both_outputs(failure: &str, before: &Ran, new: &[String]) -> String {
    let news = if new.is_empty() {
        "Nothing in it looks new.".to_owned()
    } else {
        format!("This looks new:\n{}", fence::wrap("", &new.join("\n")))
    };
    format!(
        "{failure}\nIt also fails without your changes:\n{}\n{news}\n{JUDGE}",
        fence::wrap("", &failures::digest(before))
    )
}
