//! The one way in which a model's edit gets into a draft, and the gates on that way.

use std::borrow::Cow;

use cascade_agent::{ToolContext, ToolError};
use cascade_syntax::Parsed;
use cascade_text::slips::{Edit, Line};
use cascade_text::{Rope, diff, lines};
use cascade_workspace::{Access, WorkspacePath};

use crate::lint_config;

/// A file that is about to be edited.
pub struct Change<'a> {
    context: &'a ToolContext,
    path: &'a WorkspacePath,
    /// `None` for a new file.
    original: Option<Rope>,
    before: String,
}

impl<'a> Change<'a> {
    pub fn open(context: &'a ToolContext, path: &'a WorkspacePath) -> Result<Self, ToolError> {
        // A path may have been let through for reading only.
        context.draft.root().locate(path.real(), Access::Write)?;
        let original = context.draft.editable(path)?;
        let before = original
            .as_ref()
            .map(|text| lines::to_lf(&Cow::from(text)).into_owned())
            .unwrap_or_default();
        Ok(Self { context, path, original, before })
    }

    pub(crate) fn original(&self) -> Option<&Rope> {
        self.original.as_ref()
    }

    /// The present text with LF endings, which is what edits are made on.
    pub fn before(&self) -> &str {
        &self.before
    }

    pub(crate) fn require_read(&self) -> Result<(), ToolError> {
        if self.original.is_some() && !self.context.has_read(self.path) {
            return Err(
                format!("You have not read {}. Read it first, then edit it.", self.path).into()
            );
        }
        Ok(())
    }

    /// Puts `after` into the draft, with the file's own line endings, unless a gate refuses it.
    pub fn commit(&self, after: &str) -> Result<(), ToolError> {
        let text = self.admit(after)?;
        let was_known =
            self.original.as_ref().is_none_or(|original| self.context.knows(self.path, original));
        self.context.draft.write(self.path, text.clone())?;
        if was_known {
            self.context.note_read(self.path, &text);
        }
        Ok(())
    }

    /// The file's new text, if it passes the gates.
    pub(crate) fn admit(&self, after: &str) -> Result<Rope, ToolError> {
        let (path, after_lf) = (self.path, lines::to_lf(after));
        let text = self.original.as_ref().map_or_else(
            || Rope::from(after),
            |original| diff::with_original_endings(original, &after_lf),
        );
        if self.original.as_ref() == Some(&text) {
            return Ok(text);
        }
        let edit = Edit::new(&self.before, &after_lf);
        if let Some(Line(number, line)) = edit.placeholder() {
            return Err(format!("{path} is unchanged: line {number}, `{line}`, stands in for code that the edit would delete. Write that code out, or edit only the lines that change.").into());
        }
        // Grammars lag behind languages, so the model has the last word on these.
        if let Some(doubt) = self.doubt(&edit, &after_lf)
            && !self.context.insists_on(path, &text)
        {
            return Err(format!("{path} is unchanged: the edit {doubt}. Correct it. If it is right as it is, send the same edit again.").into());
        }
        lint_config::require_consent(self.context, path, || {
            diff::unified(&self.before, &after_lf)
        })?;
        Ok(text)
    }

    fn doubt(&self, edit: &Edit<'_>, after: &str) -> Option<String> {
        let broken = match Parsed::new(self.path.name(), after) {
            Some(parsed) => parsed
                .error_added_since(self.path.name(), &self.before)
                .map(|error| format!("adds a syntax error at {error}")),
            None => edit
                .unbalanced()
                .filter(|_| self.original.is_some())
                .map(|[open, close]| format!("leaves `{open}` and `{close}` unbalanced")),
        };
        broken.or_else(|| {
            edit.doubled_line()
                .map(|Line(number, line)| format!("doubles the line `{line}` at line {number}"))
        })
    }
}
