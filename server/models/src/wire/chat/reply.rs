//! A chat-completions stream.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::wire::{self, Failure, Incoming, Step, append, count, items, parse, text};
use crate::{ToolCall, Usage};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    x_groq: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// In a reply that is not streamed.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    /// A string, or Mistral's list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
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
pub(crate) struct Decoder {
    calls: Vec<PartialCall>,
    /// DeepSeek insists on getting this back. Groq, which sends `reasoning`, refuses that one.
    reasoning_content: Option<String>,
    /// OpenRouter's, with the signatures of the model behind it.
    reasoning_details: Vec<Map<String, Value>>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl wire::Decoder for Decoder {
    fn add(&mut self, piece: &str, incoming: &mut Incoming<'_>) -> Result<Step, Failure> {
        if piece == "[DONE]" {
            return Ok(Step::End);
        }
        let chunk: Chunk = parse(piece)?;
        let groq = chunk.x_groq.unwrap_or_default();
        if let Some(usage) = chunk
            .usage
            .as_ref()
            .or(groq.get("usage"))
            .filter(|usage| usage["prompt_tokens"].is_u64())
        {
            incoming.usage = Some(usage_of(usage));
        }
        if let Some(error) = chunk.error.as_ref().or(groq.get("error")) {
            return Err(Failure::Said(json!({ "error": error })));
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else {
            return Ok(Step::More);
        };
        self.add_delta(choice.delta.or(choice.message).unwrap_or_default(), incoming);
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("content_filter") => {
                return Err(Failure::Refused("its content filter stopped the reply".to_owned()));
            }
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(Failure::Broken(format!("it was stopped ({reason})")));
            }
            Some(reason) => incoming.end(reason == "length"),
        }
        Ok(Step::More)
    }

    fn finish(self, incoming: &mut Incoming<'_>) {
        let calls =
            self.calls.into_iter().map(|call| ToolCall::new(call.id, call.name, call.arguments));
        incoming.reply.message.calls = calls.collect();
        let details = Some(self.reasoning_details).filter(|details| !details.is_empty());
        let fields = [
            self.reasoning_content.map(|text| ("reasoning_content", json!(text))),
            details.map(|details| ("reasoning_details", json!(details))),
        ];
        if fields.iter().any(Option::is_some) {
            incoming.parts.push(fields.into_iter().flatten().collect());
        }
    }
}

fn usage_of(usage: &Value) -> Usage {
    let (input_tokens, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    // xAI counts reasoning in the total alone.
    let rest = count(&usage["total_tokens"]).saturating_sub(input_tokens);
    Usage {
        input_tokens,
        cached_tokens: count(&details["cached_tokens"])
            .max(count(&usage["prompt_cache_hit_tokens"])),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens: count(&usage["completion_tokens"]).max(rest),
        // With the user's own upstream key, OpenRouter's `cost` is only its fee.
        cost_usd: usage["cost"].as_f64().filter(|usd| *usd >= 0.0 && usage["is_byok"] != true),
    }
}

impl Decoder {
    fn add_delta(&mut self, delta: Delta, incoming: &mut Incoming<'_>) {
        if let Some(piece) = &delta.reasoning_content {
            self.reasoning_content.get_or_insert_default().push_str(piece);
        }
        incoming.reasoning(&delta.reasoning_content.or(delta.reasoning).unwrap_or_default());
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.add_detail(detail));

        let content = delta.content.unwrap_or_default();
        incoming.text(text(&content));
        incoming.text(&delta.refusal.unwrap_or_default());
        for part in items(&content) {
            incoming.text(text(&part["text"]));
            items(&part["thinking"]).for_each(|thought| incoming.reasoning(text(&thought["text"])));
        }
        delta.tool_calls.into_iter().flatten().for_each(|call| self.add_call(call, incoming));
    }

    /// Text comes in fragments, and its signature with the last.
    fn add_detail(&mut self, detail: Map<String, Value>) {
        let is_continued = |last: &&mut Map<String, Value>| {
            matches!(detail.get("type").map_or("", text), "reasoning.text" | "reasoning.summary")
                && ["type", "index"].iter().all(|field| last.get(*field) == detail.get(*field))
                && last.get("signature").map_or("", text).is_empty()
        };
        let Some(last) = self.reasoning_details.last_mut().filter(is_continued) else {
            return self.reasoning_details.push(detail);
        };
        for (name, value) in detail.into_iter().filter(|(_, value)| !value.is_null()) {
            match name.as_str() {
                "text" | "summary" => append(last, &name, text(&value)),
                _ => drop(last.insert(name, value)),
            }
        }
    }

    /// Servers leave out the index, or use one for every call, or repeat an empty id and name.
    fn add_call(&mut self, delta: CallDelta, incoming: &mut Incoming<'_>) {
        let (id, function) = (delta.id.unwrap_or_default(), delta.function.unwrap_or_default());
        let name = function.name.unwrap_or_default();
        let is_continued = |call: &PartialCall| match (id.is_empty(), delta.index) {
            (false, _) => call.index == delta.index && (call.id == id || call.id.is_empty()),
            (true, Some(_)) => call.index == delta.index,
            (true, None) => name.is_empty(),
        };
        let at = self.calls.iter().rposition(is_continued).unwrap_or_else(|| {
            incoming.advance(1);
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
            incoming.advance(piece.len());
        }
        incoming.offer_call(&call.id, &call.name, &call.arguments);
    }
}
