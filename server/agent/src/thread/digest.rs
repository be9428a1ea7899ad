//! What stands in for old messages. It is put together from the notes, with no model call, so it is
//! free, cannot fail, and cannot forget an instruction that fits.

use std::sync::Arc;

use cascade_models::Message;
use cascade_text::lines::clip;

use super::Notes;

const HEADING: &str =
    "[Earlier messages were condensed to make room. Read a file again before you rely on it.]";

/// An instruction that would be cut shorter than this is left out instead.
const MIN_ITEM_BYTES: usize = 240;

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub instructions: usize,
    pub rest: usize,
}

impl Room {
    /// The user's words come before all else.
    pub(super) fn within(limit: usize) -> Self {
        Self { instructions: limit / 2, rest: limit / 6 }
    }
}

/// `old` is what it replaces, and `kept` what follows it.
pub(super) fn write(
    notes: &Notes,
    old: &[Arc<Message>],
    kept: &[Arc<Message>],
    room: Room,
) -> String {
    let is_kept = |instruction: &str| {
        kept.iter().any(|message| matches!(&**message, Message::User { text, .. } if text.ends_with(instruction)))
    };
    let instructions =
        notes.instructions.iter().filter(|instruction| !is_kept(instruction)).cloned();
    let commands = notes
        .failed_commands
        .iter()
        .filter_map(|(command, output)| Some(format!("`{command}`: {}", output.as_ref()?)));
    let failures = notes.failed_checks.iter().flatten().cloned().chain(commands);
    let files = Vec::from_iter(notes.changed.iter().map(String::as_str)).join(", ");
    let replies = old.iter().rev().filter_map(|message| match &**message {
        Message::Assistant(reply) => {
            Some(reply.text.trim().to_owned()).filter(|text| !text.is_empty())
        }
        _ => None,
    });
    let mut replies = Vec::from_iter(replies.take(8));
    replies.reverse();

    let sections: [(_, Vec<String>, _); 4] = [
        (
            "What I have asked of you, oldest first. It all still holds:",
            instructions.collect(),
            room.instructions,
        ),
        ("Still failing:", failures.collect(), room.rest / 2),
        (
            "Files changed so far:",
            Vec::from_iter((!files.is_empty()).then_some(files)),
            room.rest / 3,
        ),
        ("What you said last:", replies, room.rest / 6),
    ];
    let mut text = HEADING.to_owned();
    for (title, items, room) in sections.into_iter().filter(|(_, items, _)| !items.is_empty()) {
        text += &format!("\n\n{title}{}", list(&items, room));
    }
    text
}

/// The longest items are cut first. If there are too many even so, the first and the newest stay.
fn list(items: &[String], room: usize) -> String {
    let mut left = room;
    let fits = |item: &&String| {
        let is_room = left > 0;
        left = left.saturating_sub(item.len().min(MIN_ITEM_BYTES) + 3);
        is_room
    };
    let count =
        items.iter().take(1).chain(items.iter().skip(1).rev()).take_while(fits).count().max(1);
    let shown = Vec::from_iter(items.iter().take(1).chain(&items[items.len() + 1 - count..]));

    let mut sizes = Vec::from_iter(shown.iter().map(|item| item.len()));
    sizes.sort_unstable();
    let (mut left, mut longest) = (room, usize::MAX);
    for (index, size) in sizes.iter().enumerate() {
        if *size > left / (count - index) {
            longest = (left / (count - index)).max(MIN_ITEM_BYTES);
            break;
        }
        left -= size;
    }
    let mut lines =
        Vec::from_iter(shown.iter().map(|item| format!("\n- {}", clip_middle(item, longest))));
    if count < items.len() {
        lines.insert(1, format!("\n- [{} more are left out.]", items.len() - count));
    }
    lines.concat()
}

/// The start and the end are what matters of a prompt, and of a command's output.
pub(crate) fn clip_middle(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!(
        "{} […] {}",
        clip(text, limit / 2),
        &text[text.ceil_char_boundary(text.len() - limit / 2)..]
    )
}
