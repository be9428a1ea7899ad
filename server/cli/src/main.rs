//! The `cascade` binary: arguments and wiring.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use cascade_engine::Home;
use cascade_protocol::config::Rule;
use cascade_protocol::{Mode, ProposalId, RunParams, SessionId, Tier};
use cascade_terminal::{RunOptions, Terminal, report_error};
use clap::{Args, Parser, Subcommand};
use serde::de::{DeserializeOwned, IntoDeserializer};
use tracing::Level;

/// A team of coding agents behind any editor. Agents propose, and you keep typing.
#[derive(Parser)]
#[command(name = "cascade", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve an editor, on stdio
    Lsp {
        /// Changes nothing; some clients pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Run one prompt, and print the answer and the proposed diff
    Run {
        /// What to do. Files that it names, or @mentions, are sent along
        prompt: String,
        #[command(flatten)]
        folder: Folder,
        /// auto, ask (change nothing), solo (one agent) or team
        #[arg(long, value_parser = by_name::<Mode>)]
        mode: Option<Mode>,
        /// Where a single agent runs: t1, t2 or t3
        #[arg(long, value_parser = by_name::<Tier>)]
        tier: Option<Tier>,
        /// Follow up on this session, and build on its pending changes
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// Print the run's events, one JSON object a line
        #[arg(long)]
        json: bool,
        /// Write the changes without asking
        #[arg(long)]
        apply: bool,
        /// Allow what would be asked for, such as 'Bash(cargo *)'. May be repeated
        #[arg(long, value_name = "RULE")]
        allow: Vec<Rule>,
        /// Run confined commands unasked, and write the changes if their checks pass
        #[arg(long)]
        auto: bool,
    },
    /// Remove the copies of workspaces that commands run in
    Clean,
    /// Write a proposal's pending changes to the disk
    Apply {
        /// The proposal's id [default: the folder's newest]
        proposal: Option<String>,
        #[command(flatten)]
        folder: Folder,
    },
    /// Show the folder's .cascade/config.json, and trust it as it is now
    Trust {
        #[command(flatten)]
        folder: Folder,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
struct Folder {
    /// The folder to work in
    #[arg(long, short, value_name = "PATH", default_value = ".")]
    workspace: PathBuf,
}

impl Folder {
    async fn open(self, home: Home) -> Result<Terminal, Box<dyn Error>> {
        if !self.workspace.is_dir() {
            return Err(format!(
                "{} is not a folder. Give -w one that exists.",
                self.workspace.display()
            )
            .into());
        }
        Ok(Terminal::open(home, std::path::absolute(self.workspace)?).await?)
    }
}

fn by_name<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.to_lowercase().into_deserializer())
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == cascade_engine::SUPERVISE) {
        return cascade_engine::supervise();
    }
    let command = Cli::parse().command;
    let level = std::env::var("CASCADE_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(Level::WARN);
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).init();

    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(execute(command));
        // A thread may be waiting for input that will never come.
        runtime.shutdown_background();
        outcome
    });
    match outcome.inspect_err(|error| report_error(&error.to_string())) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

async fn execute(command: Command) -> Result<bool, Box<dyn Error>> {
    let home = Home::find()?;
    Ok(match command {
        Command::Lsp { stdio: _ } => cascade_lsp::serve(home).await,
        Command::Run { prompt, folder, mode, tier, session, json, apply, allow, auto } => {
            let params = RunParams {
                prompt,
                mode,
                tier,
                session_id: session.map(SessionId),
                ..RunParams::default()
            };
            folder.open(home).await?.run(params, RunOptions { json, apply, allow, auto }).await?
        }
        Command::Clean => Folder { workspace: ".".into() }.open(home).await?.clean().await?,
        Command::Apply { proposal, folder } => {
            folder.open(home).await?.apply(proposal.map(ProposalId)).await?
        }
        Command::Trust { folder, yes } => folder.open(home).await?.trust(yes).await?,
    })
}
