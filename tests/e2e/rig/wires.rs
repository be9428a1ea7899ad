//! Each provider's side of the wire: how it streams a reply, and what it refuses.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::model::ToolCall;
use super::{Call, Value, json};

/// Every reply reports this usage. The input includes the cached tokens, where the wire has those.
pub(crate) const INPUT: u64 = 1000;
pub(crate) const OUTPUT: u64 = 100;

/// Every signature starts so, and no other text does.
const SIGNED: &str = "signed:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wire {
    Chat,
    Messages,
    Responses,
    Gemini,
    Ollama,
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// Arguments that are a string are sent as they are.
fn spelled(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

impl Wire {
    pub(crate) const ALL: [Self; 5] =
        [Self::Chat, Self::Messages, Self::Responses, Self::Gemini, Self::Ollama];

    pub(super) fn of(path: &str) -> Option<Self> {
        let marks =
            ["/chat/completions", "/messages", "/responses", ":streamGenerateContent", "/api/chat"];
        marks.iter().position(|mark| path.contains(mark)).map(|index| Self::ALL[index])
    }

    /// The type of provider that speaks it.
    pub(crate) fn provider(self) -> &'static str {
        ["deepseek", "anthropic", "openai", "gemini", "ollama"][self as usize]
    }

    pub(crate) fn list(self) -> &'static str {
        ["messages", "messages", "input", "contents", "messages"][self as usize]
    }

    pub(crate) fn frame(self, piece: &Value) -> String {
        match self {
            Self::Ollama => format!("{piece}\n"),
            Self::Chat | Self::Gemini => format!("data: {piece}\n\n"),
            _ => format!("event: {}\ndata: {piece}\n\n", piece["type"].as_str().unwrap()),
        }
    }
}

impl Call {
    pub(crate) fn wire(&self) -> Wire {
        Wire::of(self.path()).unwrap()
    }

    pub(crate) fn model(&self) -> &str {
        self.body["model"]
            .as_str()
            .unwrap_or_else(|| self.path().rsplit('/').next().unwrap().split(':').next().unwrap())
    }

    /// Of a reply that follows the first `count` messages. Anthropic's covers all that came before.
    fn signature(&self, count: usize) -> String {
        let mut hasher = DefaultHasher::new();
        if self.wire() == Wire::Messages {
            json!([self.body["system"], self.body["tools"], self.messages()[..count]])
                .to_string()
                .hash(&mut hasher);
        }
        format!("{SIGNED}{:?}:{}:{}", self.wire(), self.model(), hasher.finish())
    }

