//! The main job, in each single-agent mode.

use crate::rig::*;

const ON_DISK: &str = "def add(a, b):\n    return a - b\n";

#[test]
fn solo_works_on_the_unsaved_buffer_and_leaves_the_disk_alone() {
    let project = Project::new(&[("calc.py", ON_DISK)]);
    project.configure(json!({ "modelInfo": { "mid": { "inputUsd": 2, "outputUsd": 10 } } }));
    let mut editor = Editor::start(&project);
    editor.open("calc.py", ON_DISK);
    editor.type_over("calc.py", "def add", "# unsaved 😀\ndef add");

    let started = editor.begin(json!("Fix add in calc.py"));
    editor.type_over("calc.py", "# unsaved", "# half typed\n# unsaved");
    let call = project.model.next();
    assert_eq!(call.body["model"], "mid");
    assert_eq!(
        call.task(),
        "calc.py\n```python\n# unsaved 😀\ndef add(a, b):\n    return a - b\n```\n\nFix add in calc.py"
    );
    call.calls(&[edit("calc.py", "a - b", "a + b")]);
    project.model.next().say("Fixed.");
    let run = editor.end(&started);

    assert_eq!(
        (&run.finished["status"], &run.finished["answer"], &run.finished["costUsd"]),
        (&json!("done"), &json!("Fixed."), &json!(0.006))
    );
    let numbers: Vec<_> = run
        .events
        .iter()
        .chain([&run.finished])
        .map(|event| event["seq"].as_u64().unwrap())
        .collect();
    assert_eq!(numbers, Vec::from_iter(1..=numbers.len() as u64));
    assert_eq!(editor.receive("cascade/proposal/changed")["params"]["proposalId"], run.proposal);
    editor.review("apply", &run, &[]);
    assert_eq!(
        editor.text("calc.py"),
        "# half typed\n# unsaved 😀\ndef add(a, b):\n    return a + b\n"
    );
    assert_eq!(project.read("calc.py"), ON_DISK);
    assert!(editor.quit());
}

#[test]
fn ask_streams_its_answer_and_cannot_write() {
    let project = Project::new(&[("calc.py", ON_DISK)]);
    let mut editor = Editor::start(&project);
    let started =
        editor.begin(json!({ "prompt": "What is in calc.py?", "mode": "ask", "tier": "t3" }));
    let call = project.model.next();
    assert_eq!(
        (call.tool_names(), &call.body["model"]),
        (vec!["file_read", "grep", "glob", "find_definition", "finish"], &json!("small"))
    );
    call.calls(&[write("calc.py", "gone")]);

    let call = project.model.next();
    assert_has(&call.results()[0], "There is no tool file_write");
    call.open();
    call.stream_text("It ");
    assert_eq!(
        editor.wait_for(|message| message["params"]["type"] == "text")["params"]["text"],
        "It "
    );
    call.stream_text("subtracts.");
    call.send(b"data: [DONE]\n\n");
    let run = editor.end(&started);
    assert_eq!(
        (&run.finished["answer"], &run.proposal, &run.finished["costUsd"]),
        (&json!("It subtracts."), &Value::Null, &Value::Null)
    );
}

/// The buffer after `reply` has replaced `selected`, and the message that the model got.
fn rewrite(name: &str, content: &str, selected: &str, reply: &str) -> (String, String) {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open(name, content);
    let mut selection = editor.select(name, selected.trim_start_matches('|'));
    if selected.starts_with('|') {
        selection["range"]["end"] = selection["range"]["start"].clone();
    }
    let started =
        editor.begin(json!({ "prompt": "Improve it.", "mode": "rewrite", "selection": selection }));
    let call = project.model.next();
    let task = call.task().to_owned();
    assert!(call.tool_names().is_empty());
    call.say(reply);
    let run = editor.end(&started);
    editor.review("apply", &run, &[]);
    (editor.text(name).to_owned(), task)
}

