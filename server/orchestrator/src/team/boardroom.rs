//! The user's look at T1's plan, before any worker starts.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cascade_agent::{Agent, Place, Stop, ToolContext};
use cascade_models::Lineup;
use cascade_protocol::config::PlanApproval;
use cascade_protocol::{
    AgentState, ApprovalKind, Assignment, Choice, Complexity, Decision, Dollars, EventKind, Plan,
    Question, Tier, count,
};
use cascade_text::lines::clip;
use cascade_workspace::Access;

use super::Team;
use crate::{off_thread, roles};

/// A plan of this many sections counts as complex, whatever its prompt was taken for.
const COMPLEX_SECTIONS: usize = 3;

/// What the estimate assumes of each agent.
const CALLS: u64 = 4;
const FIXED_TOKENS: u64 = 2500;
const OUTPUT_TOKENS: u64 = 800;

const HEADLESS: &str = "the plan waits for approval, and there is nobody to ask. To carry it out: cascade continue --approve-plan";

pub(super) enum Ruling {
    /// With the user's edits.
    Go(Vec<Assignment>),
    /// What T1 is told.
    Replan(String),
    Stop,
}

impl Team {
    /// Whether any plan may have to wait. If so, no section starts before the whole plan is there.
    pub(super) fn may_convene(&self) -> bool {
        self.is_preview || self.run.config.plan_approval != PlanApproval::Never
    }

    pub(super) async fn convene(
        &self,
        planner: &Arc<ToolContext>,
        sections: Vec<Assignment>,
    ) -> Ruling {
        let is_complex = self.complexity >= Some(Complexity::Complex)
            || sections.len() >= COMPLEX_SECTIONS
            || self.is_sent_back.swap(false, Ordering::Relaxed);
        if !(self.is_preview
            || self.run.config.plan_approval == PlanApproval::Always
            || (self.may_convene() && is_complex))
        {
            return Ruling::Go(sections);
        }
        let outcome = async {
            let plan = self.draw_up(planner, sections).await?;
            self.run.host.emit(EventKind::Plan(plan.clone()));
            if self.is_preview {
                *self.preview.lock() = Some(plan.text);
                return Err(Stop::Cancelled);
            }
            let choices = [(Decision::Once, "Approve"), (Decision::Deny, "Refuse")]
                .map(|(decision, label)| Choice { decision, label: label.to_owned() });
            let (title, sections) = ("Carry out this plan?".to_owned(), plan.sections.clone());
            let question = Question {
                kind: ApprovalKind::Plan,
                title,
                detail: plan.text.clone(),
                choices: choices.into(),
                plan: Some(plan),
            };
            let answer = self.run.consult(question).await;
            self.run.check_stopped()?;
            let answer = answer.ok_or_else(|| Stop::Failed(HEADLESS.to_owned()))?;
            match (answer.decision, answer.reason.filter(|reason| !reason.trim().is_empty())) {
                (Decision::Deny, None) => Err(Stop::Cancelled),
                (Decision::Deny, Some(guidance)) => {
                    planner.note_instruction(guidance.clone());
                    self.is_sent_back.store(true, Ordering::Relaxed);
                    Ok(Ruling::Replan(format!(
                        "Nothing was started. The user has read the plan, and says: {guidance}\nPlan again."
                    )))
                }
                _ => Ok(Ruling::Go(answer.sections.unwrap_or(sections))),
            }
        };
        outcome.await.unwrap_or_else(|stop| {
            self.run.halt(stop);
            Ruling::Stop
        })
    }

