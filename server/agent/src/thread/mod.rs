//! An agent's messages. They only grow, which keeps provider caches warm, until they no longer fit.

mod compact;
mod digest;
mod notes;

use std::sync::Arc;

use cascade_models::{Message, ToolCall, ToolResult};

use crate::Record;
pub(crate) use digest::clip_middle;
pub use notes::Notes;

/// A path from the session's own conversation, which is the empty one, through the calls that
/// hired each agent. It is the same when a run is continued.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ThreadId(pub String);

impl ThreadId {
    pub fn child(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(parent, _)| Self(parent.to_owned()))
    }
}

#[derive(Clone, Default)]
pub struct Thread {
    pub messages: Vec<Arc<Message>>,
    pub notes: Notes,
}

impl Thread {
    /// From messages as they were logged: results come as their calls end, a call that was made
    /// again has two, and one that a kill or a full disk cut short has none. Providers refuse all that.
    pub fn mended(logged: Vec<Message>, notes: Notes) -> Self {
        let (mut messages, mut open) = (Vec::new(), Vec::<ToolResult>::new());
        for message in logged {
            if let Message::Tool(result) = message {
                open.iter_mut()
                    .find(|open| open.uid == result.uid)
                    .into_iter()
                    .for_each(|open| *open = result.clone());
                continue;
            }
            messages.extend(open.drain(..).map(|result| Arc::new(Message::Tool(result))));
            match &message {
                Message::Assistant(_) if messages.is_empty() => continue,
                Message::Assistant(reply) => open.extend(reply.calls.iter().map(unfinished)),
                _ => {}
            }
            messages.push(Arc::new(message));
        }
        messages.extend(open.into_iter().map(|result| Arc::new(Message::Tool(result))));
        Self { messages, notes }
    }

    pub fn has_reply(&self) -> bool {
        self.messages.iter().any(|message| matches!(**message, Message::Assistant(_)))
    }

    pub fn bytes(&self) -> usize {
        self.messages.iter().map(|message| message.bytes()).sum()
    }

    /// What puts this thread in place of whatever the log has.
    pub fn records(&self) -> Vec<Record> {
        let messages = self.messages.iter().cloned().map(Record::Message);
        [Record::Reset, Record::Notes(self.notes.clone())].into_iter().chain(messages).collect()
    }

    /// Signatures cover all that came before them, so none survives a change.
    pub(crate) fn drop_reasoning(&mut self) {
        for message in self.messages.iter_mut().filter(|message| message.native().is_some()) {
            if let Message::Assistant(reply) = Arc::make_mut(message) {
                reply.native = None;
            }
        }
    }

    /// Whether a run that is continued would make some of the last calls again.
    /// It has been asked something, and its reply has not come in full.
    pub fn awaits_reply(&self) -> bool {
        !self.messages.is_empty() && !self.has_open_calls()
    }

    pub(crate) fn has_open_calls(&self) -> bool {
        self.messages[self.newest_step()..]
            .iter()
            .any(|message| matches!(&**message, Message::Tool(result) if result.is_unfinished))
    }

    /// Where the last prompt or reply is.
    pub(crate) fn newest_step(&self) -> usize {
        self.messages
            .iter()
            .rposition(|message| !matches!(**message, Message::Tool(_)))
            .unwrap_or(0)
    }
}

pub(crate) const STOPPED: &str = "The run was stopped before this call ended.";

fn unfinished(call: &ToolCall) -> ToolResult {
    ToolResult { is_unfinished: true, ..call.result(format!("Error: {STOPPED}"), true) }
}
