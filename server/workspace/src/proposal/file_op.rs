//! Hunks that concern a whole file, and how to tell from the file which side of them shows.

use cascade_text::tracker::Side;
use cascade_text::{Rope, content_hash, diff};
use serde::{Deserialize, Serialize};

use crate::{Sight, WorkspacePath, disk};

/// Generic so that the stored form can name paths and texts in its own way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Operation<Path = WorkspacePath, Text = Rope> {
    Create(Content<Text>),
    Delete(Content<Text>),
    Rename { from: Path, to: Path },
    Mode { executable: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Content<Text = Rope> {
    pub text: Text,
    pub executable: bool,
    /// The hash of what the disk held under the buffer when the agent chose to delete the file.
    pub saved_hash: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct FileOp {
    pub operation: Operation,
    pub side: Side,
    pub is_intact: bool,
    /// The file was on disk when its removal was sent. Editors may keep its buffer, so from then
    /// on the disk alone says whether it exists.
    pub removal_sent: bool,
}

impl<Path, Text> Operation<Path, Text> {
    pub(super) fn map<P, T>(
        &self,
        path: impl Fn(&Path) -> P,
        mut text: impl FnMut(&Text) -> T,
    ) -> Operation<P, T> {
        let mut content = |content: &Content<Text>| Content {
            text: text(&content.text),
            executable: content.executable,
            saved_hash: content.saved_hash.clone(),
        };
        match self {
            Self::Create(created) => Operation::Create(content(created)),
            Self::Delete(deleted) => Operation::Delete(content(deleted)),
            Self::Rename { from, to } => Operation::Rename { from: path(from), to: path(to) },
            Self::Mode { executable } => Operation::Mode { executable: *executable },
        }
    }
}

impl FileOp {
    pub(super) fn new(operation: Operation) -> Self {
        Self { operation, side: Side::Old, is_intact: true, removal_sent: false }
    }

    /// For a create or a delete: the file's content, and the side on which it exists.
    pub(super) fn content(&self) -> Option<(&Content, Side)> {
        match &self.operation {
            Operation::Create(content) => Some((content, Side::New)),
            Operation::Delete(content) => Some((content, Side::Old)),
            Operation::Rename { .. } | Operation::Mode { .. } => None,
        }
    }

    pub(super) fn observe(&mut self, path: &WorkspacePath, sight: &Sight) -> Side {
        if let Some((content, exists_on)) = self.content() {
            let is_content = |text: &Rope| diff::is_same_content(text, &content.text);
            let is_removed = !sight.is_on_disk && (self.removal_sent || sight.text.is_none());
            let exists = sight.text.as_ref().is_some_and(is_content)
                && (sight.is_on_disk || !is_blank(&content.text));
            let passed = sight.passed.as_ref().is_some_and(is_content);
            // A pull can change the disk under an open buffer, and a delete would take both.
            let is_known = |saved: &Rope| {
                is_blank(saved)
                    || is_content(saved)
                    || content.saved_hash == Some(content_hash(saved))
            };
            let hides_newer_text = exists
                && sight.buffer.is_some()
                && !disk::read(path.real(), path.name())
                    .is_ok_and(|saved| saved.is_none_or(|saved| is_known(&saved.text)));
            let shown = match sight.text.as_ref() {
                _ if is_removed => Some(exists_on.other()),
                _ if exists => Some(exists_on),
                // Editors make a file empty and fill it afterwards.
                Some(text) if is_blank(text) && self.side != exists_on => Some(self.side),
                _ => None,
            };
            self.side = if passed { exists_on } else { self.side };
            self.show(shown);
            self.is_intact &= !hides_newer_text;
        } else if let Operation::Mode { executable } = self.operation {
            self.show(sight.is_on_disk.then_some(if sight.is_executable == executable {
                Side::New
            } else {
                Side::Old
            }));
        }
        self.side
    }

    /// True if the side changed.
    pub(super) fn observe_rename(&mut self, from: &Sight, to: &Sight) -> bool {
        let before = self.side;
        let (here, there) = if before == Side::Old { (from, to) } else { (to, from) };
        let is_free = !there.is_on_disk
            && there.text.as_ref().is_none_or(|text| is_blank(text) || before == Side::New);
        self.show(match (here.is_on_disk, there.is_on_disk) {
            (false, true) => Some(before.other()),
            _ => (is_free && here.text.is_some()).then_some(before),
        });
        self.side != before
    }

    /// `None` is a conflict: the file is as neither side has it.
    fn show(&mut self, side: Option<Side>) {
        (self.side, self.is_intact) = (side.unwrap_or(self.side), side.is_some());
    }
}

/// Neovim reports an empty buffer as one line ending.
pub(super) fn is_blank(text: &Rope) -> bool {
    text.len_chars() <= 2 && text.chars().all(|c| matches!(c, '\n' | '\r'))
}
