//! Ollama's native API, which unlike its `/v1` can be told the size of the context.

use std::num::NonZeroU32;

use cascade_protocol::config::{ModelInfo, Thinking, ThinkingLevel};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::listing::Listed;
use super::turns::{Said, Turn};
use super::{Call, Failure, Incoming, Step, chat, count, encode, items, parse, text};
use crate::endpoint::Endpoint;
use crate::{ModelError, ToolCall, Usage};

/// The models that chat and that run on this server, smallest first.
pub(super) async fn list(endpoint: &Endpoint) -> Result<Vec<Listed>, ModelError> {
    let tags = endpoint.look_up("api/tags", None).await?;
    // A cloud model would send code off the machine, which only the user may choose.
    let mut tags =
        Vec::from_iter(items(&tags["models"]).filter(|tag| tag["remote_host"].is_null()));
    tags.sort_by_key(|tag| tag["size"].as_u64());
    let described = join_all(tags.iter().map(|tag| describe(endpoint, text(&tag["name"])))).await;
    let with_size = |(tag, listed): (&Value, Result<Listed, _>)| {
        // A quantised weight takes a little over half a byte.
        let guess = tag["size"].as_f64().map(|bytes| bytes / 0.6e9);
        listed.ok().map(|listed| Listed {
            billions: listed.billions.or(billions(tag)).or(guess),
            ..listed
        })
    };
    Ok(tags
        .into_iter()
        .zip(described)
        .filter_map(with_size)
        .filter(|listed| listed.chats)
        .collect())
}

pub(crate) async fn describe(endpoint: &Endpoint, id: &str) -> Result<Listed, ModelError> {
    let shown = endpoint.look_up("api/show", Some(json!({ "model": id }))).await?;
    // Old servers list no capabilities, and then it is worth a try.
    let can = |capability: &str| {
        shown["capabilities"].as_array().map(|all| all.iter().any(|one| one == capability))
    };
    let facts = shown["model_info"].as_object().into_iter().flatten();
    let context = facts
        .filter(|(name, _)| name.ends_with(".context_length"))
        .map(|(_, tokens)| count(tokens))
        .next();
    let info = ModelInfo {
        context_tokens: context.and_then(|tokens| NonZeroU32::new(tokens as u32)),
        tools: can("tools"),
        vision: can("vision"),
        thinking: can("thinking").map(|can| if can { Thinking::Effort } else { Thinking::None }),
        ..ModelInfo::default()
    };
    let counted = shown["model_info"]["general.parameter_count"].as_f64().map(|count| count / 1e9);
    let chats = can("completion") != Some(false);
    Ok(Listed { id: id.to_owned(), info, chats, billions: counted.or(billions(&shown)) })
}

fn billions(model: &Value) -> Option<f64> {
    let size = model["details"]["parameter_size"].as_str()?;
    let in_unit =
        |(unit, factor): (char, f64)| Some(size.strip_suffix(unit)?.parse::<f64>().ok()? * factor);
    [('B', 1.0), ('M', 0.001)].into_iter().find_map(in_unit)
}

pub(super) fn body(call: Call<'_>) -> Vec<u8> {
    let preamble = call.request.preamble;
    let think = call.level.map(|level| match level {
        ThinkingLevel::Off => json!(false),
        level => json!(level.clamp(ThinkingLevel::Low, ThinkingLevel::High)),
    });
    let fixed = json!({
        "model": call.id(),
        "stream": true,
        // With either of these on, Ollama drops the start of a long prompt and says nothing.
        "truncate": false,
        "shift": false,
        "think": think,
        "tools": chat::tools(preamble),
    });
    let mut messages = vec![json!({ "role": "system", "content": preamble.system })];
    for turn in call.turns() {
        match turn {
            Turn::User(text, []) => messages.push(json!({ "role": "user", "content": text })),
            Turn::User(text, images) => {
                let images = Vec::from_iter(images.iter().map(|image| &image.data));
                messages.push(json!({ "role": "user", "content": text, "images": images }));
            }
            Turn::Assistant(Said { text, calls, parts }) => {
                let mut message = json!({ "role": "assistant", "content": text });
                if let Some(thinking) = parts.first() {
                    message["thinking"] = thinking.clone();
                }
                if !calls.is_empty() {
                    let wire = |(_, call): &(_, &ToolCall)| json!({ "function": { "name": call.name, "arguments": call.wire_object() } });
                    message["tool_calls"] = calls.iter().map(wire).collect();
                }
                messages.push(message);
            }
            Turn::Results(results) => messages.extend(
                results.iter().map(|(_, result)| json!({ "role": "tool", "content": result.text, "tool_name": result.name })),
            ),
        }
    }
    // A change of `num_ctx` reloads the model, so it is the stated size and not one found too large.
    let options =
        json!({ "num_ctx": call.model.info.context_tokens, "num_predict": call.output_tokens });
    encode(fixed, ("messages", &messages), json!({ "options": options }))
}

#[derive(Default)]
pub(super) struct Decoder {
    thinking: String,
}

impl super::Decoder for Decoder {
    fn add(&mut self, line: &str, incoming: &mut Incoming<'_>) -> Result<Step, Failure> {
        let piece: Value = parse(line)?;
        if piece.get("error").is_some() {
            return Err(Failure::Said(piece));
        }
        let message = &piece["message"];
        self.thinking.push_str(text(&message["thinking"]));
        incoming.reasoning(text(&message["thinking"]));
        incoming.text(text(&message["content"]));
        for call in items(&message["tool_calls"]) {
            let arguments =
                call["function"].get("arguments").filter(|arguments| !arguments.is_null());
            let [id, name] =
                [&call["id"], &call["function"]["name"]].map(|field| text(field).to_owned());
            incoming.advance(1);
            incoming.offer_call(&id, &name, &call["function"]["arguments"].to_string());
            incoming.reply.message.calls.push(ToolCall::new(
                id,
                name,
                arguments.map(Value::to_string).unwrap_or_default(),
            ));
        }
        if piece["done"] != true {
            return Ok(Step::More);
        }
        let [input_tokens, output_tokens] =
            ["prompt_eval_count", "eval_count"].map(|field| count(&piece[field]));
        incoming.usage = Some(Usage { input_tokens, output_tokens, ..Usage::default() });
        incoming.end(piece["done_reason"] == "length");
        Ok(Step::End)
    }

    fn finish(self, incoming: &mut Incoming<'_>) {
        incoming.parts.extend((!self.thinking.is_empty()).then_some(self.thinking.into()));
    }
}
