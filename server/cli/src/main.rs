//! The `cascade` binary: from arguments to a front end.

mod arguments;

use std::error::Error;
use std::process::ExitCode;

use cascade_engine::{Home, Identity};
use cascade_protocol::config::SCHEMA;
use cascade_protocol::{AuditFilter, ProposalId, RunId, RunParams, SessionId};
use cascade_terminal::{Prompt, RunOptions, Terminal, report_error};
use clap::Parser;
use tracing::Level;

use arguments::{Cli, Command, IdentityAction, KeyAction, SessionAction};

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == cascade_engine::SUPERVISE) {
        return cascade_engine::supervise();
    }
    let cli = Cli::parse();
    let level = std::env::var("CASCADE_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(Level::WARN);
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).init();

    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(execute(cli));
        // A thread may be waiting for input that will never come.
        runtime.shutdown_background();
        outcome
    });
    match outcome.inspect_err(|error| report_error(&error.to_string())) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

async fn execute(Cli { workspace, command }: Cli) -> Result<bool, Box<dyn Error>> {
    let home = Home::find()?;
    if matches!(command, Command::Lsp { .. }) {
        return Ok(cascade_lsp::serve(home).await);
    }
    if !workspace.is_dir() {
        return Err(
            format!("{} is not a folder. Give -w one that exists.", workspace.display()).into()
        );
    }
    let terminal = Terminal::open(home, std::path::absolute(workspace)?).await?;
    let outcome = at_terminal(&terminal, command).await;
    terminal.close().await;
    Ok(outcome?)
}

async fn at_terminal(terminal: &Terminal, command: Command) -> cascade_engine::Result<bool> {
    match command {
        Command::Lsp { .. } => Ok(false),
        Command::Run { prompt, mode, tier, session, image, plan, identity, options } => {
            let params = RunParams {
                prompt,
                mode,
                tier,
                session_id: session.map(SessionId),
                plan: plan.then_some(true),
                ..RunParams::default()
            };
            terminal.run(Prompt { params, images: image, identity }, options.into()).await
        }
        Command::Continue { session, raise, options } => {
            terminal.resume(session.map(SessionId), raise, options.into()).await
        }
        Command::Apply { proposal } => terminal.apply(proposal.map(ProposalId)).await,
        Command::Sessions { action, json } => match action.unwrap_or(SessionAction::List) {
            SessionAction::List => terminal.show("/sessions", None, json).await,
            SessionAction::Search { words } => {
                terminal.show(&format!("/sessions search {}", words.join(" ")), None, json).await
            }
            SessionAction::Export { id } => {
                terminal
                    .show(if json { "/export json" } else { "/export" }, Some(SessionId(id)), false)
                    .await
            }
            SessionAction::Rename { id, title } => {
                terminal.show(&format!("/sessions rename {title}"), Some(SessionId(id)), json).await
            }
            SessionAction::Delete { id } => {
                terminal.show(&format!("/sessions delete {id}"), None, json).await
            }
        },
        Command::Audit { session, run, kind, since, matching, all, json } => {
            let filter = AuditFilter {
                session_id: session.map(SessionId),
                run_id: run.map(RunId),
                kinds: kind,
                since,
                matching,
                all,
            };
            terminal.audit(filter, json).await
        }
        Command::Models { refresh, json } => {
            terminal.show(if refresh { "/models refresh" } else { "/models" }, None, json).await
        }
        Command::Keys { action: KeyAction::Set { provider, key } } => {
            terminal.set_key(provider, key).await
        }
        Command::Keys { action: KeyAction::List } => terminal.list_keys(),
        Command::Keys { action: KeyAction::Remove { provider } } => {
            terminal.remove_key(provider).await
        }
        Command::Link { provider, accept_risk } => terminal.link(provider, accept_risk).await,
        Command::Identity {
            action: IdentityAction::Create { name, named, prompt, description, t1, t2, t3 },
        } => {
            let models = [("t1", t1), ("t2", t2), ("t3", t3)]
                .into_iter()
                .filter_map(|(tier, model)| Some((tier.to_owned(), model?)));
            let (name, description) =
                (name.or(named).unwrap_or_default(), description.unwrap_or_default());
            terminal
                .create_identity(Identity { name, description, models: models.collect(), prompt })
                .await
        }
        Command::Identity { action: IdentityAction::List } => {
            terminal.show("/identity", None, false).await
        }
        Command::Identity { action: IdentityAction::Remove { name } } => {
            terminal.remove_identity(&name).await
        }
        Command::Config { schema: true, .. } => Ok(cascade_terminal::print_exactly(SCHEMA)),
        Command::Config { key, value, unset, json, .. } => {
            let words = ["/config".to_owned()]
                .into_iter()
                .chain(unset.then(|| "unset".to_owned()))
                .chain(key)
                .chain(value);
            terminal.show(&Vec::from_iter(words).join(" "), None, json).await
        }
        Command::Trust { yes } => terminal.trust(yes).await,
        Command::Eval { folder, policy, json } => terminal.eval(&folder, policy, json).await,
        Command::Clean => terminal.clean().await,
    }
}

impl From<arguments::RunOptions> for RunOptions {
    fn from(
        arguments::RunOptions { json, apply, allow, auto, approve_plan }: arguments::RunOptions,
    ) -> Self {
        Self { allow, auto, approve_plan, json, apply }
    }
}
