//! Checks are programs, not opinions: the project's own tests run on the draft, and a failure goes
//! back to the agent.

mod changed_tests;
mod failures;
mod plan;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cascade_agent::{Agent, Answer, Reach, Role, Run, Stop, Task};
use cascade_models::Lineup;
use cascade_protocol::config::Rule;
use cascade_protocol::{Check, CheckStatus, EventKind};
use cascade_text::fence;
use cascade_workspace::{Command, Draft, Exit, Ran, Tested};
use futures_util::future::BoxFuture;

use crate::{Crew, brief, off_thread};

const MAX_REPAIRS: usize = 8;
const MAX_TASK_REPAIRS: usize = 2;
const TASK_TIMEOUT: Duration = Duration::from_secs(600);
const NOT_FOUND: Exit = Exit::Code(127);

const WITH_PACKAGES: &str =
    "[With packages that this session installed or changed. Your folder does not have them yet.]\n";
const REPAIR: &str = "Fix the cause, and leave the tests as they are unless they are wrong. The checks run again when you finish. \
                      Then sum up all of your work.";
const JUDGE: &str = "Fix what is new, and what the user asked you to fix. If what is left is old and unrelated, change nothing, and say so.";

/// The user's side of a run: where its work and its checks are shown while it goes on.
pub trait Reviewer: Send + Sync {
    /// Brings the proposal up to date with the draft.
    fn offer(&self) -> BoxFuture<'_, ()>;

    fn show(&self, checks: Vec<Check>, tested: Option<Tested>) -> BoxFuture<'_, ()>;
}

#[derive(Default)]
pub struct Findings {
    /// What an agent should hear of the checks.
    complaints: Vec<String>,
    /// `None` unless the checks say something about the draft itself.
    passed: Option<bool>,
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
    /// Checks the agent's draft, and has it repair what fails, for as long as that changes something.
    /// With `hire`, the repairs are for a new agent.
    pub(crate) async fn check_and_repair(
        &self,
        agent: &mut Agent,
        mut answer: Answer,
        hire: &mut Option<(Role, Lineup)>,
    ) -> Result<Answer, Stop> {
        let draft = &agent.context().draft.clone();
        for round in 0.. {
            let (Findings { complaints, passed }, edits) =
                (self.check(draft).await?, draft.edits());
            agent.note_checks(&complaints, passed);
            if complaints.is_empty() || round == MAX_REPAIRS {
                break;
            }
            let mut task = format!("{}\n\n{REPAIR}", complaints.join("\n\n"));
            if let Some((role, lineup)) = hire.take() {
                let digest = self.hand_over(agent, role, lineup);
                let context = agent.context().clone();
                task = off_thread(&self.run, move || {
                    let files = Vec::from_iter(
                        context.draft.versions().iter().map(|version| version.path.to_string()),
                    );
                    brief::for_task(&context, &format!("{digest}\n\n{task}"), &files)
                })
                .await?;
            }

            answer = agent.work(task).await?;
            if draft.edits() == edits {
                break;
            }
        }
        Ok(answer)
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
        let has = |status| checks.iter().any(|check| check.status == status);
        let passed = (has(CheckStatus::Failed) || has(CheckStatus::Passed))
            .then(|| !has(CheckStatus::Failed));
        match (run.cancel.is_cancelled(), run.skip_checks.is_cancelled()) {
            (true, _) => Err(Stop::Cancelled),
            (_, true) => Ok(Findings::default()),
            _ => Ok(Findings { complaints, passed }),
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
        Rule::exactly("Checks", "detected"),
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

        let failure = format!(
            "The check `{}` failed ({}):\n{}",
            command.text,
            ran.exit,
            fence::wrap("", &output)
        );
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

/// A task's own check, on its agent's fork. It is a model's command, and is permitted like any other.
/// `briefing` goes ahead of the first failure, for an agent that has not been given its task yet.
pub(crate) async fn for_task(
    agent: &mut Agent,
    check: Option<&str>,
    mut summary: String,
    mut briefing: String,
) -> Result<String, Stop> {
    let Some(text) = check else { return Ok(summary) };
    let context = agent.context().clone();
    let (run, command) = (&context.run, Command::script(text, TASK_TIMEOUT));
    if let Err(why) = run.permit_command(&context.asker, "shell", text, Reach::Shadow).await {
        return Ok(format!("{summary}\nIts check `{text}` was not run. {why}"));
    }
    let sandbox = run.level().await;
    for round in 0.. {
        let (ran, _) = run
            .shell()
            .check(&context.draft, &command, &run.cancel, &run.streamer(text))
            .await
            .map_err(|error| Stop::Failed(error.to_string()))?;
        let status = match ran.exit {
            Exit::Cancelled => return Err(Stop::Cancelled),
            Exit::Code(0) if sandbox.is_confined() => CheckStatus::Passed,
            Exit::Code(0) => CheckStatus::Unverified,
            _ => CheckStatus::Failed,
        };
        let output = failures::digest(&ran);
        let failure =
            format!("The check `{text}` failed ({}):\n{}", ran.exit, fence::wrap("", &output));
        let check = Check { output, status, ..Check::running(text, sandbox, Vec::new()) };
        run.host.emit(EventKind::Check { agent_id: Some(context.agent_id.clone()), check });
        let complaint = (status == CheckStatus::Failed).then(|| failure.clone());
        agent.note_checks(complaint.as_slice(), Some(complaint.is_none()));
        if complaint.is_none() {
            break;
        }
        let edits = context.draft.edits();
        if round < MAX_TASK_REPAIRS {
            let instruction =
                Some(std::mem::take(&mut briefing)).filter(|briefing| !briefing.is_empty());
            let text =
                format!("{}{failure}\n\n{REPAIR}", instruction.as_deref().unwrap_or_default());
            summary = agent.work(Task { text, instruction, images: Vec::new() }).await?.text;
        }
        if context.draft.edits() == edits {
            return Err(Stop::Failed(failure));
        }
    }
    Ok(summary)
}
