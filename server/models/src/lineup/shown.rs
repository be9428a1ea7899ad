//! What the client has been shown of a reply. When the reply is asked for again, only what is new is sent.

use cascade_protocol::{AgentId, EventKind};

use crate::wire::Delta;

#[derive(Clone, Default)]
pub(super) struct Shown {
    text: Stream,
    reasoning: Stream,
}

#[derive(Clone, Default)]
struct Stream {
    shown: String,
    /// How much of it the present attempt has repeated.
    repeated: usize,
}

impl Stream {
    /// What no longer holds of the text that was shown, and the part of `piece` that is new.
    fn take<'a>(&mut self, piece: &'a str) -> (String, &'a str) {
        let same = self.shown[self.repeated..]
            .bytes()
            .zip(piece.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        let (same, new) = piece.split_at(piece.floor_char_boundary(same));
        self.repeated += same.len();
        let retracted =
            if new.is_empty() { String::new() } else { self.shown.split_off(self.repeated) };
        self.shown.push_str(new);
        self.repeated += new.len();
        (retracted, new)
    }
}

impl Shown {
    pub(super) fn restart(&mut self) {
        (self.text.repeated, self.reasoning.repeated) = (0, 0);
    }

    pub(super) fn show(&mut self, delta: Delta<'_>, agent: &AgentId, emit: &dyn Fn(EventKind)) {
        match delta {
            Delta::Begun => {}
            Delta::Text(piece) => {
                let (retracted, new) = self.text.take(piece);
                retract(retracted, agent, emit);
                if !new.is_empty() {
                    emit(EventKind::Text { agent_id: agent.clone(), text: new.to_owned() });
                }
            }
            Delta::Reasoning(piece) => {
                let (_, new) = self.reasoning.take(piece);
                if !new.is_empty() {
                    emit(EventKind::Reasoning { agent_id: agent.clone(), text: new.to_owned() });
                }
            }
        }
    }

    /// For a reply that has ended short of what an earlier attempt showed.
    pub(super) fn end(&mut self, agent: &AgentId, emit: &dyn Fn(EventKind)) {
        retract(self.text.shown.split_off(self.text.repeated), agent, emit);
    }
}

fn retract(text: String, agent: &AgentId, emit: &dyn Fn(EventKind)) {
    if !text.is_empty() {
        emit(EventKind::Retract { agent_id: agent.clone(), text });
    }
}
