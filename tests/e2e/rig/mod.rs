//! A project in a scratch home, a model that the test answers for, and an editor that it types in.

mod editor;
mod model;
mod project;
mod wires;

use std::time::Duration;

pub(crate) use editor::{Editor, Habit, Run};
pub(crate) use model::{Call, Model, call, edit, finish, read, shell, write};
pub(crate) use project::{Output, Project};
pub(crate) use serde_json::{Value, json};
pub(crate) use wires::Wire;

/// How long anything may take before the test gives up on it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// The `sandbox.level`s that confine: bubblewrap, and what other systems get.
pub(crate) const LEVELS: [&str; 2] = ["auto", "portable"];

/// False, with the reason, if a test cannot run for want of a program. Under `CI` that is a failure.
pub(crate) fn has(programs: &[&str]) -> bool {
    let is_on_path = |program: &&&str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .any(|folder| folder.join(program).exists())
    };
    let Some(missing) = programs.iter().find(|program| !is_on_path(program)) else { return true };
    assert!(std::env::var_os("CI").is_none(), "{missing} is not on PATH");
    eprintln!("skipped: {missing} is not on PATH; scripts/test installs it");
    false
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "expected {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "did not expect {part:?} in:\n{}", text.as_ref());
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}
