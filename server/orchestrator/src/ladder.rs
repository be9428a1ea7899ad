//! Repair and escalation. A failure is repaired once on its tier, and then goes up a tier with the
//! diff so far and without the transcript. At the top, repairs go on while they make progress.

use std::sync::Arc;

use cascade_agent::{Agent, Answer, Role, Stop, Task};
use cascade_models::Lineup;
use cascade_protocol::{AgentState, EventKind, Tier};
use cascade_text::{fence, lines};
use cascade_workspace::Draft;

use crate::checks::{Checker, Findings};
use crate::lead_tools::HandOver;
use crate::team::diff_of;
use crate::{brief, off_thread};

const MAX_TOP_REPAIRS: usize = 8;

const REPAIR: &str = "Fix the cause, and leave the tests as they are unless they are wrong. The checks run again when you finish. \
                      Then sum up all of your work.";
pub(crate) const BEST_DRAFT: &str =
    "No tier could make the checks pass, so this is the best draft.";
const NO_CHANGE: &str = "It changed nothing.";
const TAKE_OVER: &str =
    "Another agent has tried this and failed. Keep what is right of its work, and finish the job.";
const REFLECT: &str = "Before you finish, read your changes against what was asked. If something is missing or wrong, put it right. Then sum up all of your work.";

pub(crate) struct Ladder<'a> {
    pub checker: Checker<'a>,
    /// That of an agent who takes over.
    pub role: &'a (dyn Fn() -> Role + Sync),
    /// The draft's count of edits when it was last checked. With none, it is checked even if unchanged.
    pub checked_at: Option<u64>,
    /// For an agent that has not been given its task yet.
    pub briefing: Option<String>,
    /// A change was ordered, and T3 got it because a check would judge it. No change cannot be judged.
    pub needs_change: bool,
    /// The climb ends once this is asked for.
    pub hand_over: Option<&'a HandOver>,
}

pub(crate) struct Climbed {
    pub answer: Answer,
    /// What the checks still say, if they fail for the draft.
    pub failure: Option<String>,
}

impl Ladder<'_> {
    /// `outcome` is that of the agent's first attempt. `agent` is replaced by whoever takes over.
    pub(crate) async fn climb(
        &mut self,
        agent: &mut Agent,
        mut outcome: Result<Answer, Stop>,
    ) -> Result<Climbed, Stop> {
        let draft = agent.context().draft.clone();
        if agent.context().run.config.reflection && outcome.is_ok() && agent.has_edited() {
            outcome = agent.work(format!("{}\n\n{REFLECT}", diff_so_far(agent))).await;
        }
        if self.needs_change
            && outcome.is_ok()
            && self.checked_at == Some(draft.edits())
            && let Some(lineup) = stronger(agent).await
        {
            outcome = self
                .take_over(
                    agent,
                    lineup,
                    format!("{TAKE_OVER} {NO_CHANGE}"),
                    Some(NO_CHANGE.to_owned()),
                )
                .await;
        }
        let (mut findings, mut repairs, mut best) =
            (Findings::default(), 0, None::<(Findings, Arc<Draft>)>);
        // The agent has answered a failure that was there before with an edit, so it is part of the job.
        let mut has_taken_on = false;
        let mut restarts = draft.restarts();
        loop {
            let (answer, stall) = match outcome {
                Ok(answer) => (answer, None),
                Err(Stop::Stalled(why)) => (Answer::default(), Some(why)),
                Err(stop) => return Err(stop),
            };
            if self.hand_over.is_some_and(|hand_over| hand_over.reason.lock().is_some()) {
                return Ok(Climbed { answer, failure: None });
            }
            if std::mem::replace(&mut restarts, draft.restarts()) != restarts {
                best = None;
            }
            let is_changed = self.checked_at != Some(draft.edits());
            let (mut is_better, was_told) = (false, !findings.complaints.is_empty());
            has_taken_on |= is_changed && findings.is_old();
            if is_changed && stall.is_none() {
                self.checked_at = Some(draft.edits());
                findings = self.checker.check(agent).await?;
                agent.note_checks(&findings.complaints, findings.passed);
                is_better = best.as_ref().is_none_or(|(best, _)| findings.badness < best.badness);
                if best.as_ref().is_none_or(|(best, _)| findings.badness <= best.badness) {
                    best = Some((findings.clone(), draft.fork()));
                }
            }
            // An agent that leaves an old failure alone says that it is not its job. T3 may just have given up.
            let is_left_alone = findings.is_old()
                && was_told
                && !has_taken_on
                && !(findings.concerns_draft && (is_changed || agent.tier() == Tier::T3));
            if stall.is_none() && (findings.complaints.is_empty() || is_left_alone) {
                return Ok(Climbed {
                    answer: Answer { text: answer.text + &findings.caveat, ..answer },
                    failure: None,
                });
            }

            let trouble = findings.complaints.join("\n\n");
            let may_repair = stall.is_none() && repairs == 0;
            outcome = match if may_repair { None } else { stronger(agent).await } {
                Some(lineup) => {
                    (repairs, has_taken_on) = (0, false);
                    let why = stall.unwrap_or_else(|| findings.headline.clone());
                    self.take_over(
                        agent,
                        lineup,
                        format!("{TAKE_OVER} {why}\n\n{trouble}"),
                        Some(why),
                    )
                    .await
                }
                None if may_repair
                    || (stall.is_none() && is_better && repairs < MAX_TOP_REPAIRS) =>
                {
                    repairs += 1;
                    self.repair(agent, format!("{trouble}\n\n{REPAIR}")).await
                }
                None => {
                    if let Some((_, earlier)) =
                        best.filter(|(best, _)| best.badness < findings.badness)
                    {
                        draft.revert_to(&earlier);
                        findings = self.checker.check(agent).await?;
                    }
                    // Its status, `failedBefore`, would pass for success.
                    let in_vain = (has_taken_on && findings.is_old())
                        .then(|| format!("{BEST_DRAFT} {}", findings.root_cause));
                    let stall = stall
                        .map(|why| format!("{why} Reword the prompt, or retry stronger."))
                        .or(in_vain);
                    let failure = (findings.passed == Some(false)).then_some(findings.root_cause);
                    return stall
                        .map_or(Ok(Climbed { answer, failure }), |why| Err(Stop::Failed(why)));
                }
            };
        }
    }

    async fn repair(&mut self, agent: &mut Agent, text: String) -> Result<Answer, Stop> {
        if !agent.has_tools() {
            return self.take_over(agent, agent.lineup().clone(), text, None).await;
        }
        let instruction = self.briefing.take();
        let text =
            instruction.iter().chain([&text]).map(String::as_str).collect::<Vec<_>>().join("\n\n");
        agent.work(Task { text, instruction, images: Vec::new() }).await
    }

    /// With a `cause`, it is an escalation.
    async fn take_over(
        &mut self,
        agent: &mut Agent,
        lineup: Lineup,
        trouble: String,
        cause: Option<String>,
    ) -> Result<Answer, Stop> {
        let (from_agent, from) = (agent.context().agent_id.clone(), agent.tier());
        let takeover = Takeover::to(agent, (self.role)(), lineup, cause.is_some());
        if let Some(cause) = cause {
            let (agent_id, to) = (agent.context().agent_id.clone(), agent.tier());
            agent.context().run.host.emit(EventKind::Escalation {
                from_agent,
                agent_id,
                from,
                to,
                cause,
            });
        }
        let instruction = self.briefing.take();
        let text = takeover.brief(agent, trouble.trim_end().to_owned()).await?;
        agent.work(Task { text, instruction, images: Vec::new() }).await
    }
}

