//! The config of a run: the user's file, the workspace's, the user's saved answers, the environment,
//! then the editor's settings. It is read anew for each run.

pub(crate) mod answers;
mod layer;
mod trust;

use std::path::Path;

use cascade_agent::{Host, blocking};
use cascade_protocol::config::Config;
use cascade_workspace::disk;
use serde_json::{Value, json};

use crate::{Engine, Error, Result, workspace_key};
use layer::Layer;
pub use trust::WorkspaceConfig;

/// Each variable and the setting that it gives.
const VARIABLES: &[(&str, &[&str])] = &[
    ("CASCADE_MODELS_T1", &["models", "t1"]),
    ("CASCADE_MODELS_T2", &["models", "t2"]),
    ("CASCADE_MODELS_T3", &["models", "t3"]),
    ("CASCADE_T3_EXECUTION", &["t3Execution"]),
];

/// Lists that add up across layers. Any other replaces the one below.
const ADDITIVE: &[&str] = &[
    "allow",
    "deny",
    "rules",
    "shellBlocklist",
    "requireApprovalFor",
    "ports",
    "sockets",
    "variables",
    "files",
];

impl Engine {
    /// With warnings for the user. `host` is who to ask about trust.
    pub(crate) async fn load_config(
        &self,
        folder: &Path,
        host: Option<&dyn Host>,
    ) -> Result<(Config, Vec<String>)> {
        let (home, folder) = (self.home.clone(), folder.to_owned());
        let read = move || -> Result<_> {
            let layer = |file: &Path, section: Option<&str>| {
                disk::read_text(file)?.map(|text| Layer::of_file(file, &text, section)).transpose()
            };
            let workspace =
                WorkspaceConfig::read(&folder)?.filter(|config| config.file != home.config_file());
            Ok((
                layer(&home.config_file(), None)?,
                workspace,
                layer(&home.answers_file(), Some(&workspace_key(&folder)))?,
            ))
        };
        let (user, workspace, answers) = blocking(read).await?;

        let (mut layers, mut warnings, mut untrusted) = (Vec::from_iter(user), Vec::new(), None);
        if let Some(config) = workspace {
            let layer = Layer::of_file(&config.file, &config.text, None)?;
            let asks_for_trust = trust::asks_for_trust(&layer.value, "");
            if self.is_trusted(&config, host.filter(|_| asks_for_trust)).await? {
                layers.push(layer);
            } else {
                warnings.extend(asks_for_trust.then(|| format!("{} is not trusted, so it can only tighten things. Run `cascade trust` in that folder to use it.", config.file.display())));
                untrusted = Some(layer.value);
            }
        }
        layers.extend(answers);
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

        let mut merged = json!({});
        for layer in layers {
            merge("", &mut merged, layer.value);
            warnings.extend(layer.warnings);
        }
        let mut config: Config = serde_json::from_value(merged).map_err(|error| {
            Error::Config(format!("the config's layers do not fit together: {error}"))
        })?;
        untrusted.inspect(|untrusted| trust::tighten(&mut config, untrusted));
        Ok((config, warnings))
    }
}

fn merge(key: &str, below: &mut Value, above: Value) {
    match (below, above) {
        (Value::Object(below), Value::Object(above)) => above
            .into_iter()
            .for_each(|(key, value)| merge(&key, below.entry(&key).or_insert(Value::Null), value)),
        (Value::Array(below), Value::Array(above)) if ADDITIVE.contains(&key) => {
            below.extend(above)
        }
        (below, above) => *below = above,
    }
}
