//! The types that front ends, clients and config files share. `docs/protocol.md` is their manual.

mod approval;
mod audit;
mod check;
mod command;
pub mod config;
mod event;
mod ids;
mod money;
mod proposal;
mod run;
mod session;
mod team;

pub use approval::*;
pub use audit::*;
pub use check::*;
pub use command::*;
pub use event::*;
pub use ids::*;
pub use money::*;
pub use proposal::*;
pub use run::*;
pub use session::*;
pub use team::*;

/// The word that the protocol has for a variant with no fields.
pub fn wire_name(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// Method names.
pub mod method {
    pub const RUN: &str = "cascade/run";
    pub const CANCEL: &str = "cascade/cancel";
    pub const CONTINUE: &str = "cascade/continue";
    pub const RETRY: &str = "cascade/retry";
    pub const STEER: &str = "cascade/steer";
    pub const LIST_COMMANDS: &str = "cascade/commands";
    pub const LIST_SESSIONS: &str = "cascade/session/list";
    pub const GET_SESSION: &str = "cascade/session/get";
    pub const RENAME_SESSION: &str = "cascade/session/rename";
    pub const DELETE_SESSION: &str = "cascade/session/delete";
    pub const SKIP_CHECKS: &str = "cascade/checks/skip";
    pub const END_SESSION: &str = "cascade/session/end";
    pub const COMMAND: &str = "cascade/command";
    pub const PROPOSAL_CHECK: &str = "cascade/proposal/check";
    pub const EVENT: &str = "cascade/event";
    pub const APPROVE: &str = "cascade/approve";
    pub const ROLLBACK: &str = "cascade/rollback";
    pub const PROPOSAL_GET: &str = "cascade/proposal/get";
    pub const PROPOSAL_APPLY: &str = "cascade/proposal/apply";
    pub const PROPOSAL_REJECT: &str = "cascade/proposal/reject";
    pub const PROPOSAL_EDIT: &str = "cascade/proposal/edit";
    pub const PROPOSAL_REDO: &str = "cascade/proposal/redo";
    pub const PROPOSAL_UNDO: &str = "cascade/proposal/undo";
    pub const PROPOSAL_CHANGED: &str = "cascade/proposal/changed";
}
