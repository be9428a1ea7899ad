//! The HTTP client for one address, with the user's proxy and certificates.

use std::path::Path;
use std::time::Duration;

use cascade_protocol::config::Network;
use cascade_workspace::disk;
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, NoProxy, Proxy, StatusCode};
use secrecy::ExposeSecret;
use url::Url;

use crate::ModelError;
use crate::error::root_cause;
use crate::provider::address::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

/// It blocks. With `is_confidential`, requests carry a key or the user's code, and never leave their origin.
pub(crate) fn client_for(
    url: &Url,
    network: &Network,
    is_confidential: bool,
) -> Result<Client, ModelError> {
    let origin = url.origin();

    let redirects = Policy::custom(move |hop| {
        let keeps_request =
            matches!(hop.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let is_near = hop.url().origin() == origin && hop.previous().len() <= MAX_REDIRECTS;
        if keeps_request && is_near { hop.follow() } else { hop.stop() }
    });
    let mut builder = Client::builder()
        .user_agent(concat!("cascade/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(if is_confidential { redirects } else { Policy::limited(MAX_REDIRECTS) });

    if is_loopback(url) {
        builder = builder.no_proxy();
    } else if let Some(proxy) = &network.proxy {
        let proxy = Proxy::all(proxy.expose_secret()).map_err(|_| {
            ModelError::setup("`network.proxy` is not a URL", "Write it as http://HOST:PORT.")
        })?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
    }
    // Loading the system's certificates takes longer than all the rest of start-up.
    if is_loopback(url) && url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    } else if let Some(file) = &network.ca_file {
        builder = builder.tls_certs_merge(certificates(file)?);
    }
    builder.build().map_err(|error| {
        ModelError::setup(
            format!("no connection can be made: {}", root_cause(&error)),
            "Check the system's certificates, SSL_CERT_FILE and `network` in the config.",
        )
    })
}

fn certificates(file: &str) -> Result<Vec<Certificate>, ModelError> {
    let pem = disk::read_text(Path::new(file)).ok().flatten().unwrap_or_default();
    let certificates = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
    Some(certificates).filter(|all| !all.is_empty()).ok_or_else(|| {
        ModelError::setup(
            format!("there is no PEM certificate in {file}"),
            "Set `network.caFile` to the full path of a PEM file.",
        )
    })
}
