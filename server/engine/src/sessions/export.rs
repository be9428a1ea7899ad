//! A session as a document.

use std::sync::Arc;

use cascade_protocol::{EventKind, SessionId, ToolState, wire_name};
use cascade_store::Logged;
use serde_json::{Value, json};

use super::browse::turn_of;
use crate::markdown::{code, local_time, quote, status_word};
use crate::{Engine, Result, log};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Markdown,
    Json,
}

impl Engine {
    /// A file name, and the text. Turns that were rewound are left out.
    pub(crate) async fn export(
        self: &Arc<Self>,
        id: &SessionId,
        format: Format,
    ) -> Result<(String, String)> {
        let (session, runs) = self.session_and_runs(id).await?;
        let read = move |tables: &cascade_store::Tables<'_>| {
            runs.into_iter().map(|run| Ok((tables.run_log(&run.id)?, run))).collect()
        };
        let runs: Vec<_> = self.store.read(read).await?;
        if format == Format::Json {
            let turn = |(entries, run): &(Vec<Logged>, _)| {
                let mut turn = json!(turn_of(run));
                (turn["events"], turn["messages"]) =
                    (json!(Vec::from_iter(log::events(entries))), messages(entries));
                turn
            };
            let turns = Vec::from_iter(runs.iter().map(turn));
            let document = json!({ "sessionId": id, "title": session.title, "workspace": session.workspace, "turns": turns });
            return Ok((format!("session-{id}.json"), format!("{document:#}\n")));
        }

        let mut parts = vec![
            format!("# {}", code(&session.title)),
            format!("Session {id} in {}", code(&session.workspace)),
        ];
        for (number, (entries, run)) in (1..).zip(&runs) {
            parts.extend([
                format!("## Turn {number}, {}", local_time(run.created_at)),
                quote(&run.prompt),
            ]);
            let steps = Vec::from_iter(log::events(entries).filter_map(|event| match event.kind {
                EventKind::Tool(tool)
                    if tool.state != ToolState::Running && tool.name != "finish" =>
                {
                    let failed = if tool.state == ToolState::Failed { " (failed)" } else { "" };
                    Some(format!(
                        "- {}{failed}",
                        code(format!("{} {}", tool.name, tool.subject).trim_end())
                    ))
                }
                EventKind::Steer { prompt, .. } => Some(format!("- You added: {}", code(&prompt))),
                _ => None,
            }));
            parts.push(steps.join("\n"));
            if let Some(finished) = log::finished(run) {
                parts.extend([
                    finished.answer,
                    finished.error.as_deref().map(quote).unwrap_or_default(),
                ]);
                let checks = finished.checks.iter().map(|check| {
                    format!("- Check {}: {}", code(&check.command), wire_name(check.status))
                });
                parts.push(Vec::from_iter(checks).join("\n"));
                parts.push(format!(
                    "*{} · {}*",
                    status_word(Some(finished.status)),
                    finished.receipt.summary
                ));
            }
        }
        parts.retain(|part| !part.trim().is_empty());
        Ok((format!("session-{id}.md"), parts.join("\n\n") + "\n"))
    }
}

/// Without the providers' opaque parts, which are of no use to anyone else.
fn messages(entries: &[Logged]) -> Value {
    let message = |Logged { entry, .. }: &Logged| {
        let mut message: serde_json::Map<_, _> = serde_json::from_str(&entry.data).ok()?;
        message.shift_remove("native");
        message.insert("agentId".to_owned(), json!(entry.agent_id));
        Some(message)
    };
    entries.iter().filter(|logged| logged.entry.kind == log::MESSAGE).filter_map(message).collect()
}
