//! The event log's entries: how a run's records go in, and how a session's state comes back out.

use std::collections::HashSet;

use cascade_agent::{Inheritance, Record};
use cascade_protocol::{AgentId, Event, EventKind, RunId, SessionId};
use cascade_store::{LogEntry, Result, Tables};
use cascade_text::Rope;
use serde_json::json;

const EVENT: &str = "event";
const PROMPT: &str = "prompt";
const MESSAGE: &str = "message";
const RESET: &str = "reset";
const FILES: &str = "files";
const READ: &str = "read";

pub(crate) fn append_event(tables: &Tables<'_>, event: &Event) -> Result<()> {
    tables.append(
        &event.run_id,
        &LogEntry { agent_id: None, kind: EVENT.to_owned(), data: serde_json::to_string(event)? },
    )
}

pub(crate) fn append_record(
    tables: &Tables<'_>,
    run: &RunId,
    agent: AgentId,
    record: Record,
) -> Result<()> {
    let (kind, data) = match record {
        Record::Prompt { system, tools } => {
            // Every agent of a role has the same one, so it is kept once, like a file.
            let prompt = json!({ "system": system, "tools": tools }).to_string();
            (PROMPT, json!(tables.add_text(&prompt.into())?).to_string())
        }
        Record::Message(message) => (MESSAGE, serde_json::to_string(&message)?),
        Record::Reset => (RESET, "null".to_owned()),
        Record::Read(files) => (READ, serde_json::to_string(&files)?),
        Record::Files(files) => {
            let hash =
                |text: &Option<Rope>| text.as_ref().map(|text| tables.add_text(text)).transpose();
            let mut entries = Vec::new();
            for file in files {
                entries.push(json!({
                    "path": file.path.name(),
                    "movedFrom": file.moved_from.as_ref().map(|path| path.name()),
                    "base": hash(&file.base)?,
                    "text": hash(&file.text)?,
                    "executable": file.executable,
                }));
            }
            (FILES, serde_json::to_string(&entries)?)
        }
    };
    tables.append(run, &LogEntry { agent_id: Some(agent), kind: kind.to_owned(), data })
}

/// The conversation of the session's top agents, from the log alone.
pub(crate) fn inheritance(tables: &Tables<'_>, session: &SessionId) -> Result<Inheritance> {
    let (mut inheritance, mut top_agents) = (Inheritance::default(), HashSet::new());
    for LogEntry { agent_id, kind, data } in tables.session_log(session)? {
        match &*kind {
            EVENT => {
                if let Ok(Event { kind: EventKind::Agent(agent), .. }) = serde_json::from_str(&data)
                    && agent.parent_id.is_none()
                {
                    top_agents.insert(agent.agent_id);
                }
            }
            _ if agent_id.is_none_or(|agent| !top_agents.contains(&agent)) => {}
            MESSAGE => inheritance.messages.push(serde_json::from_str(&data)?),
            RESET => inheritance.messages.clear(),
            READ => inheritance.read = serde_json::from_str(&data)?,
            _ => {}
        }
    }
    Ok(inheritance)
}
