//! One model on one endpoint.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use cascade_protocol::config::{
    Api, EditForm, ModelInfo, ProviderKind, Retry, Thinking, ThinkingLevel,
};
use parking_lot::Mutex;

use crate::catalogue::Price;
use crate::endpoint::{Endpoint, Health, patiently};
use crate::error::Quirk;
use crate::provider::Source;
use crate::{ModelError, Preamble, Request, wire};

/// Assumed of a model that nothing describes.
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;

/// Ollama reserves memory for the whole context, so a model's own limit is often too much.
const OLLAMA_CONTEXT_TOKENS: u32 = 32_768;

/// A reply's first limit. It is what each call reserves, so it is no larger than most edits need.
pub(crate) const OUTPUT_TOKENS: u64 = 16_384;
const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 65_536;

/// Code takes about four bytes a token, and CJK about three.
const BYTES_PER_TOKEN: u64 = 3;

#[derive(Clone)]
pub struct Model {
    pub(crate) endpoint: Arc<Endpoint>,
    id: String,
    pub info: Arc<ModelInfo>,
    pub(crate) experience: Arc<Experience>,
    /// A guess, after a refusal that named no limit. It is one agent's, since it may be wrong.
    max_prompt_bytes: usize,
}

/// What calls to a model have shown.
#[derive(Default)]
pub(crate) struct Experience {
    health: Health,
    quirks: Mutex<HashSet<Quirk>>,
    context_tokens: Mutex<Option<u64>>,
    pub max_output_tokens: Mutex<Option<u64>>,
    /// The highest that a bill has implied, for a model with no known price.
    pub billed_price: Mutex<Option<Price>>,
}

