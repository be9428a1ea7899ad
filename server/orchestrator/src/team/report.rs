//! What an agent is told about one that worked for it.

use cascade_agent::{Notes, Stop};
use cascade_text::{Rope, diff, fence, lines};
use cascade_workspace::{FileConflict, FileVersion, Merged, WorkspacePath};

const SUMMARY_BYTES: usize = 4000;

pub(super) struct Report {
    pub title: String,
    pub outcome: Result<String, Stop>,
    pub merged: Merged,
    /// What it had changed, and had failed to merge, before the run was continued.
    pub earlier: Notes,
    pub drift: Vec<String>,
    /// It would go on if the run were continued.
    pub is_unfinished: bool,
    /// It was started by a reply that then broke off, and nothing of it was kept.
    pub was_dropped: bool,
}

impl Report {
    pub(super) fn of(title: String, outcome: Result<String, Stop>) -> Self {
        Self {
            title,
            outcome,
            merged: Merged::default(),
            earlier: Notes::default(),
            drift: Vec::new(),
            is_unfinished: false,
            was_dropped: false,
        }
    }

    /// The user has stopped this one agent, so nobody is to put that right.
    fn was_dismissed(&self) -> bool {
        matches!(self.outcome, Err(Stop::Cancelled)) && !self.is_unfinished
    }

    pub(super) fn is_clean(&self) -> bool {
        (self.outcome.is_ok() || self.was_dismissed())
            && self.merged.conflicts.is_empty()
            && self.earlier.conflicts.is_empty()
    }

    pub(super) fn conflicted_files(&self) -> Vec<String> {
        self.merged.conflicts.iter().map(|(path, _)| path.to_string()).collect()
    }

    pub(super) fn headline(&self) -> String {
        match &self.outcome {
            Ok(summary) => {
                format!("\"{}\" is done: {}", self.title, lines::clip(summary, SUMMARY_BYTES))
            }
            Err(_) if self.was_dismissed() => {
                format!("\"{}\" was stopped by the user. Leave its work as it is.", self.title)
            }
            Err(why) => format!("\"{}\" failed: {why}", self.title),
        }
    }

    /// The outcome, the conflicts, and as much of the diff as fits in `limit`.
    pub(super) fn describe(&self, limit: usize) -> String {
        let mut parts = vec![self.headline()];
        parts.extend(self.earlier.conflicts.iter().cloned());
        parts.extend(describe_conflicts(&format!("\"{}\"", self.title), &self.merged));
        let earlier = Vec::from_iter(self.earlier.changed.iter().map(String::as_str)).join(", ");
        parts.extend(
            (!earlier.is_empty()).then(|| {
                format!("Before the run was interrupted, it changed {earlier}. Since then:")
            }),
        );
        parts.extend(self.drift.iter().cloned());
        let diff = diff_of(&self.merged.changed);
        parts.push(match diff.len() {
            0 => "It changed no file.".to_owned(),
            length if length <= limit => fence::wrap("diff", &diff),
            _ => format!(
                "{}\n[The diff is cut. Read the files for the rest.]",
                fence::wrap("diff", lines::clip(&diff, limit))
            ),
        });
        parts.join("\n")
    }
}

/// What of `who`'s work is not in the files, in words that let an agent put it there.
pub fn describe_conflicts(who: &str, merged: &Merged) -> Vec<String> {
    let describe = |(path, conflict): &(WorkspacePath, FileConflict)| match conflict {
        FileConflict::Deleted => {
            format!(
                "CONFLICT in {path}: of {who} and another agent, one removed it and one changed it. It was kept."
            )
        }
        FileConflict::Lines(conflict) => {
            let [base, ours, theirs] = [&conflict.base, &conflict.ours, &conflict.theirs]
                .map(|text| fence::wrap("", text));
            format!(
                "CONFLICT in {path} at line {}. Both started from:\n{base}\nThe file now has another agent's version:\n{ours}\n\
                 {who} wanted this, which is not in the file. Edit the file so that it does both:\n{theirs}",
                conflict.lines.start + 1
            )
        }
    };
    merged.conflicts.iter().map(describe).collect()
}

pub(crate) fn diff_of(versions: &[FileVersion]) -> String {
    versions.iter().map(describe_change).collect()
}

fn describe_change(FileVersion { path, base, text, .. }: &FileVersion) -> String {
    match (base, text) {
        _ if base == text => String::new(),
        (_, None) => format!("--- {path} was removed\n"),
        (base, Some(text)) => format!(
            "+++ {path}\n{}",
            diff::unified(
                &base.as_ref().map(Rope::to_string).unwrap_or_default(),
                &text.to_string()
            )
        ),
    }
}
