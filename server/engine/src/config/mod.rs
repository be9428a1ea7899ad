//! The config of a run, from the user's file at the bottom to the session's own choices at the top.
//! It is read anew each time, so a change needs no restart.

mod dotenv;
pub(crate) mod edit;
mod layer;
pub(crate) mod schema;
mod trust;
mod variables;

use std::path::Path;

use cascade_agent::{Host, blocking};
use cascade_protocol::config::Config;
use cascade_store::Session;
use cascade_workspace::disk;
use serde_json::{Value, json};

use crate::{Engine, Error, Result, workspace_key};
pub(crate) use dotenv::Dotenv;
pub(crate) use layer::Layer;
pub use trust::Trustable;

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

pub(crate) struct Loaded {
    pub config: Config,
    /// The lowest first, each with its warnings.
    pub layers: Vec<Layer>,
    /// An identity that is missing stops a run, and not the commands that would put that right.
    pub identity_prompt: Result<Option<String>>,
}

impl Engine {
    /// `host` is who to ask about trust.
    pub(crate) async fn load_config(
        &self,
        folder: &Path,
        session: Option<&Session>,
        host: Option<&dyn Host>,
    ) -> Result<Loaded> {
        let (home, folder) = (self.home.clone(), folder.to_owned());
        let read = move || -> Result<_> {
            let layer = |file: &Path, section: Option<&str>| {
                disk::read_text(file)?.map(|text| Layer::of_file(file, &text, section)).transpose()
            };
            let workspace = Trustable::workspace_config(&folder)?
                .filter(|config| config.file != home.config_file());
            Ok((
                layer(&home.config_file(), None)?,
                workspace,
                layer(&home.answers_file(), Some(&workspace_key(&folder)))?,
            ))
        };
        let (user, workspace, answers) = blocking(read).await?;

        let (mut layers, mut untrusted) = (Vec::from_iter(user), None);
        if let Some(config) = workspace {
            let mut layer = Layer::of_file(&config.file, &config.text, None)?;
            let asks_for_trust = trust::asks_for_trust(&layer.value, "");
            if !self.is_trusted(&config, host.filter(|_| asks_for_trust)).await? {
                let file = config.file.display();
                let warning = format!(
                    "{file} is not trusted, so it can only tighten things. Run `cascade trust` in that folder to use it."
                );
                layer.warnings.extend(asks_for_trust.then_some(warning));
                untrusted = Some(std::mem::replace(&mut layer.value, json!({})));
            }
            layers.push(layer);
        }
        layers.extend(answers);
        layers.extend(variables::layers()?);
        let settings = self.settings.lock().clone();
        layers.push(Layer::of_value("the editor's settings", settings)?);
        let (chosen, passing) = self.choices(session);
        let chosen = Layer::of_value("this session", chosen)?;

        let name =
            layers.iter().chain([&chosen]).rev().find_map(|layer| layer.value.get("identity"));
        let identity = match name.and_then(Value::as_str) {
            Some(name) => Some(self.identity(name).await),
            None => None,
        };
        if let Some(Ok(identity)) = &identity {
            layers.push(Layer::of_value(
                &format!("the identity {}", identity.name),
                json!({ "models": identity.models }),
            )?);
        }
        layers.push(chosen);
        layers.push(Layer::of_value("this session", passing)?);

        let mut config: Config = serde_json::from_value(merged(&layers)).map_err(|error| {
            Error::Config(format!("the config's layers do not fit together: {error}"))
        })?;
        untrusted.inspect(|untrusted| trust::tighten(&mut config, untrusted));
        // `apiKey` is for the provider that was set when it was, and not for one that a higher layer puts in its place.
        if let Some(keyed) = layers.iter().rposition(|layer| layer.value["apiKey"].is_string()) {
            let owner =
                layers[..=keyed].iter().rev().find_map(|layer| layer.value["provider"].as_str());
            config.api_key.take_if(|_| owner != config.provider.as_deref());
            let warning = format!(
                "{}: `apiKey` is not used, since no `provider` beside it says whose it is.",
                layers[keyed].name
            );
            let is_orphan = owner.is_none();
            layers[keyed].warnings.extend(is_orphan.then_some(warning));
        }
        Ok(Loaded {
            config,
            layers,
            identity_prompt: identity.map(|identity| Ok(identity?.prompt)).transpose(),
        })
    }
}

pub(crate) fn merged(layers: &[Layer]) -> Value {
    let mut merged = json!({});
    layers.iter().for_each(|layer| merge(&mut merged, layer.value.clone()));
    merged
}

pub(crate) fn merge(below: &mut Value, above: Value) {
    fn merge_at(key: &str, below: &mut Value, above: Value) {
        match (below, above) {
            (Value::Object(below), Value::Object(above)) => {
                above.into_iter().for_each(|(key, value)| {
                    merge_at(&key, below.entry(&key).or_insert(Value::Null), value)
                });
            }
            (Value::Array(below), Value::Array(above)) if is_additive(key) => below.extend(above),
            (below, above) => *below = above,
        }
    }
    merge_at("", below, above);
}

pub(crate) fn is_additive(key: &str) -> bool {
    ADDITIVE.contains(&key)
}