#[test]
fn rewrite_replaces_the_selection_with_the_code_block_or_the_whole_reply() {
    assert_eq!(
        rewrite("a.txt", "😀 one 漢\r\ntwo\r\n", "one", "Here:\n```\n1\n1\n```\nBye").0,
        "😀 1\r\n1 漢\r\ntwo\r\n"
    );
    assert_eq!(rewrite("a.txt", "one\ntwo\nthree", "two\n", "2").0, "one\n2\nthree");
}

#[test]
fn rewrite_keeps_the_selections_indentation_and_shows_its_item() {
    let (result, task) =
        rewrite("a.py", ON_DISK, "    return a - b\n", "```python\nc = a + b\nreturn c\n```");
    assert_eq!(result, "def add(a, b):\n    c = a + b\n    return c\n");
    assert_has(task, "def add(a, b):");
    assert_eq!(
        rewrite("a.py", ON_DISK, "a - b", "```\ndef add(a, b):\n    return a + b\n```").0,
        ON_DISK.replace('-', "+")
    );
}

#[test]
fn rewrite_changes_nothing_outside_the_selection_when_the_reply_repeats_part_of_its_item() {
    let (result, _) = rewrite(
        "a.py",
        "def f():\n    a = 1\n    return a\n",
        "    a = 1\n",
        "```\ndef f():\n    a = 5\n```",
    );
    assert_eq!(result, "def f():\n    a = 5\n    return a\n");
}

#[test]
fn rewrite_at_a_cursor_takes_the_enclosing_item() {
    let (result, _) =
        rewrite("a.py", &format!("x = 1\n{ON_DISK}y = 2\n"), "|a - b", "```\nadd = sum\n```");
    assert_eq!(result, "x = 1\nadd = sum\ny = 2\n");
}

#[test]
fn rewrite_sends_a_syntax_error_back_and_never_uses_a_cut_off_reply() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open("a.py", ON_DISK);
    let started = editor.begin(
        json!({ "prompt": "Fix", "mode": "rewrite", "selection": editor.select("a.py", ON_DISK) }),
    );
    project.model.next().say("```\ndef add(a, b:\n    return a + b\n```");
    let call = project.model.next();
    assert_has(call.task(), "adds a syntax error at line 1");
    call.reply("```\ndef add(a, b):\n    return a", &[], "length");
    let run = editor.end(&started);
    assert_eq!((&run.finished["status"], &run.proposal), (&json!("failed"), &Value::Null));
}

