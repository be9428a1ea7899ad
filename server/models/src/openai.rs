//! The chat-completions wire format, as the servers that copy it really speak it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use crate::endpoint::{Endpoint, Step, error_message, parse_piece};
use crate::{Message, ModelError, OnDelta, Reply, Request, ToolCall, ToolSpec, Usage};

pub(crate) async fn list_models(endpoint: &Endpoint) -> Result<Vec<String>, ModelError> {
    let list: Value = endpoint.look_up("models", None).await?;
    let models = list.get("data").unwrap_or(&list).as_array().into_iter().flatten();
    Ok(models
        .filter_map(|model| model["id"].as_str())
        .filter(|id| !id.contains("embed"))
        .map(str::to_owned)
        .collect())
}

pub(crate) async fn chat(
    endpoint: &Endpoint,
    model: &str,
    request: Request<'_>,
    on_delta: OnDelta<'_>,
) -> Result<Reply, ModelError> {
    let system =
        WireMessage { role: "system", content: Some(request.system), ..WireMessage::default() };
    let messages = request.messages.iter().map(|message| WireMessage::of(message, &endpoint.label));
    let body = Body {
        model,
        tools: request.tools.iter().map(Function::of).collect(),
        messages: std::iter::once(system).chain(messages).collect(),
        stream: true,
        stream_options: json!({ "include_usage": true }),
    };
    let events = SseByteStream::new(endpoint.stream("chat/completions", &body).await?);

    let mut partial = Partial::default();
    let take = |event: sse_stream::Sse| match event.data.as_deref().map(str::trim) {
        Some("[DONE]") => {
            partial.has_ended = true;
            Ok(Step::End)
        }
        Some(data) if !data.is_empty() => partial.add(data, &endpoint.label, on_delta),
        _ => Ok(Step::Progress(0)),
    };
    endpoint.consume(events, take).await?;
    if !partial.has_ended {
        return Err(endpoint.ended_early());
    }
    let calls =
        partial.calls.into_iter().map(|call| ToolCall::new(call.id, call.name, call.arguments));
    partial.reply.message.calls = calls.collect();
    Ok(partial.reply)
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a, &'a ToolSpec>>,
    messages: Vec<WireMessage<'a>>,
    stream: bool,
    stream_options: Value,
}

/// The wrapper around a tool and around a call. Ollama uses it too.
#[derive(Serialize)]
pub(crate) struct Function<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a str>,
    #[serde(rename = "type")]
    kind: &'static str,
    function: T,
}

impl<T> Function<'_, T> {
    pub(crate) fn of(function: T) -> Self {
        Self { id: None, kind: "function", function }
    }
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Option<&'a str>,
    #[serde(flatten)]
    reasoning: BTreeMap<&'a str, &'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Function<'a, WireCall<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
}

#[derive(Serialize)]
struct WireCall<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> WireMessage<'a> {
    fn of(message: &'a Message, provider: &str) -> Self {
        match message {
            Message::User { text } => Self { role: "user", content: Some(text), ..Self::default() },
            Message::Tool(result) => Self {
                role: "tool",
                content: Some(&result.text),
                tool_call_id: Some(&result.call_id),
                ..Self::default()
            },
            Message::Assistant(reply) => {
                let call = |call: &'a ToolCall| Function {
                    id: Some(&call.id),
                    ..Function::of(WireCall { name: &call.name, arguments: call.wire_arguments() })
                };
                // DeepSeek insists on getting this field back. Groq, which sends `reasoning`, refuses that one.
                let reasoning = reply.reasoning.iter().filter(|reasoning| {
                    reasoning.provider == provider && reasoning.field == "reasoning_content"
                });
                Self {
                    role: "assistant",
                    content: Some(reply.text.as_str())
                        .filter(|text| !text.is_empty() || reply.calls.is_empty()),
                    reasoning: reasoning
                        .map(|reasoning| (reasoning.field.as_str(), reasoning.text.as_str()))
                        .collect(),
                    tool_calls: reply.calls.iter().map(call).collect(),
                    tool_call_id: None,
                }
            }
        }
    }
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<ChunkDelta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct ChunkDelta {
    /// A string, or Mistral's list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    /// A piece of a string or, from some servers, the whole object.
    arguments: Option<Value>,
}

#[derive(Default)]
struct Partial {
    reply: Reply,
    calls: Vec<PartialCall>,
    call_bytes: usize,
    has_ended: bool,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Partial {
    fn add(&mut self, data: &str, provider: &str, on_delta: OnDelta<'_>) -> Result<Step, String> {
        let chunk: Chunk = parse_piece(data)?;
        if let Some(error) = chunk.error {
            return Err(error_message(&error));
        }
        if let Some(usage) = chunk.usage {
            let count = |place| usage.pointer(place).and_then(Value::as_u64).unwrap_or(0);
            let cached_tokens = count("/prompt_tokens_details/cached_tokens")
                .max(count("/prompt_cache_hit_tokens"));
            self.reply.usage = Some(Usage {
                input_tokens: count("/prompt_tokens"),
                cached_tokens,
                output_tokens: count("/completion_tokens"),
            });
        }
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            self.add_delta(choice.delta.unwrap_or_default(), provider, on_delta);
            match choice.finish_reason.as_deref() {
                None | Some("") => {}
                Some(reason @ ("content_filter" | "error" | "insufficient_system_resource")) => {
                    return Err(format!("it was stopped ({reason})"));
                }
                Some(reason) => {
                    (self.has_ended, self.reply.is_cut_off) = (true, reason == "length")
                }
            }
        }
        Ok(Step::Progress(self.reply.progress() + self.call_bytes))
    }

    fn add_delta(&mut self, delta: ChunkDelta, provider: &str, on_delta: OnDelta<'_>) {
        let reasoning = delta
            .reasoning_content
            .map(|text| ("reasoning_content", text))
            .or(delta.reasoning.map(|text| ("reasoning", text)));
        if let Some((field, text)) = reasoning {
            self.reply.push_reasoning(provider, field, &text, on_delta);
        }
        let content = delta.content.unwrap_or_default();
        self.reply
            .push_text(content.as_str().or(delta.refusal.as_deref()).unwrap_or_default(), on_delta);
        for part in content.as_array().into_iter().flatten() {
            self.reply.push_text(part["text"].as_str().unwrap_or_default(), on_delta);
            for thought in part["thinking"].as_array().into_iter().flatten() {
                self.reply.push_reasoning(
                    provider,
                    "thinking",
                    thought["text"].as_str().unwrap_or_default(),
                    on_delta,
                );
            }
        }
        delta.tool_calls.into_iter().flatten().for_each(|call| self.add_call(call));
    }

    /// Servers leave out the index, or use one for every call, or repeat an empty id and name.
    fn add_call(&mut self, delta: CallDelta) {
        let (id, function) = (delta.id.unwrap_or_default(), delta.function.unwrap_or_default());
        let name = function.name.unwrap_or_default();
        let is_continued = |call: &PartialCall| match (id.is_empty(), delta.index) {
            (false, _) => call.index == delta.index && (call.id == id || call.id.is_empty()),
            (true, Some(_)) => call.index == delta.index,
            (true, None) => name.is_empty(),
        };
        let at = self.calls.iter().rposition(is_continued).unwrap_or_else(|| {
            self.calls.push(PartialCall { index: delta.index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                *known = given;
            }
        }
        if let Some(arguments) = &function.arguments {
            let piece =
                arguments.as_str().map_or_else(|| Cow::from(arguments.to_string()), Cow::from);
            call.arguments.push_str(&piece);
            self.call_bytes += piece.len();
        }
    }
}
