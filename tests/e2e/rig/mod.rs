//! A project in a scratch home, a model that the test answers for, and an editor that it types in.

mod editor;
mod model;
mod project;

use std::time::Duration;

pub(crate) use editor::{Editor, Habit, Run};
pub(crate) use model::{Call, Model, call, edit, finish, read, write};
pub(crate) use project::{Output, Project};
pub(crate) use serde_json::{Value, json};

/// How long anything may take before the test gives up on it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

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
