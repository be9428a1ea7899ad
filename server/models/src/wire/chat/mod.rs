//! The chat-completions wire format, as the servers that copy it really speak it.

mod reply;

use std::borrow::Cow;

use cascade_protocol::config::{ProviderKind, Thinking, ThinkingLevel};
use serde::Serialize;
use serde_json::{Value, json};

use super::turns::{Said, Turn};
use super::{Call, encode, unless_empty};
use crate::Preamble;
use crate::error::Quirk;
pub(super) use reply::Decoder;

pub(super) fn body(call: Call<'_>) -> Vec<u8> {
    let (model, preamble) = (call.model, call.request.preamble);
    let kind = model.source().preset.kind;
    let is_openai = matches!(kind, ProviderKind::Openai | ProviderKind::Azure);
    let prefers_new_name = is_openai && model.info.thinking == Some(Thinking::Effort);
    let limit = if prefers_new_name != model.has(Quirk::OtherLimitField) {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let must_ask_for_cache = kind == ProviderKind::Openrouter
        && model.id().starts_with("anthropic/")
        && !model.has(Quirk::NoCacheControl);
    let mut fixed = json!({
        "model": call.id(),
        "stream": !model.has(Quirk::NoStream),
        "stream_options": (!model.has(Quirk::NoStreamOptions) && !model.has(Quirk::NoStream)).then(|| json!({ "include_usage": true })),

        "cache_control": must_ask_for_cache.then(|| json!({ "type": "ephemeral" })),
    });
    match (kind, call.level) {
        _ if model.has(Quirk::NoThinkingWithTools) && !model.has(Quirk::NoThinking) => {
            fixed["reasoning_effort"] = json!("none")
        }
        (_, None) => {}
        (ProviderKind::Deepseek, Some(ThinkingLevel::Off)) => {
            fixed["thinking"] = json!({ "type": "disabled" })
        }
        (ProviderKind::Together, Some(ThinkingLevel::Off)) => {
            fixed["reasoning"] = json!({ "enabled": false })
        }
        (ProviderKind::Openrouter, Some(level)) => {
            fixed["reasoning"] = json!({ "effort": effort_name(level) })
        }

        (_, Some(level)) => fixed["reasoning_effort"] = effort_name(level),
    }
    fixed["tools"] = tools(preamble);

    let needs_reasoning = kind == ProviderKind::Deepseek || model.has(Quirk::NeedsReasoningContent);
    let mut messages =
        vec![WireMessage::new("system", Some(Content::Text(preamble.system.as_str().into())))];
    for turn in call.turns() {
        match turn {
            Turn::User(text, []) => {
                messages.push(WireMessage::new("user", Some(Content::Text(text))))
            }
            Turn::User(text, images) => {
                let images = images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": image.data_url() } }));
                let parts = images.chain([json!({ "type": "text", "text": text })]).collect();
                messages.push(WireMessage::new("user", Some(Content::Parts(parts))));
            }
            Turn::Assistant(said) => messages.push(WireMessage::of_reply(said, needs_reasoning)),
            Turn::Results(results) => {
                messages.extend(results.into_iter().map(|(id, result)| WireMessage {
                    tool_call_id: Some(id),
                    ..WireMessage::new("tool", Some(Content::Text(result.text.as_str().into())))
                }))
            }
        }
    }
    encode(fixed, ("messages", &messages), json!({ limit: call.output_tokens }))
}

/// Ollama takes them in this form too.
pub(super) fn tools(preamble: &Preamble) -> Value {
    unless_empty(preamble.tools.iter().map(|tool| json!({ "type": "function", "function": tool })))
}

pub(super) fn effort_name(level: ThinkingLevel) -> Value {
    if level == ThinkingLevel::Off { json!("none") } else { json!(level) }
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Option<Content<'a>>,
    /// The fields that the provider wants back.
    #[serde(flatten)]
    reasoning: Option<Cow<'a, Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<WireCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireCall<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> WireMessage<'a> {
    fn new(role: &'static str, content: Option<Content<'a>>) -> Self {
        Self { role, content, reasoning: None, tool_calls: Vec::new(), tool_call_id: None }
    }

    fn of_reply(Said { text, calls, parts }: Said<'a>, needs_reasoning: bool) -> Self {
        let content = (!text.is_empty() || calls.is_empty()).then(|| Content::Text(text.into()));
        let stand_in = || needs_reasoning.then(|| Cow::Owned(json!({ "reasoning_content": "" })));
        let calls = calls.into_iter().map(|(id, call)| WireCall {
            id,
            function: Function { name: &call.name, arguments: call.wire_arguments() },
        });
        Self {
            reasoning: parts.first().map(Cow::Borrowed).or_else(stand_in),
            tool_calls: calls.collect(),
            ..Self::new("assistant", content)
        }
    }
}
