//! Talking to models: the conversation, one adapter per wire format, and the choice of a model per tier.

mod conversation;
mod endpoint;
mod error;
mod model;
mod ollama;
mod openai;
mod roster;

pub use conversation::*;
pub use endpoint::Endpoints;
pub use error::ModelError;
pub use model::Model;
pub use roster::Roster;
