//! The agents of a run that have not ended, for whoever would stop one or tell it something.

use std::collections::HashMap;
use std::sync::Arc;

use cascade_protocol::AgentId;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// A sender is refused past this, so that no agent can flood another's context.
const MAX_UNREAD: usize = 32;

#[derive(Default)]
pub struct Directory(pub(crate) Mutex<HashMap<AgentId, Arc<Desk>>>);

impl Directory {
    pub fn find(&self, agent: &AgentId) -> Option<Arc<Desk>> {
        self.0.lock().get(agent).cloned()
    }
}

/// One task's place in the run. An agent that takes the task over takes this over too.
pub struct Desk {
    /// It also fires with those of the agents above.
    pub cancel: CancellationToken,
    inbox: Mutex<Inbox>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    /// The user's. An agent does not end before it has read these.
    pub steers: Vec<String>,
    /// Other agents'. They cost no call of their own.
    pub letters: Vec<String>,
}

impl Desk {
    pub(crate) fn new(cancel: CancellationToken) -> Self {
        Self { cancel, inbox: Mutex::default() }
    }

    pub fn steer(&self, prompt: String) {
        self.inbox.lock().steers.push(prompt);
    }

    /// False if the inbox is full.
    pub fn post(&self, letter: String) -> bool {
        let letters = &mut self.inbox.lock().letters;
        let has_room = letters.len() < MAX_UNREAD;
        letters.extend(has_room.then_some(letter));
        has_room
    }

    pub fn has_steers(&self) -> bool {
        !self.inbox.lock().steers.is_empty()
    }

    pub(crate) fn take(&self) -> Inbox {
        std::mem::take(&mut self.inbox.lock())
    }
}
