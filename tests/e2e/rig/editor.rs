//! An editor with buffers of its own, and with the bad habits of real ones on request.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc;

use super::model::ToolCall;
use super::{PATIENCE, Project, Value, finish, json, text};

/// What the editor does with `workspace/applyEdit`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Habit {
    /// Applies it, and opens each file that it touches.
    Faithful,
    /// Leaves the request for the test to take.
    Manual,
}

pub(crate) struct Editor<'a> {
    project: &'a Project,
    pub server: Child,
    incoming: mpsc::Receiver<Value>,
    /// What has come and has not been asked for yet.
    inbox: Vec<Value>,
    buffers: HashMap<String, (i64, String)>,
    last_id: i64,
    is_utf8: bool,
    pub habit: Habit,
}

pub(crate) struct Run {
    pub session: Value,
    pub events: Vec<Value>,
    pub finished: Value,
    pub proposal: Value,
}

impl Run {
    /// The checks' statuses, as words.
    pub(crate) fn verdicts(&self) -> String {
        self.finished["checks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|check| text(&check["status"]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// All the text of the events of this type.
    pub(crate) fn streamed(&self, kind: &str) -> String {
        self.of_type(kind).iter().map(|event| text(&event["text"])).collect()
    }

    pub(crate) fn warnings(&self) -> String {
        self.of_type("warning").iter().map(|event| text(&event["message"])).collect()
    }

    pub(crate) fn of_type(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }
}

impl<'a> Editor<'a> {
    pub(crate) fn start(project: &'a Project) -> Self {
        Self::start_with(project, json!({}))
    }

    /// One that takes `cascade/approve`.
    pub(crate) fn attended(project: &'a Project) -> Self {
        Self::start_with(
            project,
            json!({ "capabilities": { "experimental": { "cascade": { "approve": true } } } }),
        )
    }

    /// Answers the next question, and returns it.
    #[track_caller]
    pub(crate) fn decide(&mut self, decision: &str) -> Value {
        let mut question = self.receive("cascade/approve");
        self.answer(&question, json!({ "decision": decision }));
        question["params"].take()
    }

    /// A whole run, and what its one reply's calls gave the model.
    #[track_caller]
    pub(crate) fn results_of(&mut self, params: Value, calls: &[ToolCall]) -> (Vec<String>, Run) {
        let started = self.begin(params);
        self.project.model.next().calls(calls);
        let call = self.project.model.next();
        let results = call.results();
        call.say("Done.");
        (results, self.end(&started))
    }

    /// A slash command's Markdown and data. `within` has the `sessionId`, if there is one.
    #[track_caller]
    pub(crate) fn command(&mut self, within: &Value, line: &str) -> (String, Value) {
        let mut result = self
            .request("cascade/command", json!({ "line": line, "sessionId": within["sessionId"] }));
        (text(&result["markdown"]).to_owned(), result["data"].take())
    }

    pub(crate) fn checks(&mut self, run: &Run) -> Value {
        self.request("cascade/proposal/get", json!({ "proposalId": run.proposal }))["checks"].take()
    }

    /// `params` go into `initialize`.
    pub(crate) fn start_with(project: &'a Project, params: Value) -> Self {
        Self::serving(project, &mut project.command(&["lsp", "--stdio"]), params)
    }

    pub(crate) fn serving(project: &'a Project, server: &mut Command, params: Value) -> Self {
        let mut server = server.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (sender, incoming) = mpsc::channel();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        std::thread::spawn(move || {
            while read_frame(&mut stdout).is_some_and(|message| sender.send(message).is_ok()) {}
        });
        let mut editor = Self {
            project,
            server,
            incoming,
            inbox: Vec::new(),
            buffers: HashMap::new(),
            last_id: 0,
            is_utf8: false,
            habit: Habit::Faithful,
        };

        let mut initialize =
            json!({ "processId": null, "rootUri": project.uri(""), "capabilities": {} });
        initialize.as_object_mut().unwrap().extend(params.as_object().unwrap().clone());
        editor.is_utf8 =
            editor.request("initialize", initialize)["capabilities"]["positionEncoding"] == "utf-8";
        editor.notify("initialized", json!({}));
        editor
    }

    pub(crate) fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.server.stdin.as_ref().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        message.as_object_mut().unwrap().retain(|key, value| key != "params" || !value.is_null());
        let body = message.to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// Sends a request and returns its id.
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub(crate) fn answer(&mut self, request: &Value, result: Value) {
        self.send(json!({ "id": request["id"], "result": result }));
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.inbox.iter().position(&is_wanted) {
                return self.inbox.remove(index);
            }
            let message = self
                .incoming
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("it never came; these did: {}", json!(self.inbox)));
            if message["method"] == "workspace/applyEdit" && self.habit == Habit::Faithful {
                self.carry_out(&message["params"]["edit"]);
                self.answer(&message, json!({ "applied": true }));
            } else {
                self.inbox.push(message);
            }
        }
    }