/// What an agent that takes over is told of the work so far.
pub(crate) struct Takeover {
    digest: String,
    files: Vec<String>,
}

impl Takeover {
    /// Puts a new agent in `agent`'s place.
    pub(crate) fn to(agent: &mut Agent, role: Role, lineup: Lineup, has_failed: bool) -> Self {
        let files = agent.files_read();
        let digest = agent.give_way(
            role,
            lineup,
            if has_failed { AgentState::Failed } else { AgentState::Done },
        );
        Self { digest, files }
    }

    /// For an agent that has inherited a thread, and is to start afresh from it.
    pub(crate) fn within(agent: &mut Agent) -> Self {
        Self { files: agent.files_read(), digest: agent.condense() }
    }

    /// The files, what was asked, the diff, and then `task`.
    pub(crate) async fn brief(self, agent: &Agent, task: String) -> Result<String, Stop> {
        let (context, diff) = (agent.context().clone(), diff_so_far(agent));
        off_thread(&agent.context().run, move || {
            let changed =
                context.draft.changes().into_iter().map(|version| version.path.to_string());
            let parts = [self.digest, diff, task];
            let text =
                Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n");
            brief::for_task(
                &context,
                &text,
                &Vec::from_iter(changed.chain(self.files.into_iter().take(5))),
            )
        })
        .await
    }
}

fn diff_so_far(agent: &Agent) -> String {
    let (context, diff) = (agent.context(), diff_of(&agent.context().draft.changes()));
    match diff.is_empty() {
        true => diff,
        false => format!(
            "The changes so far:\n{}",
            fence::wrap("diff", lines::clip(&diff, context.brief_bytes / 4))
        ),
    }
}

/// The next tier up that has another model. One that cannot be had leaves the work where it is.
async fn stronger(agent: &Agent) -> Option<Lineup> {
    let (context, run) = (agent.context(), &agent.context().run);
    for tier in Tier::ALL
        .into_iter()
        .rev()
        .filter(|tier| *tier < agent.tier() && run.config.routing.escalate)
    {
        match context.desk.cancel.run_until_cancelled(run.roster.lineup(tier)).await? {
            // Code that the user keeps on their own machine is not sent away for a tier that they left open.
            Ok(lineup) if !run.roster.may_move(agent.tier(), agent.model(), &lineup) => {}
            Ok(lineup) if lineup.model().name() != agent.model().name() => return Some(lineup),
            Ok(_) => {}
            Err(error) => run.host.emit(EventKind::Warning {
                message: format!("{} cannot take over: {error}", tier.name()),
            }),
        }
    }
    None
}
