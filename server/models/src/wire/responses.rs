//! OpenAI's Responses API, with nothing stored on its side.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use cascade_protocol::config::{ProviderKind, Thinking};
use serde_json::{Value, json};

use super::chat::effort_name;
use super::turns::{Said, Turn};
use super::{Call, Failure, Incoming, Step, count, encode, items, parse, take, text, unless_empty};
use crate::error::Quirk;
use crate::{ToolCall, Usage};

pub(super) fn body(call: Call<'_>) -> Vec<u8> {
    let (model, preamble) = (call.model, call.request.preamble);
    let tools = preamble.tools.iter().map(|tool| {
        json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
    });
    let thinks = call.thinking != Thinking::None;
    let effort = call.level.map(|level| ("effort", effort_name(level)));
    let summary = (!model.has(Quirk::NoReasoningSummary)).then(|| ("summary", json!("auto")));
    let fixed = json!({
        "model": call.id(),
        "stream": true,
        "store": false,

        "reasoning": thinks.then(|| Value::from_iter(effort.into_iter().chain(summary))),
        "include": thinks.then_some(["reasoning.encrypted_content"]),
        "prompt_cache_key": (!model.has(Quirk::NoCacheControl)).then_some(call.origin),
        "tools": unless_empty(tools),
    });

    // Some models put `instructions` after the input, where it is never cached.
    let mut input = vec![Cow::Owned(json!({ "role": "system", "content": preamble.system }))];
    for turn in call.turns() {
        match turn {
            Turn::Assistant(Said { parts, .. }) if !parts.is_empty() => {
                let is_azure = model.source().preset.kind == ProviderKind::Azure;
                input.extend(
                    parts.iter().map(|item| {
                        if is_azure { without_status(item) } else { Cow::Borrowed(item) }
                    }),
                );
            }
            turn => input.extend(plain_items(turn).into_iter().map(Cow::Owned)),
        }
    }
    encode(fixed, ("input", &input), json!({ "max_output_tokens": call.output_tokens }))
}

/// Azure refuses this field of its own items.
fn without_status(item: &Value) -> Cow<'_, Value> {
    let fields = item.as_object().into_iter().flatten().filter(|(name, _)| *name != "status");
    Cow::Owned(fields.map(|(name, value)| (name, value.clone())).collect())
}

fn plain_items(turn: Turn<'_>) -> Vec<Value> {
    match turn {
        Turn::User(text, []) => vec![json!({ "role": "user", "content": text })],
        Turn::User(text, images) => {
            let images = images.iter().map(|image| json!({ "type": "input_image", "image_url": image.data_url(), "detail": "auto" }));
            let content = Vec::from_iter(images.chain([json!({ "type": "input_text", "text": text })]));
            vec![json!({ "role": "user", "content": content })]
        }
        Turn::Assistant(Said { text, calls, .. }) => {
            let calls = calls.into_iter().map(|(id, call)| {
                json!({ "type": "function_call", "call_id": id, "name": call.name, "arguments": call.wire_arguments() })
            });
            let text = (!text.is_empty()).then(|| json!({ "role": "assistant", "content": text }));
            text.into_iter().chain(calls).collect()
        }
        Turn::Results(results) => results
            .into_iter()
            .map(|(id, result)| json!({ "type": "function_call_output", "call_id": id, "output": result.text }))
            .collect(),
    }
}

/// By `output_index`, since some servers change an item's id between events.
#[derive(Default)]
pub(super) struct Decoder {
    done: BTreeMap<u64, Value>,
    streamed: HashSet<u64>,
}

impl super::Decoder for Decoder {
    fn add(&mut self, piece: &str, incoming: &mut Incoming<'_>) -> Result<Step, Failure> {
        if piece == "[DONE]" {
            return Ok(Step::More);
        }
        let mut event: Value = parse(piece)?;
        let (kind, index) = (take(&mut event, "type"), count(&event["output_index"]));
        let delta = text(&event["delta"]);
        match text(&kind) {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.streamed.insert(index);
                incoming.text(delta);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                incoming.reasoning(delta)
            }
            "response.reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
                incoming.reasoning("\n\n")
            }
            "response.output_item.added" => incoming.advance(1),
            "response.output_item.done" => self.add_item(index, take(&mut event, "item"), incoming),
            kind @ ("response.completed" | "response.incomplete" | "response.failed") => {
                return self.end(kind, take(&mut event, "response"), incoming);
            }
            "error" => return Err(Failure::Said(event)),
            "" if event.get("error").is_some() => return Err(Failure::Said(event)),
            _ => incoming.advance(delta.len()),
        }
        Ok(Step::More)
    }

    fn finish(self, incoming: &mut Incoming<'_>) {
        let mut parts = Vec::from_iter(self.done.into_values());
        // With nothing stored, a reasoning item that is only an id cannot be found again.
        parts.retain(|item| {
            item["type"] != "reasoning"
                || item["encrypted_content"].is_string()
                || items(&item["content"]).count() > 0
        });
        let message = &mut incoming.reply.message;
        for item in parts.iter_mut().filter(|item| item["type"] == "function_call") {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|field| text(&item[field]).to_owned());
            let call = ToolCall::new(id, name, arguments);
            (item["call_id"], item["arguments"]) = (json!(call.id), json!(call.wire_arguments()));
            message.calls.push(call);
        }
        if !message.text.is_empty() && parts.iter().all(|item| item["type"] != "message") {
            let at = parts.iter().take_while(|item| item["type"] == "reasoning").count();
            parts.insert(at, json!({ "role": "assistant", "content": message.text }));
        }
        // The API refuses reasoning that nothing follows.
        while parts.pop_if(|item| item["type"] == "reasoning").is_some() {}
        incoming.parts = parts;
    }
}

impl Decoder {
    fn add_item(&mut self, index: u64, item: Value, incoming: &mut Incoming<'_>) {
        if item["type"] == "message" && self.streamed.insert(index) {
            items(&item["content"]).for_each(|part| {
                incoming.text(part["text"].as_str().unwrap_or(text(&part["refusal"])))
            });
        }
        if item.is_object() {
            incoming.offer_call(
                text(&item["call_id"]),
                text(&item["name"]),
                text(&item["arguments"]),
            );
            incoming.advance(1);
            self.done.insert(index, item);
        }
    }

    fn end(
        &mut self,
        kind: &str,
        mut response: Value,
        incoming: &mut Incoming<'_>,
    ) -> Result<Step, Failure> {
        let (usage, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
        incoming.usage = usage.is_object().then(|| Usage {
            input_tokens: count(&usage["input_tokens"]),
            cached_tokens: count(&details["cached_tokens"]),
            cache_write_tokens: count(&details["cache_write_tokens"]),
            output_tokens: count(&usage["output_tokens"]),
            cost_usd: None,
        });
        if kind == "response.failed" {
            return Err(Failure::Said(json!({ "error": take(&mut response, "error") })));
        }
        if response["incomplete_details"]["reason"] == "content_filter" {
            return Err(Failure::Refused("its content filter stopped the reply".to_owned()));
        }
        if self.done.is_empty() {
            (0..)
                .zip(items(&response["output"]))
                .for_each(|(index, item)| self.add_item(index, item.clone(), incoming));
        }
        incoming.end(kind == "response.incomplete" || response["status"] == "incomplete");
        Ok(Step::End)
    }
}
