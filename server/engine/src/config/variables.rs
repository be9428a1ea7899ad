//! The environment as layers of config.

use serde_json::{Value, json};

use super::layer::Layer;
use super::schema;
use crate::Result;

/// These say where things are, or are secrets, and are not settings.
const NOT_SETTINGS: &[&str] = &["CASCADE_HOME", "CASCADE_LOG", cascade_keys::PASSWORD_VARIABLE];

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `value` at `path` in otherwise empty objects.
pub(crate) fn nested(path: &[impl AsRef<str>], value: Value) -> Value {
    path.iter().rfold(value, |value, key| match key.as_ref() {
        "0" => json!([value]),
        key => json!({ key: value }),
    })
}

/// The `AGENT_*` variables, and over them a `CASCADE_*` variable for each simple setting.
pub(super) fn layers() -> Result<Vec<Layer>> {
    let vision = match (variable("AGENT_VISION_PROVIDER"), variable("AGENT_VISION_MODEL")) {
        (Some(provider), model) => {
            Some(format!("{provider}:{}", model.as_deref().unwrap_or("auto")))
        }
        (None, model) => model,
    };
    let agent: [(_, &[_], _); 4] = [
        ("AGENT_PROVIDER", &["provider"], variable("AGENT_PROVIDER")),
        ("AGENT_MODEL", &["modelId"], variable("AGENT_MODEL")),
        (
            "AGENT_THINKING_LEVEL",
            &["thinkingLevel"],
            variable("AGENT_THINKING_LEVEL").map(|level| level.to_lowercase()),
        ),
        ("AGENT_VISION_MODEL", &["models", "vision"], vision),
    ];
    let agent = agent
        .into_iter()
        .filter_map(|(name, path, value)| Some(Layer::of_value(name, nested(path, value?.into()))));

    let is_setting = |name: &str| name.starts_with("CASCADE_") && !NOT_SETTINGS.contains(&name);
    let has_own = std::env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_setting));
    let mut settings = if has_own { schema::settings() } else { Vec::new() };
    // `provider` and `modelId` speak for all tiers, so a tier's own variable must lie over them.
    settings.sort_by_key(|setting| (setting.path.len(), setting.path != ["provider"]));
    let misspelt = misspelt(&settings);
    let own = settings.into_iter().filter_map(|setting| {
        let (name, text) = variable(&setting.variable()).map(|text| (setting.variable(), text))?;
        let value = match text.as_str() {
            _ if setting.is_text => text.into(),
            "1" | "0" if setting.choices.contains(&"true") => (text == "1").into(),
            _ => serde_json::from_str(&text).unwrap_or(text.into()),
        };
        Some(Layer::of_value(&name, nested(&setting.path, value)))
    });
    agent.chain(own).chain([Ok(misspelt)]).collect()
}

/// Only a near miss gets a warning: scripts and hooks have `CASCADE_*` variables of their own.
fn misspelt(settings: &[schema::Setting]) -> Layer {
    let known = Vec::from_iter(settings.iter().map(schema::Setting::variable));
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let warn = |name: String| {
        let own = name
            .strip_prefix("CASCADE_")
            .filter(|_| !known.contains(&name) && !NOT_SETTINGS.contains(&name.as_str()))?;
        let meant =
            schema::nearest(own, known.iter().map(|known| (&known["CASCADE_".len()..], known)))?;
        Some(format!("there is no variable {name}. Did you mean {meant}?"))
    };
    Layer {
        name: "the environment".to_owned(),
        value: json!({}),
        warnings: names.filter_map(warn).collect(),
    }
}