#[test]
fn finish_counts_only_if_the_rest_of_its_reply_succeeded() {
    let project = Project::new(&[("calc.py", ON_DISK)]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix calc.py"));
    project.model.next().calls(&[finish(), edit("calc.py", "a * b", "a + b")]);
    let call = project.model.next();
    assert_has(&call.results()[0], "Not finished");
    call.calls(&[edit("calc.py", "a - b", "a + b"), finish()]);
    assert_eq!(editor.end(&started).finished["answer"], "All done.");
    assert!(project.model.is_idle());
}

#[test]
fn reads_in_one_reply_run_together_and_see_the_edits_before_them() {
    let project = Project::new(&[("calc.py", ON_DISK), ("b.txt", "b\n")]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix calc.py"));
    project.model.next().calls(&[
        edit("calc.py", "a - b", "a + b"),
        read("calc.py"),
        read("b.txt"),
    ]);
    let call = project.model.next();
    assert_has(&call.results()[1], "a + b");
    call.say("Done.");
    let run = editor.end(&started);
    let states: Vec<_> = run.of_type("tool").iter().map(|event| text(&event["state"])).collect();
    assert_eq!(states, ["running", "done", "running", "running", "done", "done"]);
}

#[test]
fn a_cancel_ends_a_hanging_call_and_keeps_the_edits_so_far() {
    let project = Project::new(&[("calc.py", ON_DISK)]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix calc.py"));
    project.model.next().calls(&[edit("calc.py", "a - b", "a + b")]);
    let _hanging = project.model.next();
    assert_has(
        editor
            .refusal("cascade/run", json!({ "prompt": "More", "sessionId": started["sessionId"] })),
        "has a run going on",
    );
    assert_eq!(editor.request("cascade/cancel", json!({ "runId": started["runId"] })), Value::Null);
    let run = editor.end(&started);
    assert_eq!((text(&run.finished["status"]), &*editor.states(&run)), ("cancelled", "pending"));
    assert_eq!(editor.request("cascade/cancel", json!({ "runId": started["runId"] })), Value::Null);
}

#[test]
fn an_agent_that_repeats_itself_escalates_and_at_the_top_fails() {
    let project = Project::new(&[("calc.py", ON_DISK)]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Look"));
    (0..8).for_each(|_| project.model.next().calls(&[read("calc.py")]));
    let run = editor.end(&started);
    assert_has(
        text(&run.of_type("escalation")[0]["cause"]),
        "mid was stopped for repeating itself",
    );
    assert_has(text(&run.finished["error"]), "big was stopped for repeating itself");
}

#[test]
fn progress_is_shown_and_can_cancel() {
    let project = Project::new(&[]);
    let mut editor = Editor::start_with(
        &project,
        json!({ "capabilities": { "window": { "workDoneProgress": true } } }),
    );
    let started = editor.begin(json!("Wait"));
    let create = editor.receive("window/workDoneProgress/create");
    editor.answer(&create, Value::Null);
    assert_eq!(
        editor.receive("$/progress")["params"]["value"],
        json!({ "kind": "begin", "title": "Cascade", "cancellable": true })
    );
    editor.notify("window/workDoneProgress/cancel", create["params"].clone());
    assert_eq!(editor.end(&started).finished["status"], "cancelled");
    assert_eq!(
        editor.wait_for(|message| message["params"]["value"]["kind"] == "end")["params"]["value"]["message"],
        "cancelled"
    );
}

#[test]
fn a_run_works_in_the_folder_that_holds_its_file() {
    let project = Project::new(&[
        ("a.txt", "first\n"),
        ("../other/b.txt", "second\n"),
        ("../third/c.txt", "third\n"),
    ]);
    let folder = |name| json!({ "uri": project.uri(name), "name": name });
    let mut editor = Editor::start_with(
        &project,
        json!({ "workspaceFolders": [folder(""), folder("../other")] }),
    );
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [folder("../third")], "removed": [folder("")] } }),
    );
    let run = editor.play(json!("Change c.txt"), &[edit("c.txt", "third", "3")]);
    assert_eq!(editor.hunks(&run)[0]["uri"], project.uri("../third/c.txt"));
    let run = editor.play(
        json!({ "prompt": "Change this", "activeFile": project.uri("../other/b.txt") }),
        &[edit("b.txt", "second", "2")],
    );
    assert_eq!(editor.hunks(&run)[0]["uri"], project.uri("../other/b.txt"));
}

#[test]
fn the_fixed_prompt_is_small_and_each_request_extends_the_last() {
    let project = Project::new(&[("calc.py", ON_DISK)]);
    let mut editor = Editor::start(&project);
    for (mode, form) in [("team", "anchored"), ("team", "string"), ("solo", "string")] {
        project.configure(json!({ "modelInfo": { "big": { "editForm": form } } }));
        let started = editor.begin(json!({ "prompt": "Look", "mode": mode }));
        let call = project.model.next();
        let (first, port) = (call.body.clone(), call.port());
        let bytes = first["tools"].to_string().len() + first["messages"][0].to_string().len();
        assert!(bytes < 6000, "{bytes} bytes for {mode}, {form}");
        call.calls(&[read("calc.py")]);
        let call = project.model.next();
        assert_eq!(
            (&call.body["tools"], &call.messages()[..2], call.port()),
            (&first["tools"], &first["messages"].as_array().unwrap()[..], port)
        );
        call.say("Done.");
        editor.end(&started);
    }
}
