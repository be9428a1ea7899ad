//! The providers of a run: those in the config, and those that a key or Ollama implies.

pub(crate) mod address;
mod presets;

use std::collections::BTreeMap;

use cascade_keys::{Key, Place};
use cascade_protocol::Tier;
use cascade_protocol::config::{Api, Config, Provider, ProviderKind};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::ModelError;
use presets::PRESETS;
pub(crate) use presets::Preset;

#[derive(Clone)]
pub(crate) struct Source {
    pub label: String,
    pub preset: &'static Preset,
    pub api: Api,
    pub url: Result<Url, ModelError>,
    pub key: Result<KeySource, ModelError>,
    pub config: Provider,
    /// Its models cost nothing, and its hardware is small.
    pub is_local: bool,
    /// What it is sent stays with the user.
    pub is_private: bool,
    /// It is not on the internet, though its type is a hosted provider's.
    pub is_near: bool,
    /// It may be chosen without being named.
    pub is_offered: bool,
}

#[derive(Clone)]
pub(crate) enum KeySource {
    None,
    /// With where the user would change it.
    Given(Key, String),
    Dotenv(Key),
    Stored(Place),
}

pub struct Sources(pub(crate) Vec<Source>);

/// Each type of provider with a variable that holds its key.
pub fn key_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    PRESETS
        .iter()
        .flat_map(|preset| preset.key_variables.iter().map(|variable| (preset.name, *variable)))
}

/// The entries of a `.env` file that providers would use: keys, and the addresses that go with them.
/// A key whose address is there but `is_unreadable` is left out, since it would go elsewhere.
pub fn variables_of(
    config: &Config,
    mut dotenv: Dotenv,
    is_unreadable: impl Fn(&str) -> bool,
) -> Dotenv {
    let mut names = config.key_variables();
    for preset in PRESETS {
        if preset.key_variables.iter().any(|name| dotenv.contains_key(*name))
            && !is_unreadable(preset.url_variable)
        {
            names.extend(
                preset.key_variables.iter().chain([&preset.url_variable]).map(ToString::to_string),
            );
        }
    }
    dotenv.retain(|name, _| names.contains(name));
    dotenv
}

type Dotenv = BTreeMap<String, SecretString>;

impl Sources {
    pub fn gather(config: &Config, stored: &BTreeMap<String, Place>, dotenv: &Dotenv) -> Self {
        let source = |provider| Source::new(provider, config, stored, dotenv);
        let mut sources = Vec::<Source>::new();
        for mut provider in config.providers.iter().cloned() {
            // Keys are stored by label, so two providers must never share one.
            let wanted =
                provider.label.clone().unwrap_or_else(|| Preset::of(provider.kind).name.to_owned());
            let mut labels = std::iter::once(wanted.clone())
                .chain((2..).map(|number| format!("{wanted}-{number}")));
            provider.label =
                labels.find(|label| sources.iter().all(|source| source.label != *label));
            sources.push(source(provider));
        }
        for preset in PRESETS.iter().filter(|preset| preset.kind != ProviderKind::OpenaiCompatible)
        {
            if sources.iter().all(|source| source.label != preset.name) {
                let mut implied = source(Provider { kind: preset.kind, ..Provider::default() });
                // A key in the environment must not send code where the config does not say.
                implied.is_offered = config.providers.is_empty()
                    && (preset.kind == ProviderKind::Ollama || implied.has_key());
                sources.push(implied);
            }
        }
        Self(sources)
    }

    /// Whether a run would need the keys that came from `.env`, so that they are worth a question.
    pub fn needs_dotenv(&self, config: &Config) -> bool {
        let is_from_dotenv = |source: &Source| matches!(source.key, Ok(KeySource::Dotenv(_)));
        let has_own_key = self.0.iter().any(|source| source.has_key() && !is_from_dotenv(source));
        let names = Tier::ALL.into_iter().flat_map(|tier| {
            config.fallbacks.of(tier).iter().map(String::as_str).chain(config.models.of(tier))
        });
        let mut named: Vec<_> = names.filter_map(|name| Some(self.split(name)?.0)).collect();
        named.extend(config.provider.as_ref().and_then(|label| self.find(label)));
        self.0.iter().enumerate().any(|(index, source)| {
            is_from_dotenv(source)
                && (index < config.providers.len()
                    || named.contains(&index)
                    || (source.is_offered && !has_own_key))
        })
    }

    /// The error does not repeat `name`, which may be a key in the wrong place.
    pub fn label_of(&self, name: &str) -> Result<&str, ModelError> {
        self.find(name).map(|index| self.0[index].label.as_str()).ok_or_else(|| {
            let labels =
                Vec::from_iter(self.0.iter().map(|source| source.label.as_str())).join(", ");
            ModelError::setup("there is no provider of that name", format!("Use one of: {labels}."))
        })
    }

    pub(crate) fn find(&self, label: &str) -> Option<usize> {
        let position = |label: &str| self.0.iter().position(|source| source.label == label);
        position(label).or_else(|| {
            let kind = serde_json::from_value(label.to_lowercase().into()).ok()?;
            position(Preset::of(kind).name)
        })
    }

    /// Ids have colons of their own, as in `llama3.2:3b`, so only a known label counts as one.
    pub(crate) fn split<'a>(&self, name: &'a str) -> Option<(usize, &'a str)> {
        name.match_indices(':').find_map(|(at, _)| Some((self.find(&name[..at])?, &name[at + 1..])))
    }

    pub(crate) fn offered(&self) -> impl Iterator<Item = (usize, &Source)> {
        self.0.iter().enumerate().filter(|(_, source)| source.is_offered)
    }
}

