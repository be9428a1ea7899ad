//! Credentials that other agent CLIs keep in the user's home folder.

use std::path::PathBuf;

use cascade_workspace::disk;
use serde_json::Value;

use crate::Key;

pub struct Found {
    pub provider: &'static str,
    /// Whose it is, and where.
    pub source: String,
    pub usable: Usable,
}

pub enum Usable {
    ApiKey(Key),
    /// Its vendor's terms may forbid using it here.
    AtRisk(Key),
    /// A login that works only with its vendor's own backend.
    No,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    ApiKey,
    Token,
    Login,
}

struct Hoard {
    tool: &'static str,
    provider: &'static str,
    /// The variable that moves the tool's folder, and that folder's place in the home otherwise.
    folder: (&'static str, &'static str),
    file: &'static str,
    /// A JSON pointer. The empty one takes any file that is not empty.
    pointer: &'static str,
    kind: Kind,
}

const CLAUDE_LOGIN: Hoard = Hoard {
    tool: "Claude Code",
    provider: "anthropic",
    folder: ("CLAUDE_CONFIG_DIR", ".claude"),
    file: ".credentials.json",
    pointer: "/claudeAiOauth/accessToken",
    kind: Kind::Token,
};

const CODEX_KEY: Hoard = Hoard {
    tool: "Codex",
    provider: "openai",
    folder: ("CODEX_HOME", ".codex"),
    file: "auth.json",
    pointer: "/OPENAI_API_KEY",
    kind: Kind::ApiKey,
};

const COPILOT_LOGIN: Hoard = Hoard {
    tool: "Copilot CLI",
    provider: "copilot",
    folder: ("COPILOT_HOME", ".copilot"),
    file: "config.json",
    pointer: "/copilotTokens",
    kind: Kind::Login,
};

const HOARDS: &[Hoard] = &[
    Hoard {
        folder: ("CLAUDE_CONFIG_DIR", ""),
        file: ".claude.json",
        pointer: "/primaryApiKey",
        kind: Kind::ApiKey,
        ..CLAUDE_LOGIN
    },
    CLAUDE_LOGIN,
    CODEX_KEY,
    Hoard { pointer: "/tokens/access_token", kind: Kind::Login, ..CODEX_KEY },
    Hoard {
        tool: "Gemini CLI",
        provider: "gemini",
        folder: ("GEMINI_CLI_HOME", ""),
        file: ".gemini/oauth_creds.json",
        pointer: "",
        kind: Kind::Login,
    },
    COPILOT_LOGIN,
    Hoard { pointer: "/copilot_tokens", ..COPILOT_LOGIN },
    Hoard {
        tool: "Copilot",
        folder: ("XDG_CONFIG_HOME", ".config"),
        file: "github-copilot/apps.json",
        pointer: "",
        ..COPILOT_LOGIN
    },
    Hoard {
        tool: "Copilot",
        folder: ("XDG_CONFIG_HOME", ".config"),
        file: "github-copilot/hosts.json",
        pointer: "",
        ..COPILOT_LOGIN
    },
];

impl Hoard {
    fn look(&self) -> Option<Found> {
        let (variable, in_home) = self.folder;
        let moved = std::env::var_os(variable).filter(|folder| !folder.is_empty());
        let folder = moved.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(in_home)));
        let file = folder?.join(self.file);
        let text = disk::read_text(&file).ok()??;
        let content: Value =
            jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default())
                .ok()?
                .value?
                .into();
        let value = content.pointer(self.pointer)?;
        let key = || value.as_str().filter(|secret| !secret.trim().is_empty()).map(Key::new);
        let is_empty = matches!(value.to_string().as_str(), "null" | "{}" | "[]" | "\"\"");
        let usable = match self.kind {
            Kind::ApiKey => Usable::ApiKey(key()?),
            Kind::Token => Usable::AtRisk(Key { is_token: true, ..key()? }),
            Kind::Login if is_empty => return None,
            Kind::Login => Usable::No,
        };
        let source = format!("{}, {}", self.tool, file.display());
        Some(Found { provider: self.provider, source, usable })
    }
}

/// A provider's API keys come before its logins.
pub fn found_in_other_tools() -> Vec<Found> {
    HOARDS.iter().filter_map(Hoard::look).collect()
}

pub(crate) fn claude_code_token() -> Option<Key> {
    match CLAUDE_LOGIN.look()?.usable {
        Usable::AtRisk(token) => Some(token),
        _ => None,
    }
}