impl Model {
    pub(crate) async fn new(
        endpoint: Arc<Endpoint>,
        id: String,
        mut info: ModelInfo,
        retry: Retry,
    ) -> Result<Self, ModelError> {
        if endpoint.source.api == Api::Ollama {
            let mut own = patiently(retry, || wire::ollama::describe(&endpoint, &id)).await?.info;
            let limit = own.context_tokens.map_or(u32::MAX, NonZeroU32::get);
            own.context_tokens = NonZeroU32::new(limit.min(OLLAMA_CONTEXT_TOKENS));
            info = info.or(&own);
        } else if endpoint.source.preset.kind == ProviderKind::LlamaCpp {
            info = info.or(&wire::listing::llama_cpp_props(&endpoint).await);
        }
        Ok(Self {
            experience: endpoint.experience_of(&id),
            endpoint,
            id,
            info: Arc::new(info),
            max_prompt_bytes: usize::MAX,
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn provider(&self) -> &str {
        &self.source().label
    }

    /// As the config would write it.
    pub fn name(&self) -> String {
        format!("{}:{}", self.provider(), self.id)
    }

    pub fn is_local(&self) -> bool {
        self.source().is_local
    }

    /// This turns false once the provider has refused a request for its tools.
    pub fn takes_tools(&self) -> bool {
        self.info.tools != Some(false) && !self.has(Quirk::NoTools)
    }

    pub fn sees(&self) -> bool {
        self.info.vision != Some(false) && !self.has(Quirk::NoImages)
    }

    /// With no cache. `None` if the price is unknown.
    pub fn cost_of(&self, input_tokens: u64, output_tokens: u64) -> Option<f64> {
        Some(self.price()?.cost(&crate::Usage {
            input_tokens,
            output_tokens,
            ..Default::default()
        }))
    }

    pub fn edit_form(&self) -> EditForm {
        self.info.edit_form.unwrap_or_default()
    }

    /// How much a request can hold and still leave room for the reply.
    pub fn prompt_bytes(&self) -> usize {
        let tokens = self.context_tokens();
        self.max_prompt_bytes
            .min(((tokens - (tokens / 4).min(OUTPUT_TOKENS)) * BYTES_PER_TOKEN) as usize)
    }

    /// The request's size in the unit of [`prompt_bytes`](Self::prompt_bytes): its bytes, or more
    /// if the provider has counted more tokens than those suggest.
    pub fn weigh(&self, request: Request<'_>) -> usize {
        let counted = request.counted(&self.origin(request.preamble));
        counted
            .map_or(0, |(tokens, since)| (tokens * BYTES_PER_TOKEN) as usize + since)
            .max(request.bytes())
    }

    pub(crate) fn source(&self) -> &Source {
        &self.endpoint.source
    }

    pub(crate) fn health(&self) -> &Health {
        &self.experience.health
    }

    pub(crate) fn context_tokens(&self) -> u64 {
        let stated =
            self.info.context_tokens.map_or(DEFAULT_CONTEXT_TOKENS, |tokens| tokens.get().into());
        self.experience.context_tokens.lock().map_or(stated, |found| found.min(stated))
    }

    /// The longest reply that can follow a request of this size.
    pub(crate) fn max_output_tokens(&self, request_bytes: usize) -> u64 {
        let context = self.context_tokens();
        let room = context.saturating_sub(request_bytes as u64 / BYTES_PER_TOKEN).max(context / 8);
        let stated = self
            .info
            .max_output_tokens
            .map_or(DEFAULT_MAX_OUTPUT_TOKENS, |tokens| tokens.get().into());
        stated.min(room).min(self.experience.max_output_tokens.lock().unwrap_or(u64::MAX))
    }

    /// After a refusal for size: takes the provider's figure if that would have made a difference,
    /// else three quarters of what was sent.
    pub(crate) fn shrink_context(
        &mut self,
        named: Option<u64>,
        request_bytes: usize,
        output_tokens: u64,
    ) {
        let believed =
            (request_bytes as u64 / BYTES_PER_TOKEN + output_tokens).min(self.context_tokens());
        match named.filter(|tokens| (1024..believed).contains(tokens)) {
            Some(tokens) => *self.experience.context_tokens.lock() = Some(tokens),
            None => self.max_prompt_bytes = request_bytes.min(self.max_prompt_bytes) * 3 / 4,
        }
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.experience.quirks.lock().contains(&quirk)
    }

    pub(crate) fn quirks(&self) -> HashSet<Quirk> {
        self.experience.quirks.lock().clone()
    }

    pub(crate) fn price(&self) -> Option<Price> {
        Price::of(&self.info, self.source().api)
    }

    pub(crate) fn learn(&self, quirk: Quirk) {
        self.experience.quirks.lock().insert(quirk);
    }

    /// How to ask for thinking, and the nearest level that the model has. A model that nothing
    /// describes is asked only if the user set a level.
    pub(crate) fn thinking(
        &self,
        wanted: Option<ThinkingLevel>,
    ) -> (Thinking, Option<ThinkingLevel>) {
        let assumed = if wanted.is_some() { Thinking::Effort } else { Thinking::None };
        let style = self.info.thinking.unwrap_or(assumed);
        if style == Thinking::None || self.has(Quirk::NoThinking) {
            return (Thinking::None, None);
        }
        let nearest = |wanted: ThinkingLevel| {
            let Some(levels) = &self.info.thinking_levels else { return Some(wanted) };
            let distance = |level: &ThinkingLevel| {
                let turns_off = *level == ThinkingLevel::Off && wanted != ThinkingLevel::Off;
                (turns_off, (*level as u8).abs_diff(wanted as u8), std::cmp::Reverse(*level))
            };
            levels.iter().copied().min_by_key(distance)
        };
        (style, wanted.and_then(nearest))
    }

    /// See [`Native`](crate::Native).
    pub(crate) fn origin(&self, preamble: &Preamble) -> String {
        let source = self.source();
        let whose =
            format!("{} {:?} {} {}", source.identity(), source.api, self.id, preamble.hash());
        blake3::hash(whose.as_bytes()).to_hex()[..24].to_owned()
    }
}
