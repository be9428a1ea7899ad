//! The event log's entries: how events and records go in, and how a session's state comes back out.

pub(crate) mod drafts;

use cascade_agent::{Notes, Record, Thread, ThreadId};
use cascade_protocol::{AgentId, Event, EventKind, Finished, RunId, SessionId};
use cascade_store::{LogEntry, Logged, Result, StoredRun, Tables};
use serde::Serialize;
use serde_json::json;

/// The kinds of entry in a thread. An event's kind is its type.
pub(crate) const PROMPT: &str = "prompt";
pub(crate) const MESSAGE: &str = "message";
const RESET: &str = "reset";
const NOTES: &str = "notes";
pub(crate) const FILES: &str = "files";
const HANDED_OVER: &str = "handedOver";

/// Hunks that were applied, undone or rejected. It belongs to no thread and no run.
pub(crate) const DECISION: &str = "decision";

/// Whose entries they are.
#[derive(Clone)]
pub(crate) struct Author {
    pub session: SessionId,
    pub run: Option<RunId>,
    pub agent: Option<AgentId>,
}

impl Author {
    pub(crate) fn of_session(session: &SessionId) -> Self {
        Self { session: session.clone(), run: None, agent: None }
    }

    pub(crate) fn append(
        &self,
        tables: &Tables<'_>,
        thread: Option<&ThreadId>,
        kind: &str,
        data: &impl Serialize,
    ) -> Result<i64> {
        tables.append(&LogEntry {
            session_id: self.session.clone(),
            run_id: self.run.clone(),
            agent_id: self.agent.clone(),
            thread: thread.map(|thread| thread.0.clone()),
            kind: kind.to_owned(),
            data: serde_json::to_string(data)?,
        })
    }

    pub(crate) fn append_event(&self, tables: &Tables<'_>, event: &Event) -> Result<()> {
        let data = serde_json::to_value(event)?;
        let id = self.append(tables, None, data["type"].as_str().unwrap_or_default(), &data)?;
        match &event.kind {
            EventKind::Finished(finished) => tables.finish_run(&event.run_id, id, &finished.answer),
            EventKind::Outcome { model, passed, .. } => tables.add_outcome(model, *passed),
            _ => Ok(()),
        }
    }

    pub(crate) fn append_records(
        &self,
        tables: &Tables<'_>,
        thread: &ThreadId,
        records: &[Record],
    ) -> Result<()> {
        let thread = Some(thread);
        for record in records {
            match record {
                Record::Prompt { system, tools } => {
                    // Every agent of a role has the same one, so it is kept once, like a file.
                    let prompt = json!({ "system": system, "tools": tools }).to_string();
                    self.append(
                        tables,
                        thread,
                        PROMPT,
                        &tables.add_text(&self.session, &prompt.into())?,
                    )
                }
                Record::Message(message) => self.append(tables, thread, MESSAGE, message),
                Record::Reset => self.append(tables, thread, RESET, &()),
                Record::Notes(notes) => self.append(tables, thread, NOTES, notes),
                Record::Files(files) => self.append(
                    tables,
                    thread,
                    FILES,
                    &drafts::store(tables, &self.session, files)?,
                ),
                Record::HandedOver => self.append(tables, thread, HANDED_OVER, &()),
            }?;
        }
        Ok(())
    }
}

/// As it stood after the entry `until`, or as it stands.
pub(crate) fn thread(
    tables: &Tables<'_>,
    session: &SessionId,
    thread: &ThreadId,
    until: Option<i64>,
) -> Result<Thread> {
    let (mut messages, mut notes) = (Vec::new(), Notes::default());
    for (kind, data) in tables.thread(session, &thread.0, RESET, until.unwrap_or(i64::MAX))? {
        match &*kind {
            MESSAGE => messages.push(serde_json::from_str(&data)?),
            NOTES => notes.absorb(serde_json::from_str(&data)?),
            _ => {}
        }
    }
    Ok(Thread::mended(messages, notes))
}

/// What the user added to the session's last turn that has ended.
pub(crate) fn last_steers(tables: &Tables<'_>, session: &SessionId) -> Result<Vec<String>> {
    let steer = |data: String| match serde_json::from_str(&data) {
        Ok(EventKind::Steer { prompt, agent_id: None }) => Some(prompt),
        _ => None,
    };
    Ok(tables.events_of_last_turn(session, "steer")?.into_iter().filter_map(steer).collect())
}

/// Those that this version knows.
pub(crate) fn events(log: &[Logged]) -> impl DoubleEndedIterator<Item = Event> {
    let events = log.iter().filter(|logged| logged.entry.thread.is_none());
    events.filter_map(|logged| serde_json::from_str(&logged.entry.data).ok())
}

pub(crate) fn finished(run: &StoredRun) -> Option<Finished> {
    serde_json::from_str(&run.finished.as_ref()?.1).ok()
}
