//! A `WorkspaceEdit` within what the editor can do. Only what it has ruled out is held against it,
//! since Neovim handles more than it declares.

use std::collections::HashMap;

use tower_lsp_server::gen_lsp_types::{
    DocumentChange, Edit, ResourceOperationKind as Kind, WorkspaceEdit,
    WorkspaceEditClientCapabilities,
};

/// The error is the reason why the editor cannot make this edit.
pub(crate) fn fit(
    edit: WorkspaceEdit,
    abilities: &WorkspaceEditClientCapabilities,
) -> Result<WorkspaceEdit, String> {
    let is_plain = abilities.document_changes == Some(false);
    let mut plain_changes = HashMap::new();
    for change in edit.document_changes.iter().flatten() {
        let (kind, verb) = match change {
            DocumentChange::CreateFile(_) => (Kind::Create, "create"),
            DocumentChange::RenameFile(_) => (Kind::Rename, "rename"),
            DocumentChange::DeleteFile(_) => (Kind::Delete, "delete"),
            DocumentChange::TextDocumentEdit(change) => {
                let edits = change.edits.iter().filter_map(|edit| {
                    if let Edit::TextEdit(edit) = edit { Some(edit.clone()) } else { None }
                });
                plain_changes.extend(is_plain.then(|| {
                    (change.text_document.text_document_identifier.uri.clone(), edits.collect())
                }));
                continue;
            }
        };
        if is_plain
            || abilities.resource_operations.as_ref().is_some_and(|kinds| !kinds.contains(&kind))
        {
            return Err(format!(
                "it cannot {verb} files. Save your buffers, and use `cascade apply`."
            ));
        }
    }
    Ok(if is_plain {
        WorkspaceEdit { changes: Some(plain_changes), ..WorkspaceEdit::default() }
    } else {
        edit
    })
}
