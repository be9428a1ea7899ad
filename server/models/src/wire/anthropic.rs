//! Anthropic's Messages API.

use std::borrow::Cow;
use std::collections::BTreeMap;

use cascade_protocol::config::{Thinking, ThinkingLevel};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::turns::{Said, Turn};
use super::{
    Call, Failure, Incoming, Step, append, count, encode, parse, take, text, unless_empty,
};
use crate::error::Quirk;
use crate::{ToolCall, Usage};

pub(crate) const VERSION: &str = "2026-10-21";

const MIN_THINKING_BUDGET: u64 = 1024;

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Cow<'a, [Value]>,
}

pub(super) fn body(call: Call<'_>) -> Vec<u8> {
    let (preamble, turns) = (call.request.preamble, call.turns());
    let cache = (!call.model.has(Quirk::NoCacheControl)).then(|| json!({ "type": "ephemeral" }));
    let mut system = json!({ "type": "text", "text": preamble.system });
    // Siblings share the cache up to this mark. The mark of the whole request moves with its end.
    if let Some(cache) = &cache {
        system["cache_control"] = cache.clone();
    }
    let tools = preamble.tools.iter().map(|tool| {
        let mut spec = json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters });
        // Without it a long file is held back until it is whole, which looks like a dead stream.
        if !call.model.has(Quirk::NoEagerInput) {
            spec["eager_input_streaming"] = true.into();
        }
        spec
    });
    let (thinking, effort) = thinking(call, &turns);
    let fixed = json!({
        "model": call.id(),
        "stream": true,

        "thinking": thinking,
        "output_config": effort.map(|effort| json!({ "effort": effort })),
        "cache_control": cache,
        "tools": unless_empty(tools),
        "system": [system],
    });
    let messages = turns.into_iter().map(message).filter(|message| !message.content.is_empty());
    encode(
        fixed,
        ("messages", &Vec::from_iter(messages)),
        json!({ "max_tokens": call.output_tokens }),
    )
}

fn thinking(call: Call<'_>, turns: &[Turn<'_>]) -> (Option<Value>, Option<ThinkingLevel>) {
    match (call.thinking, call.level) {
        (Thinking::Effort, Some(ThinkingLevel::Off)) => (Some(json!({ "type": "disabled" })), None),
        (Thinking::Effort, level) => (
            Some(json!({ "type": "adaptive", "display": "summarized" })),
            level.map(|level| level.max(ThinkingLevel::Low)),
        ),
        (Thinking::Budget, _) => {
            // With a budget, the calls of the turn under way must start with thinking.
            let under_way = turns.iter().rev().take_while(|turn| !matches!(turn, Turn::User(..)));
            let starts_without = matches!(under_way.last(), Some(Turn::Assistant(said))
                if !said.parts.first().is_some_and(|block| text(&block["type"]).ends_with("thinking")));
            let budget = call
                .thinking_budget()
                .filter(|tokens| *tokens >= MIN_THINKING_BUDGET && !starts_without);
            (budget.map(|tokens| json!({ "type": "enabled", "budget_tokens": tokens })), None)
        }
        (Thinking::None, _) => (None, None),
    }
}

fn message(turn: Turn<'_>) -> WireMessage<'_> {
    let text_block =
        |text: &str| (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }));
    let (role, content) = match turn {
        Turn::User(text, images) => {
            let images = images.iter().map(|image| {
                json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.data } })
            });
            ("user", images.chain(text_block(&text)).collect())
        }
        Turn::Assistant(Said { parts, .. }) if !parts.is_empty() => ("assistant", parts.into()),
        Turn::Assistant(Said { text, calls, .. }) => {
            let calls = calls.into_iter().map(|(id, call)| {
                json!({ "type": "tool_use", "id": id, "name": call.name, "input": call.wire_object() })
            });
            ("assistant", text_block(text).into_iter().chain(calls).collect())
        }
        Turn::Results(results) => {
            let results = results.into_iter().map(|(id, result)| {
                json!({ "type": "tool_result", "tool_use_id": id, "content": result.text, "is_error": result.is_error })
            });
            ("user", results.collect())
        }
    };
    WireMessage { role, content }
}

#[derive(Default)]
pub(super) struct Decoder {
    blocks: BTreeMap<u64, Block>,
    message_id: Option<Value>,
    /// Running totals, by the API's own names.
    usage: Map<String, Value>,
}

struct Block {
    fields: Map<String, Value>,
    input: String,
}

