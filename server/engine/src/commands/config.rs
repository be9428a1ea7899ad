//! The commands on settings.

use cascade_agent::blocking;
use cascade_protocol::CommandResult;
use cascade_protocol::config::{Autonomy, SCHEMA};
use serde_json::{Value, json};

use super::{Call, reply, table_or};
use crate::config::{self, Layer, Loaded, edit, schema};
use crate::identities::NO_IDENTITY;
use crate::markdown::code;
use crate::{Error, Result};

const HIDDEN: &str = "(hidden)";

/// Shorter names for the keys that people set first.
const ALIASES: &[(&str, &str)] =
    &[("key", "apiKey"), ("model", "modelId"), ("thinking", "thinkingLevel")];

pub(super) async fn autonomy(call: &mut Call) -> Result<CommandResult> {
    let is_on = match call.words()[..] {
        ["on"] => true,
        ["off"] => false,
        [] => call.config().await?.config.autonomy != Autonomy::Auto,
        _ => return Err(call.misused()),
    };
    call.engine.choose_for_now(
        call.session_id().ok(),
        json!({ "autonomy": if is_on { "auto" } else { "manual" } }),
    );
    let markdown = match is_on {
        true => {
            "Autonomy is **on** from the next run: confined commands run unasked, and a proposal whose checks pass is applied."
        }
        false => "Autonomy is **off** from the next run.",
    };
    reply(markdown, json!({ "auto": is_on }))
}

pub(super) async fn identity(call: &mut Call) -> Result<CommandResult> {
    if call.arguments.is_empty() {
        let (identities, faults): (Vec<_>, Vec<_>) =
            call.engine.identities().await.into_iter().partition(Result::is_ok);
        let identities = Vec::from_iter(identities.into_iter().flatten());
        let active = call.config().await.ok().and_then(|loaded| loaded.config.identity);
        let row = |identity: &crate::Identity| {
            let mark = if active.as_ref() == Some(&identity.name) { " (in use)" } else { "" };
            let models = Vec::from_iter(
                identity.models.iter().map(|(tier, model)| code(&format!("{tier}={model}"))),
            )
            .join(" ");
            let about = if identity.description.is_empty() {
                &identity.prompt
            } else {
                &identity.description
            };
            [
                format!("{}{mark}", code(&identity.name)),
                models,
                code(&crate::sessions::title_of(about)),
            ]
        };
        let none = "There are no identities. Make one with `cascade identity create`.";
        let mut parts = vec![table_or(
            none,
            ["Identity", "Models", "About"],
            identities.iter().map(row).collect(),
        )];
        parts.extend(
            faults
                .into_iter()
                .filter_map(Result::err)
                .map(|fault| format!("**Unreadable:** {}", code(&fault.to_string()))),
        );
        return reply(parts.join("\n\n"), json!({ "identities": identities, "identity": active }));
    }
    let name = match call.arguments.trim_matches('"') {
        name if name.eq_ignore_ascii_case(NO_IDENTITY) => None,
        name => Some(call.engine.identity(name).await?.name),
    };
    call.engine
        .clone()
        .choose(call.session.as_mut(), |settings| settings["identity"] = json!(name))
        .await?;
    let text = name.as_deref().map_or_else(
        || "No identity is in use".to_owned(),
        |name| format!("The identity is {}", code(name)),
    );
    reply(format!("{text} from the next run."), json!({ "identity": name }))
}

pub(super) async fn identities(call: &Call) -> Result<Vec<String>> {
    let names = call.engine.identities().await.into_iter().flatten().map(|identity| identity.name);
    Ok(names.chain([NO_IDENTITY.to_owned()]).collect())
}

pub(super) async fn keys(_: &Call) -> Result<Vec<String>> {
    let each = |setting: schema::Setting| {
        let key = setting.key();
        std::iter::once(key.clone())
            .chain(setting.choices.into_iter().map(move |choice| format!("{key} {choice}")))
    };
    Ok(schema::settings().into_iter().flat_map(each).collect())
}

pub(super) async fn config(call: &mut Call) -> Result<CommandResult> {
    let line = call.arguments.clone();
    let (verb, rest) = split_key(&line);
    let (key, value) =
        if matches!(verb, "unset" | "set" | "get") { split_key(rest) } else { (verb, rest) };
    if matches!(
        (verb, key.is_empty(), value.is_empty()),
        ("unset" | "get", true, _) | ("unset" | "get", _, false) | ("set", _, true)
    ) {
        return Err(call.misused());
    }
    let is_unset = verb == "unset";
    let path = path_of(ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, key)| key));
    // A key that does not exist can still be taken out.
    let is_text = schema::check_path(&path)
        .or_else(|why| if is_unset { Ok(false) } else { Err(Error::Usage(why)) })?;
    if !is_unset && value.is_empty() {
        return show(call, &path, String::new()).await;
    }

    let value = serde_json::from_str(value)
        .ok()
        .filter(|parsed: &Value| !is_text || parsed.is_string() || parsed.is_null())
        .unwrap_or(value.into());
    if let (Some(name), ["identity"]) =
        (value.as_str().filter(|_| !is_unset), &Vec::from_iter(path.iter().map(String::as_str))[..])
    {
        call.engine.identity(name).await?;
    }
    if path.first().is_some_and(|section| section == "budget") {
        call.engine.forget_raised_caps();
    }
    let (file, value) = (call.engine.home.config_file(), (!is_unset).then_some(value));
    let (target, place) = (file.clone(), path.clone());
    blocking(move || edit::set(&target, &place, value.as_ref())).await.map_err(Error::Write)?;
    show(
        call,
        &path,
        format!("Saved in {}. It holds from the next run.\n\n", code(&file.to_string_lossy())),
    )
    .await
}

