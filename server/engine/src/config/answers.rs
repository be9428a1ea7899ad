//! `workspaces.json`: what the user has answered "always" to, as config for each workspace. It is
//! theirs to edit, so it is changed in place and their comments stay.

use std::path::Path;

use cascade_workspace::disk;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::layer::JSON_WITH_COMMENTS;

/// Adds `entry` to the list at `place` in the workspace's config.
pub(crate) fn save(
    file: &Path,
    workspace: &str,
    [section, list]: [&str; 2],
    entry: &Value,
) -> std::io::Result<()> {
    disk::update_text(file, |text| {
        let root = CstRootNode::parse(text, &JSON_WITH_COMMENTS).map_err(std::io::Error::other)?;
        let entry = entry.as_str().map_or_else(
            || CstInputValue::Number(entry.to_string()),
            |text| CstInputValue::String(text.to_owned()),
        );
        root.object_value_or_set()
            .object_value_or_set(workspace)
            .object_value_or_set(section)
            .array_value_or_set(list)
            .append(entry);
        Ok(root.to_string())
    })
}
