//! The `delegate` tool. T1's calls start managers, and a manager's start workers.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use cascade_agent::{Effect, Notes, Tool, ToolContext, ToolError, ToolOutput, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::Assignment;
use cascade_protocol::config::EditForm;
use cascade_tools::object;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all, ready};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::motion::{Motion, Share};
use super::order::{Order, Turn};
use super::{Hire, Team};
use crate::{brief, off_thread};

const NO_PROGRESS: &str = "Nothing was started: your last pass brought no progress. Stop now, and tell the user what works, what does not, and why.";

#[derive(Clone)]
pub(crate) struct Delegate(Arc<Leader>);

struct Leader {
    team: Arc<Team>,
    /// For a manager: how many more workers its own have asked for. T1 has none.
    requested: Option<Arc<AtomicUsize>>,
    order: Order,
    passes: Mutex<Vec<Pass>>,
    /// The calls that the boardroom has yet to see.
    tabled: Mutex<Option<Arc<Motion>>>,
}

/// How the delegations of one reply went.
#[derive(Default)]
struct Pass {
    step: usize,
    succeeded: usize,
    failed: usize,
}

pub(super) fn worker_properties() -> Value {
    json!({ "title": "string", "task": "string", "files": { "type": "array", "items": { "type": "string" } } })
}

impl Delegate {
    pub(crate) fn new(team: Arc<Team>, requested: Option<Arc<AtomicUsize>>) -> Self {
        let order = Order::new(team.is_continued);
        Self(Arc::new(Leader {
            team,
            requested,
            order,
            passes: Mutex::default(),
            tabled: Mutex::default(),
        }))
    }
}

impl Tool for Delegate {
    fn spec(&self, _: EditForm) -> ToolSpec {
        let mut properties = worker_properties();
        properties["after?"] = properties["files"].clone();
        properties["check?"] = "string".into();
        properties["deny?"] = properties["files"].clone();
        if self.0.is_planner() {
            properties["workers?"] =
                json!({ "type": "array", "items": object(worker_properties()) });
        }
        ToolSpec {
            name: "delegate",
            description: "Hand work to another agent. after: titles to wait for. check: a command that must then pass. deny: rules such as Bash(npm *).",
            parameters: object(properties),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Delegates
    }

    fn starts_early(&self) -> bool {
        !self.0.goes_to_boardroom()
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        let (leader, uid) = (self.0.clone(), call.uid.clone());
        let mut assignment: Assignment = match parse_arguments(&call.arguments) {
            Ok(_) if !leader.begin_pass(context.steps()) => {
                return ready(Err(NO_PROGRESS.into())).boxed();
            }
            Ok(assignment) => assignment,
            Err(error) => return ready(Err(error)).boxed(),
        };
        assignment.workers.take_if(|_| !leader.is_planner());
        let enter = |section: Assignment| (leader.order.enter(&section), section);
        let share = match context.approved(&uid) {
            // The run is continued, and the user's edits still hold.
            Some(sections) => ready(Ok(sections.into_iter().map(enter).collect())).boxed(),
            None if leader.goes_to_boardroom() => {
                let (leader, context) = (leader.clone(), context.clone());
                let seat = Motion::table(&leader.tabled, context.steps(), assignment.clone());
                async move { seat.share(&leader.team, &leader.order, &context).await }.boxed()
            }
            None => {
                let turn = leader.order.enter(&assignment);
                return async move { leader.carry_out(context, (&uid, &uid), assignment, turn).await }.boxed();
            }
        };
        async move {
            let mine: Share = match share.await {
                Ok(share) => share,
                Err(Some(guidance)) => return Err(guidance.into()),
                Err(None) => {
                    context.leave_unfinished(uid);
                    return Err("Nothing starts until the plan is approved.".into());
                }
            };
            let sections = Vec::from_iter(mine.iter().map(|(_, section)| section.clone()));
            context.note(Notes {
                approved: [(uid.clone(), sections.clone())].into(),
                ..Notes::default()
            });
            context.log([]);
            let note = match &sections[..] {
                [] => return Ok("The user took this section out of the plan.".to_owned()),
                [own] if *own == assignment => String::new(),
                _ => format!("The user changed the plan here, to: {}\n", json!(sections)),
            };
            let run = |(number, (turn, section))| {
                let (leader, context, uid) = (&leader, context.clone(), &uid);
                async move {
                    leader
                        .carry_out(
                            context,
                            (
                                uid,
                                &if number == 0 { uid.clone() } else { format!("{uid}-{number}") },
                            ),
                            section,
                            turn,
                        )
                        .await
                }
            };
            let outputs = join_all(mine.into_iter().enumerate().map(run)).await;
            let is_clean = outputs.iter().all(Result::is_ok);
            let text = note
                + &Vec::from_iter(
                    outputs.into_iter().map(|output| output.unwrap_or_else(|ToolError(text)| text)),
                )
                .join("\n\n");
            if is_clean { Ok(text) } else { Err(ToolError(text)) }
        }
        .boxed()
    }
}

impl Leader {
    fn is_planner(&self) -> bool {
        self.requested.is_none()
    }

    fn goes_to_boardroom(&self) -> bool {
        self.is_planner() && self.team.may_convene()
    }

    /// False once a second try at what failed has failed as a whole.
    fn begin_pass(&self, step: usize) -> bool {
        let passes = &mut *self.passes.lock();
        let mut earlier = passes
            .iter()
            .rev()
            .filter(|pass| pass.step != step && pass.succeeded + pass.failed > 0);
        let is_stuck = matches!(
            (earlier.next(), earlier.next()),
            (Some(Pass { succeeded: 0, .. }), Some(Pass { failed: 1.., .. }))
        );
        if passes.last().is_none_or(|pass| pass.step != step) {
            passes.push(Pass { step, ..Pass::default() });
        }
        !is_stuck
    }

    /// `name` is that of the new agent's thread.
    async fn carry_out(
        &self,
        context: Arc<ToolContext>,
        (uid, name): (&str, &str),
        assignment: Assignment,
        turn: Turn,
    ) -> ToolOutput {
        // It may name a call that has yet to stream in.
        if assignment.after.iter().flatten().next().is_some() && !context.call_stands(uid).await {
            return Err("The reply broke off.".into());
        }
        let earlier = self.order.earlier_than(&turn)?.boxed();
        let hire = Hire {
            is_manager: self.is_planner(),
            ready: Some(earlier),
            call: Some(uid),
            ..Hire::worker(&context, name, self.requested.clone())
        };
        let report = self.team.assign(hire, assignment).await;
        if report.is_unfinished {
            context.leave_unfinished(uid.to_owned());
        }
        if let Some(pass) = self.passes.lock().last_mut().filter(|_| !report.was_dropped) {
            *(if report.outcome.is_ok() { &mut pass.succeeded } else { &mut pass.failed }) += 1;
        }
        turn.end(report.outcome.is_ok());

        let is_clean = report.is_clean();
        let describe = move || {
            let mut parts = vec![report.describe(context.result_bytes / 2)];
            parts.extend(brief::files_in_full(&context, &report.conflicted_files()));
            parts.join("\n\n")
        };
        let text = off_thread(&self.team.run, describe).await?;
        if is_clean { Ok(text) } else { Err(ToolError(text)) }
    }
}
