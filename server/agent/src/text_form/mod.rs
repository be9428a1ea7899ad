//! Tools for a model that has no tool support: calls are lines in its reply, results are user messages.
//!
//! Small models manage a verb and a whole file in a fence, and fail at JSON and at search text.

mod blocks;
mod parse;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use cascade_models::{Assistant, Message, ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;

pub(crate) const CUT_OFF: &str = "Your reply was cut off at the output limit, so this call did not run. Make the change in smaller pieces.";

/// A line `WORD value` calls `tool` with `value` as `argument`.
struct Verb {
    word: &'static str,
    tool: &'static str,
    argument: &'static str,
    manual: &'static str,
    changes_files: bool,
}

const VERBS: &[Verb] = &[
    Verb {
        word: "READ",
        tool: "file_read",
        argument: "path",
        manual: "To read a file:\nREAD PATH",
        changes_files: false,
    },
    Verb {
        word: "GLOB",
        tool: "glob",
        argument: "pattern",
        manual: "To list files:\nGLOB PATTERN",
        changes_files: false,
    },
    Verb {
        word: "GREP",
        tool: "grep",
        argument: "pattern",
        manual: "To search for text:\nGREP REGEX",
        changes_files: false,
    },
    Verb {
        word: "DELETE",
        tool: "file_delete",
        argument: "path",
        manual: "To delete a file:\nDELETE PATH",
        changes_files: true,
    },
    Verb {
        word: "WRITE",
        tool: "file_write",
        argument: "path",
        manual: "To change or create a file:\nWRITE PATH\n```\nthe whole new file\n```",
        changes_files: true,
    },
];

const BLOCKS_MANUAL: &str = "To change part of a file:\nPATH\n```\n<<<<<<< SEARCH\nthe old lines, exactly\n=======\nthe new lines\n>>>>>>> REPLACE\n```";

/// Worked examples, as turns of a chat: small models copy what they see and skim what they are told.
const WHOLE_FILE_EXAMPLES: &str = include_str!("whole_file_examples.md");

pub(crate) struct TextForm {
    tools: Vec<&'static str>,
    manual: String,
    examples: Vec<Arc<Message>>,
}

impl TextForm {
    pub(crate) fn new(specs: &[ToolSpec], edit_form: EditForm) -> Self {
        let tools: Vec<_> = specs.iter().map(|spec| spec.name).collect();
        let offers_blocks = edit_form == EditForm::Blocks && tools.contains(&"file_edit");
        let verbs = VERBS
            .iter()
            .filter(|verb| tools.contains(&verb.tool))
            .map(|verb| verb.manual.to_owned());
        let delegate = specs.iter().filter(|spec| spec.name == "delegate");
        let calls = delegate.map(|spec| {
            format!(
                "{}\nCALL {} JSON\nwhere JSON, on the same line, has this schema: {}",
                spec.description, spec.name, spec.parameters
            )
        });
        let manual: Vec<_> =
            verbs.chain(offers_blocks.then(|| BLOCKS_MANUAL.to_owned())).chain(calls).collect();

        let shows_examples =
            !offers_blocks && tools.contains(&"file_write") && !tools.contains(&"delegate");
        let turns =
            WHOLE_FILE_EXAMPLES.trim().split("\n---\n").filter(|_| shows_examples).enumerate();
        let examples = turns.map(|(index, text)| {
            Arc::new(if index % 2 == 0 { Message::user(text) } else { assistant(text.to_owned()) })
        });
        Self { manual: manual.join("\n"), examples: examples.collect(), tools }
    }

    pub(crate) fn manual(&self) -> &str {
        &self.manual
    }

    pub(crate) fn bytes(&self) -> usize {
        self.examples.iter().map(|message| message.bytes()).sum()
    }

    pub(crate) fn parse(&self, reply: &str, is_cut_off: bool) -> Vec<ToolCall> {
        parse::calls(reply, is_cut_off, &self.tools)
    }
}

/// The conversation with no trace of native calls, after the form's examples if there is a form.
pub(crate) fn render(form: Option<&TextForm>, messages: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let mut rendered = form.map(|form| form.examples.clone()).unwrap_or_default();
    let is_told = |message: &Message| !matches!(message, Message::Assistant(_));
    // Many chat templates insist that the two sides take turns.
    for turn in messages.chunk_by(|a, b| is_told(a) && is_told(b)) {
        let parts = turn.iter().flat_map(|message| match &**message {
            Message::User { text, .. } => vec![text.clone()],
            Message::Tool(result) => vec![result.text.clone()],
            Message::Assistant(reply) => {
                let native = reply
                    .calls
                    .iter()
                    .filter(|call| !call.in_text)
                    .map(|call| format!("CALL {} {}", call.name, call.arguments));
                std::iter::once(reply.text.clone()).chain(native).collect()
            }
        });
        let text = parts.collect::<Vec<_>>().join("\n\n");
        rendered.push(Arc::new(if is_told(&turn[0]) {
            let images = turn.iter().flat_map(|message| match &**message {
                Message::User { images, .. } => images.clone(),
                _ => Vec::new(),
            });
            Message::User { text, images: images.collect(), is_aside: false }
        } else {
            assistant(text)
        }));
    }
    rendered
}

fn assistant(text: String) -> Message {
    Message::Assistant(Assistant { text, ..Assistant::default() })
}
