//! The shape of `config.json` and of the editor's settings.

mod commands;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use secrecy::SecretString;
use serde::Deserialize;

use crate::Tier;
pub use commands::*;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Config {
    pub providers: Vec<Provider>,
    pub models: TierModels,
    /// By model id, or by `label:id`.
    pub model_info: BTreeMap<String, ModelInfo>,
    pub t3_execution: Execution,
    pub at_file_max_files: usize,
    pub at_file_max_file_size: usize,
    pub at_file_max_total_size: usize,
    /// `None` leaves them to be detected.
    pub checks: Option<Vec<Configured<CheckOptions>>>,
    pub permissions: Permissions,
    pub tools: ToolLimits,
    pub autonomy: Autonomy,
    pub hooks: Hooks,
    pub sandbox: Sandbox,
}

impl Config {
    /// The variables that hold keys to models, which no command may inherit.
    pub fn key_variables(&self) -> Vec<String> {
        self.providers.iter().filter_map(|provider| provider.api_key_env.clone()).collect()
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            providers: Vec::new(),
            models: TierModels::default(),
            model_info: BTreeMap::new(),
            t3_execution: Execution::Auto,
            at_file_max_files: 20,
            at_file_max_file_size: 50 * 1024,
            at_file_max_total_size: 200 * 1024,
            checks: None,
            permissions: Permissions::default(),
            tools: ToolLimits::default(),
            autonomy: Autonomy::default(),
            hooks: Hooks::default(),
            sandbox: Sandbox::default(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Provider {
    #[serde(rename = "type")]
    pub kind: ProviderKind,
    pub base_url: Option<String>,
    pub api_key: Option<SecretString>,
    /// The name of an environment variable that holds the key.
    pub api_key_env: Option<String>,
    pub label: Option<String>,
    /// Fills the tiers that `models` leaves open.
    pub model: Option<String>,
    pub concurrency: Option<NonZeroU32>,
    pub idle_timeout_s: Option<NonZeroU32>,
}

impl Provider {
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or(match self.kind {
            ProviderKind::OpenaiCompatible => "openai-compatible",
            ProviderKind::Ollama => "ollama",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    OpenaiCompatible,
    Ollama,
}

/// Each is `label:id`, a bare id or `auto`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct TierModels {
    pub t1: Option<String>,
    pub t2: Option<String>,
    pub t3: Option<String>,
}

impl TierModels {
    /// `None` leaves the choice to Cascade.
    pub fn named(&self, tier: Tier) -> Option<&str> {
        let name = match tier {
            Tier::T1 => &self.t1,
            Tier::T2 => &self.t2,
            Tier::T3 => &self.t3,
        };
        name.as_deref().filter(|name| *name != "auto")
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelInfo {
    /// Per million tokens, as is `output_usd`.
    pub input_usd: Option<f64>,
    pub output_usd: Option<f64>,
    pub context_tokens: Option<NonZeroU32>,
    /// Whether the model takes native tool calls.
    pub tools: Option<bool>,
    pub edit_form: Option<EditForm>,
}

/// The way of editing that a model is taught. Every form is accepted from every model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Execution {
    Auto,
    Parallel,
    Sequential,
}
