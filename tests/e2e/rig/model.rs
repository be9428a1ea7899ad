//! A model server on loopback. Each chat request waits until the test takes it and answers. One that
//! the real provider would refuse fails the test.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::{PATIENCE, Value, Wire, json, text};

pub(crate) struct Model {
    pub url: String,
    calls: mpsc::Receiver<Call>,
    lookups: Arc<Mutex<HashMap<String, Value>>>,
}

pub(crate) struct Call {
    pub body: Value,
    pub raw: String,
    pub head: String,
    stream: TcpStream,
}

pub(crate) type ToolCall = (&'static str, Value);

pub(crate) fn call(name: &'static str, arguments: Value) -> ToolCall {
    (name, arguments)
}

pub(crate) fn read(path: &str) -> ToolCall {
    call("file_read", json!({ "path": path }))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> ToolCall {
    call("file_edit", json!({ "path": path, "old_string": old, "new_string": new }))
}

pub(crate) fn write(path: &str, content: &str) -> ToolCall {
    call("file_write", json!({ "path": path, "content": content }))
}

pub(crate) fn shell(command: &str) -> ToolCall {
    call("shell", json!({ "command": command }))
}

pub(crate) fn finish() -> ToolCall {
    call("finish", json!({ "summary": "All done." }))
}

impl Model {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, calls) = mpsc::channel();
        let lookups = Arc::new(Mutex::new(HashMap::new()));
        let known = lookups.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (sender, known) = (sender.clone(), known.clone());
                std::thread::spawn(move || serve(&stream, &sender, &known));
            }
        });
        Self { url, calls, lookups }
    }

    /// Answers a request that is no chat: `/api/tags`, or `/api/show MODEL`.
    pub(crate) fn knows(&self, request: &str, answer: Value) {
        self.lookups.lock().unwrap().insert(request.to_owned(), answer);
    }

    #[track_caller]
    pub(crate) fn next(&self) -> Call {
        self.next_within(PATIENCE).expect("the model was not called")
    }

    #[track_caller]
    pub(crate) fn next_within(&self, patience: Duration) -> Option<Call> {
        let call = self.calls.recv_timeout(patience).ok()?;
        if let Some(violation) = Wire::of(call.path()).and_then(|_| call.violation()) {
            panic!("the provider refuses this request: {violation}\n{}", call.raw);
        }
        Some(call)
    }

    /// That many calls, all open at once, ordered by their first user message.
    pub(crate) fn together<const N: usize>(&self) -> [Call; N] {
        let mut calls: [Call; N] = std::array::from_fn(|_| self.next());
        calls.sort_by_key(|call| call.task().lines().last().map(str::to_owned));
        calls
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.calls.try_recv().is_err()
    }
}

fn serve(
    stream: &TcpStream,
    calls: &mpsc::Sender<Call>,
    lookups: &Mutex<HashMap<String, Value>>,
) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|count| *count > 0)?;
        }
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        let call = Call {
            body: serde_json::from_slice(&body).unwrap_or_default(),
            raw: String::from_utf8(body).ok()?,
            head,
            stream: stream.try_clone().ok()?,
        };
        if Wire::of(call.path()).is_some() || call.path() == "/held" {
            calls.send(call).ok()?;
            continue;
        }
        let request =
            format!("{} {}", call.path(), call.body["model"].as_str().unwrap_or_default());
        match lookups.lock().unwrap().get(request.trim()) {
            Some(answer) => call.respond(200, &answer.to_string()),
            None => call.respond(404, r#"{"error": "not found"}"#),
        }
    }
}

impl Call {
    pub(crate) fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub(crate) fn port(&self) -> u16 {
        self.stream.peer_addr().unwrap().port()
    }

    pub(crate) fn messages(&self) -> &[Value] {
        self.body[self.wire().list()].as_array().unwrap()
    }

    /// The newest user message.
    pub(crate) fn task(&self) -> &str {
        text(&self.messages().iter().rfind(|message| message["role"] == "user").unwrap()["content"])
    }

    /// The results of the model's last calls.
    pub(crate) fn results(&self) -> Vec<String> {
        let count =
            self.messages().iter().rev().take_while(|message| message["role"] == "tool").count();
        self.messages()[self.messages().len() - count..]
            .iter()
            .map(|message| text(&message["content"]).to_owned())
            .collect()
    }

    pub(crate) fn tool_names(&self) -> Vec<&str> {
        self.body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| text(&tool["function"]["name"]))
            .collect()
    }

    pub(crate) fn say(self, reply: &str) {
        self.reply(reply, &[], "stop");
    }

    pub(crate) fn calls(self, calls: &[ToolCall]) {
        self.reply("", calls, "tool_calls");
    }

    /// Arguments that are a string are sent as they are.
    pub(crate) fn reply(self, reply: &str, calls: &[ToolCall], reason: &str) {
        let end = if self.wire() == Wire::Chat { "data: [DONE]\n\n" } else { "" };
        let pieces = self.pieces(reply, calls, reason);
        self.respond(
            200,
            &(pieces.iter().map(|piece| self.wire().frame(piece)).collect::<String>() + end),
        );
    }

    /// A body of just these pieces, whether or not they make a whole reply.
    pub(crate) fn stream(&self, pieces: &[Value]) {
        self.respond(200, &pieces.iter().map(|piece| self.wire().frame(piece)).collect::<String>());
    }

    pub(crate) fn refuse(self, status: u16, message: &str) {
        self.respond(status, &json!({ "error": { "message": message } }).to_string());
    }

    pub(crate) fn respond(&self, status: u16, body: &str) {
        self.respond_with(status, "", body);
    }

    /// Each of `headers` ends its line.
    pub(crate) fn respond_with(&self, status: u16, headers: &str, body: &str) {
        self.send(
            format!(
                "HTTP/1.1 {status} Status\r\n{headers}content-length: {}\r\n\r\n{body}",
                body.len()
            )
            .as_bytes(),
        );
    }

    /// Starts a body that lasts until `hang_up`.
    pub(crate) fn open(&self) {
        self.send(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
    }

    pub(crate) fn stream_text(&self, piece: &str) {
        self.send(
            format!("data: {}\n\n", json!({ "choices": [{ "delta": { "content": piece } }] }))
                .as_bytes(),
        );
    }

    /// False once the client has gone.
    pub(crate) fn send(&self, bytes: &[u8]) -> bool {
        (&self.stream).write_all(bytes).is_ok()
    }

    pub(crate) fn hang_up(self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}
