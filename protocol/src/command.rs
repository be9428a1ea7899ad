//! Slash commands.

use gen_lsp_types::LspAny;
use serde::{Deserialize, Serialize};

use crate::SessionId;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandParams {
    pub line: String,
    pub session_id: Option<SessionId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandResult {
    pub markdown: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<LspAny>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListCommandsParams {
    pub session_id: Option<SessionId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandList {
    pub commands: Vec<CommandInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandInfo {
    /// With its slash.
    pub name: String,
    pub arguments: String,
    pub help: String,
    /// Each is the whole of what may follow the name.
    pub completions: Vec<String>,
}
