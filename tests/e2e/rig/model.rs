//! A model server on loopback. Each chat request waits until the test takes it and answers.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};

use super::{PATIENCE, Value, json, text};

pub(crate) struct Model {
    pub url: String,
    calls: mpsc::Receiver<Call>,
    lookups: Arc<Mutex<HashMap<String, Value>>>,
}

pub(crate) struct Call {
    pub body: Value,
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
        self.calls.recv_timeout(PATIENCE).expect("the model was not called")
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
            head,
            stream: stream.try_clone().ok()?,
        };
        if call.path().contains("chat") {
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
        self.body["messages"].as_array().unwrap()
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
        if self.path() == "/api/chat" {
            let calls: Vec<_> = calls.iter().map(|(name, arguments)| json!({ "function": { "name": name, "arguments": arguments } })).collect();
            let end = json!({ "done": true, "done_reason": reason, "prompt_eval_count": 1000, "eval_count": 100 });
            return self.respond(
                200,
                &format!(
                    "{}\n{end}\n",
                    json!({ "message": { "content": reply, "tool_calls": calls }, "done": false })
                ),
            );
        }
        let mut deltas = vec![json!({ "content": reply })];
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
            let (head, tail) =
                arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
            let id = format!("call_{}_{index}", self.messages().len());
            deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": head } }] }));
            deltas.push(
                json!({ "tool_calls": [{ "index": index, "function": { "arguments": tail } }] }),
            );
        }
        let mut chunks: Vec<_> =
            deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] })).collect();
        chunks.push(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }));
        chunks.push(
            json!({ "choices": [], "usage": { "prompt_tokens": 1000, "completion_tokens": 100 } }),
        );
        self.respond(
            200,
            &(chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect::<String>()
                + "data: [DONE]\n\n"),
        );
    }

    pub(crate) fn respond(&self, status: u16, body: &str) {
        self.send(
            format!("HTTP/1.1 {status} Status\r\ncontent-length: {}\r\n\r\n{body}", body.len())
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
