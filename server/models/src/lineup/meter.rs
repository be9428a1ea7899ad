//! Paying for a call, however it ends.

use cascade_protocol::config::ProviderKind;
use cascade_protocol::{AgentId, CallUsage, EventKind, Tier};

use crate::budget::Reservation;
use crate::catalogue::Price;
use crate::wire::Incoming;
use crate::{Model, ModelError, Native, Reply, Roster, Usage};

/// Dropped before [`conclude`](Self::conclude), it is a call that was cancelled.
pub(super) struct Meter<'a> {
    roster: &'a Roster,
    who: (&'a AgentId, Tier, &'a Model),
    reservation: Reservation<'a>,
    pub incoming: Incoming<'a>,
    is_settled: bool,
}

impl<'a> Meter<'a> {
    pub(super) fn new(
        roster: &'a Roster,
        who: (&'a AgentId, Tier, &'a Model),
        reservation: Reservation<'a>,
        incoming: Incoming<'a>,
    ) -> Self {
        Self { roster, who, reservation, incoming, is_settled: false }
    }

    pub(super) fn conclude(
        mut self,
        result: Result<(), ModelError>,
        origin: &str,
    ) -> Result<(Reply, CallUsage), ModelError> {
        // A request that the provider turned down costs nothing.
        self.is_settled = result.as_ref().is_err_and(|error| !error.was_begun);
        result?;
        let charged = self.settle(false);
        let Incoming { reply, parts, usage, .. } = &mut self.incoming;
        // A count of no input is a server that does not count.
        let tokens = usage.filter(|usage| usage.input_tokens > 0).map(|usage| usage.tokens());
        reply.message.native =
            Some(Native { origin: origin.to_owned(), parts: std::mem::take(parts), tokens });
        Ok((std::mem::take(reply), charged))
    }

    /// On the reported usage, or on the reservation if there is none.
    fn settle(&mut self, failed: bool) -> CallUsage {
        let ((agent, tier, model), reserved) = (self.who, &self.reservation);
        let reported = self.incoming.usage.filter(|usage| usage.tokens() > 0);
        let mut usage = reported.unwrap_or(Usage {
            input_tokens: reserved.input_tokens,
            output_tokens: reserved.output_tokens,
            cost_usd: reserved.usd,
            ..Usage::default()
        });
        // Gateways report a cost of zero for a model whose price they do not know.
        usage.cost_usd.take_if(|usd| {
            *usd == 0.0
                && reported.is_some()
                && model.source().preset.kind != ProviderKind::Openrouter
        });
        if model.price().is_none()
            && let Some(billed) = Price::judging_by(&usage)
        {
            let mut known = model.experience.billed_price.lock();
            *known =
                known.filter(|known| known.at_worst(1).0 > billed.at_worst(1).0).or(Some(billed));
        }
        if failed {
            // A stream that breaks off has not reported the output that it did send.
            let sent = (self.incoming.progress() as u64 / 4).min(reserved.output_tokens);
            usage.output_tokens = usage.output_tokens.max(sent);
        }
        let [listed_usd, t1_usd] = [model.price(), self.roster.t1_price()]
            .map(|price: Option<Price>| Some(price?.cost(&usage)));
        let cost_usd = usage.cost_usd.or(listed_usd);
        (self.reservation.charge, self.is_settled) = ((usage.tokens(), cost_usd), true);
        CallUsage {
            agent_id: agent.clone(),
            tier,
            provider: model.provider().to_owned(),
            model: model.id().to_owned(),
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            output_tokens: usage.output_tokens,
            cost_usd,
            // Nothing is saved at the same prices, and nothing is claimed for tokens that are a bound.
            at_t1_usd: if t1_usd.is_some() && (listed_usd == t1_usd || reported.is_none()) {
                cost_usd
            } else {
                t1_usd
            },
            estimated: reported.is_none(),
            failed,
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if !self.is_settled {
            let usage = self.settle(true);
            (self.roster.emit)(EventKind::Usage(usage));
        }
    }
}
