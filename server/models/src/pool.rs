//! What outlives a run: connections, what is known of each endpoint, the catalogue and stored keys.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use cascade_keys::Keys;
use cascade_protocol::config::Network;
use parking_lot::Mutex;
use secrecy::ExposeSecret;

use crate::endpoint::Endpoint;
use crate::provider::{KeySource, Source};
use crate::{Catalogue, ModelError};

pub struct Pool {
    pub keys: Keys,
    /// Where the refreshed catalogue is kept.
    pub(crate) folder: PathBuf,
    /// By identity, with a hash of the settings that each was made with.
    endpoints: Mutex<HashMap<String, (blake3::Hash, Arc<Endpoint>)>>,
}

impl Pool {
    pub fn new(keys: Keys, folder: PathBuf) -> Self {
        Self { keys, folder, endpoints: Mutex::default() }
    }

    /// As it is on the disk now. It blocks.
    pub fn catalogue(&self) -> Catalogue {
        Catalogue::open(&self.folder)
    }

    pub(crate) async fn endpoint(
        self: &Arc<Self>,
        source: &Source,
        network: &Network,
    ) -> Result<Arc<Endpoint>, ModelError> {
        let (pool, source, network) = (self.clone(), source.clone(), network.clone());
        // The keyring and the system's certificates are slow to open.
        tokio::task::spawn_blocking(move || pool.find_or_open(source, &network))
            .await
            .map_err(|error| ModelError::setup(error.to_string(), "Try again."))?
    }

    fn find_or_open(&self, source: Source, network: &Network) -> Result<Arc<Endpoint>, ModelError> {
        let label = &source.label;
        let (key, key_place) = match source.key.clone()? {
            KeySource::None => (None, "its `apiKey` in the config".to_owned()),
            KeySource::Given(key, place) => (Some(key), place),
            KeySource::Dotenv(key) => (Some(key), "the key in the project's .env".to_owned()),
            KeySource::Stored(place) => {
                let key = self.keys.get(label, &place).map_err(|error| {
                    ModelError::setup(
                        format!("the stored key of {label} cannot be read"),
                        format!("The cause: {error}"),
                    )
                })?;
                let place = match key.is_token {
                    true => {
                        "that Claude Code is logged in; starting it renews its token".to_owned()
                    }
                    false => format!("the key, and store it again with `cascade keys set {label}`"),
                };
                (Some(key), place)
            }
        };
        // `Debug` hides secrets, so they are added apart.
        let secrets = [key.as_ref().map(|key| &key.secret), network.proxy.as_ref()]
            .map(|secret| secret.map(ExposeSecret::expose_secret));
        let settings =
            blake3::hash(format!("{:?}{network:?}{secrets:?}", source.config).as_bytes());
        let mut known = self.endpoints.lock();
        let identity = source.identity();
        if let Some((_, endpoint)) =
            known.get(&identity).filter(|(made_with, _)| *made_with == settings)
        {
            return Ok(endpoint.clone());
        }
        let endpoint = Arc::new(Endpoint::new(source, key, key_place, network)?);
        known.insert(identity, (settings, endpoint.clone()));
        Ok(endpoint)
    }
}
