//! Runs that start from the session's last prompt: a stronger retry, and a new plan.

use std::sync::Arc;

use cascade_protocol::{
    EventKind, Mode, Route, RunParams, RunStarted, SessionId, SessionRef, Tier, Verdict,
};
use cascade_store::{RunKind, StoredRun, Tables};

use super::Errand;
use crate::{Engine, Error, Result, log};

/// The session's last prompt, and the turns that belong to it.
pub(super) struct LastPrompt {
    pub asked: RunParams,
    pub turns: Vec<StoredRun>,
    /// As it last stood, with the tier that an escalation took it to.
    pub route: Option<Route>,
    pub steers: Vec<String>,
    /// Whether the top agent has logged a message, and an edit.
    pub has_begun: bool,
    pub has_edited: bool,
}

pub(super) fn last_prompt(
    tables: &Tables<'_>,
    session: &SessionId,
) -> cascade_store::Result<Option<LastPrompt>> {
    let mut turns = tables.turns(session)?;
    loop {
        match take_last_prompt(tables, session, &mut turns)? {
            // "Thanks" is nothing to do again, and hides nothing that is.
            Some(LastPrompt { route: Some(Route { verdict: Verdict::Chat, .. }), .. })
                if turns.iter().any(|turn| !turn.is_cleared) => {}
            last => return Ok(last),
        }
    }
}

fn take_last_prompt(
    tables: &Tables<'_>,
    session: &SessionId,
    turns: &mut Vec<StoredRun>,
) -> cascade_store::Result<Option<LastPrompt>> {
    let Some(first) =
        turns.iter().rposition(|turn| turn.kind == RunKind::Prompt && !turn.is_cleared)
    else {
        return Ok(None);
    };
    let asked: RunParams = serde_json::from_str(&tables.params_of(&turns[first].id)?)?;
    // The selection's range is of the text as it was, so only its file is used again.
    let active_file = asked.selection.map(|selection| selection.uri).or(asked.active_file);
    let asked = RunParams {
        selection: None,
        diagnostics: None,
        active_file,
        session_id: Some(session.clone()),
        ..asked
    };
    let mut last = LastPrompt {
        asked,
        turns: turns.split_off(first),
        route: None,
        steers: Vec::new(),
        has_begun: false,
        has_edited: false,
    };
    for turn in &last.turns {
        let entries = tables.run_log(&turn.id)?;
        for entry in entries
            .iter()
            .map(|logged| &logged.entry)
            .filter(|entry| entry.thread.as_deref() == Some("") && entry.agent_id.is_some())
        {
            last.has_begun |= entry.kind == log::MESSAGE;
            last.has_edited |= entry.kind == log::FILES;
        }
        for event in log::events(&entries) {
            match event.kind {
                EventKind::Route(route) => last.route = Some(route),
                EventKind::Agent(agent) if agent.parent_id.is_none() => {
                    last.route.iter_mut().for_each(|route| route.tier = agent.tier)
                }
                EventKind::Steer { prompt, agent_id: None } => last.steers.push(prompt),
                _ => {}
            }
        }
    }
    Ok(Some(last))
}

impl Engine {
    /// Does the last prompt again, a tier up. At T1 it thinks harder instead.
    pub async fn retry_stronger(
        self: &Arc<Self>,
        SessionRef { session_id }: SessionRef,
    ) -> Result<RunStarted> {
        let (buffers, idle) = (self.buffers.freeze(), self.idle_session(&session_id).await?);
        let last = self
            .store
            .read(move |tables| last_prompt(tables, &session_id))
            .await?
            .ok_or(Error::NoSession)?;
        let (mode, tier) =
            last.route.map_or((Mode::Solo, Tier::T2), |route| (route.mode, route.tier));
        let mode = if mode == Mode::Ask { mode } else { Mode::Solo };
        let params = RunParams {
            mode: Some(mode),
            tier: Some(tier.stronger()),
            plan: last.asked.plan.filter(|_| last.turns.len() == 1),
            ..last.asked
        };
        self.launch(params, Errand::Stronger(tier), buffers, Some(idle)).await
    }

    /// Previews a new plan for the last prompt.
    pub(crate) async fn replan(
        self: &Arc<Self>,
        session_id: SessionId,
        guidance: &str,
    ) -> Result<RunStarted> {
        let last = self
            .store
            .read(move |tables| last_prompt(tables, &session_id))
            .await?
            .ok_or(Error::NoSession)?;
        let prompt =
            format!("{}\n\nPlan that again. {guidance}", last.asked.prompt).trim_end().to_owned();
        let mode = last
            .route
            .map(|route| route.mode)
            .filter(|mode| *mode == Mode::Team)
            .unwrap_or(Mode::Solo);
        self.run(RunParams {
            prompt,
            mode: Some(mode),
            plan: Some(true),
            images: None,
            ..last.asked
        })
        .await
    }
}
