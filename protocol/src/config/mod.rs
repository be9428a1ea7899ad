//! The shape of `config.json` and of the editor's settings.

mod commands;
mod models;
mod schema;
mod team;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

pub use commands::*;
pub use models::*;
pub use schema::SCHEMA;
pub use team::*;

const CATALOGUE_URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Config {
    /// With none, each provider that has a key is used, and Ollama.
    pub providers: Vec<Provider>,
    pub models: TierModels,
    pub fallbacks: Fallbacks,
    /// The provider of open tiers and of bare model ids.
    pub provider: Option<String>,
    /// One model for all tiers.
    pub model_id: Option<String>,
    /// The key of `provider`.
    #[schemars(with = "Option<String>")]
    pub api_key: Option<SecretString>,
    /// By model id, or by `label:id`.
    pub model_info: ModelInfos,
    /// With none, each model thinks as much as it does by default.
    pub thinking_level: Option<ThinkingLevel>,
    /// Treats each open tier as `auto`.
    pub cascade_auto: bool,
    pub auto_bias: AutoBias,
    /// Where prices are refreshed from, in LiteLLM's format.
    pub catalogue_url: String,
    pub retry: Retry,
    pub budget: Caps,
    pub network: Network,
    /// The identity that sessions start with.
    pub identity: Option<String>,
    /// Sessions that have not been used for this long are deleted. With none, all are kept.
    pub session_retention_days: Option<std::num::NonZeroU32>,
    pub routing: Routing,
    /// Each agent reads its changes against its task once before it ends.
    pub reflection: bool,
    /// Which of a team's plans wait for the user.
    pub plan_approval: PlanApproval,
    /// The model that criticises a plan before the user sees it.
    pub plan_reviewer: Option<String>,
    /// How many more workers those of one section may ask for.
    pub max_requested_workers: usize,
    pub t3_execution: Execution,
    /// Files in a first message.
    pub at_file_max_files: usize,
    /// Bytes of one of them.
    pub at_file_max_file_size: usize,
    /// Bytes of all of them.
    pub at_file_max_total_size: usize,
    /// With none, they are detected.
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
            fallbacks: Fallbacks::default(),
            provider: None,
            model_id: None,
            api_key: None,
            model_info: ModelInfos::new(),
            thinking_level: None,
            cascade_auto: false,
            auto_bias: AutoBias::default(),
            catalogue_url: CATALOGUE_URL.to_owned(),
            retry: Retry::default(),
            budget: Caps::default(),
            network: Network::default(),
            identity: None,
            session_retention_days: None,
            routing: Routing::default(),
            reflection: false,
            plan_approval: PlanApproval::default(),
            plan_reviewer: None,
            max_requested_workers: 4,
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
