//! One model on one endpoint.

use std::sync::Arc;

use cascade_protocol::config::{EditForm, ModelInfo, ProviderKind};

use crate::endpoint::Endpoint;
use crate::{ModelError, OnDelta, Reply, Request, Usage, ollama, openai};

/// Assumed of a hosted model that `modelInfo` does not describe.
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;

/// Ollama reserves memory for the whole context, so a model's own limit is often too much.
const OLLAMA_CONTEXT_TOKENS: u64 = 32_768;

/// Code takes about four bytes a token, and CJK about three.
const BYTES_PER_TOKEN: u64 = 3;

#[derive(Clone)]
pub struct Model {
    endpoint: Arc<Endpoint>,
    id: String,
    info: ModelInfo,
    /// `None` if nobody has said.
    context_tokens: Option<u64>,
}

impl Model {
    pub(crate) async fn new(
        endpoint: Arc<Endpoint>,
        id: String,
        mut info: ModelInfo,
    ) -> Result<Self, ModelError> {
        let mut context_tokens = info.context_tokens.map(|tokens| tokens.get().into());
        if endpoint.kind == ProviderKind::Ollama {
            let details = ollama::Details::of(&endpoint, &id).await?;
            context_tokens.get_or_insert(
                details.context_tokens().unwrap_or(u64::MAX).min(OLLAMA_CONTEXT_TOKENS),
            );
            info.tools.get_or_insert(details.can("tools"));
            info.input_usd.get_or_insert(0.0);
            info.output_usd.get_or_insert(0.0);
        }
        Ok(Self { endpoint, id, info, context_tokens })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_local(&self) -> bool {
        self.endpoint.kind == ProviderKind::Ollama
    }

    /// This turns false once the provider has refused a request for its tools.
    pub fn takes_tools(&self) -> bool {
        self.info.tools != Some(false) && !self.endpoint.toolless.lock().contains(&self.id)
    }

    pub fn edit_form(&self) -> EditForm {
        self.info.edit_form.unwrap_or_default()
    }

    /// How much a request can hold and still leave room for the reply.
    pub fn prompt_bytes(&self) -> usize {
        let tokens = self.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS);
        ((tokens - (tokens / 4).min(16_000)) * BYTES_PER_TOKEN) as usize
    }

    /// Cached tokens are priced as others, so this errs on the high side.
    pub fn cost_usd(&self, usage: Option<Usage>) -> Option<f64> {
        let usage = usage?;
        Some(
            (usage.input_tokens as f64 * self.info.input_usd?
                + usage.output_tokens as f64 * self.info.output_usd?)
                / 1e6,
        )
    }

    pub async fn reply(
        &self,
        request: Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, ModelError> {
        let _slot = self.endpoint.slots.acquire().await;
        let reply = match self.endpoint.kind {
            ProviderKind::OpenaiCompatible => {
                openai::chat(&self.endpoint, &self.id, request, on_delta).await
            }
            ProviderKind::Ollama => {
                ollama::chat(
                    &self.endpoint,
                    &self.id,
                    self.context_tokens.unwrap_or(OLLAMA_CONTEXT_TOKENS),
                    request,
                    on_delta,
                )
                .await
            }
        };
        if reply.as_ref().is_err_and(ModelError::says_no_tools) {
            self.endpoint.toolless.lock().insert(self.id.clone());
        }
        reply
    }
}
