//! Tests that a draft changes or deletes. Any check can be made to pass that way, so the user is told.

use cascade_text::{diff, lines};
use cascade_workspace::{Draft, FileVersion};

const TEST_WORDS: &[&str] = &["test", "tests", "spec", "specs", "conftest", "snap", "snapshots"];

/// For tests that live among the code, as Rust's do.
const TEST_LINES: &[&str] = &["#[test]", "#[ignore", "#[cfg(test)]", "assert"];

pub(super) fn of(draft: &Draft) -> Vec<String> {
    draft
        .versions()
        .iter()
        .filter(|version| is_affected(version))
        .map(|version| version.moved_from.as_ref().unwrap_or(&version.path).to_string())
        .collect()
}

fn is_affected(version: &FileVersion) -> bool {
    let Some(base) = version
        .base
        .as_ref()
        .filter(|_| version.base != version.text || version.moved_from.is_some())
    else {
        return false;
    };
    let name = version.moved_from.as_ref().unwrap_or(&version.path).name();
    if name.split(['/', '.', '_', '-']).any(|word| {
        TEST_WORDS.contains(&&*word.to_lowercase())
            || word.ends_with("Test")
            || word.ends_with("Tests")
    }) {
        return true;
    }
    let text = version.text.clone().unwrap_or_default();
    diff::changes(base, &text).iter().any(|change| {
        let (removed, added) = (
            lines::slice(base, &change.old).to_string(),
            lines::slice(&text, &change.new).to_string(),
        );
        TEST_LINES.iter().any(|sign| removed.contains(sign)) || added.contains("#[ignore")
    })
}
