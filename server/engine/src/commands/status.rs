//! What is going on in a session, from its log. So it holds for another process's run too.

use std::collections::HashMap;

use cascade_protocol::config::Autonomy;
use cascade_protocol::{
    AgentId, AgentState, AgentStatus, CommandResult, EventKind, HunkState, SessionRef, Spend,
    count, wire_name,
};
use serde_json::{Value, json};

use super::{Call, reply};
use crate::Result;
use crate::markdown::{code, status_word};
use crate::sessions::title_of;

const SHOWN_TURNS: usize = 10;

pub(super) async fn status(call: &mut Call) -> Result<CommandResult> {
    let config = call.config().await?.config;
    let is_auto = config.autonomy == Autonomy::Auto;
    let mut settings = format!("Autonomy is {}.", if is_auto { "on" } else { "off" });
    settings.extend(config.identity.iter().map(|name| format!(" The identity is {}.", code(name))));
    let running = Vec::from_iter(
        call.engine
            .running
            .lock()
            .iter()
            .map(|(id, run)| json!({ "runId": id, "sessionId": run.host.session_id })),
    );
    settings += &format!(" {} going on here.", count(running.len() as u64, "run"));
    let mut data = json!({ "auto": is_auto, "identity": config.identity, "running": running });
    let Ok(session_id) = call.session_id().cloned() else {
        return reply(format!("No session yet. {settings}"), data);
    };

    let view = call.engine.get_session(SessionRef { session_id: session_id.clone() }).await?;
    let mut parts =
        vec![format!("Session {session_id}, {}. {settings}", code(&view.summary.title))];
    let turns = view.turns.iter().enumerate().skip(view.turns.len().saturating_sub(SHOWN_TURNS));
    let turns = turns.map(|(index, turn)| {
        format!("{}. {}: {}", index + 1, status_word(turn.status), code(&title_of(&turn.prompt)))
    });
    parts.push(Vec::from_iter(turns).join("\n"));
    if let Some(review) = call.engine.live_review(&session_id).await? {
        let states = |proposal: &cascade_workspace::Proposal| {
            [HunkState::Pending, HunkState::Conflict]
                .map(|state| proposal.keys_in(state).len() as u64)
        };
        let [pending, conflicts] = call.engine.look(&review, states).await;
        parts.push(format!(
            "Proposal {} has {} and {}.",
            review.id,
            count(pending, "pending hunk"),
            count(conflicts, "conflict")
        ));
    }
    let (tree, agents) = agent_tree(call).await?;
    parts.push(tree);
    parts.retain(|part| !part.is_empty());
    (data["status"], data["agents"]) =
        (json!(view.turns.last().and_then(|turn| turn.status)), agents);
    reply(parts.join("\n\n"), data)
}

pub(super) async fn tree(call: &mut Call) -> Result<CommandResult> {
    let (tree, agents) = agent_tree(call).await?;
    reply(
        if tree.is_empty() { "No agent has run yet.".to_owned() } else { tree },
        json!({ "agents": agents }),
    )
}

async fn agent_tree(call: &Call) -> Result<(String, Value)> {
    let events = call.last_events().await?;
    let has_ended = matches!(events.last(), Some(EventKind::Finished(_)));
    let (mut agents, mut spends) = (Vec::<AgentStatus>::new(), HashMap::<AgentId, Spend>::new());
    for event in events {
        match event {
            EventKind::Agent(mut agent) => {
                // A kill leaves no word of its own.
                if has_ended && matches!(agent.state, AgentState::Waiting | AgentState::Running) {
                    agent.state = AgentState::Cancelled;
                }
                match agents.iter().rposition(|known| known.agent_id == agent.agent_id) {
                    Some(index) => agents[index] = agent,
                    None => agents.push(agent),
                }
            }
            EventKind::Usage(usage) => {
                spends.entry(usage.agent_id.clone()).or_default().add(&usage)
            }
            _ => {}
        }
    }
    let (mut lines, below) = (Vec::new(), |parent: Option<&AgentId>| {
        Vec::from_iter(agents.iter().rev().filter(|agent| agent.parent_id.as_ref() == parent))
    });
    let mut to_show = Vec::from_iter(below(None).into_iter().map(|agent| (0, agent)));
    while let Some((depth, agent)) = to_show.pop() {
        let cost = spends.get(&agent.agent_id).map_or_else(|| "no call".to_owned(), Spend::cost);
        let (title, model) = (code(&agent.title), code(&agent.model));
        lines.push(format!(
            "{}- {} {title} · {model} · {} · {cost}",
            "  ".repeat(depth),
            agent.tier.name(),
            wire_name(agent.state)
        ));
        to_show.extend(below(Some(&agent.agent_id)).into_iter().map(|child| (depth + 1, child)));
    }
    Ok((lines.join("\n"), json!(agents)))
}
