//! The part of the config that is about running commands.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// `Tool` or `Tool(pattern)`. In a pattern, `*` is any text and `\*` a star.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Rule {
    pub tool: String,
    pub pattern: String,
}

impl Rule {
    /// The rule that matches `subject` and nothing else.
    pub fn exactly(tool: &str, subject: &str) -> Self {
        Self { tool: tool.to_owned(), pattern: subject.replace('*', "\\*") }
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (tool, rest) = text.trim().split_once('(').unwrap_or((text.trim(), "*)"));
        let is_name =
            !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let rule = rest
            .strip_suffix(')')
            .filter(|_| is_name)
            .map(|pattern| Self { tool: tool.to_owned(), pattern: pattern.to_owned() });
        rule.ok_or_else(|| format!("`{text}` is not a rule. Write one such as Bash(git status *)"))
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl serde::Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.tool, self.pattern)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Permissions {
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub rules: Vec<RankedRule>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RankedRule {
    pub tool: Rule,
    pub decision: Ruling,
    /// Settles allow against ask. Deny always wins.
    #[serde(default)]
    pub priority: i64,
}

/// In rising order of caution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ToolLimits {
    /// If it has any entry, every command must start with one. It permits nothing.
    pub shell_allowlist: Vec<String>,
    pub shell_blocklist: Vec<String>,
    pub require_approval_for: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Autonomy {
    #[default]
    Manual,
    Auto,
}

/// A command by itself, or with its options.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a command, or an object with `command` and that list's options")]
pub enum Configured<Options> {
    Plain(String),
    Detailed {
        command: String,
        #[serde(flatten)]
        options: Options,
    },
}

impl<Options: Clone + Default> Configured<Options> {
    pub fn parts(&self) -> (&str, Options) {
        match self {
            Self::Plain(command) => (command, Options::default()),
            Self::Detailed { command, options } => (command, options.clone()),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CheckOptions {
    /// Globs. The check runs only if a changed file matches one, or if there are none.
    pub paths: Vec<String>,
    pub timeout_s: Option<NonZeroU32>,
}

impl CheckOptions {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_s.map_or(600, |seconds| seconds.get().into()))
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Hooks {
    pub pre_task: Vec<Hook>,
    pub pre_tool_use: Vec<Hook>,
    pub post_tool_use: Vec<Hook>,
    pub post_task: Vec<Hook>,
}

pub type Hook = Configured<HookOptions>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HookOptions {
    /// With none, it is for every tool.
    pub tools: Vec<String>,
    /// In milliseconds.
    pub timeout: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Sandbox {
    pub level: SandboxChoice,
    pub slots: NonZeroU32,
    pub max_age_days: u32,
    pub max_size_mb: u64,
    /// What a confined command may reach all the same.
    pub ports: Vec<u16>,
    pub sockets: Vec<String>,
    pub variables: Vec<String>,
    pub files: Vec<String>,
}

impl Default for Sandbox {
    fn default() -> Self {
        let slots = NonZeroU32::MIN.saturating_add(1);
        Self {
            level: SandboxChoice::Auto,
            slots,
            max_age_days: 14,
            max_size_mb: 30_000,
            ports: Vec::new(),
            sockets: Vec::new(),
            variables: Vec::new(),
            files: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SandboxChoice {
    /// The strongest that works here.
    Auto,
    /// Never bubblewrap.
    Portable,
    None,
}
