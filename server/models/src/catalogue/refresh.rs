//! Bringing the catalogue up to date. No run waits for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cascade_protocol::config::Config;
use cascade_workspace::disk;
use futures_util::future::join_all;
use serde_json::json;
use tokio::task::spawn_blocking;
use url::Url;

use super::{Catalogue, Credit, LISTED_FILE, PRICES_FILE, line, litellm};
use crate::endpoint::{client_for, read_body};
use crate::error::root_cause;
use crate::provider::{Source, address};
use crate::wire::listing;
use crate::{Fault, Pool, Sources};

const DAY: Duration = Duration::from_secs(24 * 3600);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PRICES_BYTES: usize = 64 * 1024 * 1024;

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Catalogue {
    /// The bundled prices always count as old, since the providers' own lists are not bundled.
    pub fn is_due(&self) -> bool {
        self.refreshed.is_empty()
            || now().saturating_sub(self.price_credit().fetched_at) > DAY.as_secs()
    }
}

impl Pool {
    /// Returns what could not be refreshed. That part stays as it was.
    pub async fn refresh(self: &Arc<Self>, config: &Config, sources: &Sources) -> Vec<String> {
        let lists = sources.offered().map(|(index, source)| {
            self.refresh_list(config, source, index < config.providers.len())
        });
        let (prices, lists) = tokio::join!(self.refresh_prices(config), join_all(lists));
        let prices = prices.map_err(|cause| format!("prices were not refreshed: {cause}"));
        lists.into_iter().chain([prices]).filter_map(Result::err).collect()
    }

    async fn refresh_prices(&self, config: &Config) -> Result<(), String> {
        let url = Url::parse(&config.catalogue_url).map_err(|_| "`catalogueUrl` is not a URL.")?;
        let failed = |cause: String| {
            format!(
                "{} gave no price file: {cause}. Check the network and `catalogueUrl`.",
                address::shown(&url)
            )
        };
        let (target, network) = (url.clone(), config.network.clone());
        let client = off_thread(move || client_for(&target, &network, false)).await?;
        let response = client.get(url.clone()).timeout(DOWNLOAD_TIMEOUT).send().await;
        let response = response.and_then(reqwest::Response::error_for_status);
        let response = response.map_err(|error| failed(root_cause(&error.without_url())))?;
        let body = read_body(response, MAX_PRICES_BYTES).await.map_err(failed)?;
        let lines =
            off_thread(move || serde_json::from_slice(&body).map(|file| litellm::lines(&file)))
                .await
                .map_err(failed)?;
        if lines.is_empty() {
            return Err(failed("it has no prices".to_owned()));
        }
        let credit = Credit {
            source: "LiteLLM's model_prices_and_context_window.json, by Berri AI".to_owned(),
            licence: "MIT".to_owned(),
            fetched_at: now(),
        };
        update(self.folder.join(PRICES_FILE), move |_| format!("{}\n{lines}", json!(credit))).await
    }

    async fn refresh_list(
        self: &Arc<Self>,
        config: &Config,
        source: &Source,
        is_configured: bool,
    ) -> Result<(), String> {
        let list = async { listing::list(&*self.endpoint(source, &config.network).await?).await };
        let listed = match list.await {
            Ok(listed) => listed,
            // Most people have no Ollama.
            Err(error)
                if !is_configured
                    && source.is_local
                    && matches!(error.fault, Fault::Unreachable) =>
            {
                Vec::new()
            }
            Err(error) => {
                return Err(format!("the models of {} were not listed: {error}", source.label));
            }
        };
        let identity = source.identity();
        let own = format!("[{},", json!(identity));
        let change = move |old: &str| {
            let others =
                old.split_inclusive('\n').filter(|line| !line.starts_with(&own)).map(str::to_owned);
            others
                .chain(listed.iter().map(|model| line(&identity, &model.id, &model.info)))
                .collect()
        };
        update(self.folder.join(LISTED_FILE), change).await
    }
}

async fn update(
    file: PathBuf,
    change: impl FnOnce(&str) -> String + Send + 'static,
) -> Result<(), String> {
    off_thread(move || {
        disk::update_text(&file, |old| Ok(change(old)))
            .map_err(|error| format!("{} cannot be written: {error}.", file.display()))
    })
    .await
}

async fn off_thread<T: Send + 'static, E: ToString + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, String> {
    spawn_blocking(work)
        .await
        .map_err(|error| error.to_string())?
        .map_err(|error| error.to_string())
}