    #[track_caller]
    pub(crate) fn receive(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)
    }

    /// Forgets the messages with this method that have come so far, and counts them.
    pub(crate) fn discard(&mut self, method: &str) -> usize {
        self.inbox.extract_if(.., |message| message["method"] == method).count()
    }

    #[track_caller]
    fn response(&mut self, id: i64) -> Value {
        self.wait_for(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub(crate) fn result(&mut self, id: i64) -> Value {
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.result(id)
    }

    /// The message of the error that the request must get.
    #[track_caller]
    pub(crate) fn refusal(&mut self, method: &str, params: Value) -> String {
        let id = self.ask(method, params);
        text(&self.response(id)["error"]["message"]).to_owned()
    }

    /// The buffer may differ from the disk.
    pub(crate) fn open(&mut self, name: &str, content: &str) {
        self.open_uri(&self.project.uri(name), content);
    }

    pub(crate) fn open_uri(&mut self, uri: &str, content: &str) {
        self.buffers.insert(uri.to_owned(), (1, content.to_owned()));
        self.notify("textDocument/didOpen", json!({ "textDocument": { "uri": uri, "languageId": "any", "version": 1, "text": content } }));
    }

    pub(crate) fn close(&mut self, name: &str) {
        self.close_uri(&self.project.uri(name));
    }

    fn close_uri(&mut self, uri: &str) -> Option<String> {
        let (_, content) = self.buffers.remove(uri)?;
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
        Some(content)
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        &self.buffers[&self.project.uri(name)].1
    }

    /// The first place where the buffer has `part`.
    #[track_caller]
    pub(crate) fn select(&self, name: &str, part: &str) -> Value {
        let content = self.text(name);
        let start = content.find(part).unwrap_or_else(|| panic!("{part:?} is not in {content:?}"));
        let [start, end] = [start, start + part.len()].map(|offset| {
            let line = content[..offset].rsplit('\n').next().unwrap();
            json!({ "line": content[..offset].matches('\n').count(), "character": self.width(line) })
        });
        json!({ "uri": self.project.uri(name), "range": { "start": start, "end": end } })
    }

    #[track_caller]
    pub(crate) fn type_over(&mut self, name: &str, old: &str, new: &str) {
        let range = self.select(name, old)["range"].clone();
        self.change(&self.project.uri(name), &[json!({ "range": range, "newText": new })]);
    }

    fn width(&self, part: &str) -> usize {
        if self.is_utf8 { part.len() } else { part.encode_utf16().count() }
    }

    fn offset(&self, content: &str, position: &Value) -> usize {
        let [line, column] =
            ["line", "character"].map(|field| position[field].as_u64().unwrap() as usize);
        assert!(line <= content.matches('\n').count(), "{position} is past the end of {content:?}");
        let start: usize = content.split_inclusive('\n').take(line).map(str::len).sum();
        (start..=content.len())
            .find(|end| {
                content.is_char_boundary(*end) && self.width(&content[start..*end]) == column
            })
            .unwrap()
    }

    /// Makes `TextEdit`s in a buffer, and reports them in one `didChange`.
    pub(crate) fn change(&mut self, uri: &str, edits: &[Value]) {
        let (version, mut content) = self.buffers[uri].clone();
        let mut changes = Vec::new();
        for edit in edits.iter().rev() {
            let [start, end] =
                ["start", "end"].map(|end| self.offset(&content, &edit["range"][end]));
            content.replace_range(start..end, text(&edit["newText"]));
            changes.push(json!({ "range": edit["range"], "text": edit["newText"] }));
        }
        self.buffers.insert(uri.to_owned(), (version + 1, content));
        self.notify("textDocument/didChange", json!({ "textDocument": { "uri": uri, "version": version + 1 }, "contentChanges": changes }));
    }

    /// As real editors do: text goes to buffers, and files are made, moved and deleted on disk at once.
    pub(crate) fn carry_out(&mut self, edit: &Value) {
        let path = |uri: &Value| url::Url::parse(text(uri)).unwrap().to_file_path().unwrap();
        let with_folder = |uri: &Value| {
            std::fs::create_dir_all(path(uri).parent().unwrap()).map(|()| path(uri)).unwrap()
        };
        for change in edit["documentChanges"].as_array().unwrap() {
            match change["kind"].as_str() {
                Some("create") => {
                    drop(std::fs::File::create_new(with_folder(&change["uri"])).unwrap())
                }
                Some("delete") => {
                    std::fs::remove_file(path(&change["uri"])).unwrap();
                    self.close_uri(text(&change["uri"]));
                }
                Some(_) => {
                    std::fs::rename(path(&change["oldUri"]), with_folder(&change["newUri"]))
                        .unwrap();
                    self.close_uri(text(&change["oldUri"]))
                        .inspect(|content| self.open_uri(text(&change["newUri"]), content));
                }
                None => {
                    let (uri, version) =
                        (&change["textDocument"]["uri"], &change["textDocument"]["version"]);
                    if !self.buffers.contains_key(text(uri)) {
                        self.open_uri(text(uri), &std::fs::read_to_string(path(uri)).unwrap());
                    }
                    assert!(
                        version.is_null() || *version == self.buffers[text(uri)].0,
                        "a stale edit: {change}"
                    );
                    self.change(text(uri), change["edits"].as_array().unwrap());
                }
            }
        }
    }

    /// Starts a run. `params` may be just the prompt.
    #[track_caller]
    pub(crate) fn begin(&mut self, params: Value) -> Value {
        let id = self.ask(
            "cascade/run",
            if params.is_string() { json!({ "prompt": params }) } else { params },
        );
        let started = self.result(id);
        assert!(
            self.inbox.iter().all(|message| message["params"]["runId"] != started["runId"]),
            "an event came before the response"
        );
        started
    }

    #[track_caller]
    pub(crate) fn end(&mut self, started: &Value) -> Run {
        let is_event = |message: &Value| {
            message["method"] == "cascade/event" && message["params"]["runId"] == started["runId"]
        };
        let finished = self.wait_for(|message| is_event(message) && message["params"]["type"] == "finished")["params"].take();
        let events = self
            .inbox
            .extract_if(.., |message| is_event(message))
            .map(|mut message| message["params"].take())
            .collect();
        Run {
            session: started["sessionId"].clone(),
            events,
            proposal: finished["proposalId"].clone(),
            finished,
        }
    }

    /// A whole run, in which the model makes these calls and finishes.
    #[track_caller]
    pub(crate) fn play(&mut self, params: Value, calls: &[ToolCall]) -> Run {
        let started = self.begin(params);
        self.project.model.next().calls(&[calls, &[finish()]].concat());
        self.end(&started)
    }

    #[track_caller]
    pub(crate) fn hunks(&mut self, run: &Run) -> Vec<Value> {
        self.request("cascade/proposal/get", json!({ "proposalId": run.proposal }))["hunks"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The hunks' states, as words.
    #[track_caller]
    pub(crate) fn states(&mut self, run: &Run) -> String {
        self.hunks(run).iter().map(|hunk| text(&hunk["state"])).collect::<Vec<_>>().join(" ")
    }

    /// `cascade/proposal/VERB` on the hunks at these places in the list, or on all if there are none.
    #[track_caller]
    pub(crate) fn review(&mut self, verb: &str, run: &Run, places: &[usize]) -> Value {
        let hunks = self.hunks(run);
        let ids = (!places.is_empty())
            .then(|| places.iter().map(|place| hunks[*place]["id"].clone()).collect::<Vec<_>>());
        self.request(
            &format!("cascade/proposal/{verb}"),
            json!({ "proposalId": run.proposal, "hunks": ids }),
        )
    }

    /// `kill -9`. Returns the events that the server had sent and that were not asked for yet.
    pub(crate) fn kill(mut self) -> Vec<Value> {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
        let messages = self.inbox.drain(..).chain(self.incoming.iter());
        messages
            .filter(|message| message["method"] == "cascade/event")
            .map(|mut message| message["params"].take())
            .collect()
    }

    /// Ends the session as LSP prescribes, and says whether the server exited well.
    pub(crate) fn quit(mut self) -> bool {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().success()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn read_frame(stdout: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        stdout.read_line(&mut head).ok().filter(|count| *count > 0)?;
    }
    let mut body = vec![0; head.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
    stdout.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}
