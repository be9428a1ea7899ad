//! Each fault gets a clear error, the server stays up, and no text is lost.

use crate::review::two_hunks;
use crate::rig::*;

#[test]
fn bad_frames_are_answered_and_passed_over() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let frame = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let cases = [
        (frame("{not json"), "not valid JSON"),
        (frame(""), "not valid JSON"),
        (frame("[1, 2]"), "not a JSON-RPC message"),
        (frame(&"[".repeat(100_000)), "not valid JSON"),
        ("Content-Length: many\r\n\r\n{}".to_owned(), "no valid Content-Length"),
        ("Content-Type: text\r\n\r\n".to_owned(), "no valid Content-Length"),
        (
            format!("Content-Length: 99999999999\r\n\r\n{}", "x".repeat(100_000)),
            "over the limit of 256 MiB",
        ),
        ("Content-Length: 3\r\n\r\n{\"short\": true}".to_owned(), "not valid JSON"),
    ];
    for (bytes, cause) in cases {
        editor.send_bytes(bytes);
        let response = editor.wait_for(|message| message.get("error").is_some());
        assert_has(text(&response["error"]["message"]), cause);
        assert_eq!(response["id"], Value::Null);
        editor.type_over("a.txt", "one", "one+");
    }
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "one++++++++\nTWO\nthree\nFOUR\nfive\n");
}

#[test]
fn typing_that_is_not_valid_unicode_is_still_tracked() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    for (line, typed) in [(1, &b"\\ud83d"[..]), (3, b"caf\xe9")] {
        let at = json!({ "line": line, "character": 0 });
        let params = json!({ "textDocument": { "uri": project.uri("a.txt"), "version": 9 }, "contentChanges": [{ "range": { "start": at, "end": at }, "text": "|" }] });
        let message =
            json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": params })
                .to_string();
        let body = message.split('|').map(str::as_bytes).collect::<Vec<_>>().join(typed);
        editor.send_bytes(
            [format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes(), body].concat(),
        );
    }
    assert_eq!(
        editor.hunks(&run).iter().map(|hunk| text(&hunk["currentText"])).collect::<Vec<_>>(),
        ["\u{fffd}two\n", "caf?four\n"]
    );
}

#[test]
fn unknown_methods_ids_and_parameters_are_named() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.notify("cascade/nonsense", json!({}));
    editor.answer(&json!({ "id": 99 }), Value::Null);
    editor.notify("textDocument/didChange", json!({ "textDocument": { "uri": project.uri("never-opened"), "version": 2 }, "contentChanges": [{ "text": "x" }] }));
    editor.open_uri("untitled:Untitled-1", "scratch");
    let cases = [
        ("cascade/nonsense", json!({}), "Method not found"),
        ("cascade/run", json!({}), "missing field `prompt`"),
        ("cascade/run", json!({ "prompt": " " }), "prompt is empty"),
        ("cascade/run", json!({ "prompt": "Go", "mode": "fast" }), "unknown variant `fast`"),
        ("cascade/run", json!({ "prompt": "Go", "mode": "rewrite" }), "needs a selection"),
        ("cascade/run", json!({ "prompt": "Go", "sessionId": "s-1" }), "no session s-1"),
        ("cascade/cancel", json!({ "runId": "r-1" }), "no run r-1"),
        ("cascade/rollback", json!({ "sessionId": "s-1" }), "no session s-1"),
        ("cascade/proposal/get", json!({ "proposalId": "p-1" }), "no proposal p-1"),
    ];
    for (method, params, cause) in cases {
        assert_has(editor.refusal(method, params), cause);
    }
    assert!(editor.quit());
}

#[test]
fn a_malformed_tool_call_is_explained_and_the_model_tries_again() {
    let project = Project::new(&[("a.txt", "old\n")]);
    let calls = [
        call("file_edit", json!("{\"path\": \"a.txt\", ")),
        call("file_edit", json!("[]")),
        call("file_read", json!({ "path": 7 })),
        call("file_edit", json!({ "path": "a.txt", "old_string": "old" })),
        call("file_write", json!({ "path": "a.txt" })),
        call("teleport", json!({})),
        edit("a.txt", "old", "new"),
    ];
    let causes = [
        "not valid JSON",
        "not a JSON object",
        "path: invalid type",
        "both old_string and new_string",
        "content is missing",
        "no tool teleport",
        "Edited",
    ];
    project
        .results_of("Fix a.txt", &calls)
        .iter()
        .zip(causes)
        .for_each(|(result, cause)| assert_has(result, cause));
    assert_eq!(project.read("a.txt"), "new\n");
}

#[test]
fn a_call_that_was_cut_off_never_runs() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    project.model.next().reply("", &[write("a.txt", "only half")], "length");
    let call = project.model.next();
    assert_has(&call.results()[0], "cut off");
    call.say("Sorry.");
    assert_eq!(editor.end(&started).proposal, Value::Null);
}

#[test]
fn the_server_ends_with_its_editor_and_keeps_the_runs_work() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.begin(json!("Go"));
    project.model.next().calls(&[write("a.txt", "kept\n")]);
    let _hanging = project.model.next();
    drop(editor.server.stdin.take());
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));
    assert!(project.output(&["apply"]).ok);
    assert_eq!(project.read("a.txt"), "kept\n");
}
