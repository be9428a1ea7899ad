//! One provider's server: its address, key, connections and limits.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use cascade_protocol::config::{Provider, ProviderKind};
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use url::{Host, Url};

use crate::{ModelError, ollama};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BODY_BYTES: usize = 256 * 1024 * 1024;
const MAX_ERROR_BYTES: usize = 2000;

pub(crate) struct Endpoint {
    pub label: String,
    pub kind: ProviderKind,
    pub base_url: Url,
    key: Option<SecretString>,
    client: Client,
    idle_timeout: Duration,
    pub slots: Semaphore,
    /// Models that turned out to take no tools.
    pub toolless: Mutex<HashSet<String>>,
}

/// Keeps endpoints between runs, so that runs share connections and concurrency limits.
#[derive(Default)]
pub struct Endpoints(Mutex<HashMap<String, Arc<Endpoint>>>);

impl Endpoints {
    pub(crate) fn get(&self, provider: &Provider) -> Result<Arc<Endpoint>, ModelError> {
        let misconfigured = |problem: String| ModelError::Misconfigured {
            label: provider.label().to_owned(),
            problem,
        };
        let key = key_of(provider).map_err(misconfigured)?;
        let mut known = self.0.lock();
        // `Debug` hides the key, which is why it is compared apart.
        let settings = format!("{provider:?}");
        let has_key = |endpoint: &&Arc<Endpoint>| {
            endpoint.exposed_key() == key.as_ref().map(ExposeSecret::expose_secret)
        };
        if let Some(endpoint) = known.get(&settings).filter(has_key) {
            return Ok(endpoint.clone());
        }
        let endpoint = Arc::new(Endpoint::new(provider, key).map_err(misconfigured)?);
        known.insert(settings, endpoint.clone());
        Ok(endpoint)
    }
}

fn key_of(provider: &Provider) -> Result<Option<SecretString>, String> {
    let from_variable = |name: &String| {
        // What does not look like a variable's name may be the key itself, and errors are logged.
        let is_name =
            name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        let shown = if is_name { name } else { "a variable" };
        std::env::var(name).map(SecretString::from).map_err(|_| {
            format!("`apiKeyEnv` names {shown}, which is not set. A key itself goes in `apiKey`.")
        })
    };
    provider
        .api_key
        .clone()
        .map(Ok)
        .or_else(|| provider.api_key_env.as_ref().map(from_variable))
        .transpose()
}

impl Endpoint {
    fn new(provider: &Provider, key: Option<SecretString>) -> Result<Self, String> {
        let (address, concurrency, idle_seconds) = match provider.kind {
            ProviderKind::OpenaiCompatible => {
                (provider.base_url.clone().ok_or("it needs a `baseUrl` in the config.")?, 8, 300)
            }
            // A CPU can take minutes over a long prompt.
            ProviderKind::Ollama => {
                (provider.base_url.clone().unwrap_or_else(ollama::default_url), 4, 900)
            }
        };
        let base_url =
            Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base_url = base_url
            .ok_or("its address is not an http or https URL. Correct `baseUrl`, or OLLAMA_HOST.")?;
        Ok(Self {
            label: provider.label().to_owned(),
            kind: provider.kind,
            client: client_for(&base_url).map_err(|error| root_cause(&error))?,
            base_url,
            key,
            idle_timeout: Duration::from_secs(
                provider.idle_timeout_s.map_or(idle_seconds, |seconds| seconds.get().into()),
            ),
            slots: Semaphore::new(
                provider.concurrency.map_or(concurrency, |limit| limit.get() as usize),
            ),
            toolless: Mutex::default(),
        })
    }

    fn exposed_key(&self) -> Option<&str> {
        self.key.as_ref().map(ExposeSecret::expose_secret)
    }

    /// Without the credentials or query that the configured URL may hold.
    pub(crate) fn shown_url(&self) -> String {
        format!(
            "{}{}",
            self.base_url.origin().ascii_serialization(),
            self.base_url.path().trim_end_matches('/')
        )
    }

    fn request(
        &self,
        path: &str,
        body: Option<&impl Serialize>,
    ) -> Result<RequestBuilder, ModelError> {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        let request =
            match body.map(serde_json::to_vec).transpose().map_err(|error| self.broken(error))? {
                Some(body) => {
                    self.client.post(url).header(CONTENT_TYPE, "application/json").body(body)
                }
                None => self.client.get(url),
            };
        Ok(match self.exposed_key() {
            Some(key) => request.bearer_auth(key.trim()),
            None => request,
        })
    }

