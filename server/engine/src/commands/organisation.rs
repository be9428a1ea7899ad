//! The commands on how a run was routed, and on teams and their plans.

use std::collections::HashMap;

use cascade_protocol::{
    AgentState, CheckStatus, CommandResult, EventKind, RunParams, SessionRef, wire_name,
};
use serde_json::json;

use super::{Call, reply};
use crate::markdown::{code, status_word};
use crate::{Result, log};

impl Call {
    /// Those of the last turn.
    pub(super) async fn last_events(&self) -> Result<Vec<EventKind>> {
        let Ok(id) = self.session_id() else { return Ok(Vec::new()) };
        let Some(run) =
            self.engine.session_and_runs(id).await?.1.pop().filter(|run| !run.is_cleared)
        else {
            return Ok(Vec::new());
        };
        let entries = self.engine.store.read(move |tables| tables.run_log(&run.id)).await?;
        Ok(log::events(&entries).map(|event| event.kind).collect())
    }
}

pub(super) async fn why(call: &mut Call) -> Result<CommandResult> {
    let mut titles = HashMap::new();
    let (mut lines, mut decisions) = (Vec::new(), Vec::new());
    for event in call.last_events().await? {
        let line = match &event {
            EventKind::Agent(agent) if agent.state == AgentState::Running => {
                titles.insert(agent.agent_id.clone(), code(&agent.title));
                continue;
            }
            EventKind::Route(route) => {
                let size = route
                    .complexity
                    .map(|complexity| format!(" ({})", wire_name(complexity)))
                    .unwrap_or_default();
                let reasons =
                    Vec::from_iter(route.reasons.iter().map(|reason| code(reason))).join(", and ");
                format!(
                    "Taken as **{}**{size}, for {} on {}: {reasons}.",
                    wire_name(route.verdict),
                    wire_name(route.mode),
                    route.tier.name()
                )
            }
            EventKind::Model { tier, provider, model, reason } => format!(
                "{} is {}, since {reason}.",
                tier.name(),
                code(&format!("{provider}:{model}"))
            ),
            EventKind::Failover { tier, from, to, cause } => format!(
                "{} failed over from {} to {}: {}",
                tier.name(),
                code(from),
                code(to),
                code(cause)
            ),
            EventKind::Check { check, .. } if check.status != CheckStatus::Running => {
                format!("Check {}: {}.", code(&check.command), wire_name(check.status))
            }
            EventKind::Escalation { from_agent, from, to, cause, .. } => {
                format!(
                    "{} escalated from {} to {}: {}",
                    titles.get(from_agent).map_or("Work", String::as_str),
                    from.name(),
                    to.name(),
                    code(cause)
                )
            }
            EventKind::Drift { path, workers } => {
                format!("Drift: {} was changed by {}.", code(path), code(&workers.join(", ")))
            }
            EventKind::Finished(finished) => {
                format!("{}: {}.", status_word(Some(finished.status)), finished.receipt.summary)
            }
            _ => continue,
        };
        lines.push(format!("- {line}"));
        decisions.push(event);
    }
    reply(
        if lines.is_empty() { "This session has no run yet.".to_owned() } else { lines.join("\n") },
        json!({ "events": decisions }),
    )
}

pub(super) async fn comms(call: &mut Call) -> Result<CommandResult> {
    let traffic =
        Vec::from_iter(call.last_events().await?.into_iter().filter_map(|event| match event {
            EventKind::Peer(traffic) => Some(traffic),
            _ => None,
        }));
    let lines = Vec::from_iter(traffic.iter().map(|traffic| format!("- {}", code(&traffic.text))))
        .join("\n");
    reply(
        if lines.is_empty() {
            "The last run's workers have said nothing to each other."
        } else {
            &lines
        },
        json!({ "traffic": traffic }),
    )
}

pub(super) async fn plan(call: &mut Call) -> Result<CommandResult> {
    if call.arguments.is_empty() {
        return Err(call.misused());
    }
    let params = RunParams {
        prompt: call.arguments.clone(),
        session_id: call.session_id().ok().cloned(),
        plan: Some(true),
        ..RunParams::default()
    };
    reply("Planning. `/continue` then carries the plan out.", json!(call.engine.run(params).await?))
}

pub(super) async fn replan(call: &mut Call) -> Result<CommandResult> {
    reply(
        "Planning again.",
        json!(call.engine.replan(call.session_id()?.clone(), &call.arguments).await?),
    )
}

pub(super) async fn stronger(call: &mut Call) -> Result<CommandResult> {
    reply(
        "Trying again, stronger.",
        json!(
            call.engine
                .retry_stronger(SessionRef { session_id: call.session_id()?.clone() })
                .await?
        ),
    )
}
