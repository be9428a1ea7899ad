//! A conversation as one provider may see it: its own replies as it sent them, and others' as plain
//! text and calls, under ids that it accepts.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::Call;
use crate::{Assistant, Image, Message, ToolCall, ToolResult};

pub(super) enum Turn<'a> {
    User(Cow<'a, str>, &'a [Image]),
    Assistant(Said<'a>),
    /// Those of the reply before, each with the id that its call was sent under.
    Results(Vec<(Cow<'a, str>, &'a ToolResult)>),
}

pub(super) struct Said<'a> {
    pub text: &'a str,
    pub calls: Vec<(Cow<'a, str>, &'a ToolCall)>,
    /// Empty if the reply is another model's, or was made under another prompt.
    pub parts: &'a [Value],
}

impl<'a> Call<'a> {
    pub(super) fn turns(&self) -> Vec<Turn<'a>> {
        let (mut turns, mut used, mut ids) = (Vec::new(), HashSet::new(), Vec::new().into_iter());
        for message in self.request.messages {
            match &**message {
                Message::User { text, images, .. } if images.is_empty() || self.model.sees() => {
                    turns.push(Turn::User(text.into(), images));
                }
                Message::User { text, .. } => {
                    let text = format!("[An image was attached, which you cannot see.]\n{text}");
                    turns.push(Turn::User(text.into(), &[]));
                }
                Message::Assistant(reply) => {
                    let said = self.said(reply, &mut used);
                    ids = Vec::from_iter(said.calls.iter().map(|(id, _)| id.clone())).into_iter();
                    turns.push(Turn::Assistant(said));
                }
                Message::Tool(result) => {
                    let entry = (ids.next().unwrap_or(Cow::from(&result.uid)), result);
                    match turns.last_mut() {
                        Some(Turn::Results(results)) => results.push(entry),
                        _ => turns.push(Turn::Results(vec![entry])),
                    }
                }
            }
        }
        turns
    }

    fn said(&self, reply: &'a Assistant, used: &mut HashSet<Cow<'a, str>>) -> Said<'a> {
        let own = reply.native.as_ref().filter(|native| native.origin == self.origin);
        let mut id_of = |call: &'a ToolCall| {
            let is_portable = call.id.len() <= 40
                && call.id.bytes().all(|c| c.is_ascii_alphanumeric() || matches!(c, b'_' | b'-'));
            let mut id = Cow::from(&call.id);
            let mut is_kept = own.is_some() || (is_portable && !used.contains(&id));
            for number in used.len().. {
                if is_kept {
                    break;
                }
                // Nine letters and digits is the one form that every server takes.
                id = format!("call{number:05}").into();
                is_kept = !used.contains(&id);
            }
            used.insert(id.clone());
            id
        };
        Said {
            text: &reply.text,
            calls: reply.calls.iter().map(|call| (id_of(call), call)).collect(),
            parts: own.map_or(&[], |native| &native.parts),
        }
    }
}
