//! The models that a provider says it has.

use std::num::NonZeroU32;

use cascade_protocol::config::{Api, ModelInfo, Thinking, ThinkingLevel, Usd};
use serde_json::{Value, json};

use super::{count, items, ollama, text};
use crate::ModelError;
use crate::endpoint::{Endpoint, Target};

const MAX_PAGES: usize = 200;

/// In an id, these mark a model that does not chat.
const OTHER_KINDS: &[&str] =
    &["embed", "rerank", "whisper", "tts", "moderation", "dall-e", "transcribe"];

pub(crate) struct Listed {
    pub id: String,
    pub info: ModelInfo,
    pub chats: bool,
    /// Of parameters.
    pub billions: Option<f64>,
}

pub(crate) async fn list(endpoint: &Endpoint) -> Result<Vec<Listed>, ModelError> {
    let (first, cursor_name): (&[_], _) = match endpoint.source.api {
        Api::Ollama => return ollama::list(endpoint).await,
        Api::Messages => (&[("limit", "1000")], "after_id"),
        Api::Gemini => (&[("pageSize", "1000")], "pageToken"),
        Api::Chat | Api::Responses => (&[], "after"),
    };
    let (mut listed, mut cursor) = (Vec::new(), None::<String>);
    for _ in 0..MAX_PAGES {
        let query = first
            .iter()
            .copied()
            .chain(cursor.as_deref().map(|cursor| (cursor_name, cursor)))
            .collect();
        let page = endpoint.look_up(Target { query, ..Target::from("models") }, None).await?;
        let models = page.get("data").or(page.get("models")).unwrap_or(&page);
        listed.extend(items(models).map(read).filter(|listed| listed.chats));
        let last_id = || page["last_id"].as_str().or(items(models).last()?["id"].as_str());
        let next =
            if page["has_more"] == true { last_id() } else { page["nextPageToken"].as_str() };
        match next.filter(|next| !next.is_empty() && Some(*next) != cursor.as_deref()) {
            Some(next) => cursor = Some(next.to_owned()),
            None => break,
        }
    }
    Ok(listed)
}

/// What llama.cpp's server says of its model. It drops the tools of one that takes none, and says nothing.
pub(crate) async fn llama_cpp_props(endpoint: &Endpoint) -> ModelInfo {
    let props = endpoint.look_up("../props", None).await.unwrap_or_default();
    ModelInfo {
        tools: props["chat_template_caps"]["supports_tools"].as_bool(),
        vision: props["modalities"]["vision"].as_bool(),
        context_tokens: NonZeroU32::new(
            count(&props["default_generation_settings"]["n_ctx"]) as u32
        ),
        ..ModelInfo::default()
    }
}

fn read(model: &Value) -> Listed {
    let id = model["id"].as_str().unwrap_or(text(&model["name"]).trim_start_matches("models/"));
    let tokens = |places: &[&str]| {
        places.iter().find_map(|place| NonZeroU32::new(count(model.pointer(place)?) as u32))
    };
    // OpenRouter gives a token's price as a string, and Together a million's as a number.
    let price = |per_token: &str, per_million: &str| {
        let pricing = &model["pricing"];
        let usd = text(&pricing[per_token]).parse::<f64>().ok().map(crate::catalogue::per_million);
        Usd::try_from(usd.or(pricing[per_million].as_f64().filter(|usd| *usd > 0.0))?).ok()
    };
    let has =
        |place: &str, entry: &str| Some(model.pointer(place)?.as_array()?.contains(&json!(entry)));
    let supports =
        |place: &str| model.pointer(&format!("/capabilities/{place}/supported"))?.as_bool();
    let thinking = match (supports("thinking/types/adaptive"), supports("thinking/types/enabled")) {
        (Some(true), _) => Some(Thinking::Effort),
        (_, Some(true)) => Some(Thinking::Budget),
        (adaptive, _) => adaptive.map(|_| Thinking::None),
    };
    let levels = [
        ThinkingLevel::Low,
        ThinkingLevel::Medium,
        ThinkingLevel::High,
        ThinkingLevel::Xhigh,
        ThinkingLevel::Max,
    ];
    let levels = levels
        .into_iter()
        .filter(|level| supports(&format!("effort/{}", text(&json!(level)))) == Some(true));
    let info = ModelInfo {
        input_usd: price("prompt", "input"),
        output_usd: price("completion", "output"),
        cached_input_usd: price("input_cache_read", "cached_input"),
        cache_write_usd: price("input_cache_write", "cache_write"),
        context_tokens: tokens(&[
            "/max_input_tokens",
            "/inputTokenLimit",
            "/context_length",
            "/context_window",
            "/max_model_len",
        ]),
        max_output_tokens: tokens(&[
            "/max_tokens",
            "/outputTokenLimit",
            "/max_completion_tokens",
            "/top_provider/max_completion_tokens",
        ]),
        tools: has("/supported_parameters", "tools"),
        vision: has("/architecture/input_modalities", "image").or(supports("image_input")),
        thinking,
        thinking_levels: Some(Vec::from_iter(levels)).filter(|levels| !levels.is_empty()),
        ..ModelInfo::default()
    };
    let chats = !id.is_empty()
        && !OTHER_KINDS.iter().any(|kind| id.contains(kind))
        && has("/supportedGenerationMethods", "generateContent") != Some(false)
        && matches!(text(&model["type"]), "" | "model" | "chat");
    let billions = model["meta"]["n_params"].as_f64().map(|count| count / 1e9);
    Listed { id: id.to_owned(), info, chats, billions }
}
