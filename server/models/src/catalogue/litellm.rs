//! The facts that Cascade takes from LiteLLM's price file (MIT).

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use cascade_protocol::config::{LongContext, ModelInfo, Thinking, Usd};
use serde_json::{Map, Value};

use super::{line, per_million};

/// LiteLLM's name for each provider, and Cascade's.
const FAMILIES: &[(&str, &str)] = &[
    ("anthropic", "anthropic"),
    ("openai", "openai"),
    ("gemini", "gemini"),
    ("deepseek", "deepseek"),
    ("openrouter", "openrouter"),
    ("together_ai", "together"),
    ("groq", "groq"),
];

/// A line for each model that chats and has a price.
pub(super) fn lines(file: &Map<String, Value>) -> String {
    let entry = |(name, model): (&String, &Value)| {
        let (theirs, ours) =
            FAMILIES.iter().find(|(theirs, _)| model["litellm_provider"] == *theirs)?;
        let id = name.strip_prefix(&format!("{theirs}/")).unwrap_or(name);
        Some(((*ours, id.to_owned()), read(ours, model)?))
    };
    let models: BTreeMap<_, _> = file.iter().filter_map(entry).collect();
    models.iter().map(|((family, id), info)| line(family, id, info)).collect()
}

fn read(family: &str, model: &Value) -> Option<ModelInfo> {
    matches!(model["mode"].as_str()?, "chat" | "responses").then_some(())?;
    let prices = |suffix: &str| {
        let kinds = [
            "input_cost_per_token",
            "output_cost_per_token",
            "cache_read_input_token_cost",
            "cache_creation_input_token_cost",
        ];
        // A zero there stands for "not billed apart" or "not known" more often than for "free".
        kinds.map(|kind| {
            model[format!("{kind}{suffix}")]
                .as_f64()
                .filter(|usd| *usd > 0.0)
                .map(|usd| Usd(per_million(usd)))
        })
    };
    let long_context = |field: &String| {
        let thousands: u32 = field
            .strip_prefix("input_cost_per_token_above_")?
            .strip_suffix("k_tokens")?
            .parse()
            .ok()?;
        let [input_usd, output_usd, cached_input_usd, cache_write_usd] =
            prices(&format!("_above_{thousands}k_tokens"));
        let above_tokens = u64::from(thousands) * 1000;
        Some(LongContext {
            above_tokens,
            input_usd: input_usd?,
            output_usd: output_usd?,
            cached_input_usd,
            cache_write_usd,
        })
    };
    let tokens = |field: &str| NonZeroU32::new(model[field].as_f64()? as u32);
    let has = |ability: &str| model[ability] == true;
    let thinking = match family {
        _ if !has("supports_reasoning") => Thinking::None,
        "anthropic" if !has("supports_adaptive_thinking") => Thinking::Budget,
        "gemini" if !has("gemini_uses_thinking_level") => Thinking::Budget,
        _ => Thinking::Effort,
    };
    let [input_usd, output_usd, cached_input_usd, cache_write_usd] = prices("");
    Some(ModelInfo {
        input_usd: Some(input_usd?),
        output_usd: Some(output_usd?),
        cached_input_usd,
        cache_write_usd,
        long_context: model.as_object()?.keys().find_map(long_context),
        context_tokens: tokens("max_input_tokens"),
        max_output_tokens: tokens("max_output_tokens"),
        tools: model["supports_function_calling"].as_bool(),
        vision: model["supports_vision"].as_bool(),
        thinking: Some(thinking),
        ..ModelInfo::default()
    })
}
