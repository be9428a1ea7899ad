//! Which keys the config has, read from its published schema.

use std::sync::LazyLock;

use cascade_protocol::config::SCHEMA;
use serde_json::Value;

static ROOT: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(SCHEMA).unwrap_or_default());

/// A key that holds one string, number or boolean.
pub(crate) struct Setting {
    pub path: Vec<&'static str>,
    pub is_text: bool,
    /// Empty unless it has a fixed set of values.
    pub choices: Vec<&'static str>,
}

impl Setting {
    pub(crate) fn key(&self) -> String {
        self.path.join(".")
    }

    /// `budget.dailyBudgetUsd` is `CASCADE_BUDGET_DAILY_BUDGET_USD`.
    pub(crate) fn variable(&self) -> String {
        let words = self.path.join("_");
        let letters = words.chars().flat_map(|c| {
            c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_uppercase()])
        });
        format!("CASCADE_{}", String::from_iter(letters))
    }
}

/// The schema itself, and each of its alternatives.
fn forms(schema: &'static Value) -> Vec<&'static Value> {
    let alternatives =
        ["anyOf", "oneOf"].into_iter().filter_map(|word| schema[word].as_array()).flatten();
    std::iter::once(schema).chain(alternatives.flat_map(forms)).collect()
}

fn properties(schema: &'static Value) -> impl Iterator<Item = (&'static String, &'static Value)> {
    forms(schema).into_iter().filter_map(|form| form["properties"].as_object()).flatten()
}

/// What lies under `step` of an object, a map or a list.
fn below(schema: &'static Value, step: &str) -> Option<&'static Value> {
    let any = || {
        forms(schema)
            .into_iter()
            .find_map(|form| form.get("additionalProperties").or(form.get("items")))
    };
    properties(schema).find(|(name, _)| *name == step).map(|(_, inner)| inner).or_else(any)
}

pub(crate) fn settings() -> Vec<Setting> {
    fn collect(schema: &'static Value, path: Vec<&'static str>, all: &mut Vec<Setting>) {
        let forms = forms(schema);
        let is = |kind: &str| has_type(schema, kind);
        if !is("object") && !is("array") {
            let values = forms.iter().flat_map(|form| {
                form["enum"].as_array().into_iter().flatten().chain([&form["const"]])
            });
            let booleans = ["true", "false"].into_iter().filter(|_| is("boolean"));
            return all.push(Setting {
                path,
                is_text: is("string"),
                choices: values.filter_map(Value::as_str).chain(booleans).collect(),
            });
        }
        properties(schema)
            .for_each(|(name, inner)| collect(inner, [&path[..], &[name.as_str()]].concat(), all));
    }
    let mut all = Vec::new();
    collect(&ROOT, Vec::new(), &mut all);
    all
}

fn has_type(schema: &'static Value, kind: &str) -> bool {
    forms(schema).iter().any(|form| {
        form["type"] == kind
            || form["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
    })
}

/// Whether the key at `path` holds nothing but text. The error says which key was probably meant.
pub(crate) fn check_path(path: &[String]) -> Result<bool, String> {
    let mut schema = &*ROOT;
    for (depth, step) in path.iter().enumerate() {
        schema = below(schema, step).ok_or_else(|| unknown(&path[..=depth], schema))?;
    }
    Ok(has_type(schema, "string") && !has_type(schema, "object"))
}

/// A sentence for each key of `value` that the config does not have.
pub(crate) fn unknown_keys(value: &Value) -> Vec<String> {
    fn visit(
        value: &Value,
        schema: &'static Value,
        path: &mut Vec<String>,
        found: &mut Vec<String>,
    ) {
        let fields =
            value.as_object().into_iter().flatten().map(|(name, inner)| (name.clone(), inner));
        let items = value
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, inner)| (index.to_string(), inner));
        for (step, inner) in fields.chain(items) {
            let known = below(schema, &step);
            path.push(step);
            match known {
                Some(schema) => visit(inner, schema, path, found),
                None if matches!(&path[..], [key] if key == "$schema" || key == "version") => {}
                None => found.push(unknown(path, schema)),
            }
            path.pop();
        }
    }
    let mut found = Vec::new();
    if value.as_object().is_some_and(|fields| !fields.is_empty()) {
        visit(value, &ROOT, &mut Vec::new(), &mut found);
    }
    found
}

fn unknown(path: &[String], parent: &'static Value) -> String {
    let name = path.last().map_or("", String::as_str);
    let siblings = properties(parent).map(|(name, _)| (name.as_str(), name.clone()));
    // It may be a right name in the wrong place.
    let elsewhere =
        settings().into_iter().filter_map(|setting| Some((*setting.path.last()?, setting.key())));
    let hint =
        nearest(name, siblings.chain(elsewhere)).map(|key| format!(" Did you mean `{key}`?"));
    format!("there is no key `{}`.{}", path.join("."), hint.unwrap_or_default())
}

/// What goes with the name that is most like `name`, if any is near. Of equals the first wins.
pub(crate) fn nearest<'a, T>(name: &str, known: impl Iterator<Item = (&'a str, T)>) -> Option<T> {
    let plain =
        |name: &str| cascade_text::lines::clip(name, 100).to_lowercase().replace(['_', '-'], "");
    let name = plain(name);
    let likeness = |(other, value): (&str, T)| (strsim::jaro_winkler(&name, &plain(other)), value);
    let best = known.map(likeness).reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|(likeness, _)| *likeness > 0.84).map(|(_, value)| value)
}
