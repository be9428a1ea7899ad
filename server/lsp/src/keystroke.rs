//! `textDocument/didChange`, read straight into the few fields that it needs.

use cascade_engine::{Engine, TextChange};
use serde::Deserialize;
use tower_lsp_server::gen_lsp_types::Uri;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Keystroke {
    text_document: Document,
    content_changes: Vec<TextChange>,
}

#[derive(Deserialize)]
struct Document {
    uri: Uri,
    version: i32,
}

#[derive(Deserialize)]
struct Notification {
    method: String,
    params: Keystroke,
}

impl Keystroke {
    /// `None` for any other message.
    pub(crate) fn parse(body: &str) -> Option<Self> {
        let Notification { method, params } = serde_json::from_str(body).ok()?;
        (method == "textDocument/didChange").then_some(params)
    }

    pub(crate) fn enter(&self, engine: &Engine) {
        engine.did_change(
            &self.text_document.uri,
            self.text_document.version,
            &self.content_changes,
        );
    }
}
