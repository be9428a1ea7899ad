//! One provider's server: its address, key, connections and limits.

mod client;
mod complaint;
mod health;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cascade_keys::Key;
use cascade_protocol::config::{Api, Network, ProviderKind};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use url::Url;

use crate::error::{Fault, root_cause};
use crate::model::Experience;
use crate::provider::{Source, address};
use crate::{ModelError, wire};
pub(crate) use client::client_for;
pub(crate) use complaint::Complaint;
pub(crate) use health::{Health, Rest, Verdict, patiently};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_LOOKUP_BYTES: usize = 32 * 1024 * 1024;
const MAX_ERROR_BYTES: usize = 2000;

pub(crate) struct Endpoint {
    pub source: Source,
    base_url: Url,
    key: Option<Key>,
    /// What the user should check if the key is refused.
    key_place: String,
    headers: HeaderMap,
    client: Client,
    pub idle_timeout: Duration,
    pub slots: Semaphore,
    /// For faults that concern all of its models.
    pub health: Health,
    experience: Mutex<HashMap<String, Arc<Experience>>>,
}

/// A path below the base URL, and a query. A first segment of `..` leaves the API's version out.
pub(crate) struct Target<'a> {
    pub segments: Vec<&'a str>,
    pub query: Vec<(&'a str, &'a str)>,
}

impl<'a> From<&'a str> for Target<'a> {
    fn from(path: &'a str) -> Self {
        Self { segments: path.split('/').collect(), query: Vec::new() }
    }
}

impl Endpoint {
    /// It blocks.
    pub(crate) fn new(
        source: Source,
        key: Option<Key>,
        key_place: String,
        network: &Network,
    ) -> Result<Self, ModelError> {
        let base_url = source.url.clone()?;
        // A CPU can take minutes over a long prompt.
        let (concurrency, idle_seconds) = if source.is_local { (4, 900) } else { (8, 300) };
        let headers = headers(&source, key.as_ref()).ok_or_else(|| {
            ModelError::setup(
                format!("the key of provider {} has characters that no key has", source.label),
                format!("Check {key_place}."),
            )
        })?;
        Ok(Self {
            client: client_for(&base_url, network, true)?,
            idle_timeout: Duration::from_secs(
                source.config.idle_timeout_s.map_or(idle_seconds, |seconds| seconds.get().into()),
            ),
            slots: Semaphore::new(
                source.config.concurrency.map_or(concurrency, |limit| limit.get() as usize),
            ),
            source,
            base_url,
            key,
            key_place,
            headers,
            health: Health::default(),
            experience: Mutex::default(),
        })
    }

    pub(crate) fn experience_of(&self, model: &str) -> Arc<Experience> {
        self.experience.lock().entry(model.to_owned()).or_default().clone()
    }

