//! A delivery as a `WorkspaceEdit`.

use std::io;
use std::ops::Range;

use cascade_text::Rope;
use cascade_text::position::Encoding;
use cascade_text::tracker::Key;
use gen_lsp_types as lsp;
use gen_lsp_types::DocumentChange;

use super::{ContentStep, Delivery, FileDelivery};
use crate::disk;

impl Delivery {
    pub fn workspace_edit(&self, encoding: Encoding) -> lsp::WorkspaceEdit {
        let changes = self.files.iter().flat_map(|file| file.document_changes(encoding)).collect();
        lsp::WorkspaceEdit { document_changes: Some(changes), ..Default::default() }
    }

    /// The hunks that an editor did not get to, if it stopped at this one of the document changes.
    pub fn keys_from(&self, failed_change: usize) -> Vec<Key> {
        let mut start = 0;
        let is_untouched = |file: &&FileDelivery| {
            let first = start;
            start += file.document_changes(Encoding::default()).len();
            first >= failed_change
        };
        self.files.iter().filter(is_untouched).flat_map(|file| file.keys.iter().copied()).collect()
    }

    /// LSP has no way to change a mode, so this much is done on the disk, after the editor's part.
    pub fn set_modes(&self) -> io::Result<()> {
        let modes = self
            .files
            .iter()
            .filter_map(|file| Some((file.destination().real(), file.executable?)));
        modes
            .filter(|(path, _)| path.is_file())
            .try_for_each(|(path, executable)| disk::set_executable(path, executable))
    }
}

impl FileDelivery {
    fn document_changes(&self, encoding: Encoding) -> Vec<DocumentChange> {
        let present = self.sight.text.clone().unwrap_or_default();
        let version = self.sight.buffer.as_ref().map(|(_, version)| *version);
        let text_edit = |lines: &Range<usize>, text: String| lsp::TextEdit {
            range: lsp_range(&present, lines, encoding),
            new_text: text,
        };
        let edits = |uri: &lsp::Uri, version, edits: Vec<lsp::TextEdit>| {
            let text_document = lsp::OptionalVersionedTextDocumentIdentifier::new(
                version,
                lsp::TextDocumentIdentifier::new(uri.clone()),
            );
            DocumentChange::TextDocumentEdit(lsp::TextDocumentEdit {
                text_document,
                edits: edits.into_iter().map(lsp::Edit::TextEdit).collect(),
            })
        };
        // A delete or a rename has no version. This makes the editor refuse it if the user has typed since.
        let version_check = version.map(|_| edits(&self.uri, version, Vec::new()));

        let mut changes = Vec::new();
        match &self.content {
            ContentStep::Delete => {
                changes.extend(version_check);
                changes.push(DocumentChange::DeleteFile(lsp::DeleteFile {
                    uri: self.uri.clone(),
                    options: None,
                    annotation_id: None,
                }));
            }
            ContentStep::Create(text) => {
                if !self.sight.is_on_disk {
                    changes.push(DocumentChange::CreateFile(lsp::CreateFile {
                        uri: self.uri.clone(),
                        options: None,
                        annotation_id: None,
                    }));
                }
                changes.push(edits(
                    &self.uri,
                    version,
                    vec![text_edit(&(0..present.len_lines()), text.into())],
                ));
            }
            ContentStep::Edit(flip) => {
                let (mut uri, mut version) = (&self.uri, version);
                if let Some((_, to)) = &self.move_to {
                    changes.extend(version_check);
                    let rename = lsp::RenameFile {
                        old_uri: uri.clone(),
                        new_uri: to.clone(),
                        options: None,
                        annotation_id: None,
                    };
                    changes.push(DocumentChange::RenameFile(rename));
                    (uri, version) = (to, None);
                }
                let text_edits: Vec<_> = flip
                    .splices
                    .iter()
                    .map(|(_, splice)| text_edit(&splice.lines, splice.text.clone()))
                    .collect();
                changes.extend((!text_edits.is_empty()).then(|| edits(uri, version, text_edits)));
            }
        }
        changes
    }
}

pub(in crate::proposal) fn lsp_range(
    text: &Rope,
    lines: &Range<usize>,
    encoding: Encoding,
) -> lsp::Range {
    let [start, end] = [lines.start, lines.end].map(|line| encoding.line_start(text, line));
    let position =
        |at: cascade_text::position::Position| lsp::Position::new(at.line as u32, at.column as u32);
    lsp::Range::new(position(start), position(end))
}