/// At the first space or `=` that is not in quotes.
fn split_key(line: &str) -> (&str, &str) {
    let mut is_quoted = false;
    let ends_key = |c: char| {
        is_quoted ^= c == '"';
        !is_quoted && (c.is_whitespace() || c == '=')
    };
    line.split_once(ends_key)
        .map_or((line, ""), |(key, rest)| (key, rest.trim_start_matches([' ', '=']).trim()))
}

/// A step with dots of its own is quoted, as in `modelInfo."gpt-6.2".inputUsd`. An index is a step.
fn path_of(key: &str) -> Vec<String> {
    let parts = key.split('"').enumerate();
    let steps = parts.flat_map(|(index, part)| {
        part.split(move |c| index % 2 == 0 && matches!(c, '.' | '[' | ']'))
    });
    steps.filter(|step| !step.is_empty()).map(str::to_owned).collect()
}

fn key_of(path: &[String]) -> String {
    Vec::from_iter(
        path.iter().map(|step| {
            if step.contains(['.', ' ']) { format!("\"{step}\"") } else { step.clone() }
        }),
    )
    .join(".")
}

/// The values at and below `path`. With no path, those that are set, and no defaults.
async fn show(call: &Call, path: &[String], heading: String) -> Result<CommandResult> {
    let Loaded { layers, identity_prompt, .. } = call.config().await?;
    let mut values = if path.is_empty() {
        json!({})
    } else {
        defaults(&serde_json::from_str(SCHEMA).unwrap_or_default())
    };
    config::merge(&mut values, config::merged(&layers));
    let mut leaves = Vec::new();
    collect_leaves(&values, &mut Vec::new(), &mut leaves);
    leaves.retain(|(own, value)| {
        (own.starts_with(path) || (value.is_array() && path.starts_with(own)))
            && (!path.is_empty() || !value.is_null())
    });

    let entry = |(path, value): (Vec<String>, &Value)| {
        (key_of(&path), shown(&path, value), source_of(&layers, &path))
    };
    let entries = Vec::from_iter(leaves.into_iter().map(entry));
    let rows = entries
        .iter()
        .map(|(key, value, source)| [code(key), code(&value.to_string()), code(source)]);
    let none = if path.is_empty() { "Nothing is set." } else { "That is not set." };
    let mut parts = vec![heading + &table_or(none, ["Key", "Value", "From"], rows.collect())];
    let warnings = layers
        .iter()
        .flat_map(|layer| layer.warnings.clone())
        .chain(identity_prompt.err().map(|error| error.to_string()));
    parts.extend(warnings.map(|warning| format!("**Warning:** {}", code(&warning))));
    let settings = Vec::from_iter(
        entries
            .iter()
            .map(|(key, value, source)| json!({ "key": key, "value": value, "source": source })),
    );
    reply(parts.join("\n\n"), json!({ "settings": settings }))
}

fn defaults(schema: &Value) -> Value {
    match schema["properties"].as_object() {
        Some(keys) => keys.iter().map(|(name, inner)| (name, defaults(inner))).collect(),
        None => schema["default"].clone(),
    }
}

/// A list of plain values is one leaf.
fn collect_leaves<'a>(
    value: &'a Value,
    path: &mut Vec<String>,
    leaves: &mut Vec<(Vec<String>, &'a Value)>,
) {
    let below: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, inner)| (name.clone(), inner)).collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            (0..).map(|index: u32| index.to_string()).zip(items).collect()
        }
        _ => return leaves.push((path.clone(), value)),
    };
    for (step, inner) in below {
        path.push(step);
        collect_leaves(inner, path, leaves);
        path.pop();
    }
}

fn source_of(layers: &[Layer], path: &[String]) -> String {
    // A list comes whole from one layer, or adds up from several.
    let list = path.iter().position(|step| step.parse::<usize>().is_ok()).unwrap_or(path.len());
    let has = |layer: &&Layer| {
        path[..list].iter().try_fold(&layer.value, |value, step| value.get(step)).is_some()
    };
    let mut names = Vec::from_iter(layers.iter().filter(has).map(|layer| layer.name.as_str()));
    if !path[..list].last().is_some_and(|key| config::is_additive(key)) {
        names.drain(..names.len().saturating_sub(1));
    }
    if names.is_empty() { "the default".to_owned() } else { names.join(" + ") }
}

/// Never a secret. A key that is not known may hold one, and so may a URL or a mistaken `apiKeyEnv`.
fn shown(path: &[String], value: &Value) -> Value {
    let key = path.last().map_or("", String::as_str);
    let is_variable =
        |text: &str| text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    match value.as_str() {
        _ if value.is_null() => Value::Null,
        _ if key == "apiKey" || schema::check_path(path).is_err() => HIDDEN.into(),
        Some(text) if key == "apiKeyEnv" && !is_variable(text) => HIDDEN.into(),
        Some(text) if key == "proxy" || key.ends_with("Url") => {
            match url::Url::parse(text).ok().filter(url::Url::has_host) {
                Some(url)
                    if url.username().is_empty()
                        && url.password().is_none()
                        && url.query().is_none() =>
                {
                    value.clone()
                }
                Some(url) => format!(
                    "{}://{HIDDEN}@{}{}",
                    url.scheme(),
                    &url[url::Position::BeforeHost..url::Position::AfterPort],
                    url.path()
                )
                .into(),
                None => HIDDEN.into(),
            }
        }
        _ => value.clone(),
    }
}
