//! Continuing a run that was capped, cancelled, failed or killed.

use std::sync::Arc;

use cascade_protocol::{
    Cap, CapHit, ContinueParams, EventKind, Mode, RunParams, RunStarted, RunStatus, SessionId, Tier,
};
use cascade_store::{RunKind, Tables};
use serde_json::json;

use super::Errand;
use crate::{Engine, Error, Result, log};

/// Where the session's last prompt got to.
#[derive(Clone)]
pub(super) struct Resumption {
    /// `None` if no agent got far enough to go on from, so that the prompt is run again.
    pub route: Option<(Mode, Tier)>,
    /// What the user added while it ran.
    pub steers: Vec<String>,
    /// A cap per run, raised for this one.
    pub raised: Option<CapHit>,
}

impl Engine {
    pub async fn resume(
        self: &Arc<Self>,
        ContinueParams { session_id, raise_cap }: ContinueParams,
    ) -> Result<RunStarted> {
        let buffers = self.buffers.freeze();
        let idle = self.idle_session(&session_id).await?;
        let id = session_id.clone();
        let stopped = self.store.read(move |tables| stopped_at(tables, &id)).await?;
        let (params, mut resumption) = stopped.ok_or(Error::NothingToContinue)?;
        if params.mode == Some(Mode::Rewrite) {
            return Err(Error::Usage("that rewrite had not begun, and its selection may have moved. Select the text, and run it again.".to_owned()));
        }
        resumption.raised.take_if(|_| raise_cap != Some(true));
        if let Some(hit) = resumption
            .raised
            .take_if(|hit| matches!(hit.key, Cap::SessionBudgetUsd | Cap::DailyBudgetUsd))
        {
            let key = json!(hit.key).as_str().unwrap_or_default().to_owned();
            self.choose_for_now(Some(&session_id), json!({ "budget": { key: hit.raised } }));
        }
        self.launch(
            RunParams { session_id: Some(session_id), ..params },
            Errand::Continue(resumption),
            buffers,
            Some(idle),
        )
        .await
    }
}

/// `None` if the last run is done, or there is none.
fn stopped_at(
    tables: &Tables<'_>,
    session: &SessionId,
) -> cascade_store::Result<Option<(RunParams, Resumption)>> {
    let mut turns = tables.turns(session)?;
    turns.retain(|turn| !turn.is_cleared);
    let finished =
        turns.last().and_then(log::finished).filter(|finished| finished.status != RunStatus::Done);
    let (Some(finished), Some(first)) =
        (finished, turns.iter().rposition(|turn| turn.kind == RunKind::Prompt))
    else {
        return Ok(None);
    };
    let (mut route, mut steers, mut has_begun, mut has_edited) = (None, Vec::new(), false, false);
    for turn in &turns[first..] {
        let entries = tables.run_log(&turn.id)?;
        let own = entries
            .iter()
            .map(|logged| &logged.entry)
            .filter(|entry| entry.thread.as_deref() == Some("") && entry.agent_id.is_some());
        for entry in own {
            has_begun |= entry.kind == log::MESSAGE;
            has_edited |= entry.kind == log::FILES;
        }
        for event in log::events(&entries) {
            match event.kind {
                EventKind::Route { mode, tier, .. } => route = Some((mode, tier)),
                EventKind::Steer { prompt } => steers.push(prompt),
                _ => {}
            }
        }
    }
    let asked: RunParams = serde_json::from_str(&tables.params_of(&turns[first].id)?)?;
    // The selection's range is of the text as it was, so only its file is used again.
    let active_file = asked.selection.map(|selection| selection.uri).or(asked.active_file);
    let mut params = RunParams { selection: None, diagnostics: None, active_file, ..asked };
    let route = match route {
        Some((Mode::Rewrite, tier)) if has_begun => {
            (params.mode, params.tier, params.images) = (Some(Mode::Solo), Some(tier), None);
            params.prompt = format!(
                "Make that change to the code that I showed you, in that file: {}",
                params.prompt
            );
            // All that can follow a rewrite's one reply is checks and repairs.
            has_edited.then_some((Mode::Solo, tier))
        }
        route => route.filter(|_| has_begun),
    };
    if route.is_some() {
        params = RunParams { prompt: params.prompt, ..RunParams::default() };
    }
    Ok(Some((params, Resumption { route, steers, raised: finished.cap })))
}
