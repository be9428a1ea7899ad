//! `shell` and `run_code`, which differ only in how they spell a command.

use std::sync::Arc;
use std::time::Duration;

use cascade_agent::{Effect, Reach, Tool, ToolContext, ToolOutput, blocking, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;
use cascade_workspace::{Command, Effects, Ran};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use crate::{lint_config, object};

const DEFAULT_TIMEOUT_S: f64 = 120.0;
const MAX_TIMEOUT_S: f64 = 3600.0;
const MAX_OUTPUT_BYTES: usize = 16 * 1024;
const FILES_NAMED: usize = 30;

pub(crate) struct Shell;

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout_s: Option<f64>,
    network: Option<bool>,
    real_tree: Option<bool>,
    background: Option<Background>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a name for the command")]
enum Background {
    Named(String),
    Unnamed(bool),
}

impl Tool for Shell {
    fn spec(&self, _: EditForm) -> ToolSpec {
        ToolSpec {
            name: "shell",
            description: "Run bash in a sandboxed copy of the draft, with no stdin; changes to unignored files join the draft. \
                          network and real_tree (the user's own folder) need their consent. background is a name to leave it running under.",
            parameters: object(
                json!({ "command": "string", "timeout_s?": "integer", "network?": "boolean", "real_tree?": "boolean", "background?": "string" }),
            ),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Runs
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        let call = call.clone();
        async move {
            let Arguments { command, timeout_s, network, real_tree, background } = parse_arguments(&call.arguments)?;
            let command = Command { network: network == Some(true), ..Command::script(&command, timeout(timeout_s)) };
            let name = match background {
                Some(Background::Named(name)) if !name.is_empty() => Some(name),
                Some(Background::Unnamed(true)) => Some(call.id.clone()),
                _ => None,
            };
            match (name, real_tree == Some(true)) {
                (None, false) => run_on_draft(context, &call, command).await,
                (None, true) => run_in_real_tree(&context, &call, &command).await,
                (Some(name), false) => start(&context, &call, &name, command).await,
                (Some(_), true) => Err("A command in the real tree cannot be left running. Leave out background or real_tree.".into()),
            }
        }
        .boxed()
    }
}

pub(crate) fn timeout(seconds: Option<f64>) -> Duration {
    Duration::from_secs_f64(
        seconds.filter(|seconds| *seconds > 0.0).unwrap_or(DEFAULT_TIMEOUT_S).min(MAX_TIMEOUT_S),
    )
}

pub(crate) fn output_limit(context: &ToolContext) -> usize {
    MAX_OUTPUT_BYTES.min(context.result_bytes / 2)
}

async fn permit(
    context: &ToolContext,
    call: &ToolCall,
    command: &Command,
) -> cascade_agent::Permit {
    context
        .run
        .permit_command(
            &context.asker,
            &call.name,
            &command.text,
            if command.network { Reach::Network } else { Reach::Shadow },
        )
        .await
}

pub(crate) async fn run_on_draft(
    context: Arc<ToolContext>,
    call: &ToolCall,
    command: Command,
) -> ToolOutput {
    permit(&context, call, &command).await?;
    let (run, shell) = (context.run.clone(), context.run.shell());
    let (ran, effects) =
        shell.work(&context.draft, &command, &context.desk.cancel, &run.streamer(&call.id)).await?;
    let limit = output_limit(&context);
    let mut notes = blocking(move || take_into_draft(&context, effects)).await;
    if !ran.exit.is_success()
        && !command.network
        && run.level().await.is_confined()
        && shell.obstacle(&ran.output.text(limit)).is_some()
    {
        notes.push("The sandbox may have blocked it: it has no network, and sees little outside the workspace.".to_owned());
    }
    report(&ran, limit, &notes)
}

async fn run_in_real_tree(context: &ToolContext, call: &ToolCall, command: &Command) -> ToolOutput {
    context.run.permit_command(&context.asker, &call.name, &command.text, Reach::RealTree).await?;
    report(&context.run.in_real_tree(command, &call.id).await?, output_limit(context), &[])
}

async fn start(context: &ToolContext, call: &ToolCall, name: &str, command: Command) -> ToolOutput {
    permit(context, call, &command).await?;
    let shell = context.run.shell();
    context
        .run
        .cancel
        .run_until_cancelled(shell.start(name, &context.draft, command))
        .await
        .ok_or("The run was stopped.")??;
    Ok(format!(
        "{}\n[It sees the draft as it is now; start it again after edits. shell_logs reads or stops it.]",
        shell.bench().logs(name, output_limit(context))?.trim_end()
    ))
}

/// Returns what the model should know of it.
fn take_into_draft(
    context: &ToolContext,
    Effects { files, mut left_behind, installed }: Effects,
) -> Vec<String> {
    let mut changed = Vec::new();
    for effect in files {
        let name =
            format!("{}{}", effect.path, if effect.text.is_none() { " (deleted)" } else { "" });
        let consent = lint_config::require_consent(context, &effect.path, || {
            format!("A command changed {name}")
        });
        match consent.and_then(|()| Ok(effect.apply_to(&context.draft)?)) {
            Ok(()) => changed.push(name),
            Err(error) => left_behind.push(error.0),
        }
    }
    let listed = |items: &[String], joint| {
        items[..items.len().min(FILES_NAMED)].join(joint)
            + if items.len() > FILES_NAMED { " …" } else { "" }
    };
    let notes = [
        (!changed.is_empty()).then(|| format!("Changed in the draft: {}", listed(&changed, ", "))),
        (!left_behind.is_empty())
            .then(|| format!("Not taken into the draft: {}", listed(&left_behind, " "))),
        installed.then(|| "The changes to installed packages last for this session.".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

fn report(ran: &Ran, limit: usize, notes: &[String]) -> ToolOutput {
    let output = ran.output.text(limit);
    let notes: String = notes.iter().map(|note| format!("\n[{note}]")).collect();
    let text = format!("{}\n{}", ran.exit, output.trim_end()).trim_end().to_owned() + &notes;
    if ran.exit.is_success() { Ok(text) } else { Err(text.into()) }
}
