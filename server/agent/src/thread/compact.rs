//! Making a thread fit: old tool output goes first, then old messages give way to a digest, and last
//! the newest step is cut. No call is ever parted from its result.

use std::sync::Arc;

use cascade_models::{Message, ToolCall, ToolResult};
use cascade_text::lines::clip;
use serde_json::{Value, json};

use super::Thread;
use super::digest::{self, Room, clip_middle};

const DROPPED: &str = "[Dropped to make room. Call again if you need it.]";

/// A call's arguments are kept up to this size, which is room for a path or a pattern.
const SMALL_BYTES: usize = 300;

/// What `/compact` leaves of a conversation beside the user's instructions, which stay whole.
const DIGEST_BYTES: usize = 12 * 1024;

impl Thread {
    /// Past `limit`, shrinks to well below it, so that the cache is not broken again at the next step.
    /// The last `pinned` messages stay as they are. True if anything changed.
    pub(crate) fn fit(&mut self, limit: usize, pinned: usize) -> bool {
        let before = self.bytes();
        if before <= limit {
            return false;
        }
        let (goal, mut bytes) = (limit * 2 / 3, before);
        let newest = self.newest_step().min(self.messages.len().saturating_sub(pinned));
        for message in &mut self.messages[..newest] {
            let smaller = (bytes > goal).then(|| without_bulk(message)).flatten();
            if let Some(smaller) = smaller.filter(|smaller| smaller.bytes() < message.bytes()) {
                bytes -= message.bytes() - smaller.bytes();
                *message = Arc::new(smaller);
            }
        }
        if bytes > limit * 5 / 6 {
            let starts_step = |message: &Message| !matches!(message, Message::Tool(_));
            let (mut cut, room) = (0, Room::within(limit));
            let tail = goal
                .saturating_sub(room.rest + self.instruction_bytes().min(room.instructions))
                .min(goal / 2);
            while cut < newest && (bytes > tail || !starts_step(&self.messages[cut])) {
                bytes -= self.messages[cut].bytes();
                cut += 1;
            }
            self.digest_up_to(cut, room);
        }
        if pinned == 0 && self.bytes() > limit {
            self.cut_newest_step(limit);
        }
        let has_shrunk = self.bytes() < before;
        if has_shrunk {
            self.drop_reasoning();
        }
        has_shrunk
    }

    /// Leaves a digest and the last answer. False if that would be no shorter.
    pub fn compact(&mut self) -> bool {
        let (before, newest) = (self.bytes(), self.newest_step());
        let is_answer = matches!(
            self.messages.get(newest).map(|message| &**message),
            Some(Message::Assistant(_))
        );
        let last_step =
            self.messages[newest..].iter().map(|message| message.bytes()).sum::<usize>();
        let cut = if self.has_open_calls() || (is_answer && last_step < DIGEST_BYTES / 2) {
            newest
        } else {
            self.messages.len()
        };
        self.digest_up_to(cut, Room { instructions: usize::MAX, rest: DIGEST_BYTES });
        self.drop_reasoning();
        self.bytes() < before
    }

    /// For an agent that takes over from another: all that matters of this thread, in about `room` bytes.
    pub(crate) fn digest(&self, room: usize) -> String {
        digest::write(&self.notes, &self.messages, &[], Room::within(room))
    }

    fn instruction_bytes(&self) -> usize {
        self.notes.instructions.iter().map(String::len).sum()
    }

    /// Whether a digest for `limit` has had to cut some.
    pub(crate) fn instructions_outgrow(&self, limit: usize) -> bool {
        let is_whole = |instruction: &String| {
            self.messages.iter().any(|message| matches!(&**message, Message::User { text, .. } if text.contains(instruction)))
        };
        self.instruction_bytes() > Room::within(limit).instructions
            && !self.notes.instructions.iter().all(is_whole)
    }

    fn digest_up_to(&mut self, cut: usize, room: Room) {
        let (old, kept) = self.messages.split_at(cut);
        let text = digest::write(&self.notes, old, kept, room);
        if text.len() >= old.iter().map(|message| message.bytes()).sum() {
            return;
        }
        self.messages.drain(..cut);
        // Many chat templates insist that the two sides take turns.
        match self.messages.first_mut().map(Arc::make_mut) {
            Some(Message::User { text: own, .. }) => *own = format!("{text}\n\n{own}"),
            _ => self.messages.insert(0, Arc::new(Message::user(text))),
        }
        // The agent can no longer see those files, so it must not write over one from memory.
        self.notes.read.clear();
    }

    /// It was made for a model with a larger context.
    fn cut_newest_step(&mut self, limit: usize) {
        let newest = self.newest_step();
        let (older, step) = self.messages.split_at(newest);
        let room = limit.saturating_sub(older.iter().map(|message| message.bytes()).sum());
        let share = (room * 3 / 4 / step.len().max(1)).max(SMALL_BYTES);
        let mut digest = digest::write(&self.notes, &[], step, Room::within(share));
        for message in self.messages[newest..].iter_mut().filter(|message| message.bytes() > share)
        {
            if let Some(smaller) =
                without_bulk(message).filter(|_| matches!(**message, Message::Assistant(_)))
            {
                *message = Arc::new(smaller);
            }
            match (Arc::make_mut(message), self.notes.instructions.last()) {
                // A prompt is never cut. What was attached to it can be read again.
                (Message::User { text, .. }, Some(prompt)) if text.ends_with(prompt) => {
                    digest = format!("{digest}\n\n{prompt}");
                    if digest.len() < text.len() {
                        *text = std::mem::take(&mut digest);
                    }
                }
                (Message::User { text, .. } | Message::Tool(ToolResult { text, .. }), _) => {
                    *text = clip_middle(text, share)
                }
                (Message::Assistant(reply), _) => reply.text = clip_middle(&reply.text, share),
            }
            self.notes.read.clear();
        }
    }
}

fn without_bulk(message: &Message) -> Option<Message> {
    match message {
        Message::User { .. } => None,
        Message::Tool(result) => {
            let text = if result.is_error {
                clip_middle(&result.text, SMALL_BYTES)
            } else {
                DROPPED.to_owned()
            };
            Some(Message::Tool(ToolResult { text, ..result.clone() }))
        }
        Message::Assistant(reply) => {
            let mut reply = reply.clone();
            reply
                .calls
                .iter_mut()
                .filter(|call| call.arguments.len() > SMALL_BYTES)
                .for_each(shrink);
            if reply.calls.iter().any(|call| call.in_text) {
                reply.text = reply.text.lines().next().unwrap_or_default().to_owned();
            }
            Some(Message::Assistant(reply))
        }
    }
}

fn shrink(call: &mut ToolCall) {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let subject =
        arguments["path"].as_str().or(arguments["title"].as_str()).unwrap_or(&call.arguments);
    call.arguments = json!({ "dropped_to_make_room": clip(subject, SMALL_BYTES / 2) }).to_string();
}
