//! Changing the user's files in place, so that their comments and layout stay.

use std::io;
use std::path::Path;

use cascade_workspace::disk;
use jsonc_parser::cst::{
    CstContainerNode, CstInputValue, CstLeafNode, CstNode, CstObject, CstObjectProp, CstRootNode,
};
use serde_json::Value;

use super::layer::{JSON_WITH_COMMENTS, Layer};
use super::variables::nested;

/// Adds `entry` to the list at `place` in the workspace's part of `workspaces.json`, which holds
/// what the user has answered "always" to.
pub(crate) fn save_answer(
    file: &Path,
    workspace: &str,
    [section, list]: [&str; 2],
    entry: &Value,
) -> io::Result<()> {
    disk::update_text(file, |text| {
        let root = CstRootNode::parse(text, &JSON_WITH_COMMENTS).map_err(io::Error::other)?;
        let answers = root.object_value_or_set().object_value_or_set(workspace);
        answers.object_value_or_set(section).array_value_or_set(list).append(input(entry));
        Ok(root.to_string())
    })
}

/// With no `value`, removes the key. A change that would leave the config invalid is not made.
pub(crate) fn set(file: &Path, path: &[String], value: Option<&Value>) -> io::Result<()> {
    disk::update_text(file, |text| {
        let root = CstRootNode::parse(text, &JSON_WITH_COMMENTS).map_err(io::Error::other)?;
        set_in(root.object_value_or_set().into(), path, value).map_err(io::Error::other)?;
        let text = root.to_string();
        Layer::of_file(file, &text, None).map_err(io::Error::other)?;
        Ok(if text.ends_with('\n') { text } else { text + "\n" })
    })
}

fn set_in(node: CstNode, path: &[String], value: Option<&Value>) -> Result<(), String> {
    let Some((step, rest)) = path.split_first() else { return Ok(()) };
    let new = value.map(|value| input(&nested(rest, value.clone())));
    let is_container = |node: &CstNode| {
        !rest.is_empty() && (node.as_object().is_some() || node.as_array().is_some())
    };
    match node {
        CstNode::Container(CstContainerNode::Object(object)) => {
            match (last_named(&object, step), new) {
                (Some(property), new) => match (property.value().filter(is_container), new) {
                    (Some(inner), _) => set_in(inner, rest, value)?,
                    (None, Some(new)) => property.set_value(new),
                    (None, None) if rest.is_empty() => property.remove(),
                    (None, None) => {}
                },
                (None, new) => drop(new.map(|new| object.append(step, new))),
            }
        }
        CstNode::Container(CstContainerNode::Array(array)) => {
            let elements = array.elements();
            let index = step.parse().ok().filter(|index| *index <= elements.len());
            let index = index.ok_or_else(|| {
                format!(
                    "`{step}` is no place in that list, which has {}. They count from 0.",
                    elements.len()
                )
            })?;
            match elements.into_iter().nth(index) {
                Some(inner) if is_container(&inner) => set_in(inner, rest, value)?,
                Some(old) => replace(old, new),
                None => drop(new.map(|new| array.append(new))),
            }
        }
        _ => {}
    }
    Ok(())
}

/// Of a key that is there twice, the last counts.
fn last_named(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| {
        property.name().is_some_and(|own| own.decoded_value().is_ok_and(|own| own == name))
    })
}

/// In place, so that the comments around it stay.
fn replace(old: CstNode, new: Option<CstInputValue>) {
    let _ = match (old, new) {
        (CstNode::Container(CstContainerNode::Object(old)), Some(new)) => old.replace_with(new),
        (CstNode::Container(CstContainerNode::Array(old)), Some(new)) => old.replace_with(new),
        (CstNode::Leaf(CstLeafNode::StringLit(old)), Some(new)) => old.replace_with(new),
        (CstNode::Leaf(CstLeafNode::NumberLit(old)), Some(new)) => old.replace_with(new),
        (CstNode::Leaf(CstLeafNode::BooleanLit(old)), Some(new)) => old.replace_with(new),
        (CstNode::Leaf(CstLeafNode::NullKeyword(old)), Some(new)) => old.replace_with(new),
        (old, _) => return old.remove(),
    };
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
