//! What a provider's error means. They agree on little, so their words count as well as the status.

use std::time::{Duration, SystemTime};

use cascade_protocol::config::Api;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Endpoint;
use crate::ModelError;
use crate::error::{Fault, Quirk};

/// An error body, or an error event in a stream.
pub(crate) struct Complaint {
    /// `None` within a stream.
    pub status: Option<u16>,
    pub headers: HeaderMap,
    pub body: Value,
}

/// The first row of which one phrase is in the body, in lower case. `&` joins parts that must all be.
const PHRASES: &[(Fault, &[&str])] = &[
    (
        Fault::Quota,
        &[
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit",
            "billing_error",
            "credit balance",
            "specified api usage limits",
            "insufficient balance",
            "budget_exceeded",
            "quotaid&perday",
        ],
    ),
    (Fault::Key, &["api_key_invalid", "invalid_api_key", "authentication_error"]),
    (Fault::RateLimit, &["rate_limit", "resource_exhausted"]),
    (
        Fault::Overflow(None),
        &[
            "prompt is too long",
            "context_length_exceeded",
            "maximum context length",
            "reduce the length",
            "exceed_context_size",
            "input token count",
            "exceed context limit",
            "exceeds the context",
            "exceeds the available context",
            "request_too_large",
            "`max_new_tokens` must be",
            "maximum prompt length",
            "input is too long",
            "longer than the model's context",
            "exceeded model token limit",
        ],
    ),
    (Fault::Refusal, &["content_filter", "content_policy"]),
    (
        Fault::Quirk(Quirk::NeedsReasoningContent),
        &["reasoning_content&passed back", "missing&reasoning_content"],
    ),
    (Fault::Quirk(Quirk::NoThinking), &["encrypted content is not supported"]),
    (Fault::Quirk(Quirk::NoThinkingWithTools), &["tools with reasoning_effort"]),
    (Fault::Quirk(Quirk::NoEagerInput), &["eager_input_streaming"]),
    (
        Fault::StaleReasoning,
        &["signature&thinking", "signature&thought", "encrypted_content", "encrypted content"],
    ),
    (
        Fault::Quirk(Quirk::NoTools),
        &[
            "does not support tools",
            "--enable-auto-tool-choice",
            "requires --jinja",
            "that support tool use",
        ],
    ),
    (
        Fault::Quirk(Quirk::NoImages),
        &["image&not support", "support image", "not a multimodal", "image_url&expected"],
    ),
    (Fault::Quirk(Quirk::NoReasoningSummary), &["reasoning.summary", "reasoning summaries"]),
    (
        Fault::Quirk(Quirk::NoThinking),
        &[
            "reasoning_effort",
            "reasoning.effort",
            "thinking&not support",
            "thinking.type",
            "output_config",
            "thinking_config",
        ],
    ),
    (Fault::Quirk(Quirk::NoStreamOptions), &["stream_options"]),
    (Fault::Quirk(Quirk::NoStream), &["stream&not support", "verified to stream"]),
    (Fault::Quirk(Quirk::NoCacheControl), &["cache_control", "prompt_cache_key"]),
    (
        Fault::Quirk(Quirk::OtherLimitField),
        &[
            "use 'max_completion_tokens'",
            "unrecognized&max_completion_tokens",
            "unsupported&max_completion_tokens",
        ],
    ),
    (
        Fault::OutputLimit,
        &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"],
    ),
    (
        Fault::NoSuchModel,
        &[
            "model_not_found",
            "model_decommissioned",
            "model not exist",
            "not a valid model",
            "invalid model",
            "no longer available",
        ],
    ),
];

impl Complaint {
    pub(crate) fn in_stream(body: Value) -> Self {
        Self { status: None, headers: HeaderMap::new(), body }
    }

    /// The words in the body, wherever this provider keeps them.
    fn message(&self) -> String {
        let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail", ""];
        let words = places.iter().find_map(|place| self.body.pointer(place)?.as_str());
        words.map_or_else(|| self.body.to_string(), str::to_owned)
    }

