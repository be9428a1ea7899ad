//! Calls to one model until it replies or its retries are used up.

use std::collections::HashSet;

use cascade_protocol::{AgentId, CallUsage, EventKind};
use tokio::time::Instant;

use super::Lineup;
use super::meter::Meter;
use crate::budget::Claim;
use crate::endpoint::{Rest, Verdict};
use crate::error::Quirk;
use crate::wire::{self, Call, Delta, Incoming};
use crate::{Fault, ModelError, Reply, Request};

/// With room for less output than this, a call is not worth its input.
const USEFUL_TOKENS: u64 = 1024;

/// A model that needs more than this for one reply has most likely lost its way.
const RAISED_TOKENS: u64 = 65_536;

/// A model has given up.
pub(super) struct Setback {
    pub error: ModelError,
    /// What was known of the model when the request was made, and the request's limit.
    pub quirks: HashSet<Quirk>,
    pub output_tokens: u64,
    /// It is resting after a failure from before this run.
    pub is_old: bool,
}

impl Lineup {
    pub(super) async fn attempts(
        &mut self,
        agent: &AgentId,
        request: Request<'_>,
    ) -> Result<(Reply, CallUsage), Setback> {
        let (roster, model) = (&*self.roster, &self.model);
        let (endpoint, quirks, origin) =
            (&model.endpoint, model.quirks(), model.origin(request.preamble));
        let setback = |error, output_tokens, is_old| Setback {
            error,
            quirks: quirks.clone(),
            output_tokens,
            is_old,
        };
        let resting = |rest: Rest| setback(*rest.cause, 0, rest.since < roster.started);
        let most_output = model.max_output_tokens(request.bytes());
        let (thinking, level) = model.thinking(roster.config.thinking_level);

        model.health().resting().map_err(resting)?;
        let _slot = endpoint.slots.acquire().await;
        // A reply that Cascade's own limit cut off. It is asked for once more, with a higher one.
        let (mut attempt, mut cut_off, mut may_raise) = (0, None::<(Reply, CallUsage)>, true);
        loop {
            let mut probe = None;
            if cut_off.is_none() {
                endpoint.health.resting().map_err(resting)?;
                probe = model.health().enter().await.map_err(resting)?;
            }
            let wanted = self.output_tokens.min(most_output);
            let claim = Claim {
                input_tokens: request.most_tokens(&origin),
                output_tokens: wanted,
                useful_tokens: cut_off
                    .as_ref()
                    .map_or(USEFUL_TOKENS, |(_, usage)| usage.output_tokens * 3 / 2)
                    .min(wanted),
                price: model.price().or(*model.experience.billed_price.lock()),
            };
            let reservation = match (roster.budget.reserve(claim).await, cut_off.take()) {
                (Err(_), Some(paid_for)) => return Ok(paid_for),
                (reservation, replaced) => {
                    replaced
                        .into_iter()
                        .for_each(|(_, usage)| (roster.emit)(EventKind::Usage(usage)));
                    reservation.map_err(|error| setback(error, 0, false))?
                }
            };
            let (output_tokens, sent, shown) =
                (reservation.output_tokens, Instant::now(), &mut self.trouble.shown);
            shown.restart();
            let mut on_delta = |delta: Delta<'_>| {
                if matches!(delta, Delta::Begun) && probe.is_some() {
                    model.health().succeeded();
                    probe = None;
                }
                shown.show(delta, agent, &*roster.emit);
            };
            let mut meter = Meter::new(
                roster,
                (agent, self.tier, model),
                reservation,
                Incoming::new(request, &mut on_delta),
            );
            let call = Call { model, request, origin: &origin, output_tokens, thinking, level };
            let result = wire::exchange(call, &mut meter.incoming).await;
            let error = match meter.conclude(result, &origin) {
                Ok((reply, usage)) => {
                    model.health().succeeded();
                    if reply.is_cut_off {
                        self.output_tokens =
                            self.output_tokens.max((output_tokens * 4).min(RAISED_TOKENS));
                        let was_own_limit =
                            !usage.estimated && usage.output_tokens >= output_tokens * 9 / 10;
                        if was_own_limit
                            && output_tokens < most_output.min(self.output_tokens)
                            && std::mem::take(&mut may_raise)
                        {
                            cut_off = Some((reply, usage));
                            continue;
                        }
                    }
                    self.trouble.shown.end(agent, &*roster.emit);
                    return Ok((reply, usage));
                }
                Err(error) => error,
            };
            attempt += 1;
            match model.health().failed(&error, sent, attempt, roster.config.retry) {
                Verdict::RetryIn(delay) => (roster.emit)(EventKind::Retry {
                    agent_id: agent.clone(),
                    attempt,
                    delay_ms: delay.as_millis() as u64,
                    cause: error.cause,
                }),
                Verdict::Rest(rest) => {
                    if matches!(error.fault, Fault::Unreachable | Fault::Certificate | Fault::Key) {
                        endpoint.health.rest(rest.clone());
                    }
                    return Err(resting(rest));
                }
                Verdict::Unconcerned => return Err(setback(error, output_tokens, false)),
            }
        }
    }
}
