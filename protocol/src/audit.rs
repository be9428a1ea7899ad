//! The record of what was done.

use gen_lsp_types::LspAny;
use serde::{Deserialize, Serialize};

use crate::{AgentId, RunId, SessionId};

#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    pub session_id: Option<SessionId>,
    pub run_id: Option<RunId>,
    /// With none, all.
    pub kinds: Vec<AuditKind>,
    /// A time, or how long ago.
    pub since: Option<String>,
    /// Text that the summary must have.
    pub matching: Option<String>,
    /// Those of every workspace.
    pub all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AuditKind {
    Tool,
    Approval,
    File,
    Route,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    /// Milliseconds since 1970.
    pub at: i64,
    pub session_id: SessionId,
    pub run_id: Option<RunId>,
    pub agent_id: Option<AgentId>,
    pub kind: AuditKind,
    pub summary: String,
    /// The entry as the log has it.
    pub detail: LspAny,
}