    async fn send(
        &self,
        request: RequestBuilder,
        patience: Duration,
    ) -> Result<Response, ModelError> {
        let unreachable = |error: reqwest::Error| ModelError::Unreachable {
            label: self.label.clone(),
            url: self.shown_url(),
            cause: root_cause(&error.without_url()),
        };
        let mut response = timeout(patience, request.send())
            .await
            .map_err(|_| self.idle(patience))?
            .map_err(unreachable)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        let read = async {
            while let Some(chunk) =
                response.chunk().await.ok().flatten().filter(|_| body.len() < 10 * MAX_ERROR_BYTES)
            {
                body.extend_from_slice(&chunk);
            }
        };
        let _ = timeout(LOOKUP_TIMEOUT, read).await;
        let message = serde_json::from_slice(&body).map_or_else(
            |_| String::from_utf8_lossy(&body).into_owned(),
            |json| error_message(&json),
        );
        Err(ModelError::Refused {
            label: self.label.clone(),
            status: response.status().as_u16(),
            message: self.printable(&message),
        })
    }

    /// A quick question with a JSON answer. It is a POST if it has a body.
    pub(crate) async fn look_up<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, ModelError> {
        let response =
            self.send(self.request(path, body)?.timeout(LOOKUP_TIMEOUT), LOOKUP_TIMEOUT).await?;
        response.json().await.map_err(|error| self.broken(root_cause(&error.without_url())))
    }

    pub(crate) async fn stream<B: Serialize>(
        &self,
        path: &str,
        body: &B,
    ) -> Result<impl Stream<Item = std::io::Result<bytes::Bytes>> + Unpin + use<B>, ModelError>
    {
        let response = self.send(self.request(path, Some(body))?, self.idle_timeout).await?;
        let mut total = 0;
        Ok(response.bytes_stream().map(move |chunk| {
            let chunk =
                chunk.map_err(|error| std::io::Error::other(root_cause(&error.without_url())))?;
            total += chunk.len();
            if total > MAX_BODY_BYTES {
                Err(std::io::Error::other("it is larger than 256 MiB"))
            } else {
                Ok(chunk)
            }
        }))
    }

    /// Feeds `items` to `take` until that has the whole reply or the stream ends.
    pub(crate) async fn consume<T, E: Error>(
        &self,
        mut items: impl Stream<Item = Result<T, E>> + Unpin,
        mut take: impl FnMut(T) -> Result<Step, String>,
    ) -> Result<(), ModelError> {
        let (mut progress, mut deadline) = (0, Instant::now() + self.idle_timeout);
        while let Some(item) =
            timeout_at(deadline, items.next()).await.map_err(|_| self.idle(self.idle_timeout))?
        {
            match take(item.map_err(|error| self.broken(root_cause(&error)))?)
                .map_err(|cause| self.broken(cause))?
            {
                Step::Progress(now) if now > progress => {
                    (progress, deadline) = (now, Instant::now() + self.idle_timeout)
                }
                Step::Progress(_) => {}
                Step::End => {
                    // A connection is reused only once its body has been read to the end.
                    let _ = timeout(Duration::from_millis(20), items.next()).await;
                    break;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn broken(&self, cause: impl ToString) -> ModelError {
        ModelError::Broken { label: self.label.clone(), cause: self.printable(&cause.to_string()) }
    }

    pub(crate) fn ended_early(&self) -> ModelError {
        self.broken("the stream ended before the reply did")
    }

    fn idle(&self, waited: Duration) -> ModelError {
        ModelError::Idle { label: self.label.clone(), seconds: waited.as_secs() }
    }

    /// Providers quote the key in some errors, and errors are logged.
    fn printable(&self, message: &str) -> String {
        let key = self.exposed_key().map(str::trim).filter(|key| key.len() >= 8);
        let message = key.map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]"));
        message[..message.floor_char_boundary(MAX_ERROR_BYTES)]
            .trim()
            .trim_end_matches('.')
            .to_owned()
    }
}

pub(crate) enum Step {
    /// How much has come so far. The idle deadline moves only when this grows.
    Progress(usize),
    End,
}

pub(crate) fn parse_piece<T: DeserializeOwned>(piece: &str) -> Result<T, String> {
    serde_json::from_str(piece).map_err(|error| format!("a piece of it is malformed ({error})"))
}

/// The words in an error body, wherever this provider keeps them.
pub(crate) fn error_message(body: &Value) -> String {
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail", ""];
    places
        .iter()
        .find_map(|place| body.pointer(place)?.as_str())
        .map_or_else(|| body.to_string(), str::to_owned)
}

fn client_for(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("cascade/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    // Loading the system's certificates takes longer than all the rest of start-up.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if is_loopback { builder.no_proxy() } else { builder }.build()
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
