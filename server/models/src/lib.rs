//! Talking to models: the conversation, one adapter per wire format, the choice of a model per
//! tier, retries and failover, and the budget that every call is paid from.

mod budget;
mod catalogue;
mod conversation;
mod endpoint;
mod error;
mod image;
mod lineup;
mod model;
mod pool;
mod provider;
mod roster;
mod wire;

pub use budget::{Budget, Ledger, Shared, Standing};
pub use catalogue::{Catalogue, Credit, Offering};
pub use conversation::*;
pub use error::{Fault, ModelError, Quirk};
pub use image::Image;
pub use lineup::{Lineup, Outcome};
pub use model::Model;
pub use pool::Pool;
pub use provider::{Sources, key_variables, variables_of};
pub use roster::{Emit, Needs, Roster, TrackRecord};
