//! The config of a run: the user's file, the workspace's, the environment, then the editor's settings.
//! It is read anew for each run.

mod layer;

use std::path::{Path, PathBuf};

use cascade_agent::blocking;
use cascade_protocol::config::Config;
use cascade_workspace::disk;
use serde_json::{Value, json};

use crate::{Engine, Error, Home, Result, workspace_key};
use layer::Layer;

/// Each variable and the setting that it gives.
const VARIABLES: &[(&str, &[&str])] = &[
    ("CASCADE_MODELS_T1", &["models", "t1"]),
    ("CASCADE_MODELS_T2", &["models", "t2"]),
    ("CASCADE_MODELS_T3", &["models", "t3"]),
    ("CASCADE_T3_EXECUTION", &["t3Execution"]),
];

/// All that a workspace's config can do before it is trusted is to lower these.
const LIMITS: &[&str] = &["atFileMaxFiles", "atFileMaxFileSize", "atFileMaxTotalSize"];

/// A repository's own config file, at the moment that it was read.
pub struct WorkspaceConfig {
    pub file: PathBuf,
    pub text: String,
    workspace: String,
}

impl WorkspaceConfig {
    fn read(folder: &Path) -> Result<Option<Self>> {
        let file = Home::workspace_config_file(folder);
        Ok(disk::read_text(&file)?.map(|text| Self {
            file,
            text,
            workspace: workspace_key(folder),
        }))
    }

    fn hash(&self) -> String {
        blake3::hash(self.text.as_bytes()).to_string()
    }
}

impl Engine {
    /// The first folder's config, checked for errors.
    pub async fn workspace_config(&self) -> Result<Option<WorkspaceConfig>> {
        let folder = self.folders.lock().first().cloned().ok_or(Error::NoFolder)?;
        let config = blocking(move || WorkspaceConfig::read(&folder)).await?;
        config.as_ref().map(|config| Layer::of_file(&config.file, &config.text)).transpose()?;
        Ok(config)
    }

    /// Trusts exactly this content, in this folder.
    pub async fn trust(&self, config: WorkspaceConfig) -> Result<()> {
        self.store.write(move |tables| tables.trust(&config.workspace, &config.hash()));
        Ok(self.store.flush().await?)
    }

    /// With warnings for the user.
    pub(crate) async fn load_config(&self, folder: &Path) -> Result<(Config, Vec<String>)> {
        let (user_file, folder) = (self.home.config_file(), folder.to_owned());
        let read = move || -> Result<_> {
            let user = disk::read_text(&user_file)?
                .map(|text| Layer::of_file(&user_file, &text))
                .transpose()?;
            Ok((user, WorkspaceConfig::read(&folder)?.filter(|config| config.file != user_file)))
        };
        let (user, workspace) = blocking(read).await?;

        let (mut merged, mut warnings, mut untrusted) = (json!({}), Vec::new(), None);
        let mut layers = Vec::from_iter(user);
        if let Some(config) = workspace {
            let (layer, key) =
                (Layer::of_file(&config.file, &config.text)?, config.workspace.clone());
            if self.store.read(move |tables| tables.trusted_hash(&key)).await.ok().flatten()
                == Some(config.hash())
            {
                layers.push(layer);
            } else {
                let asks_more = layer
                    .value
                    .as_object()
                    .is_some_and(|keys| keys.keys().any(|key| !LIMITS.contains(&key.as_str())));
                warnings.extend(asks_more.then(|| format!("{} is not trusted, so it is not used. Run `cascade trust` in that folder to use it.", config.file.display())));
                untrusted = Some(layer.value);
            }
        }
        for (variable, path) in VARIABLES {
            if let Some(value) = std::env::var(variable).ok().filter(|value| !value.is_empty()) {
                layers.push(Layer::of_value(
                    variable,
                    path.iter().rfold(value.into(), |value: Value, key| json!({ *key: value })),
                )?);
            }
        }
        let settings = self.settings.lock().clone();
        layers.push(Layer::of_value("the editor's settings", settings)?);

        for layer in layers {
            merge(&mut merged, layer.value);
            warnings.extend(layer.warnings);
        }
        let mut config: Config = serde_json::from_value(merged).map_err(|error| {
            Error::Config(format!("the config's layers do not fit together: {error}"))
        })?;
        let limits = [
            &mut config.at_file_max_files,
            &mut config.at_file_max_file_size,
            &mut config.at_file_max_total_size,
        ];
        for (limit, key) in limits.into_iter().zip(LIMITS) {
            *limit = untrusted
                .as_ref()
                .and_then(|value| value[key].as_u64())
                .map_or(*limit, |lower| (*limit).min(lower as usize));
        }
        Ok((config, warnings))
    }
}

/// Objects merge by key; anything else, lists too, is replaced.
fn merge(below: &mut Value, above: Value) {
    match (below, above) {
        (Value::Object(below), Value::Object(above)) => above
            .into_iter()
            .for_each(|(key, value)| merge(below.entry(key).or_insert(Value::Null), value)),
        (below, above) => *below = above,
    }
}
