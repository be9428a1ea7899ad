//! The command line, as `--help` shows it.

use std::path::PathBuf;

use cascade_protocol::config::Rule;
use cascade_protocol::{AuditKind, Mode, Tier};
use clap::{Args, Parser, Subcommand};
use serde::de::{DeserializeOwned, IntoDeserializer};

/// A team of coding agents behind any editor. Agents propose, and you keep typing.
#[derive(Parser)]
#[command(name = "cascade", version)]
pub(crate) struct Cli {
    /// The folder to work in
    #[arg(long, short, global = true, value_name = "PATH", default_value = ".")]
    pub workspace: PathBuf,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run one prompt, and print the answer and the proposed diff
    Run {
        /// What to do, or a slash command such as /help. Files that it names, or @mentions, are sent along
        prompt: String,
        /// auto, ask (change nothing), solo (one agent) or team
        #[arg(long, value_parser = by_name::<Mode>)]
        mode: Option<Mode>,
        /// Where a single agent runs: t1, t2 or t3
        #[arg(long, value_parser = by_name::<Tier>)]
        tier: Option<Tier>,
        /// Follow up on this session, and build on its pending changes
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// Send a PNG, JPEG, GIF or WebP file along. May be repeated
        #[arg(long, value_name = "FILE")]
        image: Vec<PathBuf>,
        /// Show the plan, and change nothing. `cascade continue` then carries it out
        #[arg(long)]
        plan: bool,
        /// Take on this identity
        #[arg(long, value_name = "NAME")]
        identity: Option<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Go on with a run that was capped, cancelled, failed or killed
    Continue {
        /// The session's id [default: the folder's newest]
        session: Option<String>,
        /// Raise the cap that stopped it, for this run
        #[arg(long)]
        raise: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Write a proposal's pending changes to the disk
    Apply {
        /// The proposal's id [default: the folder's newest]
        proposal: Option<String>,
    },
    /// List, search, export, rename or delete sessions
    Sessions {
        #[command(subcommand)]
        action: Option<SessionAction>,
        /// Print JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// Show each tool call, approval, file change and routing decision
    Audit {
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        #[arg(long, value_name = "ID")]
        run: Option<String>,
        /// tool, approval, file or route. May be repeated
        #[arg(long, value_delimiter = ',', value_parser = by_name::<AuditKind>)]
        kind: Vec<AuditKind>,
        /// A time or an age, such as 2026-12-31 or 2h
        #[arg(long, value_name = "WHEN")]
        since: Option<String>,
        /// Only the entries that have this text, such as a tool or a path
        #[arg(long, value_name = "TEXT")]
        matching: Option<String>,
        /// Of every folder
        #[arg(long)]
        all: bool,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// List each provider's models, with their prices
    Models {
        /// First fetch the latest prices and each provider's list
        #[arg(long)]
        refresh: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a folder of tasks on your models, and compare pass rate, cost, calls and time
    Eval {
        /// Each folder in it has a task.json, with `prompt` and `check`, and the project in files/
        folder: PathBuf,
        /// t1 (all on T1's model), t3 (all on T3's) or cascade. May be repeated [default: all]
        #[arg(long, value_delimiter = ',', value_parser = by_name::<cascade_engine::Policy>)]
        policy: Vec<cascade_engine::Policy>,
        /// Print one JSON object for each run
        #[arg(long)]
        json: bool,
    },
    /// Store the keys to providers
    Keys {
        #[command(subcommand)]
        action: KeyAction,
    },
    /// List the credentials that other agent CLIs have stored, or adopt one
    Link {
        /// Whose credential to adopt, such as anthropic or openai
        provider: Option<String>,
        /// Adopt a subscription's token, though its vendor's terms may forbid that
        #[arg(long)]
        accept_risk: bool,
    },
    /// Manage identities: prompts with default models
    Identity {
        #[command(subcommand)]
        action: IdentityAction,
    },
    /// Show settings and where they come from, or change one
    Config {
        /// Such as budget.dailyBudgetUsd
        key: Option<String>,
        #[arg(allow_hyphen_values = true)]
        value: Option<String>,
        /// Remove the key from your config
        #[arg(long, requires = "key", conflicts_with = "value")]
        unset: bool,
        /// Print the config's JSON Schema
        #[arg(long, conflicts_with = "key")]
        schema: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the folder's .cascade/config.json and the keys in its .env, and trust them as they are now
    Trust {
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Remove the copies of workspaces that commands run in
    Clean,
    /// Serve an editor, on stdio
    Lsp {
        /// Changes nothing; some clients pass it
        #[arg(long)]
        stdio: bool,
    },
}

#[derive(Args)]
pub(crate) struct RunOptions {
    /// Print the run's events, one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Write the changes without asking
    #[arg(long)]
    pub apply: bool,
    /// Allow what would be asked for, such as 'Bash(cargo *)'. May be repeated
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<Rule>,
    /// Carry out a team's plan unasked, whatever `planApproval` says
    #[arg(long)]
    pub approve_plan: bool,
    /// Run confined commands unasked, and write the changes if their checks pass
    #[arg(long)]
    pub auto: bool,
}

#[derive(Subcommand)]
pub(crate) enum SessionAction {
    /// List the folder's sessions, the newest first
    List,
    /// Find sessions by words in a title, a prompt or an answer
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Print a session as Markdown, or with --json as JSON
    Export { id: String },
    /// Give a session another title
    Rename { id: String, title: String },
    /// Delete a session, and all that only it uses
    Delete { id: String },
}

#[derive(Subcommand)]
pub(crate) enum KeyAction {
    /// Store a key in the system keyring or, with none, in an encrypted file
    Set {
        /// A type of provider, or the label of one in the config
        provider: String,
        /// [default: asked for, or read from stdin, which keeps it out of your shell's history]
        key: Option<String>,
    },
    /// Show which providers have a key, and where it is
    List,
    /// Remove a stored key
    Remove { provider: String },
}

#[derive(Subcommand)]
pub(crate) enum IdentityAction {
    /// Make one
    Create {
        #[arg(required_unless_present = "named")]
        name: Option<String>,
        /// In place of NAME
        #[arg(long = "name", value_name = "NAME", conflicts_with = "name")]
        named: Option<String>,
        /// What every agent is told, after its own prompt
        #[arg(long)]
        prompt: String,
        #[arg(long)]
        description: Option<String>,
        /// Its model for T1
        #[arg(long, value_name = "MODEL")]
        t1: Option<String>,
        /// Its model for T2
        #[arg(long, value_name = "MODEL")]
        t2: Option<String>,
        /// Its model for T3
        #[arg(long, value_name = "MODEL")]
        t3: Option<String>,
    },
    /// List them
    List,
    /// Remove one
    Remove { name: String },
}

fn by_name<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.to_lowercase().into_deserializer())
}
