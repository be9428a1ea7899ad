//! An agent's messages. They only grow, which keeps provider caches warm, until they no longer fit.

use std::sync::Arc;

use cascade_models::{Message, ToolResult};

use cascade_text::lines::clip;

use crate::calls::CANCELLED;
use crate::{ReadLog, Record, ToolContext};

const DROPPED: &str = "[Dropped to make room. Call again if you need it.]";

/// What a follow-up's top agent takes over from the session.
#[derive(Default)]
pub struct Inheritance {
    pub messages: Vec<Arc<Message>>,
    pub read: ReadLog,
}

/// A call's arguments are kept up to this size, which is room for a path or a pattern.
const SMALL_BYTES: usize = 300;

fn without_bulk(message: &Message) -> Option<Message> {
    match message {
        Message::User { .. } => None,
        Message::Tool(result) => {
            Some(Message::Tool(ToolResult { text: DROPPED.to_owned(), ..result.clone() }))
        }
        Message::Assistant(reply) => {
            let mut reply = reply.clone();
            for call in reply.calls.iter_mut().filter(|call| call.arguments.len() > SMALL_BYTES) {
                call.arguments = serde_json::json!({ "dropped_to_make_room": clip(&call.arguments, SMALL_BYTES / 3) }).to_string();
            }
            if reply.calls.iter().any(|call| call.in_text) {
                reply.text = reply.text.lines().next().unwrap_or_default().to_owned();
            }
            Some(Message::Assistant(reply))
        }
    }
}

pub(crate) struct History {
    context: Arc<ToolContext>,
    messages: Vec<Arc<Message>>,
    /// How many of them are from earlier runs.
    inherited: usize,
}

impl History {
    pub(crate) fn new(context: Arc<ToolContext>) -> Self {
        Self { context, messages: Vec::new(), inherited: 0 }
    }

    pub(crate) fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    pub(crate) fn inherit(&mut self, messages: Vec<Arc<Message>>) {
        self.messages = messages;
        // A run that was killed leaves calls with no result, and providers refuse those.
        let answered = self
            .messages
            .iter()
            .rev()
            .take_while(|message| matches!(***message, Message::Tool(_)))
            .count();
        if let Some(Message::Assistant(reply)) =
            self.messages.iter().nth_back(answered).cloned().as_deref()
        {
            for call in reply.calls.iter().skip(answered) {
                self.push(Message::Tool(ToolResult {
                    call_id: call.id.clone(),
                    name: call.name.clone(),
                    text: CANCELLED.to_owned(),
                    is_error: true,
                }));
            }
        }
        self.inherited = self.messages.len();
    }

    pub(crate) fn push(&mut self, message: Message) {
        let message = Arc::new(message);
        self.record(Record::Message(message.clone()));
        self.messages.push(message);
    }

    /// Past `limit`, drops the bulk of old calls and results, and then earlier runs. The task and the
    /// newest step stay. Returns the size that is left.
    pub(crate) fn fit(&mut self, limit: usize) -> usize {
        let before: usize = self.messages.iter().map(|message| message.bytes()).sum();
        if before <= limit {
            return before;
        }
        // Well below the limit, so that the cache is not broken again at the next step.
        let (goal, mut bytes) = (limit * 2 / 3, before);
        let newest = self
            .messages
            .iter()
            .rposition(|message| !matches!(**message, Message::Tool(_)))
            .unwrap_or(0);
        for message in &mut self.messages[..newest] {
            if let Some(smaller) = without_bulk(message)
                .filter(|smaller| bytes > goal && smaller.bytes() < message.bytes())
            {
                bytes -= message.bytes() - smaller.bytes();
                *message = Arc::new(smaller);
            }
        }
        let is_over = bytes > limit;
        let mut cut = 0;
        // A cut is made only before a user's message, so that no call is parted from its result.
        while is_over
            && cut < self.inherited
            && (bytes > goal || !matches!(*self.messages[cut], Message::User { .. }))
        {
            bytes -= self.messages[cut].bytes();
            cut += 1;
        }
        self.messages.drain(..cut);
        self.inherited -= cut;

        if bytes < before {
            self.record(Record::Reset);
            self.messages.iter().for_each(|message| self.record(Record::Message(message.clone())));
        }
        bytes
    }

    fn record(&self, record: Record) {
        self.context.run.host.record(&self.context.agent_id, record);
    }
}
