//! Gemini's `streamGenerateContent`.

use std::borrow::Cow;
use std::collections::HashSet;

use cascade_protocol::config::{Thinking, ThinkingLevel};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::turns::{Said, Turn};
use super::{Call, Failure, Incoming, Step, append, count, encode, items, parse, take, text};
use crate::{ToolCall, Usage};

/// Stands in for the signature of a call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Cow<'a, [Value]>,
}

pub(super) fn body(call: Call<'_>) -> Vec<u8> {
    let preamble = call.request.preamble;
    let declarations = preamble.tools.iter().map(|tool| {
        json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters })
    });
    let mut generation = json!({ "maxOutputTokens": call.output_tokens });
    if call.thinking != Thinking::None {
        let amount = match call.thinking {
            Thinking::Budget => {
                call.thinking_budget().map(|tokens| ("thinkingBudget", json!(tokens)))
            }
            _ => call.level.map(|level| {
                let name = json!(level.clamp(ThinkingLevel::Minimal, ThinkingLevel::Xhigh));
                ("thinkingLevel", text(&name).to_uppercase().into())
            }),
        };
        let shown =
            (call.level != Some(ThinkingLevel::Off)).then_some(("includeThoughts", json!(true)));
        generation["thinkingConfig"] = amount.into_iter().chain(shown).collect();
    }
    let fixed = json!({

        "systemInstruction": { "parts": [{ "text": preamble.system }] },
        "tools": (!preamble.tools.is_empty()).then(|| json!([{ "functionDeclarations": Vec::from_iter(declarations) }])),
    });
    let mut given_ids = HashSet::new();
    let contents = call.turns().into_iter().map(|turn| content(turn, &mut given_ids));
    let contents = Vec::from_iter(contents.filter(|content| !content.parts.is_empty()));
    encode(fixed, ("contents", &contents), json!({ "generationConfig": generation }))
}

/// A result has an id only if its call was given one.
fn content<'a>(turn: Turn<'a>, given_ids: &mut HashSet<&'a str>) -> Content<'a> {
    let text_part = |text: &str| (!text.is_empty()).then(|| json!({ "text": text }));
    let (role, parts) = match turn {
        Turn::User(text, images) => {
            let images = images.iter().map(|image| json!({ "inlineData": { "mimeType": image.media_type, "data": image.data } }));
            ("user", images.chain(text_part(&text)).collect())
        }
        Turn::Assistant(Said { parts, .. }) if !parts.is_empty() => {
            given_ids.extend(parts.iter().filter_map(|part| part["functionCall"]["id"].as_str()));
            ("model", parts.into())
        }
        Turn::Assistant(Said { text, calls, .. }) => {
            let calls = calls.into_iter().enumerate().map(|(index, (_, call))| {
                let mut part =
                    json!({ "functionCall": { "name": call.name, "args": call.wire_object() } });
                if index == 0 {
                    part["thoughtSignature"] = FOREIGN_SIGNATURE.into();
                }
                part
            });
            ("model", text_part(text).into_iter().chain(calls).collect())
        }
        Turn::Results(results) => {
            let results = results.into_iter().map(|(id, result)| {
                let outcome = if result.is_error { "error" } else { "output" };
                let mut response =
                    json!({ "name": result.name, "response": { outcome: result.text } });
                if given_ids.contains(&*id) {
                    response["id"] = id.into();
                }
                json!({ "functionResponse": response })
            });
            ("user", results.collect())
        }
    };
    Content { role, parts }
}

#[derive(Default)]
pub(super) struct Decoder {
    parts: Vec<Map<String, Value>>,
}

