//! A conversation, in a form that every provider's can be made from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Image;

/// Providers scale an image down to fewer tokens than this, whatever its size.
const IMAGE_TOKENS: usize = 6000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        /// It adds to the task in hand, and does not set a new one.
        #[serde(default, rename = "isAside", skip_serializing_if = "std::ops::Not::not")]
        is_aside: bool,
    },
    Assistant(Assistant),
    Tool(ToolResult),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assistant {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Must be dropped from every later reply when a message is changed.
    pub native: Option<Native>,
}

/// A reply as its provider sent it, with the reasoning and signatures in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Native {
    /// A hash of provider, model, system prompt and tools. Signatures hold for no other.
    pub(crate) origin: String,
    pub(crate) parts: Vec<Value>,
    /// The size of the conversation up to and with this reply, as the provider counted it.
    pub(crate) tokens: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    /// The provider's. Some use the same one in every reply.
    pub id: String,
    /// Cascade's own, which no other call has.
    pub uid: String,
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
        let uid = format!("{:.12}", uuid::Uuid::new_v4().simple().to_string());
        // Some servers give no id, and a result must still name its call.
        let id = if id.is_empty() { format!("call_{uid}") } else { id };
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
        Self { id, uid, name, arguments, fault, in_text: false }
    }

    pub fn result(&self, text: String, is_error: bool) -> ToolResult {
        ToolResult {
            uid: self.uid.clone(),
            name: self.name.clone(),
            text,
            is_error,
            is_unfinished: false,
        }
    }

    /// Servers refuse a whole conversation for one call with broken arguments.
    pub(crate) fn wire_arguments(&self) -> &str {
        if self.fault.is_some() { "{}" } else { &self.arguments }
    }

    pub(crate) fn wire_object(&self) -> Value {
        serde_json::from_str(self.wire_arguments()).unwrap_or_else(|_| serde_json::json!({}))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    /// Its call's.
    pub uid: String,
    pub name: String,
    pub text: String,
    pub is_error: bool,
    /// The work was stopped partway, so a run that is continued makes the call again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unfinished: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

/// The part of an agent's requests that never changes.
pub struct Preamble {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    hash: blake3::Hash,
    bytes: usize,
}

impl Preamble {
    pub fn new(system: String, tools: Vec<ToolSpec>) -> Self {
        let json = serde_json::to_vec(&(&system, &tools)).unwrap_or_default();
        Self { system, tools, hash: blake3::hash(&json), bytes: json.len() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn hash(&self) -> blake3::Hash {
        self.hash
    }
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub preamble: &'a Preamble,
    /// Each call is followed by its result, in order.
    pub messages: &'a [Arc<Message>],
    /// A tool whose calls are handed over as they stream in, for as long as the reply has no other's.
    pub early: Option<(&'a str, &'a (dyn Fn(ToolCall) + Sync))>,
}

impl Request<'_> {
    /// No fewer than the provider will count: what it last counted, and a token for each byte since.
    pub(crate) fn most_tokens(&self, origin: &str) -> u64 {
        /// Providers add instructions of their own on how to call tools.
        const HIDDEN_TOKENS: usize = 1000;
        /// Sent back, a reply has some framing that its output count lacks.
        const FRAMING_TOKENS: usize = 256;
        if let Some((tokens, since)) = self.counted(origin) {
            return tokens + (since + FRAMING_TOKENS) as u64;
        }
        let natives = self.messages.iter().filter_map(|message| message.native());
        let parts =
            natives.filter(|native| native.origin == origin).flat_map(|native| &native.parts);
        (HIDDEN_TOKENS + self.bytes() + parts.map(|part| part.to_string().len()).sum::<usize>())
            as u64
    }

    /// What the provider last counted, and the bytes that have been added since.
    pub(crate) fn counted(&self, origin: &str) -> Option<(u64, usize)> {
        let mut since = 0;
        self.messages.iter().rev().find_map(|message| {
            let tokens = message
                .native()
                .filter(|native| native.origin == origin)
                .and_then(|native| native.tokens);
            let counted = tokens.map(|tokens| (tokens, since));
            since += message.bytes();
            counted
        })
    }

    pub fn bytes(&self) -> usize {
        self.preamble.bytes + self.messages.iter().map(|message| message.bytes()).sum::<usize>()
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new(), is_aside: false }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. }
            | Self::Assistant(Assistant { text, .. })
            | Self::Tool(ToolResult { text, .. }) => text,
        }
    }

    pub fn native(&self) -> Option<&Native> {
        match self {
            Self::Assistant(reply) => reply.native.as_ref(),
            _ => None,
        }
    }

    /// Roughly what it takes in a request.
    pub fn bytes(&self) -> usize {
        const FRAMING: usize = 16;
        FRAMING
            + match self {
                Self::User { text, images, .. } => text.len() + images.len() * IMAGE_TOKENS,
                Self::Tool(result) => result.text.len() + 2 * FRAMING,
                Self::Assistant(Assistant { text, calls, .. }) => {
                    let apart = calls.iter().filter(|call| !call.in_text);
                    text.len() + apart.map(|call| FRAMING + call.arguments.len()).sum::<usize>()
                }
            }
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    pub message: Assistant,
    /// It reached the output limit, so its end is missing.
    pub is_cut_off: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    /// Includes `cached_tokens` and `cache_write_tokens`.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// What the provider says it billed.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub(crate) fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