    fn fault(&self) -> Fault {
        let text = without_echoes(self.body.clone()).to_string().to_lowercase();
        let says = |phrase: &&str| phrase.split('&').all(|part| text.contains(part));
        let said = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(says)).map(|row| row.0);
        let code = self.body["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        match (self.status.or(code), said) {
            (Some(402), _) | (_, Some(Fault::Quota)) => Fault::Quota,
            (Some(401), _) => Fault::Key,
            (Some(429), _) => Fault::RateLimit,
            (Some(413), _) | (_, Some(Fault::Overflow(_))) => Fault::Overflow(context_in(&text)),
            _ if text.contains("tool_use_failed") => Fault::Broken,
            // llama.cpp answers 500 for these two.
            (_, Some(fault @ Fault::Quirk(Quirk::NoTools | Quirk::NoImages))) => fault,
            (Some(408), _) => Fault::Timeout,
            (Some(409 | 500..), _) | (None, None) => Fault::Server,
            (_, Some(fault)) => fault,
            (Some(403), _) => Fault::Forbidden,
            (Some(404 | 410), _) if text.contains("model") || text.contains("deployment") => {
                Fault::NoSuchModel
            }
            _ => Fault::Request,
        }
    }

    fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    fn retry_after(&self) -> Option<Duration> {
        let seconds = |text: &str, unit: f64| {
            Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok()
        };
        let until = |date| {
            Some(
                httpdate::parse_http_date(date)
                    .ok()?
                    .duration_since(SystemTime::now())
                    .unwrap_or_default(),
            )
        };
        let in_body = || {
            let details = self.body["error"]["details"].as_array()?;
            seconds(
                details
                    .iter()
                    .find_map(|detail| detail["retryDelay"].as_str())?
                    .strip_suffix('s')?,
                1.0,
            )
        };
        let in_words = || {
            let message = self.message();
            let wait =
                message.split_once("try again in ")?.1.split(' ').next()?.trim_end_matches('.');
            wait.strip_suffix("ms")
                .map_or_else(|| seconds(wait.strip_suffix('s')?, 1.0), |wait| seconds(wait, 0.001))
        };
        let milliseconds = self.header("retry-after-ms").and_then(|text| seconds(text, 0.001));
        milliseconds
            .or_else(|| {
                self.header("retry-after")
                    .and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
            })
            .or_else(in_body)
            .or_else(in_words)
    }
}

/// Some quote the request or the model's output, which may hold any of the phrases.
fn without_echoes(body: Value) -> Value {
    match body {
        Value::Array(items) => items.into_iter().map(without_echoes).collect(),
        Value::Object(fields) => {
            let own = fields.into_iter().filter(|(name, _)| {
                !matches!(name.as_str(), "input" | "body" | "failed_generation")
            });
            own.map(|(name, value)| (name, without_echoes(value))).collect()
        }
        other => other,
    }
}

/// The size of the context, in the words of OpenAI, vLLM, llama.cpp, Gemini and Anthropic.
fn context_in(text: &str) -> Option<u64> {
    let markers = [
        "maximum context length is ",
        "\"n_ctx\":",
        "tokens allowed (",
        " tokens > ",
        "must be <= ",
        "maximum prompt length is ",
    ];
    markers.iter().find_map(|marker| {
        text.split_once(marker)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}

impl Endpoint {
    pub(crate) fn explain(&self, complaint: &Complaint) -> ModelError {
        let (fault, label) = (complaint.fault(), &self.source.label);
        let message = self.printable(&complaint.message());
        let cause = match complaint.status {
            Some(status) if message.is_empty() => format!("provider {label} answered {status}"),
            Some(status) => format!("provider {label} answered {status}: {message}"),
            None => format!("the reply from provider {label} failed: {message}"),
        };
        let retry_after = complaint.retry_after();
        let fix = match (fault, retry_after) {
            _ if matches!(complaint.status, Some(300..400)) => {
                "Redirects are not followed to another address, so that keys stay with their provider: set `baseUrl` to the final one.".to_owned()
            }
            (Fault::Key, _) => format!("Check {}.", self.key_place),
            (Fault::Forbidden, _) => format!("Check that your account may use this model, and {}.", self.key_place),
            (Fault::Quota, _) => "Its quota is spent. Add credit there, or name another model under `fallbacks` in the config.".to_owned(),
            (Fault::NoSuchModel, _) if self.source.api == Api::Ollama => "Fetch it with `ollama pull`, or name another under `models` in the config.".to_owned(),
            _ if matches!(fault, Fault::NoSuchModel) || complaint.status == Some(404) => "Check the model's name (`cascade models` lists them) and the provider's `baseUrl` in the config.".to_owned(),
            (Fault::Overflow(_), _) => "Send less, or use a model with a larger context.".to_owned(),
            (Fault::Refusal, _) => "Reword the prompt.".to_owned(),
            (Fault::RateLimit | Fault::Server, Some(wait)) => format!("It asks for a pause of {} s.", wait.as_secs().max(1)),
            (Fault::RateLimit, None) => "Try again in a moment, or lower its `concurrency` in the config.".to_owned(),
            (Fault::Server | Fault::Timeout | Fault::Broken, _) => "Try again in a moment.".to_owned(),
            _ => "Check the provider's `type`, and this model's `modelInfo`, in the config.".to_owned(),
        };
        ModelError {
            retry_after,
            should_retry: complaint.header("x-should-retry").and_then(|text| text.parse().ok()),
            ..ModelError::new(fault, cause, fix)
        }
    }
}
