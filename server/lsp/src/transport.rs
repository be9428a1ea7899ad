//! The message loop, in place of the library's, where a few slow requests hold up `didChange` and
//! one bad frame ends the session.
//!
//! Each message is started in the order that it came. Notifications never wait, so they are done by
//! then; a request that has to wait goes on beside the others. A keystroke is put into its buffer
//! by the thread that reads it, since waking another would cost more than all the rest.

use std::collections::VecDeque;
use std::io::Write;

use cascade_engine::Engine;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tower::Service;
use tower_lsp_server::jsonrpc::{Error, ErrorCode, Id, Request, Response};
use tower_lsp_server::{ClientSocket, LspService};

use crate::frames;
use crate::keystroke::Keystroke;
use crate::server::Server;

const QUEUE: usize = 64;
const MAX_RUNNING: usize = 1024;

enum Incoming {
    Request(Request),
    Response(Response),
    /// With the answer that it gets.
    Malformed(Response),
}

/// Dropped once its message has been started. Until then nothing more is read, so no keystroke overtakes it.
type Turn = oneshot::Sender<()>;

pub(crate) async fn serve(mut service: LspService<Server>, socket: ClientSocket) {
    let (mut to_client, mut from_client) = socket.split();
    let (incoming_sender, mut incoming) = mpsc::channel(1);
    let engine = service.inner().engine.clone();
    let (output, outgoing) = mpsc::channel(QUEUE);
    std::thread::spawn(move || read_stdin(&engine, &incoming_sender));
    let writer = tokio::task::spawn_blocking(move || write_stdout(outgoing));

    // Reading goes on while the editor is not, or each could wait for the other for ever.
    let mut backlog = VecDeque::new();
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            message = incoming.recv() => match message {
                None => break,
                Some((Incoming::Malformed(response), _turn)) => backlog.push_back(encode(&response)),
                Some((Incoming::Response(response), _turn)) => drop(from_client.send(response).await),
                Some((Incoming::Request(request), _turn)) if request.method() == "exit" => break,
                Some((Incoming::Request(request), _turn)) => match request.id().filter(|_| running.len() >= MAX_RUNNING) {
                    Some(id) => backlog.push_back(encode(&failure(id.clone(), ErrorCode::InternalError, "too many requests are open"))),
                    None => {
                        let mut call = contained(request.id().cloned(), service.call(request)).boxed();
                        match (&mut call).now_or_never() {
                            Some(response) => backlog.extend(response.as_ref().map(encode)),
                            None => running.push(call),
                        }
                    }
                },
            },
            Some(response) = running.next() => backlog.extend(response.as_ref().map(encode)),
            Some(request) = to_client.next(), if backlog.is_empty() => backlog.push_back(encode(&request)),
            room = output.reserve(), if !backlog.is_empty() => match room {
                Ok(room) => room.send(backlog.drain(..).collect()),
                Err(_) => break,
            },
        }
    }
    let last_words = async move {
        let _ = output.send(backlog.into_iter().collect()).await;
        drop(output);
        writer.await
    };
    let _ = tokio::time::timeout(std::time::Duration::from_secs(1), last_words).await;
}

/// A panic in one request is that request's error, and not the end of the session.
async fn contained<E>(
    id: Option<Id>,
    call: impl Future<Output = Result<Option<Response>, E>>,
) -> Option<Response> {
    match std::panic::AssertUnwindSafe(call).catch_unwind().await {
        Ok(response) => response.ok().flatten(),
        Err(_) => Some(failure(
            id?,
            ErrorCode::InternalError,
            "Cascade hit a fault of its own. Please report it, with the server's log.",
        )),
    }
}

fn read_stdin(engine: &Engine, messages: &mpsc::Sender<(Incoming, Turn)>) {
    let mut stdin = std::io::BufReader::with_capacity(64 * 1024, std::io::stdin().lock());
    while let Ok(Some(frame)) = frames::read(&mut stdin) {
        if let Some(keystroke) = frame.as_deref().ok().and_then(Keystroke::parse) {
            keystroke.enter(engine);
            continue;
        }
        let message = frame.map_or_else(
            |error| Incoming::Malformed(failure(Id::Null, ErrorCode::ParseError, error)),
            |body| decode(&body),
        );
        let (turn, started) = oneshot::channel();
        if messages.blocking_send((message, turn)).is_err() {
            return;
        }
        let _ = started.blocking_recv();
    }
}

fn write_stdout(mut frames: mpsc::Receiver<String>) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    while let Some(frames) = frames.blocking_recv() {
        stdout.write_all(frames.as_bytes())?;
        stdout.flush()?;
    }
    Ok(())
}

fn decode(body: &str) -> Incoming {
    let value: Value = match serde_json::from_str(body) {
        Ok(value) => value,
        Err(error) => {
            return Incoming::Malformed(failure(
                Id::Null,
                ErrorCode::ParseError,
                format!("a frame is not valid JSON: {error}"),
            ));
        }
    };
    let id =
        value.get("id").and_then(|id| serde_json::from_value(id.clone()).ok()).unwrap_or_default();
    let (message, id) = match value.get("method") {
        Some(_) => (serde_json::from_value(value).map(Incoming::Request), id),
        None => (serde_json::from_value(value).map(Incoming::Response), Id::Null),
    };
    message.unwrap_or_else(|error| {
        Incoming::Malformed(failure(
            id,
            ErrorCode::InvalidRequest,
            format!("a frame is not a JSON-RPC message: {error}"),
        ))
    })
}

fn encode(message: &impl Serialize) -> String {
    serde_json::to_string(message).map(|body| frames::wrap(&body)).unwrap_or_default()
}

fn failure(id: Id, code: ErrorCode, message: impl ToString) -> Response {
    Response::from_error(id, Error { code, message: message.to_string().into(), data: None })
}
