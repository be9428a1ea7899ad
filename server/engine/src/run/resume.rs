//! Continuing a run that was capped, cancelled, failed or killed, or that only showed its plan.

use std::sync::Arc;

use cascade_protocol::{
    Cap, CapHit, ContinueParams, Mode, Route, RunParams, RunStarted, RunStatus, Verdict, wire_name,
};
use serde_json::json;

use super::Errand;
use super::again::{LastPrompt, last_prompt};
use crate::{Engine, Error, Result, log};

#[derive(Clone)]
pub(super) struct Resumption {
    /// `None` if there is no thread to go on with, so that the run's prompt is a new task.
    pub route: Option<Route>,
    /// What the user added while it ran.
    pub steers: Vec<String>,
    /// A cap per run, raised for this one.
    pub raised: Option<CapHit>,
    /// The user has seen the plan, and continuing is their yes.
    pub approves_plan: bool,
}

impl Engine {
    pub async fn resume(
        self: &Arc<Self>,
        ContinueParams { session_id, raise_cap }: ContinueParams,
    ) -> Result<RunStarted> {
        let (buffers, idle, id) =
            (self.buffers.freeze(), self.idle_session(&session_id).await?, session_id.clone());
        let last = self.store.read(move |tables| last_prompt(tables, &id)).await?;
        let (params, mut resumption) = resumption_of(last.ok_or(Error::NothingToContinue)?)?;
        resumption.raised.take_if(|_| raise_cap != Some(true));
        if let Some(hit) = resumption
            .raised
            .take_if(|hit| matches!(hit.key, Cap::SessionBudgetUsd | Cap::DailyBudgetUsd))
        {
            let key = wire_name(hit.key);
            self.choose_for_now(Some(&session_id), json!({ "budget": { key: hit.raised } }));
        }
        self.launch(params, Errand::Continue(resumption), buffers, Some(idle)).await
    }
}

fn resumption_of(last: LastPrompt) -> Result<(RunParams, Resumption)> {
    let LastPrompt { asked: mut params, turns, mut route, steers, has_begun, has_edited } = last;
    let endings = Vec::from_iter(turns.iter().filter_map(log::finished));
    let done = endings.iter().filter(|finished| finished.status == RunStatus::Done).count();
    let is_done = endings.last().is_none_or(|finished| finished.status == RunStatus::Done);
    let approves_plan = params.plan == Some(true) && is_done && done == 1;
    if is_done && !approves_plan {
        return Err(Error::NothingToContinue);
    }
    params.plan.take_if(|_| done > 0);
    let mode = route.as_ref().map(|route| route.mode).or(params.mode);
    match mode {
        Some(Mode::Team) if has_begun => {}
        Some(Mode::Ask) if approves_plan => return Err(Error::NothingToContinue),
        _ if approves_plan => {
            params.prompt = "Carry out that plan.".to_owned();
            params.mode = params.mode.filter(|mode| *mode != Mode::Auto).map(|_| Mode::Solo);
            params.tier = route.take().map(|route| route.tier);
        }
        Some(Mode::Rewrite) if !has_begun => {
            return Err(Error::Usage("that rewrite had not begun, and its selection may have moved. Select the text, and run it again.".to_owned()));
        }
        Some(Mode::Rewrite) => {
            params.prompt = format!(
                "Make that change to the code that I showed you, in that file: {}",
                params.prompt
            );
            params.mode = Some(Mode::Solo);
            // All that can follow a rewrite's one reply is checks and repairs.
            route = route.filter(|_| has_edited).map(|route| Route {
                mode: Mode::Solo,
                verdict: Verdict::Change,
                ..route
            });
        }
        _ => route = route.filter(|_| has_begun),
    }
    params.images.take_if(|_| has_begun);
    Ok((
        params,
        Resumption {
            route,
            steers,
            raised: endings.last().and_then(|finished| finished.cap),
            approves_plan,
        },
    ))
}
