//! Which model works on which tier. A tier that the config names costs no request.

use std::sync::Arc;

use cascade_protocol::Tier;
use cascade_protocol::config::{Config, Provider, ProviderKind};
use futures_util::future::join_all;
use tokio::sync::OnceCell;

use crate::endpoint::{Endpoint, Endpoints};
use crate::{Model, ModelError, ollama, openai};

/// The Ollama that needs no config.
const FOUND_OLLAMA: Provider = Provider {
    kind: ProviderKind::Ollama,
    base_url: None,
    api_key: None,
    api_key_env: None,
    label: None,
    model: None,
    concurrency: None,
    idle_timeout_s: None,
};

pub struct Roster {
    config: Arc<Config>,
    /// Where the user would add a provider.
    config_file: String,
    endpoints: Arc<Endpoints>,
    tiers: [OnceCell<Model>; 3],
}

type Choice = (Arc<Endpoint>, String);

impl Roster {
    pub fn new(config: Arc<Config>, config_file: String, endpoints: Arc<Endpoints>) -> Self {
        Self { config, config_file, endpoints, tiers: Default::default() }
    }

    pub async fn model(&self, tier: Tier) -> Result<Model, ModelError> {
        let choose = async {
            let (endpoint, id) = self.choose(tier).await?;
            let info = [format!("{}:{id}", endpoint.label), id.clone()]
                .iter()
                .find_map(|name| self.config.model_info.get(name));
            Model::new(endpoint, id, info.cloned().unwrap_or_default()).await
        };
        let model = self.tiers[tier as usize].get_or_try_init(|| choose).await;
        model.cloned().map_err(|error| match error {
            ModelError::Unreachable { url, .. } if self.config.providers.is_empty() => {
                ModelError::NoProvider { ollama: url, config: self.config_file.clone() }
            }
            error => error,
        })
    }

    fn providers(&self) -> &[Provider] {
        if self.config.providers.is_empty() { &[FOUND_OLLAMA] } else { &self.config.providers }
    }

    async fn choose(&self, tier: Tier) -> Result<Choice, ModelError> {
        if let Some(name) = self.config.models.named(tier) {
            return self.find(name).await;
        }
        if let Some((provider, id)) =
            self.providers().iter().find_map(|provider| Some((provider, provider.model.clone()?)))
        {
            return Ok((self.endpoints.get(provider)?, id));
        }
        // One named model is enough for all tiers.
        if let Some(name) = [Tier::T2, Tier::T1, Tier::T3]
            .into_iter()
            .find_map(|other| self.config.models.named(other))
        {
            return self.find(name).await;
        }
        let endpoint = self.endpoints.get(&self.providers()[0])?;
        let mut listed = list(&endpoint).await?;
        let id = if endpoint.kind == ProviderKind::Ollama && tier != Tier::T3 {
            listed.pop()
        } else {
            listed.into_iter().next()
        };
        id.map(|id| (endpoint.clone(), id))
            .ok_or_else(|| ModelError::NoModels(endpoint.label.clone()))
    }

    /// Ids have colons of their own, as in `llama3.2:3b`, so only a known label counts as one.
    async fn find(&self, name: &str) -> Result<Choice, ModelError> {
        let providers = self.providers();
        for provider in providers.iter().chain(&[FOUND_OLLAMA]) {
            if let Some(id) =
                name.strip_prefix(provider.label()).and_then(|rest| rest.strip_prefix(':'))
            {
                return Ok((self.endpoints.get(provider)?, id.to_owned()));
            }
        }
        if let Some(provider) = providers
            .iter()
            .find(|provider| providers.len() == 1 || provider.model.as_deref() == Some(name))
        {
            return Ok((self.endpoints.get(provider)?, name.to_owned()));
        }
        let mut failure = None;
        for provider in providers {
            let endpoint = self.endpoints.get(provider)?;
            match list_all(&endpoint).await {
                Ok(ids)
                    if ids
                        .iter()
                        .any(|id| id == name || id.strip_suffix(":latest") == Some(name)) =>
                {
                    return Ok((endpoint, name.to_owned()));
                }
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        Err(failure.unwrap_or_else(|| ModelError::UnknownModel(name.to_owned())))
    }
}

async fn list_all(endpoint: &Endpoint) -> Result<Vec<String>, ModelError> {
    match endpoint.kind {
        ProviderKind::OpenaiCompatible => openai::list_models(endpoint).await,
        ProviderKind::Ollama => ollama::list_models(endpoint).await,
    }
}

/// The models worth choosing unasked: those that chat and, if any of them takes tools, just those.
async fn list(endpoint: &Endpoint) -> Result<Vec<String>, ModelError> {
    let ids = list_all(endpoint).await?;
    if endpoint.kind != ProviderKind::Ollama {
        return Ok(ids);
    }
    let details = join_all(ids.iter().map(|id| ollama::Details::of(endpoint, id))).await;
    let mut models: Vec<_> = ids
        .into_iter()
        .zip(details)
        .filter_map(|(id, details)| Some((id, details.ok()?)))
        .collect();
    let need =
        if models.iter().any(|(_, details)| details.can("tools")) { "tools" } else { "completion" };
    models.retain(|(_, details)| details.can(need));
    Ok(models.into_iter().map(|(id, _)| id).collect())
}