    /// A reply that thinks first. `reason` is in the words of chat completions.
    pub(crate) fn pieces(&self, reply: &str, calls: &[ToolCall], reason: &str) -> Vec<Value> {
        let (signature, is_cut_off) = (self.signature(self.messages().len()), reason == "length");
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            (format!("call_{}_{index}", self.messages().len()), *name, arguments)
        });
        let mut pieces = Vec::new();
        match self.wire() {
            Wire::Chat => {
                let mut deltas = Vec::from_iter(
                    self.model()
                        .starts_with("deepseek")
                        .then(|| json!({ "reasoning_content": "Hm." })),
                );
                deltas.push(json!({ "content": reply }));
                for (index, (id, name, arguments)) in calls.enumerate() {
                    let arguments = spelled(arguments);
                    let [head, tail] = halves(&arguments);
                    deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": head } }] }));
                    deltas.push(json!({ "tool_calls": [{ "index": index, "function": { "arguments": tail } }] }));
                }
                pieces.extend(
                    deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] })),
                );
                pieces.push(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }));
                pieces.push(json!({ "choices": [], "usage": { "prompt_tokens": INPUT, "completion_tokens": OUTPUT } }));
            }
            Wire::Messages => {
                let usage = json!({ "input_tokens": INPUT - 800, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 100, "output_tokens": 1 });
                pieces.push(json!({ "type": "message_start", "message": { "id": "msg_1", "usage": usage } }));
                let thought = vec![
                    json!({ "type": "thinking_delta", "thinking": "Hm." }),
                    json!({ "type": "signature_delta", "signature": signature }),
                ];
                let mut blocks = vec![
                    (json!({ "type": "thinking", "thinking": "" }), thought),
                    (
                        json!({ "type": "text", "text": "" }),
                        vec![json!({ "type": "text_delta", "text": reply })],
                    ),
                ];
                blocks.extend(calls.map(|(id, name, arguments)| {
                    let deltas = halves(&spelled(arguments))
                        .map(|half| json!({ "type": "input_json_delta", "partial_json": half }));
                    (
                        json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
                        deltas.to_vec(),
                    )
                }));
                for (index, (block, deltas)) in blocks.into_iter().enumerate() {
                    pieces.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
                    pieces.extend(deltas.into_iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })));
                    pieces.push(json!({ "type": "content_block_stop", "index": index }));
                }
                let stop =
                    json!({ "stop_reason": if is_cut_off { "max_tokens" } else { "end_turn" } });
                pieces.extend([json!({ "type": "message_delta", "delta": stop, "usage": { "output_tokens": OUTPUT } }), json!({ "type": "message_stop" })]);
            }
            Wire::Responses => {
                pieces.push(json!({ "type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Hm." }));
                pieces.push(json!({ "type": "response.output_text.delta", "output_index": 1, "delta": reply }));
                let content = json!([{ "type": "output_text", "text": reply }]);
                let mut output = vec![
                    json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature }),
                    json!({ "type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "status": "completed", "content": content }),
                ];
                output.extend(calls.map(|(id, name, arguments)| json!({ "type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": spelled(arguments) })));
                pieces.extend(output.into_iter().enumerate().map(|(index, item)| json!({ "type": "response.output_item.done", "output_index": index, "item": item })));
                let usage = json!({ "input_tokens": INPUT, "input_tokens_details": { "cached_tokens": 700, "cache_write_tokens": 100 }, "output_tokens": OUTPUT });
                pieces.push(json!({ "type": if is_cut_off { "response.incomplete" } else { "response.completed" }, "response": { "usage": usage } }));
            }
            Wire::Gemini => {
                let mut parts =
                    vec![json!({ "text": "Hm.", "thought": true }), json!({ "text": reply })];
                parts.extend(calls.map(|(_, name, arguments)| json!({ "functionCall": { "name": name, "args": arguments } })));
                let signed = parts.len().min(3) - 1;
                parts[signed]["thoughtSignature"] = signature.into();
                pieces.extend(
                    parts
                        .into_iter()
                        .map(|part| json!({ "candidates": [{ "content": { "parts": [part] } }] })),
                );
                let usage = json!({ "promptTokenCount": INPUT, "cachedContentTokenCount": 700, "candidatesTokenCount": OUTPUT - 40, "thoughtsTokenCount": 40 });
                pieces.push(json!({ "candidates": [{ "finishReason": if is_cut_off { "MAX_TOKENS" } else { "STOP" } }], "usageMetadata": usage }));
            }
            Wire::Ollama => {
                let calls = Vec::from_iter(calls.map(|(_, name, arguments)| json!({ "function": { "name": name, "arguments": arguments } })));
                pieces.push(json!({ "message": { "thinking": "Hm.", "content": reply, "tool_calls": calls }, "done": false }));
                pieces.push(json!({ "done": true, "done_reason": reason, "prompt_eval_count": INPUT, "eval_count": OUTPUT }));
            }
        }
        pieces
    }

    /// What the real provider would refuse this request for.
    pub(super) fn violation(&self) -> Option<String> {
        let (wire, body, messages) = (self.wire(), &self.body, self.messages());
        let allowed = match wire {
            Wire::Chat => {
                "model stream stream_options messages tools max_tokens max_completion_tokens reasoning_effort reasoning thinking cache_control"
            }
            Wire::Messages => {
                "model stream max_tokens system messages tools thinking output_config cache_control"
            }
            Wire::Responses => {
                "model stream store input tools max_output_tokens reasoning include prompt_cache_key"
            }
            Wire::Gemini => "contents systemInstruction tools generationConfig",
            Wire::Ollama => "model stream messages tools truncate shift think options",
        };
        let is_forbidden = |(name, value): &(&String, &Value)| {
            !allowed.split(' ').any(|known| known == *name)
                || value.is_null()
                || **value == json!([])
        };
        if let Some((name, _)) = body.as_object()?.iter().find(is_forbidden) {
            return Some(format!("the parameter {name} is not allowed as it is"));
        }
        let mut open = Vec::new();
        for (index, message) in messages.iter().enumerate() {
            let text = message.to_string();
            if text.contains(SIGNED) && !text.contains(&self.signature(index)) {
                return Some(format!(
                    "message {index} has a signature of another model, or one over a prefix that has changed"
                ));
            }
            let (calls, results) = calls_and_results(wire, message);
            for result in &results {
                let Some(at) = open.iter().position(|call| call == result) else {
                    return Some(format!("the result {result} has no call"));
                };
                open.remove(at);
            }
            let is_same_turn = !results.is_empty() || message["type"] == "function_call";
            if !open.is_empty() && (!is_same_turn || matches!(wire, Wire::Messages | Wire::Gemini))
            {
                return Some(format!("the calls {open:?} have no result"));
            }
            let parts = items(message.get("parts").unwrap_or(&message["content"]));
            let rules = [
                (
                    wire == Wire::Messages
                        && parts.iter().any(|part| {
                            part["text"].as_str().is_some_and(|text| text.trim().is_empty())
                        }),
                    "has an empty text block",
                ),
                (matches!(wire, Wire::Messages | Wire::Gemini) && parts.is_empty(), "is empty"),
                (
                    wire == Wire::Messages
                        && calls.iter().any(|id| {
                            id.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))
                        }),
                    "has an invalid id",
                ),
                (
                    wire == Wire::Gemini
                        && parts
                            .iter()
                            .find(|part| part["functionCall"].is_object())
                            .is_some_and(|part| part["thoughtSignature"].is_null()),
                    "has a call with no signature",
                ),
                (
                    message["type"] == "reasoning"
                        && messages.get(index + 1).is_none_or(|next| next["role"] == "user"),
                    "is reasoning that nothing follows",
                ),
                (
                    self.path().contains("/openai/v1/responses") && message["status"].is_string(),
                    "has a status, which Azure refuses",
                ),
                (
                    wire == Wire::Chat
                        && self.model().starts_with("deepseek")
                        && message["role"] == "assistant"
                        && !message["reasoning_content"].is_string(),
                    "lacks reasoning_content",
                ),
            ];
            if let Some((_, fault)) = rules.iter().find(|(is_broken, _)| *is_broken) {
                return Some(format!("message {index} {fault}"));
            }
            open.extend(calls);
        }
        let rules = [
            (!open.is_empty(), "the last calls have no result"),
            (
                messages
                    .last()
                    .is_none_or(|last| last["role"] == "assistant" || last["role"] == "model"),
                "it ends with a reply",
            ),
            (wire == Wire::Responses && body["store"] != false, "it would be stored"),
            (
                wire == Wire::Messages
                    && !(body["max_tokens"].is_u64() && self.head.contains("anthropic-version: ")),
                "it lacks max_tokens or a version",
            ),
            (
                self.model().ends_with("-5-6")
                    && body["thinking"].is_object()
                    && body["thinking"]["type"] != "adaptive",
                "this model thinks only adaptively",
            ),
            (
                self.model() == "gpt-6.2-sol"
                    && matches!(body["reasoning"]["effort"].as_str(), Some("none" | "minimal")),
                "this model has no such effort",
            ),
        ];
        rules.iter().find(|(is_broken, _)| *is_broken).map(|(_, fault)| (*fault).to_owned())
    }
}

/// By id or, where the wire has none, by name.
fn calls_and_results(wire: Wire, message: &Value) -> (Vec<String>, Vec<String>) {
    let own = std::slice::from_ref(message);
    let pick = |list: &[Value], kind: Option<&str>, place: &str| {
        let of_kind = list.iter().filter(|item| kind.is_none_or(|kind| item["type"] == kind));
        of_kind.filter_map(|item| Some(item.pointer(place)?.as_str()?.to_owned())).collect()
    };
    let [content, parts, calls] =
        ["content", "parts", "tool_calls"].map(|field| items(&message[field]));
    match wire {
        Wire::Chat => (pick(calls, None, "/id"), pick(own, None, "/tool_call_id")),
        Wire::Messages => {
            (pick(content, Some("tool_use"), "/id"), pick(content, None, "/tool_use_id"))
        }
        Wire::Responses => (
            pick(own, Some("function_call"), "/call_id"),
            pick(own, Some("function_call_output"), "/call_id"),
        ),
        Wire::Gemini => {
            (pick(parts, None, "/functionCall/name"), pick(parts, None, "/functionResponse/name"))
        }
        Wire::Ollama => (pick(calls, None, "/function/name"), pick(own, None, "/tool_name")),
    }
}
