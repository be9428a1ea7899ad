//! One source of config, checked on its own so that a fault can be given its file, line and key.

use std::path::Path;

use cascade_protocol::config::Config;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use super::schema;
use crate::{Error, Result};

const MAX_WARNINGS: usize = 20;

/// Comments and trailing commas, as in VS Code, and no further liberties: they would hide typing errors.
pub(super) const JSON_WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(crate) struct Layer {
    /// Where it comes from, for the user.
    pub name: String,
    pub value: Value,
    pub warnings: Vec<String>,
}

impl Layer {
    /// With `section`, the layer is the value of that key.
    pub(super) fn of_file(file: &Path, text: &str, section: Option<&str>) -> Result<Self> {
        let name = file.display().to_string();
        let parsed =
            jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSON_WITH_COMMENTS)
                .map_err(|error| {
                    Error::Config(format!(
                        "{name}, line {}, column {}: {}. Correct the JSON.",
                        error.line_display(),
                        error.column_display(),
                        error.kind()
                    ))
                })?;

        let tree = parsed.value.as_ref().and_then(|tree| {
            section.map_or(Some(tree), |key| Some(&tree.as_object()?.get(key)?.value))
        });
        let Some(tree) = tree else { return Self::of_value(&name, Value::Null) };
        let line_of = |path: &serde_path_to_error::Path| {
            format!(", line {}", text[..offset_of(tree, path)].matches('\n').count() + 1)
        };
        Self::check(&name, tree.clone().into(), line_of)
    }

    pub(super) fn of_value(name: &str, value: Value) -> Result<Self> {
        Self::check(name, value, |_| String::new())
    }

    fn check(
        name: &str,
        value: Value,
        line_of: impl Fn(&serde_path_to_error::Path) -> String,
    ) -> Result<Self> {
        // Lua cannot tell an empty list from an empty object.
        let value = if value.is_null() || value == json!([]) { json!({}) } else { value };
        if !value.is_object() {
            return Err(Error::Config(format!(
                "{name} must hold a JSON object, such as {{\"providers\": []}}."
            )));
        }
        if let Err(error) = serde_path_to_error::deserialize::<_, Config>(&value) {
            return Err(Error::Config(format!(
                "{name}{}, key `{}`: {}",
                line_of(error.path()),
                error.path(),
                without_long_values(&error.inner().to_string())
            )));
        }
        let unknown = schema::unknown_keys(&value);
        let warnings = Vec::from_iter(
            unknown.iter().take(MAX_WARNINGS).map(|unknown| format!("{name}: {unknown}")),
        );
        Ok(Self { name: name.to_owned(), value: with_tiers_spelled_out(value), warnings })
    }
}

/// The message quotes the value that it refuses, which may be a key in the wrong place.
fn without_long_values(message: &str) -> String {
    const KEY_LENGTH: usize = 9;
    let is_key_like = |word: &str| word.len() >= KEY_LENGTH && !word.contains([' ', '(']);
    let (found, expected) = message.split_at(message.rfind(", expected").unwrap_or(0));
    let pieces =
        found.split_inclusive(['"', '`']).map(|piece| match piece.char_indices().next_back() {
            Some((at, '"' | '`')) if is_key_like(&piece[..at]) => format!("…{}", &piece[at..]),
            _ => piece.to_owned(),
        });
    pieces.collect::<String>() + expected
}

/// `modelId` and `provider` speak for each tier that their own layer does not name, and so replace
/// what the layers below name.
fn with_tiers_spelled_out(mut layer: Value) -> Value {
    if layer["modelId"].is_string() || layer["provider"].is_string() {
        let mut models =
            json!({ "t1": layer["modelId"], "t2": layer["modelId"], "t3": layer["modelId"] });
        layer.get("models").cloned().into_iter().for_each(|own| super::merge(&mut models, own));
        layer["models"] = models;
    }
    layer
}

/// Where the value at `path` starts or, if it is missing, the nearest one around it.
fn offset_of(mut node: &ast::Value<'_>, path: &serde_path_to_error::Path) -> usize {
    for segment in path {
        let inner = match (segment, node) {
            (Segment::Map { key }, ast::Value::Object(object)) => {
                object.get(key).map(|property| &property.value)
            }
            (Segment::Seq { index }, ast::Value::Array(array)) => array.elements.get(*index),
            _ => None,
        };
        let Some(inner) = inner else { break };
        node = inner;
    }
    node.start()
}
