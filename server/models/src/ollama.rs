//! Ollama's native API, which unlike its `/v1` can be told the size of the context.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::endpoint::{Endpoint, Step, error_message, parse_piece};
use crate::openai::Function;
use crate::{Message, ModelError, OnDelta, Reply, Request, ToolCall, ToolSpec, Usage};

pub(crate) fn default_url() -> String {
    url_of_host(&std::env::var("OLLAMA_HOST").unwrap_or_default())
}

/// `OLLAMA_HOST` may lack its scheme, host or port, and often names the address to listen on.
fn url_of_host(setting: &str) -> String {
    let setting = setting.trim().trim_matches(['"', '\'']);
    let url = if setting.contains("://") {
        setting.to_owned()
    } else {
        let (authority, path) = setting.split_at(setting.find('/').unwrap_or(setting.len()));
        let (host, port) = authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'))
            .unwrap_or((authority, "11434"));
        format!("http://{}:{port}{path}", if host.is_empty() { "127.0.0.1" } else { host })
    };
    url.replace("://0.0.0.0", "://127.0.0.1")
}

/// The models that run on this server, smallest first.
pub(crate) async fn list_models(endpoint: &Endpoint) -> Result<Vec<String>, ModelError> {
    #[derive(Deserialize)]
    struct Tags {
        models: Option<Vec<Tag>>,
    }
    #[derive(Deserialize)]
    struct Tag {
        name: String,
        size: Option<u64>,
        remote_host: Option<String>,
    }
    let mut tags = endpoint.look_up::<Tags>("api/tags", None).await?.models.unwrap_or_default();
    // A cloud model would send code off the machine, which only the user may choose.
    tags.retain(|tag| tag.remote_host.is_none());
    tags.sort_by_key(|tag| tag.size);
    Ok(tags.into_iter().map(|tag| tag.name).collect())
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Details {
    capabilities: Option<Vec<String>>,
    model_info: Option<Map<String, Value>>,
}

impl Details {
    pub(crate) async fn of(endpoint: &Endpoint, model: &str) -> Result<Self, ModelError> {
        endpoint.look_up("api/show", Some(&json!({ "model": model }))).await
    }

    /// Old servers list no capabilities, and then it is worth a try.
    pub(crate) fn can(&self, capability: &str) -> bool {
        self.capabilities.as_ref().is_none_or(|all| all.iter().any(|one| one == capability))
    }

    pub(crate) fn context_tokens(&self) -> Option<u64> {
        self.model_info
            .iter()
            .flatten()
            .find(|(key, _)| key.ends_with(".context_length"))?
            .1
            .as_u64()
    }
}

pub(crate) async fn chat(
    endpoint: &Endpoint,
    model: &str,
    context_tokens: u64,
    request: Request<'_>,
    on_delta: OnDelta<'_>,
) -> Result<Reply, ModelError> {
    let system = WireMessage { role: "system", content: request.system, ..WireMessage::default() };
    let messages = request.messages.iter().map(|message| WireMessage::of(message, &endpoint.label));
    let body = Body {
        model,
        tools: request.tools.iter().map(Function::of).collect(),
        messages: std::iter::once(system).chain(messages).collect(),
        stream: true,
        truncate: false,
        shift: false,
        options: json!({ "num_ctx": context_tokens }),
    };
    let lines = FramedRead::new(
        StreamReader::new(endpoint.stream("api/chat", &body).await?),
        LinesCodec::new(),
    );

    let mut reply = Reply::default();
    let take = |line: String| {
        if line.trim().is_empty() {
            Ok(Step::Progress(0))
        } else {
            add(&mut reply, &line, &endpoint.label, on_delta)
        }
    };
    endpoint.consume(lines, take).await?;
    if reply.usage.is_none() {
        return Err(endpoint.ended_early());
    }
    Ok(reply)
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a, &'a ToolSpec>>,
    messages: Vec<WireMessage<'a>>,
    stream: bool,
    /// With either of these on, Ollama drops the start of a long prompt and says nothing.
    truncate: bool,
    shift: bool,
    options: Value,
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Function<'a, WireCall<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
}

#[derive(Serialize)]
struct WireCall<'a> {
    name: &'a str,
    arguments: Option<&'a RawValue>,
}

impl<'a> WireMessage<'a> {
    fn of(message: &'a Message, provider: &str) -> Self {
        match message {
            Message::User { text } => Self { role: "user", content: text, ..Self::default() },
            Message::Tool(result) => Self {
                role: "tool",
                content: &result.text,
                tool_name: Some(&result.name),
                ..Self::default()
            },
            Message::Assistant(reply) => {
                let call = |call: &'a ToolCall| {
                    Function::of(WireCall {
                        name: &call.name,
                        arguments: serde_json::from_str(call.wire_arguments()).ok(),
                    })
                };
                Self {
                    role: "assistant",
                    content: &reply.text,
                    thinking: reply
                        .reasoning
                        .as_ref()
                        .filter(|reasoning| reasoning.provider == provider)
                        .map(|reasoning| reasoning.text.as_str()),
                    tool_calls: reply.calls.iter().map(call).collect(),
                    tool_name: None,
                }
            }
        }
    }
}

fn add(
    reply: &mut Reply,
    line: &str,
    provider: &str,
    on_delta: OnDelta<'_>,
) -> Result<Step, String> {
    let piece: Value = parse_piece(line)?;
    if piece.get("error").is_some() {
        return Err(error_message(&piece));
    }
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let message = &piece["message"];
    if let Some(thinking) = message["thinking"].as_str() {
        reply.push_reasoning(provider, "thinking", thinking, on_delta);
    }
    reply.push_text(&text(&message["content"]), on_delta);
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        let arguments = call["function"].get("arguments").filter(|arguments| !arguments.is_null());
        reply.message.calls.push(ToolCall::new(
            text(&call["id"]),
            text(&call["function"]["name"]),
            arguments.map(Value::to_string).unwrap_or_default(),
        ));
    }
    if piece["done"] != true {
        return Ok(Step::Progress(reply.progress()));
    }
    let count = |field: &str| piece[field].as_u64().unwrap_or(0);
    reply.usage = Some(Usage {
        input_tokens: count("prompt_eval_count"),
        cached_tokens: 0,
        output_tokens: count("eval_count"),
    });
    reply.is_cut_off = piece["done_reason"] == "length";
    Ok(Step::End)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ollama_host_is_read_as_ollama_reads_it() {
        for (setting, url) in [
            ("", "http://127.0.0.1:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":9", "http://127.0.0.1:9"),
            ("box:9/llm", "http://box:9/llm"),
            ("[::1]", "http://[::1]:11434"),
            ("https://box", "https://box"),
        ] {
            assert_eq!(super::url_of_host(setting), url);
        }
    }
}