    async fn draw_up(
        &self,
        planner: &Arc<ToolContext>,
        sections: Vec<Assignment>,
    ) -> Result<Plan, Stop> {
        let (context, lineups, planned) =
            (planner.clone(), (self.managers.clone(), self.workers.clone()), sections.clone());
        let estimated_cost_usd =
            off_thread(&self.run, move || estimate(&context, &planned, &lineups)).await?;
        let workers: usize =
            sections.iter().map(|section| section.workers.as_ref().map_or(0, Vec::len)).sum();
        let cost = estimated_cost_usd
            .map_or_else(|| "cost unknown".to_owned(), |usd| format!("roughly {}", Dollars(usd)));
        let mut lines = vec![format!(
            "{} · {} · {cost}",
            count(sections.len() as u64, "manager"),
            count(workers as u64, "worker")
        )];
        for (number, section) in (1..).zip(&sections) {
            lines.push(format!("\n{number}. {}", outline(section, "   ")));
            lines.extend(
                section
                    .workers
                    .iter()
                    .flatten()
                    .map(|worker| format!("   - {}", outline(worker, "     "))),
            );
        }
        let mut text = lines.join("\n");
        let critique = self.critique(planner, &sections).await?;
        text.extend(critique.iter().map(|critique| format!("\n\nThe reviewer says:\n{critique}")));
        Ok(Plan { sections, estimated_cost_usd, critique, text })
    }

    /// A reviewer that fails costs the critique, and not the plan.
    async fn critique(
        &self,
        planner: &Arc<ToolContext>,
        sections: &[Assignment],
    ) -> Result<Option<String>, Stop> {
        let Some(name) = &self.run.config.plan_reviewer else { return Ok(None) };
        let review = async {
            let (lineup, place) = (
                self.run.roster.lineup_of(name, Tier::T2).await?,
                format!("critic-{}", planner.steps()),
            );
            let mut critic = Agent::new(
                self.run.clone(),
                roles::critic(),
                lineup,
                planner.draft.fork(),
                Place::Under(planner, &place),
            );
            critic.report(AgentState::Running);
            let outcome = critic
                .work(format!(
                    "The request:\n{}\n\nThe plan:\n{}",
                    planner.instructions().join("\n"),
                    serde_json::json!(sections)
                ))
                .await;
            critic.conclude(&outcome);
            outcome
        };
        match review.await {
            Err(Stop::Failed(why)) => {
                self.run.host.emit(EventKind::Warning {
                    message: format!("The plan was not reviewed: {why}"),
                });
                Ok(None)
            }
            outcome => Ok(Some(clip(outcome?.text.trim(), 4000).to_owned())),
        }
    }
}

/// A model's text is indented, so that it cannot pass for a line of the dialog.
fn outline(assignment: &Assignment, indent: &str) -> String {
    let list = |name: &str, items: &Option<Vec<String>>| {
        items
            .as_ref()
            .filter(|items| !items.is_empty())
            .map(|items| format!("{name}: {}", items.join(", ")))
    };
    let check = assignment.check.as_ref().map(|check| format!("Check: {check}"));
    let parts = [
        Some(assignment.title.clone()),
        Some(assignment.task.clone()),
        list("Files", &assignment.files),
        list("After", &assignment.after),
        check,
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n").replace('\n', &format!("\n{indent}"))
}

/// Each agent that will call a model is taken to make a few calls, each with its task and files.
fn estimate(
    context: &ToolContext,
    sections: &[Assignment],
    (managers, workers): &(Lineup, Lineup),
) -> Option<f64> {
    let size = |file: &String| {
        Some(
            context
                .draft
                .read(&context.draft.root().locate(file, Access::Read).ok()?)
                .ok()?
                .text
                .len_bytes(),
        )
    };
    let cost = |assignment: &Assignment, lineup: &Lineup| {
        let bytes = assignment.task.len()
            + assignment.files.iter().flatten().filter_map(size).sum::<usize>();
        Some(
            CALLS as f64
                * lineup.model().cost_of(FIXED_TOKENS + bytes as u64 / 4, OUTPUT_TOKENS)?,
        )
    };
    let of_section = |section: &Assignment| match section.workers.as_deref() {
        Some(named @ [_, ..]) => named.iter().map(|worker| cost(worker, workers)).sum(),
        _ => Some(cost(section, managers)? + 2.0 * cost(section, workers)?),
    };
    sections.iter().map(of_section).sum()
}