    fn request(&self, target: Target<'_>, body: Option<Vec<u8>>) -> RequestBuilder {
        let mut url = self.base_url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty();
            target.segments.into_iter().for_each(|segment| {
                _ = if segment == ".." { path.pop() } else { path.push(segment) }
            });
        }
        let version =
            self.source.config.api_version.as_deref().map(|version| ("api-version", version));
        for (name, value) in target.query.into_iter().chain(version) {
            url.query_pairs_mut().append_pair(name, value);
        }
        match body {
            Some(body) => self.client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => self.client.get(url),
        }
        .headers(self.headers.clone())
    }

    async fn send(
        &self,
        request: RequestBuilder,
        patience: Duration,
    ) -> Result<Response, ModelError> {
        let response = timeout(patience, request.send())
            .await
            .map_err(|_| self.idle(patience))?
            .map_err(|error| self.unreachable(error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = timeout(LOOKUP_TIMEOUT, read_body(response, 32 * MAX_ERROR_BYTES)).await;
        let body = String::from_utf8_lossy(&body.ok().and_then(Result::ok).unwrap_or_default())
            .into_owned();
        let body = serde_json::from_str(&body).unwrap_or(Value::String(body));
        Err(self.explain(&Complaint { status: Some(status), headers, body }))
    }

    /// A quick question with a JSON answer. It is a POST if it has a body.
    pub(crate) async fn look_up(
        &self,
        target: impl Into<Target<'_>>,
        body: Option<Value>,
    ) -> Result<Value, ModelError> {
        let request = self.request(target.into(), body.map(|body| body.to_string().into_bytes()));
        let response = self.send(request.timeout(LOOKUP_TIMEOUT), LOOKUP_TIMEOUT).await?;
        let body =
            read_body(response, MAX_LOOKUP_BYTES).await.map_err(|cause| self.broken(cause))?;
        serde_json::from_slice(&body)
            .map_err(|error| self.broken(format!("it is not JSON ({error})")))
    }

    pub(crate) async fn post(
        &self,
        target: Target<'_>,
        body: Vec<u8>,
    ) -> Result<Response, ModelError> {
        self.send(self.request(target, Some(body)), self.idle_timeout).await
    }

    fn unreachable(&self, error: reqwest::Error) -> ModelError {
        let cause = root_cause(&error.without_url());
        let (fault, fix) = if cause.contains("certificate") {
            (
                Fault::Certificate,
                "If your company has a certificate of its own, set `network.caFile` in the config to its PEM file.",
            )
        } else {
            (
                Fault::Unreachable,
                "Check that it is running, its `baseUrl` in the config, and any proxy.",
            )
        };
        let (label, url) = (&self.source.label, address::shown(&self.base_url));
        ModelError::new(fault, format!("cannot reach provider {label} at {url}: {cause}"), fix)
    }

    pub(crate) fn broken(&self, cause: impl ToString) -> ModelError {
        let (label, cause) = (&self.source.label, self.printable(&cause.to_string()));
        let cause = format!("the reply from provider {label} failed: {cause}");
        ModelError::new(Fault::Broken, cause, "Try again.")
    }

    pub(crate) fn idle(&self, waited: Duration) -> ModelError {
        let cause =
            format!("provider {} sent nothing for {} s", self.source.label, waited.as_secs());
        let fix = "Try again, or raise its `idleTimeoutS` in the config.";
        ModelError { was_begun: true, ..ModelError::new(Fault::Timeout, cause, fix) }
    }

    /// Providers quote the key in some errors, and errors are logged.
    pub(crate) fn printable(&self, message: &str) -> String {
        let key =
            self.key.as_ref().map(|key| key.secret.expose_secret()).filter(|key| key.len() >= 8);
        let message = key.map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]"));
        message[..message.floor_char_boundary(MAX_ERROR_BYTES)]
            .trim()
            .trim_end_matches('.')
            .to_owned()
    }
}

/// `None` if the key cannot be sent in a header.
fn headers(source: &Source, key: Option<&Key>) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    let mut fixed = |name, value| headers.insert(name, HeaderValue::from_static(value));
    let is_token = key.is_some_and(|key| key.is_token);
    if source.api == Api::Messages {
        fixed("anthropic-version", wire::ANTHROPIC_VERSION);
        is_token.then(|| fixed("anthropic-beta", "oauth-2025-04-20"));
    }
    let Some(secret) = key.map(|key| key.secret.expose_secret()) else { return Some(headers) };
    // An Entra token is a JWT, and an Azure key never looks like one.
    let (name, scheme) = match (source.preset.kind, source.api) {
        (ProviderKind::Azure, _) if !secret.starts_with("eyJ") => ("api-key", ""),
        (_, Api::Messages) if !is_token => ("x-api-key", ""),
        (_, Api::Gemini) => ("x-goog-api-key", ""),
        _ => ("authorization", "Bearer "),
    };
    let mut value = HeaderValue::try_from(format!("{scheme}{secret}")).ok()?;
    value.set_sensitive(true);
    headers.insert(HeaderName::from_static(name), value);
    Some(headers)
}

pub(crate) async fn read_body(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| root_cause(&error.without_url()))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Err(format!("it is larger than {limit} bytes"));
        }
    }
    Ok(body)
}
