//! The part of the config that is about providers, models and money.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{Cap, CapHit, Tier};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[serde(expecting = "a provider, with its `type`")]
pub struct Provider {
    #[serde(rename = "type")]
    pub kind: ProviderKind,
    /// Its name in `models`. The default is the type.
    pub label: Option<String>,
    pub base_url: Option<String>,
    #[schemars(with = "Option<String>")]
    pub api_key: Option<SecretString>,
    /// The name of an environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// Fills the tiers that `models` leaves open. On Azure, the model behind the deployment.
    pub model: Option<String>,
    /// The wire format, where it is not the type's usual one.
    pub api: Option<Api>,
    /// Whether the models run on the user's own hardware.
    pub local: Option<bool>,
    /// Calls at once.
    pub concurrency: Option<NonZeroU32>,
    /// How long a reply may make no progress.
    pub idle_timeout_s: Option<NonZeroU32>,
    pub deployment_name: Option<String>,
    /// Selects Azure's older URL form.
    pub api_version: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    Anthropic,
    Openai,
    #[serde(alias = "google")]
    Gemini,
    #[serde(alias = "azure-openai")]
    Azure,
    Deepseek,
    Openrouter,
    Groq,
    Together,
    #[default]
    OpenaiCompatible,
    Ollama,
    Vllm,
    #[serde(rename = "llama.cpp", alias = "llama-cpp", alias = "llamacpp")]
    LlamaCpp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

/// Each is `label:id`, a bare id or `auto`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct TierModels {
    /// Plans a team's work.
    pub t1: Option<String>,
    /// Manages a section, and works alone.
    pub t2: Option<String>,
    /// A team's worker.
    pub t3: Option<String>,
    /// Describes images to a model that cannot see.
    pub vision: Option<String>,
}

impl TierModels {
    pub fn of(&self, tier: Tier) -> Option<&str> {
        [&self.t1, &self.t2, &self.t3][tier as usize].as_deref()
    }
}

/// Tried in order when a tier's model fails.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fallbacks {
    pub t1: Vec<String>,
    pub t2: Vec<String>,
    pub t3: Vec<String>,
}

impl Fallbacks {
    pub fn of(&self, tier: Tier) -> &[String] {
        [&self.t1, &self.t2, &self.t3][tier as usize]
    }
}

pub type ModelInfos = BTreeMap<String, ModelInfo>;

/// A sum of US dollars.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Usd(pub f64);

impl TryFrom<f64> for Usd {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        if usd >= 0.0 { Ok(Self(usd)) } else { Err("a sum of money cannot be negative") }
    }
}

/// The shape of `modelInfo` and of the catalogue. Prices are for a million tokens.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelInfo {
    pub input_usd: Option<Usd>,
    pub output_usd: Option<Usd>,
    pub cached_input_usd: Option<Usd>,
    pub cache_write_usd: Option<Usd>,
    pub long_context: Option<LongContext>,
    pub context_tokens: Option<NonZeroU32>,
    pub max_output_tokens: Option<NonZeroU32>,
    /// Whether the model takes native tool calls.
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    pub thinking: Option<Thinking>,
    pub thinking_levels: Option<Vec<ThinkingLevel>>,
    /// Skill at coding, from 0 to 100.
    pub quality: Option<u8>,
    pub quality_source: Option<String>,
    /// Takes over once the provider no longer knows this id.
    pub successor: Option<String>,
    pub edit_form: Option<EditForm>,
}

/// The prices of a whole call whose input is above that size.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LongContext {
    pub above_tokens: u64,
    pub input_usd: Usd,
    pub output_usd: Usd,
    pub cached_input_usd: Option<Usd>,
    pub cache_write_usd: Option<Usd>,
}

impl ModelInfo {
    /// Fills the gaps from `below`. Prices come from one of the two, since a mix fits neither.
    pub fn or(self, below: &Self) -> Self {
        let is_priced = self.input_usd.is_some() && self.output_usd.is_some();
        let unpriced = Self::default();
        let prices = if is_priced { &unpriced } else { below };
        Self {
            input_usd: self.input_usd.or(prices.input_usd),
            output_usd: self.output_usd.or(prices.output_usd),
            cached_input_usd: self.cached_input_usd.or(prices.cached_input_usd),
            cache_write_usd: self.cache_write_usd.or(prices.cache_write_usd),
            long_context: self.long_context.or(prices.long_context),
            context_tokens: self.context_tokens.or(below.context_tokens),
            max_output_tokens: self.max_output_tokens.or(below.max_output_tokens),
            tools: self.tools.or(below.tools),
            vision: self.vision.or(below.vision),
            thinking: self.thinking.or(below.thinking),
            thinking_levels: self.thinking_levels.or_else(|| below.thinking_levels.clone()),
            quality_source: match self.quality {
                Some(_) => self.quality_source,
                None => below.quality_source.clone(),
            },
            quality: self.quality.or(below.quality),
            successor: self.successor.or_else(|| below.successor.clone()),
            edit_form: self.edit_form.or(below.edit_form),
        }
    }
}

/// How a model is told how much to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    None,
    /// By a level's name.
    Effort,
    /// By a number of tokens.
    Budget,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    #[serde(alias = "none")]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// The way of editing that a model is taught. Every form is accepted from every model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum EditForm {
    /// `old_string` and `new_string`; whole files for a model with no tools.
    #[default]
    String,
    /// Operations on hashed lines.
    Anchored,
    /// SEARCH/REPLACE blocks, for a model with no tools.
    Blocks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AutoBias {
    Cost,
    #[default]
    Balanced,
    Quality,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Retry {
    pub max_retries: u32,
    /// The first delay, which doubles with each failure.
    pub base_delay_ms: u32,
    pub max_delay_ms: u32,
    pub retry_on_timeout: bool,
    pub retry_on_rate_limit: bool,
    pub retry_on_server_error: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_retries: 3,
            base_delay_ms: 1000,
            max_delay_ms: 30_000,
            retry_on_timeout: true,
            retry_on_rate_limit: true,
            retry_on_server_error: true,
        }
    }
}

/// `null` lifts a cap.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Caps {
    pub max_cost_per_run_usd: Option<Usd>,
    pub max_tokens_per_run: Option<NonZeroU64>,
    pub session_budget_usd: Option<Usd>,
    /// Across all of the user's processes.
    pub daily_budget_usd: Option<Usd>,
}

impl Caps {
    pub fn raise(&mut self, CapHit { key, raised, .. }: CapHit) {
        match key {
            Cap::MaxCostPerRunUsd => self.max_cost_per_run_usd = Some(Usd(raised)),
            Cap::MaxTokensPerRun => self.max_tokens_per_run = NonZeroU64::new(raised as u64),
            Cap::SessionBudgetUsd => self.session_budget_usd = Some(Usd(raised)),
            Cap::DailyBudgetUsd => self.daily_budget_usd = Some(Usd(raised)),
        }
    }
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            max_cost_per_run_usd: Some(Usd(5.0)),
            max_tokens_per_run: NonZeroU64::new(10_000_000),
            session_budget_usd: None,
            daily_budget_usd: None,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Network {
    /// In place of `HTTPS_PROXY` and the system's settings.
    #[schemars(with = "Option<String>")]
    pub proxy: Option<SecretString>,
    /// A PEM file of certificates to trust beside the system's.
    pub ca_file: Option<String>,
}
