//! The `delegate` tool. T1's calls start managers, and a manager's start workers.

use std::sync::Arc;

use cascade_agent::{Effect, Tool, ToolContext, ToolError, ToolOutput, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::Tier;
use cascade_protocol::config::EditForm;
use cascade_tools::object;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::json;

use super::order::Order;
use super::{Assignment, Team};
use crate::{brief, off_thread};

pub(crate) struct Delegate {
    team: Arc<Team>,
    /// The tier of the agents that it starts.
    below: Tier,
    order: Arc<Order>,
}

impl Delegate {
    pub(crate) fn new(team: Arc<Team>, own_tier: Tier) -> Self {
        let below = if own_tier == Tier::T1 { Tier::T2 } else { Tier::T3 };
        Self { order: Arc::new(Order::new(team.is_continued)), team, below }
    }
}

impl Tool for Delegate {
    fn spec(&self, _: EditForm) -> ToolSpec {
        let strings = json!({ "type": "array", "items": { "type": "string" } });
        let worker = json!({ "title": "string", "task": "string", "files": strings });
        let mut properties = worker.clone();
        properties["after?"] = strings.clone();
        properties["check?"] = "string".into();
        properties["deny?"] = strings;
        if self.below == Tier::T2 {
            properties["workers?"] = json!({ "type": "array", "items": object(worker) });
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

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        let mut assignment: Assignment = match parse_arguments(&call.arguments) {
            Ok(assignment) => assignment,
            Err(error) => return ready(Err(error)).boxed(),
        };
        assignment.workers.take_if(|_| self.below == Tier::T3);
        let turn = self.order.enter(&assignment.title, assignment.after.take().unwrap_or_default());
        let (team, tier, order, uid) =
            (self.team.clone(), self.below, self.order.clone(), call.uid.clone());
        async move {
            let earlier = order.earlier_than(&turn)?;
            let report = team.assign((&context, &uid), tier, assignment, earlier).await;
            if report.outcome.is_err() {
                context.leave_unfinished(uid);
            }
            turn.end(report.outcome.is_ok());

            let is_clean = report.is_clean();
            let describe = move || {
                let mut parts = vec![report.describe(context.result_bytes / 2)];
                parts.extend(brief::files_in_full(&context, &report.conflicted_files()));
                parts.join("\n\n")
            };
            let text = off_thread(&team.run, describe).await?;
            if is_clean { Ok(text) } else { Err(ToolError(text)) }
        }
        .boxed()
    }
}