impl super::Decoder for Decoder {
    fn add(&mut self, piece: &str, incoming: &mut Incoming<'_>) -> Result<Step, Failure> {
        let mut chunk: Value = parse(piece)?;
        if chunk.get("error").is_some() {
            return Err(Failure::Said(chunk));
        }
        let usage = &chunk["usageMetadata"];
        if usage["promptTokenCount"].is_u64() {
            incoming.usage = Some(Usage {
                input_tokens: count(&usage["promptTokenCount"])
                    + count(&usage["toolUsePromptTokenCount"]),
                cached_tokens: count(&usage["cachedContentTokenCount"]),
                output_tokens: count(&usage["candidatesTokenCount"])
                    + count(&usage["thoughtsTokenCount"]),
                ..Usage::default()
            });
        }
        if let Some(reason) = chunk["promptFeedback"]["blockReason"].as_str() {
            return Err(Failure::Refused(format!("it blocked the prompt ({reason})")));
        }
        if let Some(Value::Array(parts)) = chunk.pointer_mut("/candidates/0/content/parts") {
            for part in parts.iter_mut().filter_map(Value::as_object_mut) {
                self.add_part(std::mem::take(part), incoming);
            }
        }
        match text(&chunk["candidates"][0]["finishReason"]) {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            reason @ ("SAFETY" | "RECITATION" | "PROHIBITED_CONTENT" | "BLOCKLIST" | "SPII"
            | "IMAGE_SAFETY" | "LANGUAGE") => {
                return Err(Failure::Refused(format!("it stopped the reply ({reason})")));
            }
            reason @ ("MALFORMED_FUNCTION_CALL"
            | "MALFORMED_RESPONSE"
            | "UNEXPECTED_TOOL_CALL"
            | "OTHER") => {
                return Err(Failure::Broken(format!("it was stopped ({reason})")));
            }
            reason @ "MISSING_THOUGHT_SIGNATURE" => return Err(Failure::Said(reason.into())),
            reason => incoming.end(matches!(reason, "MAX_TOKENS" | "CONTINUATION")),
        }
        Ok(Step::More)
    }

    fn finish(self, incoming: &mut Incoming<'_>) {
        for mut part in self.parts {
            if let Some(Value::Object(function)) = part.get_mut("functionCall") {
                function.shift_remove("willContinue");
                let [id, name] =
                    ["id", "name"].map(|field| function.get(field).map_or("", text).to_owned());
                let arguments = function.get("args").map(Value::to_string).unwrap_or_default();
                incoming.reply.message.calls.push(ToolCall::new(id, name, arguments));
            }
            incoming.parts.push(part.into());
        }
    }
}

impl Decoder {
    fn add_part(&mut self, mut part: Map<String, Value>, incoming: &mut Incoming<'_>) {
        if let Some(function) = part.get_mut("functionCall") {
            let pieces = take(function, "partialArgs");
            function.as_object_mut().map(|function| function.shift_remove("partialArgs"));
            incoming.advance(1);
            if function["name"].is_string() {
                incoming.offer_call(
                    text(&function["id"]),
                    text(&function["name"]),
                    &function["args"].to_string(),
                );
                self.parts.push(part);
            }
            let open = self
                .parts
                .iter_mut()
                .rev()
                .find_map(|part| part.get_mut("functionCall")?.as_object_mut());
            if let Some(function) = open {
                for piece in items(&pieces) {
                    set_argument(function.entry("args").or_insert_with(|| json!({})), piece);
                }
            }
            return;
        }
        let (piece, is_thought) =
            (part.get("text").map_or("", text), part.get("thought") == Some(&Value::Bool(true)));
        if is_thought {
            incoming.reasoning(piece)
        } else {
            incoming.text(piece)
        }
        // A signature must stay on the part that carried it. Parts with none are joined.
        let is_plain = |other: &Map<String, Value>| {
            other.contains_key("text")
                && other.len() == 1 + usize::from(is_thought)
                && other.contains_key("thought") == is_thought
        };
        match self.parts.last_mut() {
            _ if is_plain(&part) && piece.is_empty() => {}
            Some(last) if is_plain(&part) && is_plain(last) => append(last, "text", piece),
            _ => self.parts.push(part),
        }
    }
}

/// Vertex streams arguments as values at paths such as `$.items[0].name`, and a string in pieces.
fn set_argument(arguments: &mut Value, piece: &Value) -> Option<()> {
    const MAX_DEPTH: usize = 64;
    let mut place = arguments;
    for step in piece["jsonPath"].as_str()?.split(['.', '[']).skip(1).take(MAX_DEPTH) {
        let index = step.strip_suffix(']').and_then(|index| index.parse::<usize>().ok());
        if place.is_null() {
            *place = if index.is_some() { json!([]) } else { json!({}) };
        }
        place = match (place, index) {
            (Value::Array(list), Some(index)) => {
                list.extend((index == list.len()).then_some(Value::Null));
                list.get_mut(index)?
            }
            (Value::Object(fields), None) => fields
                .entry(step.trim_end_matches(']').trim_matches(['\'', '"']))
                .or_insert(Value::Null),
            _ => return None,
        };
    }
    match (place, piece["stringValue"].as_str()) {
        (Value::String(text), Some(more)) => text.push_str(more),
        (place, _) => {
            *place = ["stringValue", "numberValue", "boolValue"]
                .iter()
                .find_map(|kind| piece.get(kind))?
                .clone();
        }
    }
    Some(())
}
