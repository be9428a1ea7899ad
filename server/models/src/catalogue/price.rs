//! What tokens cost.

use cascade_protocol::config::{Api, LongContext, ModelInfo, Usd};

use crate::Usage;

#[derive(Clone, Copy)]
pub(crate) struct Price {
    usual: Rates,
    /// Above that many input tokens.
    long: Option<(u64, Rates)>,
}

/// Dollars a token.
#[derive(Clone, Copy)]
struct Rates {
    input: f64,
    cached: f64,
    cache_write: f64,
    output: f64,
}

impl Price {
    /// `None` if it is unknown.
    pub(crate) fn of(info: &ModelInfo, api: Api) -> Option<Self> {
        // Anthropic's cache rates follow from the input rate. Others' cannot be guessed, so they err high.
        let (read_share, write_share) = if api == Api::Messages { (0.1, 1.25) } else { (1.0, 1.0) };
        let rates = |Usd(input), Usd(output), cached: Option<Usd>, written: Option<Usd>| Rates {
            input: input / 1e6,
            cached: cached.map_or(input * read_share, |usd| usd.0) / 1e6,
            cache_write: written.map_or(input * write_share, |usd| usd.0) / 1e6,
            output: output / 1e6,
        };
        let long = |long: LongContext| {
            (
                long.above_tokens,
                rates(long.input_usd, long.output_usd, long.cached_input_usd, long.cache_write_usd),
            )
        };
        Some(Self {
            usual: rates(
                info.input_usd?,
                info.output_usd?,
                info.cached_input_usd,
                info.cache_write_usd,
            ),
            long: info.long_context.map(long),
        })
    }

    /// For a model with no known price, from what a call to it was billed. Output costs some times more than input.
    pub(crate) fn judging_by(usage: &Usage) -> Option<Self> {
        let input = usage.cost_usd? / usage.tokens().max(1) as f64;
        Some(Self {
            usual: Rates { input, cached: input, cache_write: input, output: 5.0 * input },
            long: None,
        })
    }

    fn rates(&self, input_tokens: u64) -> Rates {
        self.long.filter(|(above, _)| input_tokens > *above).map_or(self.usual, |(_, rates)| rates)
    }

    pub(crate) fn cost(&self, usage: &Usage) -> f64 {
        let rates = self.rates(usage.input_tokens);
        let fresh =
            usage.input_tokens.saturating_sub(usage.cached_tokens + usage.cache_write_tokens);
        fresh as f64 * rates.input
            + usage.cached_tokens as f64 * rates.cached
            + usage.cache_write_tokens as f64 * rates.cache_write
            + usage.output_tokens as f64 * rates.output
    }

    /// The most that so much input can cost, and then each token of output.
    pub(crate) fn at_worst(&self, input_tokens: u64) -> (f64, f64) {
        let rates = self.rates(input_tokens);
        (input_tokens as f64 * rates.input.max(rates.cache_write).max(rates.cached), rates.output)
    }
}

/// Rounded, so that 2e-7 a token reads 0.2.
pub(crate) fn per_million(per_token: f64) -> f64 {
    (per_token * 1e12).round() / 1e6
}
