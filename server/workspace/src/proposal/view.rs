//! A proposal as clients see it.

use cascade_protocol::{Hunk, HunkKind, HunkState, ProposalView};
use cascade_text::position::Encoding;
use cascade_text::tracker::{Key, Side};
use gen_lsp_types::Uri;

use super::delivery::lsp_range;
use super::file_op::Operation;
use super::{Change, Delivery, Entry, File, Proposal};

impl Proposal {
    /// What accepting everything would do.
    pub fn plan_pending(&self) -> Delivery {
        self.plan(&self.keys_in(HunkState::Pending))
    }

    pub fn view(&self, encoding: Encoding) -> ProposalView {
        let uris: Vec<_> = self.files.iter().map(|file| self.uri_of(file)).collect();
        let hunk = |(key, entry): (&Key, &Entry)| {
            (entry.review.file, self.hunk(*key, uris[entry.review.file].clone(), encoding))
        };
        let mut hunks: Vec<_> = self.entries.iter().map(hunk).collect();
        hunks.sort_by_key(|(file, hunk)| (*file, hunk.range));
        let hunks = hunks.into_iter().map(|(_, hunk)| hunk).collect();
        ProposalView {
            edit: self.plan_pending().workspace_edit(encoding),
            hunks,
            checks: self.checks().to_vec(),
        }
    }

    /// The editor's own spelling, if it has the file open.
    pub(super) fn uri_of(&self, file: &File) -> Uri {
        file.sight.buffer.as_ref().map_or_else(|| self.root.uri(&file.path), |(uri, _)| uri.clone())
    }

    pub(super) fn hunk(&self, key: Key, uri: Uri, encoding: Encoding) -> Hunk {
        let Entry { review, change } = &self.entries[&key];
        let File { tracker, sight, .. } = &self.files[review.file];
        let mut hunk = Hunk {
            id: review.id.clone(),
            run_id: review.run_id.clone(),
            kind: HunkKind::Edit,
            uri,
            range: Default::default(),
            old_text: String::new(),
            new_text: String::new(),
            current_text: None,
            new_uri: None,
            executable: None,
            state: self.state(key),
            author: review.author.clone(),
        };
        let present = sight.text.as_ref().filter(|_| hunk.state == HunkState::Conflict);
        if let Some(tracked) = tracker.hunk(key) {
            hunk.range = lsp_range(tracker.text(), &tracked.lines(), encoding);
            (hunk.old_text, hunk.new_text) =
                (tracked.text(Side::Old).into(), tracked.text(Side::New).into());
            hunk.current_text = present.map(|_| tracker.current(tracked).into_owned());
        }
        let Change::File(op) = change else { return hunk };
        hunk.current_text = op.content().and(present).map(String::from);
        match &op.operation {
            Operation::Create(content) => {
                (hunk.kind, hunk.new_text, hunk.executable) =
                    (HunkKind::Create, (&content.text).into(), content.executable.then_some(true));
            }
            Operation::Delete(content) => {
                (hunk.kind, hunk.old_text) = (HunkKind::Delete, (&content.text).into());
                hunk.range = lsp_range(tracker.text(), &(0..tracker.text().len_lines()), encoding);
            }
            Operation::Rename { to, .. } => {
                (hunk.kind, hunk.new_uri) = (HunkKind::Rename, Some(self.root.uri(to)))
            }
            Operation::Mode { executable } => {
                (hunk.kind, hunk.executable) = (HunkKind::Mode, Some(*executable))
            }
        }
        hunk
    }
}
