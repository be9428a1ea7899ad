//! A conversation, in a form that every provider's can be made from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    User { text: String },
    Assistant(Assistant),
    Tool(ToolResult),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assistant {
    pub text: String,
    pub reasoning: Option<Reasoning>,
    pub calls: Vec<ToolCall>,
}

/// Goes back word for word, and only to the provider that it came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reasoning {
    pub provider: String,
    /// The provider's own name for it.
    pub field: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them.
    pub arguments: String,
    /// Why the call must not run.
    pub fault: Option<String>,
    /// It was read out of the reply's text, and is not repeated beside it.
    pub in_text: bool,
}

impl ToolCall {
    pub fn new(id: String, name: String, arguments: String) -> Self {
        // Some servers give no id, and a result must still name its call.
        let id = if id.is_empty() {
            format!("call_{:.12}", uuid::Uuid::new_v4().simple().to_string())
        } else {
            id
        };
        let arguments = if arguments.trim().is_empty() { "{}".to_owned() } else { arguments };
        let fault = match serde_json::from_str::<&RawValue>(&arguments) {
            Ok(value) if value.get().starts_with('{') => None,
            Ok(_) => Some(
                "The arguments are not a JSON object. Send the call again with one.".to_owned(),
            ),
            Err(error) => {
                Some(format!("The arguments are not valid JSON: {error}. Send the call again."))
            }
        };
        Self { id, name, arguments, fault, in_text: false }
    }

    /// Servers refuse a whole conversation for one call with broken arguments.
    pub(crate) fn wire_arguments(&self) -> &str {
        if self.fault.is_some() { "{}" } else { &self.arguments }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: serde_json::Value,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Arc<Message>],
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into() }
    }

    /// Roughly what it takes in a request.
    pub fn bytes(&self) -> usize {
        const FRAMING: usize = 16;
        FRAMING
            + match self {
                Self::User { text } | Self::Tool(ToolResult { text, .. }) => text.len(),
                Self::Assistant(Assistant { text, calls, .. }) => {
                    text.len()
                        + calls
                            .iter()
                            .filter(|call| !call.in_text)
                            .map(|call| FRAMING + call.arguments.len())
                            .sum::<usize>()
                }
            }
    }
}

/// A piece of a reply, as it streams in.
#[derive(Clone, Copy, Debug)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
}

pub type OnDelta<'a> = &'a (dyn Fn(Delta<'_>) + Sync);

#[derive(Debug, Default)]
pub struct Reply {
    pub message: Assistant,
    /// It reached the output limit, so its end is missing.
    pub is_cut_off: bool,
    pub usage: Option<Usage>,
}

impl Reply {
    pub(crate) fn push_text(&mut self, text: &str, on_delta: OnDelta<'_>) {
        if !text.is_empty() {
            self.message.text.push_str(text);
            on_delta(Delta::Text(text));
        }
    }

    pub(crate) fn push_reasoning(
        &mut self,
        provider: &str,
        field: &str,
        text: &str,
        on_delta: OnDelta<'_>,
    ) {
        let new = || Reasoning {
            provider: provider.to_owned(),
            field: field.to_owned(),
            text: String::new(),
        };
        self.message.reasoning.get_or_insert_with(new).text.push_str(text);
        if !text.is_empty() {
            on_delta(Delta::Reasoning(text));
        }
    }

    /// Grows with each piece that says something, which a keep-alive does not.
    pub(crate) fn progress(&self) -> usize {
        let Assistant { text, reasoning, calls } = &self.message;
        text.len() + reasoning.as_ref().map_or(0, |reasoning| reasoning.text.len()) + calls.len()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Includes `cached_tokens`.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
}
