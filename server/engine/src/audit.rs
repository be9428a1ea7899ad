//! What was done and who allowed it, read from the log.

use std::collections::HashMap;

use cascade_protocol::{
    AgentId, AuditEntry, AuditFilter, AuditKind, Event, EventKind, ToolState, wire_name,
};
use cascade_store::{LogFilter, Logged};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};
use serde_json::{Value, json};

use crate::log::drafts::LoggedFile;
use crate::{Engine, Error, Result, log, workspace_key};

const KINDS: &[(AuditKind, &[&str])] = &[
    (AuditKind::Tool, &["tool", "check"]),
    (AuditKind::Approval, &["approval"]),
    (AuditKind::File, &[log::FILES, log::DECISION]),
    (AuditKind::Route, &["route", "model", "failover", "escalation", "outcome"]),
];

impl Engine {
    /// Oldest first.
    pub async fn audit(&self, filter: AuditFilter) -> Result<Vec<AuditEntry>> {
        let is_wanted = |kind: &AuditKind| filter.kinds.is_empty() || filter.kinds.contains(kind);
        let is_named = filter.session_id.is_some() || filter.run_id.is_some();
        let query = LogFilter {
            workspace: self
                .folders
                .lock()
                .first()
                .map(|folder| workspace_key(folder))
                .filter(|_| !filter.all && !is_named),
            session: filter.session_id,
            run: filter.run_id,
            since: filter.since.as_deref().map_or(Ok(0), moment)?,
            kinds: KINDS
                .iter()
                .filter(|(kind, _)| is_wanted(kind))
                .flat_map(|(_, kinds)| kinds.iter().copied())
                .collect(),
        };
        let mut trail = Trail::default();
        self.store
            .read(move |tables| tables.find_entries(&query))
            .await?
            .into_iter()
            .for_each(|logged| trail.add(&logged));
        let words = filter.matching.unwrap_or_default().to_lowercase();
        trail.entries.retain(|entry| entry.summary.to_lowercase().contains(&words));
        Ok(trail.entries)
    }
}

/// In milliseconds since 1970.
fn moment(text: &str) -> Result<i64> {
    let ago = || {
        Some(ZonedDateTime::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp())
    };
    let local = || {
        Some(
            text.parse::<civil::DateTime>()
                .ok()?
                .to_zoned_datetime(TimeZone::system())
                .ok()?
                .timestamp(),
        )
    };
    let moment = text.parse::<Timestamp>().ok().or_else(local).or_else(ago);
    moment.map(Timestamp::as_millisecond).ok_or_else(|| {
        Error::Usage(format!("`{text}` is not a time. Write one such as 2h, 3d or 2026-12-31."))
    })
}

#[derive(Default)]
struct Trail {
    entries: Vec<AuditEntry>,
    /// Where each call that has not ended is listed. One that a kill cut short stays so.
    open_calls: HashMap<(AgentId, String, String), usize>,
}

impl Trail {
    fn add(&mut self, Logged { at, entry, .. }: &Logged) {
        let audited = |kind, summary: String, detail: Value| AuditEntry {
            at: *at,
            session_id: entry.session_id.clone(),
            run_id: entry.run_id.clone(),
            agent_id: entry
                .agent_id
                .clone()
                .or_else(|| detail["agentId"].as_str().map(|id| AgentId(id.to_owned()))),
            kind,
            summary,
            detail,
        };
        let detail: Value = serde_json::from_str(&entry.data).unwrap_or_default();
        if entry.kind == log::DECISION {
            let summary =
                ["action", "path"].map(|key| detail[key].as_str().unwrap_or_default()).join(" ");
            return self.entries.push(audited(AuditKind::File, summary, detail));
        }
        if entry.kind == log::FILES {
            // With no agent, they are the pending hunks that a run began with.
            let files: Vec<LoggedFile> = serde_json::from_value(detail)
                .ok()
                .filter(|_| entry.agent_id.is_some())
                .unwrap_or_default();
            return self.entries.extend(files.iter().map(|file| {
                let change = match (&file.base, &file.text, &file.moved_from) {
                    (_, None, _) => "the removal of".to_owned(),
                    (None, _, Some(from)) => format!("a move of {from} to"),
                    (None, ..) => "the new file".to_owned(),
                    _ => "an edit of".to_owned(),
                };
                audited(AuditKind::File, format!("drafted {change} {}", file.path), json!(file))
            }));
        }
        let Ok(Event { kind: event, .. }) = serde_json::from_value(detail.clone()) else { return };
        let (kind, summary) = match event {
            EventKind::Tool(tool) => {
                let state = if tool.state == ToolState::Running {
                    "did not end".to_owned()
                } else {
                    wire_name(tool.state)
                };
                let call = format!("{} {}", tool.name, tool.subject);
                let audited =
                    audited(AuditKind::Tool, format!("{}: {state}", call.trim_end()), detail);
                let key = (tool.agent_id, tool.call_id, call);
                match self.open_calls.remove(&key).filter(|_| tool.state != ToolState::Running) {
                    Some(index) => {
                        self.entries[index] = AuditEntry { at: self.entries[index].at, ..audited }
                    }
                    None => {
                        self.open_calls.insert(key, self.entries.len());
                        self.entries.push(audited);
                    }
                }
                return;
            }
            EventKind::Check { check, .. }
                if check.status != cascade_protocol::CheckStatus::Running =>
            {
                (AuditKind::Tool, format!("check {}: {}", check.command, wire_name(check.status)))
            }
            EventKind::Approval { title, decision, .. } => {
                (AuditKind::Approval, format!("{title} {}", wire_name(decision)))
            }
            EventKind::Escalation { from, to, cause, .. } => {
                (AuditKind::Route, format!("{} escalated to {}: {cause}", from.name(), to.name()))
            }
            EventKind::Outcome { model, passed, .. } => (
                AuditKind::Route,
                format!("{model} {} its first check", if passed { "passed" } else { "failed" }),
            ),
            EventKind::Route(cascade_protocol::Route { mode, tier, reasons, .. }) => (
                AuditKind::Route,
                format!("{} on {}: {}", wire_name(mode), tier.name(), reasons.join("; ")),
            ),
            EventKind::Model { tier, provider, model, reason } => {
                (AuditKind::Route, format!("{} is {provider}:{model}: {reason}", tier.name()))
            }
            EventKind::Failover { tier, from, to, cause } => {
                (AuditKind::Route, format!("{} went from {from} to {to}: {cause}", tier.name()))
            }
            _ => return,
        };
        self.entries.push(audited(kind, summary, detail));
    }
}