impl super::Decoder for Decoder {
    fn add(&mut self, piece: &str, incoming: &mut Incoming<'_>) -> Result<Step, Failure> {
        let mut event: Value = parse(piece)?;
        let index = count(&event["index"]);
        match text(&take(&mut event, "type")) {
            "content_block_delta" => self.add_delta(index, &event["delta"], incoming),
            "content_block_start" => {
                if let Value::Object(fields) = take(&mut event, "content_block") {
                    incoming.advance(1);
                    incoming.text(fields.get("text").map_or("", text));
                    self.blocks.insert(index, Block { fields, input: String::new() });
                }
            }
            "content_block_stop" => {
                if let Some(Block { fields, input }) = self.blocks.get(&index) {
                    let [id, name] = ["id", "name"].map(|field| fields.get(field).map_or("", text));
                    incoming.offer_call(id, name, input);
                }
            }
            "message_start" => {
                let id = &event["message"]["id"];
                if self.message_id.get_or_insert_with(|| id.clone()) != id {
                    return Err(Failure::Broken(
                        "a second reply began in the middle of it".to_owned(),
                    ));
                }
                self.note_usage(&event["message"]["usage"], incoming);
            }
            "message_delta" => {
                self.note_usage(&event["usage"], incoming);
                match text(&event["delta"]["stop_reason"]) {
                    "" => {}
                    "refusal" => {
                        let why = event["delta"]["stop_details"]["explanation"].as_str();
                        return Err(Failure::Refused(
                            why.unwrap_or("it gave no reason").to_owned(),
                        ));
                    }
                    "schema_enforcement_failed" => {
                        return Err(Failure::Broken(
                            "a call did not fit its tool's schema".to_owned(),
                        ));
                    }
                    reason => {
                        incoming.reply.is_cut_off = matches!(
                            reason,
                            "max_tokens" | "model_context_window_exceeded" | "pause_turn"
                        );
                    }
                }
            }
            "message_stop" => return Ok(Step::End),
            "error" => return Err(Failure::Said(event)),
            _ => {}
        }
        Ok(Step::More)
    }

    fn finish(self, incoming: &mut Incoming<'_>) {
        for Block { mut fields, input } in self.blocks.into_values() {
            let field = |name: &str| fields.get(name).map_or("", text);
            match field("type") {
                "tool_use" => {
                    let whole =
                        fields.get("input").filter(|_| input.is_empty()).map(Value::to_string);
                    let call = ToolCall::new(
                        field("id").to_owned(),
                        field("name").to_owned(),
                        whole.unwrap_or(input),
                    );
                    fields.extend([
                        ("id".to_owned(), json!(call.id)),
                        ("input".to_owned(), call.wire_object()),
                    ]);
                    incoming.reply.message.calls.push(call);
                }
                // The API refuses both of these.
                "text" if field("text").trim().is_empty() => continue,
                "thinking" if incoming.reply.is_cut_off && field("signature").is_empty() => {
                    continue;
                }
                _ => fields
                    .extend(serde_json::from_str(&input).map(|input| ("input".to_owned(), input))),
            }
            incoming.parts.push(fields.into());
        }
    }
}

impl Decoder {
    fn add_delta(&mut self, index: u64, delta: &Value, incoming: &mut Incoming<'_>) {
        let Some(Block { fields, input }) = self.blocks.get_mut(&index) else { return };
        // Whatever its type, a delta extends the block's field of the same name.
        for (name, value) in delta.as_object().into_iter().flatten() {
            match (name.as_str(), value.as_str()) {
                ("type", _) => {}
                ("partial_json", Some(piece)) => {
                    incoming.advance(piece.len());
                    input.push_str(piece);
                }
                ("citation", _) => match fields.get_mut("citations") {
                    Some(Value::Array(citations)) => citations.push(value.clone()),
                    _ => drop(fields.insert("citations".to_owned(), json!([value]))),
                },
                (name, Some(piece)) => {
                    match name {
                        "text" => incoming.text(piece),
                        "thinking" => incoming.reasoning(piece),
                        _ => {}
                    }
                    append(fields, name, piece);
                }
                _ => {}
            }
        }
    }

    fn note_usage(&mut self, usage: &Value, incoming: &mut Incoming<'_>) {
        let Some(usage) = usage.as_object() else { return };
        self.usage.extend(usage.clone().into_iter().filter(|(_, value)| value.is_u64()));
        let tokens = |name| self.usage.get(name).map_or(0, count);
        let (cached_tokens, cache_write_tokens) =
            (tokens("cache_read_input_tokens"), tokens("cache_creation_input_tokens"));
        incoming.usage = Some(Usage {
            input_tokens: tokens("input_tokens") + cached_tokens + cache_write_tokens,
            cached_tokens,
            cache_write_tokens,
            output_tokens: tokens("output_tokens"),
            cost_usd: None,
        });
    }
}
