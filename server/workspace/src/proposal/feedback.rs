//! What the model is told about the review of its hunks.

use cascade_protocol::{HunkId, HunkKind, HunkState};
use cascade_text::position::Encoding;
use cascade_text::tracker::Key;
use cascade_text::{fence, lines};

use super::{Proposal, ReviewError};
use crate::WorkspacePath;

const HUNKS_TOLD: usize = 50;
const EXCERPT_BYTES: usize = 600;

impl Proposal {
    /// Whether the model has yet to hear of more than that its hunks are still pending.
    pub fn has_untold_decisions(&self) -> bool {
        self.states().any(|(key, state)| {
            let review = &self.entries[&key].review;
            review.told != Some(state) && (state != HunkState::Pending || review.edited_by_user)
        })
    }

    /// A line for each hunk whose state the model has not heard yet.
    pub fn take_feedback(&mut self) -> Vec<String> {
        let mut news: Vec<_> = self
            .states()
            .filter(|(key, state)| self.entries[key].review.told != Some(*state))
            .collect();
        // What the user disagreed with matters most, should the list be cut.
        news.sort_by_key(|(key, state)| {
            matches!(state, HunkState::Applied | HunkState::Pending)
                && !self.entries[key].review.edited_by_user
        });
        let mut told: Vec<_> =
            news.iter().take(HUNKS_TOLD).map(|(key, state)| self.verdict(*key, *state)).collect();
        told.extend(
            (news.len() > HUNKS_TOLD).then(|| format!("- and {} more", news.len() - HUNKS_TOLD)),
        );
        for (key, state) in news {
            self.entries.entry(key).and_modify(|entry| entry.review.told = Some(state));
        }
        told
    }

    fn verdict(&self, key: Key, state: HunkState) -> String {
        let review = &self.entries[&key].review;
        let verdict = match state {
            HunkState::Applied | HunkState::Unconfirmed if review.edited_by_user => {
                "changed by the user, then accepted"
            }
            HunkState::Applied | HunkState::Unconfirmed => "accepted",
            HunkState::Pending if review.edited_by_user => {
                "changed by the user; still pending, and in the files you see"
            }
            HunkState::Pending => "still pending, and in the files you see",
            HunkState::Rejected if review.was_applied => "accepted, then undone",
            HunkState::Rejected => "rejected",
            HunkState::Conflict => "not applied, since the user has typed there",
        };
        let is_disputed =
            review.edited_by_user || matches!(state, HunkState::Rejected | HunkState::Conflict);
        let note =
            review.note.as_ref().map(|note| format!(", with the note: {note}")).unwrap_or_default();
        let (subject, excerpt) = self.describe(key, EXCERPT_BYTES);
        format!("- {subject}: {verdict}{note}{}", if is_disputed { &excerpt } else { "" })
    }

    /// What the hunk is, and its lines as a diff of at most about `limit` bytes a side.
    fn describe(&self, key: Key, limit: usize) -> (String, String) {
        let file = &self.files[self.entries[&key].review.file];
        let (hunk, path) = (self.hunk(key, self.uri_of(file), Encoding::default()), &file.path);
        let subject = match hunk.kind {
            HunkKind::Edit => format!("the edit of {path} at line {}", hunk.range.start.line + 1),
            HunkKind::Create => format!("creating {path}"),
            HunkKind::Delete => format!("deleting {path}"),
            HunkKind::Rename => format!("moving {path}"),
            HunkKind::Mode => format!("changing the mode of {path}"),
        };
        let marked = |sign: char, text: &str| {
            lines::clip(text, limit)
                .lines()
                .map(|line| format!("{sign}{line}\n"))
                .collect::<String>()
        };
        let diff = marked('-', &hunk.old_text) + &marked('+', &hunk.new_text);
        (subject, if diff.is_empty() { diff } else { format!("\n{}", fence::wrap("diff", &diff)) })
    }

    /// The prompt that has an agent make a conflicting hunk again, with the hunk's key and file.
    pub fn redo_prompt(&self, id: &HunkId) -> Result<(String, Key, WorkspacePath), ReviewError> {
        let key = self.keys_of(std::slice::from_ref(id))?[0];
        if self.state(key) != HunkState::Conflict {
            return Err(ReviewError::NoConflict(id.clone()));
        }
        let (subject, excerpt) = self.describe(key, 50 * EXCERPT_BYTES);
        let prompt = format!(
            "Redo {subject}. It no longer applies, because I have changed that text since. \
             Make the same change on the present text, keep what I wrote, and change nothing else.{excerpt}"
        );
        Ok((prompt, key, self.files[self.entries[&key].review.file].path.clone()))
    }
}
