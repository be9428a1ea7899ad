//! `/cost`: the session's calls, added up in each way, and where the caps stand.

use std::collections::BTreeMap;

use cascade_protocol::config::Usd;
use cascade_protocol::{
    AgentId, AgentStatus, CallUsage, CommandResult, Dollars, Event, EventKind, RunId, Spend, count,
};
use cascade_store::{Charged, Tables};
use serde_json::json;

use super::{Call, reply};
use crate::Result;
use crate::markdown::{code, table};

pub(super) async fn cost(call: &mut Call) -> Result<CommandResult> {
    let (caps, id) = (call.config().await?.config.budget, call.session_id().ok().cloned());
    let read = move |tables: &Tables<'_>| {
        let Some(id) = &id else {
            return Ok((Vec::new(), Charged::default(), tables.charged_today()?));
        };
        Ok((
            [tables.events(id, "agent")?, tables.events(id, "usage")?].concat(),
            tables.charged_to(id)?,
            tables.charged_today()?,
        ))
    };
    let (events, charged, today) = call.engine.store.read(read).await?;
    let (mut agents, mut calls) =
        (BTreeMap::<AgentId, AgentStatus>::new(), Vec::<(RunId, CallUsage)>::new());
    for Event { run_id, kind, .. } in
        events.iter().filter_map(|data| serde_json::from_str(data).ok())
    {
        match kind {
            EventKind::Agent(agent) => drop(agents.insert(agent.agent_id.clone(), agent)),
            EventKind::Usage(usage) => calls.push((run_id, usage)),
            _ => {}
        }
    }
    let by = |key: &dyn Fn(&RunId, &CallUsage) -> Option<String>| {
        let mut sums = BTreeMap::<String, Spend>::new();
        calls.iter().for_each(|(run, usage)| {
            key(run, usage).into_iter().for_each(|key| sums.entry(key).or_default().add(usage))
        });
        sums
    };
    let last_run = calls.last().map(|(run, _)| run);
    let session = by(&|_, _| Some(String::new())).into_values().next().unwrap_or_default();
    let runs = by(&|run, _| Some(run.to_string()));
    let tiers = by(&|_, usage| Some(usage.tier.to_string()));
    let providers = by(&|_, usage| Some(usage.provider.clone()));
    let models = by(&|_, usage| Some(format!("{}:{}", usage.provider, usage.model)));
    let last_agents = by(&|run, usage| (Some(run) == last_run).then(|| usage.agent_id.to_string()));

    let mut summary = vec![
        session.cost(),
        count(session.calls, "call"),
        session.tokens(),
        format!("{:.0}% cached", 100.0 * session.cache_hit_rate()),
    ];
    summary.extend(session.saving());
    let mut parts = vec![format!("**This session:** {}", summary.join(" · "))];
    let title = |id: &String| {
        agents.get(&AgentId(id.clone())).map_or_else(
            || id.clone(),
            |agent| format!("{} {}", agent.tier.name(), code(&agent.title)),
        )
    };
    let rows = (tiers.iter().map(|(tier, spend)| (tier.to_uppercase(), spend)))
        .chain(providers.iter().map(|(provider, spend)| (code(provider), spend)))
        .chain(models.iter().map(|(model, spend)| (code(model), spend)))
        .chain(last_run.and_then(|run| Some(("Last run".to_owned(), runs.get(&run.0)?))))
        .chain(last_agents.iter().map(|(id, spend)| (format!("Its {}", title(id)), spend)));
    let row = |(name, spend): (String, &Spend)| {
        [
            spend.cost(),
            spend.calls.to_string(),
            spend.input_tokens.saturating_add(spend.output_tokens).to_string(),
            name,
        ]
    };
    parts.extend(last_run.map(|_| table(["Cost", "Calls", "Tokens", "For"], rows.map(row))));

    let standing = |Charged { spent, unpriced_calls, .. }, cap: Option<Usd>| {
        let unpriced = if unpriced_calls == 0 {
            String::new()
        } else {
            format!(", and {} at an unknown price", count(unpriced_calls.into(), "call"))
        };
        format!(
            "{}{}{unpriced}",
            Dollars(spent),
            cap.map(|cap| format!(" of {}", Dollars(cap.0))).unwrap_or_default()
        )
    };
    parts.push(format!("**Today, in all sessions:** {}", standing(today, caps.daily_budget_usd)));
    parts.extend(
        caps.session_budget_usd
            .map(|cap| format!("**The session's cap:** {}", standing(charged, Some(cap)))),
    );
    let per_run = [
        caps.max_cost_per_run_usd.map(|usd| Dollars(usd.0).to_string()),
        caps.max_tokens_per_run.map(|tokens| format!("{tokens} tokens")),
    ];
    let per_run = Vec::from_iter(per_run.into_iter().flatten()).join(" and ");
    parts.push(format!(
        "**Each run's cap:** {}",
        if per_run.is_empty() { "none" } else { &per_run }
    ));

    let today = json!({ "costUsd": today.spent, "unpricedCalls": today.unpriced_calls });
    let data = json!({ "session": session, "runs": runs, "tiers": tiers, "providers": providers, "models": models, "agents": last_agents, "today": today });
    reply(parts.join("\n\n"), data)
}
