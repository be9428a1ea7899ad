//! Runs as `$/progress`, which an editor shows with no plugin.

use std::collections::HashMap;
use std::time::Duration;

use cascade_protocol::{
    AgentState, Check, CheckStatus, Event, EventKind, RunId, RunStatus, ToolState,
};
use tokio::sync::watch;
use tower_lsp_server::Client;
use tower_lsp_server::gen_lsp_types::ProgressToken;

const CREATE_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Progress {
    client: Client,
    /// The latest message of each run. Dropping the sender ends its progress with that message.
    runs: HashMap<RunId, watch::Sender<String>>,
}

impl Progress {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, runs: HashMap::new() }
    }

    pub(crate) fn show(&mut self, event: &Event) {
        let message = match &event.kind {
            EventKind::Agent(agent) if agent.state == AgentState::Running => {
                format!("{} ({}, {})", agent.title, agent.tier, agent.model)
            }
            EventKind::Tool(tool) if tool.state == ToolState::Running => {
                format!("{} {}", tool.name, tool.subject)
            }
            EventKind::Check { check, .. } if check.status == CheckStatus::Running => {
                format!("checking: {}", check.command)
            }
            EventKind::Retry { cause, .. } => format!("asking again: {cause}"),
            EventKind::Finished(finished) if !finished.checks.iter().all(Check::holds) => {
                "done, but a check does not hold".to_owned()
            }
            EventKind::Finished(finished) => match finished.status {
                RunStatus::Done => "done".to_owned(),
                RunStatus::Cancelled => "cancelled".to_owned(),
                RunStatus::Failed | RunStatus::Budget => {
                    let word = if finished.cap.is_some() { "stopped" } else { "failed" };
                    format!("{word}: {}", finished.error.as_deref().unwrap_or_default())
                }
            },
            _ => return,
        };
        let start = || {
            let (sender, messages) = watch::channel(String::new());
            tokio::spawn(report(
                self.client.clone(),
                ProgressToken::String(event.run_id.0.clone()),
                messages,
            ));
            sender
        };
        self.runs.entry(event.run_id.clone()).or_insert_with(start).send_replace(message);
        if matches!(event.kind, EventKind::Finished(_)) {
            self.runs.remove(&event.run_id);
        }
    }
}

/// A task of its own, so that events do not wait for the editor to accept the token.
async fn report(client: Client, token: ProgressToken, mut messages: watch::Receiver<String>) {
    if !matches!(
        tokio::time::timeout(CREATE_TIMEOUT, client.create_work_done_progress(token.clone())).await,
        Ok(Ok(()))
    ) {
        return;
    }
    let progress = client.progress(token, "Cascade").with_cancel_button().begin().await;
    let mut message = String::new();
    while messages.changed().await.is_ok() {
        message.clone_from(&messages.borrow_and_update());
        progress.report_with_message(&message, None).await;
    }
    progress.finish_with_message(message).await;
}
