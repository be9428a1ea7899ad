//! What the editor asks, handed on to the engine.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cascade_engine::{Encoding, Engine, path_of_uri};
use cascade_protocol::{
    ApplyParams, ApplyResult, CommandList, CommandParams, CommandResult, ContinueParams,
    EditHunkParams, ListCommandsParams, ListSessionsParams, ProposalRef, ProposalView,
    RedoHunkParams, RejectParams, RenameSessionParams, RunId, RunParams, RunRef, RunStarted,
    SessionList, SessionRef, SessionView, SteerParams,
};
use serde_json::Value;
use tower_lsp_server::LanguageServer;
use tower_lsp_server::gen_lsp_types as lsp;
use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};

use crate::client::Peer;

#[derive(Clone)]
pub(crate) struct Server {
    pub engine: Arc<Engine>,
    pub peer: Arc<Peer>,
    was_shut_down: Arc<AtomicBool>,
}

/// Each handler hands its params to a method of the engine.
macro_rules! requests {
    ($($handler:ident($params:ty) -> $result:ty = $method:ident;)*) => {$(
        pub(crate) async fn $handler(&self, params: $params) -> Result<$result> {
            self.engine.$method(params).await.map_err(to_rpc)
        }
    )*};
}

impl Server {
    pub(crate) fn new(engine: Arc<Engine>, peer: Arc<Peer>) -> Self {
        Self { engine, peer, was_shut_down: Arc::default() }
    }

    pub(crate) fn was_shut_down(&self) -> bool {
        self.was_shut_down.load(Ordering::Relaxed)
    }

    requests! {
        run(RunParams) -> RunStarted = run;
        resume(ContinueParams) -> RunStarted = resume;
        retry(SessionRef) -> RunStarted = retry_stronger;
        steer(SteerParams) -> () = steer;
        list_commands(ListCommandsParams) -> CommandList = list_commands;
        list_sessions(ListSessionsParams) -> SessionList = list_sessions;
        get_session(SessionRef) -> SessionView = get_session;
        rename_session(RenameSessionParams) -> () = rename_session;
        delete_session(SessionRef) -> () = delete_session;
        cancel(RunRef) -> () = cancel;
        skip_checks(RunRef) -> () = skip_checks;
        end_session(SessionRef) -> () = end_session;
        command(CommandParams) -> CommandResult = command;
        get(ProposalRef) -> ProposalView = proposal;
        apply(ApplyParams) -> ApplyResult = apply;
        reject(RejectParams) -> () = reject;
        edit(EditHunkParams) -> () = edit_hunk;
        redo(RedoHunkParams) -> RunStarted = redo_hunk;
        check(ApplyParams) -> RunStarted = check_hunks;
        undo(ApplyParams) -> ApplyResult = undo;
        rollback(SessionRef) -> ApplyResult = rollback;
    }

    /// A run's progress token is its id.
    pub(crate) async fn cancel_progress(&self, params: lsp::WorkDoneProgressCancelParams) {
        if let lsp::ProgressToken::String(id) = params.token {
            let _ = self.engine.cancel(RunRef { run_id: RunId(id), agent_id: None }).await;
        }
    }

    /// Clients send Cascade's settings alone, or among those of other servers.
    fn take_settings(&self, mut settings: Value) {
        self.engine.set_settings(settings.get_mut("cascade").map(Value::take).unwrap_or(settings));
    }
}

impl LanguageServer for Server {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let offered = params
            .capabilities
            .general
            .as_ref()
            .and_then(|general| general.position_encodings.as_ref());
        let (encoding, encoding_name) = match offered
            .is_some_and(|offered| offered.contains(&lsp::PositionEncodingKind::UTF8))
        {
            true => (Encoding::Utf8, lsp::PositionEncodingKind::UTF8),
            false => (Encoding::Utf16, lsp::PositionEncodingKind::UTF16),
        };
        self.engine.set_encoding(encoding);
        self.peer.learn(&params.capabilities);
        self.take_settings(params.initialization_options.unwrap_or_default());

        #[expect(deprecated, reason = "some clients send nothing else")]
        let folders = match params.workspace_folders_initialize_params.workspace_folders {
            Some(lsp::WorkspaceFolders::WorkspaceFolderList(folders)) if !folders.is_empty() => {
                paths_of(&folders)
            }
            _ => params.root_uri.as_ref().and_then(path_of_uri).into_iter().collect(),
        };
        self.engine.change_folders(folders, &[]);

        let sync = lsp::TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(lsp::TextDocumentSyncKind::Incremental),
            save: Some(true.into()),
            ..Default::default()
        };
        let workspace_folders = lsp::WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(true.into()),
        };
        let capabilities = lsp::ServerCapabilities {
            position_encoding: Some(encoding_name),
            text_document_sync: Some(sync.into()),
            workspace: Some(lsp::WorkspaceOptions {
                workspace_folders: Some(workspace_folders),
                ..Default::default()
            }),
            ..Default::default()
        };
        let server_info = lsp::ServerInfo {
            name: "cascade".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        };
        Ok(lsp::InitializeResult { capabilities, server_info: Some(server_info) })
    }

    async fn shutdown(&self) -> Result<()> {
        self.was_shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let document = params.text_document;
        self.engine.did_open(document.uri, document.version, &document.text);
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        self.engine.did_close(&params.text_document.uri);
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        self.engine.did_change_on_disk(&params.text_document.uri);
    }

    async fn did_change_watched_files(&self, params: lsp::DidChangeWatchedFilesParams) {
        params.changes.iter().for_each(|change| self.engine.did_change_on_disk(&change.uri));
    }

    async fn did_change_configuration(&self, params: lsp::DidChangeConfigurationParams) {
        // Without that section it is about other servers, or only says that something changed.
        if params.settings.get("cascade").is_some() {
            self.take_settings(params.settings);
        }
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        self.engine.change_folders(paths_of(&params.event.added), &paths_of(&params.event.removed));
    }
}

fn paths_of(folders: &[lsp::WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| path_of_uri(&folder.uri)).collect()
}

fn to_rpc(error: cascade_engine::Error) -> Error {
    let code =
        if error.is_bad_request() { ErrorCode::InvalidParams } else { ErrorCode::InternalError };
    Error { code, message: error.to_string().into(), data: None }
}