impl Source {
    fn new(
        mut provider: Provider,
        config: &Config,
        stored: &BTreeMap<String, Place>,
        dotenv: &Dotenv,
    ) -> Self {
        let typed = Preset::of(provider.kind);
        let label = provider.label.clone().unwrap_or_else(|| typed.name.to_owned());
        let recognised = Some(provider.kind)
            .filter(|kind| *kind == ProviderKind::OpenaiCompatible)
            .and_then(|_| Preset::at(&Url::parse(provider.base_url.as_ref()?).ok()?));
        let preset = recognised.unwrap_or(typed);

        let is_main = config.provider.as_ref() == Some(&label);
        provider.api_key = provider.api_key.or(config.api_key.clone().filter(|_| is_main));
        // Other vendors speak these APIs too. An entry with its own label and address may be one of them.
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        let is_vendors = provider.base_url.as_deref().is_none_or(|own| {
            label == typed.name
                || preset.url.is_empty()
                || recognised.is_some()
                || [Some(preset.url.to_owned()), variable(preset.url_variable)]
                    .iter()
                    .flatten()
                    .any(|usual| origin(usual) == origin(own))
        });
        let key = key_of(
            &provider,
            if is_vendors { preset.key_variables } else { &[] },
            stored.get(&label),
            dotenv,
        );
        // An address in `.env` goes with that file's key, and never draws the user's own.
        let in_dotenv =
            dotenv.get(preset.url_variable).filter(|_| matches!(key, Ok(KeySource::Dotenv(_))));
        let moved =
            in_dotenv.map(|url| url.expose_secret().to_owned()).or(variable(preset.url_variable));
        let moved = moved.map(|url| match preset.kind {
            ProviderKind::Ollama => address::of_ollama_host(&url),
            _ => url,
        });
        let address = provider.base_url.clone().or(moved);
        let is_usual = address.is_none() || recognised.is_some();
        let misconfigured = |(cause, fix): (String, String)| {
            ModelError::setup(format!("provider {label} {cause}"), fix)
        };
        let url = address::base_url(address.as_deref().unwrap_or(preset.url), typed, &mut provider)
            .ok_or_else(|| {
                let or = if preset.url_variable.is_empty() { "" } else { ", or " };
                let fix = format!("Set its `baseUrl` in the config{or}{}.", preset.url_variable);
                misconfigured(("has no http or https address".to_owned(), fix))
            });
        let key = match (key, preset.key_variables.first()) {
            (Ok(KeySource::None), Some(variable)) if is_usual => Err((
                "has no key".to_owned(),
                format!("Set {variable}, or run `cascade keys set {label}`."),
            )),
            (key, _) => key,
        };

        let is_custom = preset.kind == ProviderKind::OpenaiCompatible;
        let is_near = preset.is_local || url.as_ref().is_ok_and(address::is_private);
        let is_private =
            preset.is_local || (is_near && (is_custom || matches!(key, Ok(KeySource::None))));
        let usual_api = if provider.api_version.is_some() { Api::Chat } else { typed.api };
        provider.model = provider.model.take().or(provider.deployment_name.clone());
        Self {
            key: key.map_err(misconfigured),
            label,
            preset,
            api: provider.api.unwrap_or(usual_api),
            url,
            is_local: provider.local.unwrap_or(preset.is_local),
            is_private: provider.local.unwrap_or(is_private),
            is_near: provider.local.unwrap_or(is_near),
            is_offered: true,
            config: provider,
        }
    }

    fn has_key(&self) -> bool {
        !matches!(self.key, Ok(KeySource::None) | Err(_))
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.url.is_ok() && self.key.is_ok()
    }

    /// Tells this server from another that has had its label.
    pub(crate) fn identity(&self) -> String {
        format!("{} {}", self.label, self.url.as_ref().map(address::shown).unwrap_or_default())
    }

    /// On Azure, requests name the deployment and the catalogue names the model.
    pub(crate) fn names_of<'a>(&'a self, id: &'a str) -> (&'a str, &'a str) {
        match (&self.config.deployment_name, &self.config.model) {
            (Some(deployment), Some(model)) if id == deployment || id == model => {
                (deployment, model)
            }
            _ => (id, id),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    Some(name)
        .filter(|name| !name.is_empty())
        .and_then(|name| std::env::var(name).ok())
        .filter(|value| !value.trim().is_empty())
}

/// The error is a cause and a fix.
fn key_of(
    provider: &Provider,
    usual_variables: &[&str],
    stored: Option<&Place>,
    dotenv: &Dotenv,
) -> Result<KeySource, (String, String)> {
    if let Some(key) =
        provider.api_key.as_ref().filter(|key| !key.expose_secret().trim().is_empty())
    {
        return Ok(KeySource::Given(
            Key::new(key.expose_secret()),
            "its `apiKey` in the config".to_owned(),
        ));
    }
    let own = provider.api_key_env.as_deref();
    let names = own.as_ref().map_or(usual_variables, std::slice::from_ref);
    let set = names
        .iter()
        .find_map(|name| Some(KeySource::Given(Key::new(&variable(name)?), (*name).to_owned())));
    let in_dotenv = || {
        names
            .iter()
            .find_map(|name| Some(KeySource::Dotenv(Key::new(dotenv.get(*name)?.expose_secret()))))
    };
    match (set.or_else(|| stored.cloned().map(KeySource::Stored)).or_else(in_dotenv), own) {
        (Some(key), _) => Ok(key),
        (None, None) => Ok(KeySource::None),
        (None, Some(name)) => {
            // What does not look like a variable's name may be the key itself, and errors are logged.
            let is_name =
                name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
            let shown = if is_name { name } else { "a variable" };
            Err((
                format!("has no key: `apiKeyEnv` names {shown}, which is not set"),
                "A key itself goes in `apiKey`.".to_owned(),
            ))
        }
    }
}
