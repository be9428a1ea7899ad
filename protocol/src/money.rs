//! What calls cost, and the caps on that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, Tier};

/// One model call, whether or not it succeeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallUsage {
    pub agent_id: AgentId,
    pub tier: Tier,
    pub provider: String,
    pub model: String,
    /// Includes `cached_tokens` and `cache_write_tokens`.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    /// Includes reasoning.
    pub output_tokens: u64,
    /// `None` is an unknown price, which must not pass for zero.
    pub cost_usd: Option<f64>,
    /// The same tokens at the prices of T1's model.
    pub at_t1_usd: Option<f64>,
    /// The provider reported no usage, so these figures are the most that the call can have taken.
    pub estimated: bool,
    pub failed: bool,
}

/// A sum of calls.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// `None` if the price of any call is unknown.
    pub cost_usd: Option<f64>,
    /// An estimate: the same tokens at T1's prices, less the cost. It can be negative.
    pub saved_usd: Option<f64>,
    /// Some call's figures are an upper bound.
    pub estimated: bool,
}

impl Default for Spend {
    fn default() -> Self {
        Self {
            calls: 0,
            input_tokens: 0,
            cached_tokens: 0,
            output_tokens: 0,
            cost_usd: Some(0.0),
            saved_usd: Some(0.0),
            estimated: false,
        }
    }
}

impl Spend {
    pub fn add(&mut self, call: &CallUsage) {
        let sum = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        self.calls += 1;
        self.input_tokens = self.input_tokens.saturating_add(call.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(call.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(call.output_tokens);
        self.cost_usd = sum(self.cost_usd, call.cost_usd);
        self.saved_usd = sum(self.saved_usd, sum(call.at_t1_usd, call.cost_usd.map(|usd| -usd)));
        self.estimated |= call.estimated;
    }

    pub fn cache_hit_rate(&self) -> f64 {
        self.cached_tokens as f64 / self.input_tokens.max(1) as f64
    }

    pub fn tokens(&self) -> String {
        let bound = if self.estimated { "at most " } else { "" };
        format!("{bound}{} tokens in, {} out", self.input_tokens, self.output_tokens)
    }

    pub fn cost(&self) -> String {
        match self.cost_usd {
            Some(usd) if self.estimated && usd > 0.0 => format!("at most {}", Dollars(usd)),
            Some(usd) => Dollars(usd).to_string(),
            None => "cost unknown".to_owned(),
        }
    }

    /// `None` if it is unknown, or too small to show.
    pub fn saving(&self) -> Option<String> {
        let saved = self.saved_usd.filter(|usd| usd.abs() >= 0.000_05)?;
        let at_t1 = saved + self.cost_usd?;
        let share =
            if at_t1 > 0.0 { format!(" ({:.0}%)", 100.0 * saved / at_t1) } else { String::new() };
        Some(format!("estimated saving {}{share} against all T1", Dollars(saved)))
    }
}

pub struct Dollars(pub f64);

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, usd) = (if self.0 < 0.0 { "-" } else { "" }, self.0.abs());
        write!(f, "{sign}${usd:.*}", if usd >= 1.0 { 2 } else { 4 })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub elapsed_ms: u64,
    pub agents: u64,
    pub managers: u64,
    pub workers: u64,
    #[serde(flatten)]
    pub spend: Spend,
    /// From 0 to 1.
    pub cache_hit_rate: f64,
    /// All of the above in one line, for a client to show.
    pub summary: String,
}

impl Receipt {
    /// Works out the fields that follow from the others.
    pub fn concluded(self, elapsed_ms: u64) -> Self {
        let (spend, cache_hit_rate) = (self.spend, self.spend.cache_hit_rate());
        let mut parts = vec![format!("{:.1} s", elapsed_ms as f64 / 1000.0)];
        if self.managers + self.workers > 0 {
            parts.extend([count(self.managers, "manager"), count(self.workers, "worker")]);
        }
        parts.push(count(spend.calls, "call"));
        if spend.calls > 0 {
            parts.push(format!("{:.0}% cached", 100.0 * cache_hit_rate));
            parts.push(spend.tokens());
            parts.push(spend.cost());
            parts.extend(spend.saving());
        }
        Self { elapsed_ms, cache_hit_rate, summary: parts.join(" · "), ..self }
    }
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Named as its key under `budget` in the config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cap {
    MaxCostPerRunUsd,
    MaxTokensPerRun,
    SessionBudgetUsd,
    DailyBudgetUsd,
}

impl Cap {
    pub fn amount(self, amount: f64) -> String {
        match self {
            Self::MaxTokensPerRun => format!("{amount:.0} tokens"),
            _ => Dollars(amount).to_string(),
        }
    }
}

/// The cap that ended a run, and the offer to go on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CapHit {
    pub key: Cap,
    pub limit: f64,
    pub spent: f64,
    /// What `cascade/continue` with `raiseCap` sets it to.
    pub raised: f64,
}

impl fmt::Display for CapHit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = match self.key {
            Cap::MaxCostPerRunUsd | Cap::MaxTokensPerRun => "run",
            Cap::SessionBudgetUsd => "session",
            Cap::DailyBudgetUsd => "day",
        };
        let [limit, spent] = [self.limit, self.spent].map(|amount| self.key.amount(amount));
        write!(
            f,
            "the next call could pass the {whose}'s cap of {limit}, of which {spent} is spent. "
        )?;
        f.write_str("The work so far is kept. Continue with the cap raised, or set `budget.")?;
        self.key.serialize(&mut *f)?;
        f.write_str("` in the config.")
    }
}
