//! What an agent is given, and what it ends with.

use std::sync::Arc;

use cascade_models::{Fault, Image, ModelError};
use cascade_protocol::config::Rule;
use cascade_protocol::{AgentRole, CapHit};

use crate::Tool;

pub struct Role {
    pub kind: AgentRole,
    pub title: String,
    pub prompt: &'static str,
    /// In place of `prompt` for a model with no tool support, which is small and easily confused.
    pub short_prompt: &'static str,
    pub tools: Vec<Arc<dyn Tool>>,
    /// What the agent above has ruled out for this one.
    pub forbidden: Vec<Rule>,
}

#[derive(Default)]
pub struct Task {
    pub text: String,
    /// What was asked, which `text` ends with. It outlasts compaction, and the rest does not.
    pub instruction: Option<String>,
    pub images: Vec<Image>,
}

impl From<String> for Task {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Debug, Default)]
pub struct Answer {
    pub text: String,
    pub is_cut_off: bool,
}

/// Why an agent ended with no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Stop {
    #[error("cancelled")]
    Cancelled,
    #[error("{0}")]
    Budget(CapHit),
    /// It is getting nowhere, and a stronger model might.
    #[error("{0}")]
    Stalled(String),
    #[error("{0}")]
    Failed(String),
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        match error.fault {
            Fault::Budget(hit) => Self::Budget(hit),
            _ => Self::Failed(error.to_string()),
        }
    }
}
