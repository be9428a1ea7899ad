//! Files in a first message, within the `atFile*` limits and the model's context.

use std::collections::HashSet;
use std::ops::Range;

use cascade_agent::{ToolContext, ToolError};
use cascade_protocol::EventKind;
use cascade_text::lines;
use cascade_workspace::{FileError, WorkspacePath};

const FOLDER_FILES: usize = 200;

/// With less room than this, a file is not worth starting on.
const USEFUL_BYTES: usize = 256;

pub(super) struct Attachments<'a> {
    pub context: &'a ToolContext,
    parts: Vec<String>,
    shown: HashSet<(WorkspacePath, Option<Range<usize>>)>,
    left_out: Vec<String>,
    files_left: usize,
    bytes_left: usize,
}

impl<'a> Attachments<'a> {
    pub(super) fn new(context: &'a ToolContext) -> Self {
        let config = &context.run.config;
        let (files_left, bytes_left) =
            (config.at_file_max_files, config.at_file_max_total_size.min(context.brief_bytes));
        Self {
            context,
            parts: Vec::new(),
            shown: HashSet::new(),
            left_out: Vec::new(),
            files_left,
            bytes_left,
        }
    }

    pub(super) fn leave_out(&mut self, path: &WorkspacePath) {
        self.shown.insert((path.clone(), None));
    }

    /// A file or a folder.
    pub(super) fn add(&mut self, path: &WorkspacePath, lines: Option<Range<usize>>) {
        match self.context.draft.find(path) {
            Err(FileError::Folder(_)) => self.add_folder(path),
            _ => self.add_file(path, lines),
        }
    }

    pub(super) fn add_file(&mut self, path: &WorkspacePath, lines: Option<Range<usize>>) {
        if !self.shown.insert((path.clone(), lines.clone())) {
            return;
        }
        let size = self.context.draft.read(path).map_or(0, |source| source.text.len_bytes());
        if self.files_left == 0 || self.bytes_left < size.min(USEFUL_BYTES) {
            return self.left_out.push(path.to_string());
        }
        match cascade_tools::show(
            self.context,
            path,
            lines,
            self.bytes_left.min(self.context.run.config.at_file_max_file_size),
        ) {
            Ok(text) => {
                self.files_left -= 1;
                self.push(text);
            }
            Err(ToolError(why)) => self.note(&why),
        }
    }

    /// Its listing, and as many of its files as fit whole.
    fn add_folder(&mut self, folder: &WorkspacePath) {
        let Ok(found) =
            self.context.draft.glob("*", folder, FOLDER_FILES, &|| self.context.is_cancelled())
        else {
            return;
        };
        let names: Vec<_> = found
            .items
            .iter()
            .map(WorkspacePath::name)
            .chain(found.has_more.then_some("…"))
            .collect();
        self.push(format!(
            "Files in {folder}:\n{}",
            lines::clip(&names.join("\n"), self.bytes_left / 2)
        ));
        for path in &found.items {
            let limit = self.bytes_left.min(self.context.run.config.at_file_max_file_size);
            if self.files_left > 0
                && self
                    .context
                    .draft
                    .read(path)
                    .is_ok_and(|source| source.text.len_bytes() <= limit)
            {
                self.add_file(path, None);
            }
        }
    }

    fn push(&mut self, text: String) {
        self.bytes_left = self.bytes_left.saturating_sub(text.len());
        self.parts.push(text);
    }

    /// Tells both the model and the user why something is missing.
    pub(super) fn note(&mut self, why: &str) {
        self.context.run.host.emit(EventKind::Warning { message: format!("Not attached: {why}") });
        self.parts.push(format!("[Not attached: {why}]"));
    }

    pub(super) fn into_parts(mut self) -> Vec<String> {
        if !self.left_out.is_empty() {
            self.note(&format!(
                "{}, which would pass the atFile limits or the model's context.",
                self.left_out.join(", ")
            ));
        }
        self.parts
    }
}
