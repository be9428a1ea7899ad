//! The language-server front end: LSP and the `cascade/*` methods, on stdio.

mod client;
mod edits;
mod frames;
mod keystroke;
mod progress;
mod server;
mod transport;

use std::sync::Arc;

use cascade_engine::{Engine, Home};
use cascade_protocol::method;
use tower_lsp_server::LspService;

use client::Peer;
use server::Server;

/// Serves one editor. True if the session ended as LSP prescribes, with `shutdown`.
pub async fn serve(home: Home) -> bool {
    let (service, socket) = LspService::build(|client| {
        let peer = Arc::new(Peer::new(client));
        Server::new(Engine::new(home, peer.clone(), Some(peer.clone())), peer)
    })
    .custom_method(method::RUN, Server::run)
    .custom_method(method::CONTINUE, Server::resume)
    .custom_method(method::RETRY, Server::retry)
    .custom_method(method::STEER, Server::steer)
    .custom_method(method::LIST_COMMANDS, Server::list_commands)
    .custom_method(method::LIST_SESSIONS, Server::list_sessions)
    .custom_method(method::GET_SESSION, Server::get_session)
    .custom_method(method::RENAME_SESSION, Server::rename_session)
    .custom_method(method::DELETE_SESSION, Server::delete_session)
    .custom_method(method::CANCEL, Server::cancel)
    .custom_method(method::SKIP_CHECKS, Server::skip_checks)
    .custom_method(method::END_SESSION, Server::end_session)
    .custom_method(method::COMMAND, Server::command)
    .custom_method(method::PROPOSAL_CHECK, Server::check)
    .custom_method(method::ROLLBACK, Server::rollback)
    .custom_method(method::PROPOSAL_GET, Server::get)
    .custom_method(method::PROPOSAL_APPLY, Server::apply)
    .custom_method(method::PROPOSAL_REJECT, Server::reject)
    .custom_method(method::PROPOSAL_EDIT, Server::edit)
    .custom_method(method::PROPOSAL_REDO, Server::redo)
    .custom_method(method::PROPOSAL_UNDO, Server::undo)
    .custom_method("window/workDoneProgress/cancel", Server::cancel_progress)
    .finish();

    let server = service.inner().clone();
    tokio::spawn(server.peer.clone().forward(server.engine.clone()));
    transport::serve(service, socket).await;
    server.engine.shut_down().await;
    server.was_shut_down()
}
