//! The edit tools: an edit applies, or fails with a message that a model can act on.

use crate::rig::*;

const CODE: &str = "def one():\n    return 0\n\n\ndef two():\n    return 0\n";

#[test]
fn bytes_outside_a_hunk_never_change() {
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let files: [(&str, Vec<u8>, Vec<u8>); 4] = [
        ("bom.txt", "\u{feff}a\r\nb\r\n".into(), "\u{feff}a\r\nB\r\nC\r\n".into()),
        ("mixed.txt", "a\nb\r\n\tz \n".into(), "a\nB\r\nC\r\n\tz \n".into()),
        ("open.txt", "a\nb".into(), "a\nB\nC".into()),
        ("wide.txt", utf16("a\r\nb\r\n😀"), utf16("a\r\nB\r\nC\r\n😀")),
    ];
    let project = Project::new(&[]);
    for (name, before, after) in files {
        project.write(name, before);
        project.results_of(name, &[edit(name, "a\nb", "a\nB\nC")]);
        assert_eq!(std::fs::read(project.path(name)).unwrap(), after, "{name}");
    }
}

#[test]
fn a_whole_file_becomes_minimal_hunks_with_the_files_own_endings() {
    let project = Project::new(&[("a.txt", "a\r\nb\r\nc\r\nd")]);
    let mut editor = Editor::start(&project);
    let run = editor.play(json!("Fix a.txt"), &[write("a.txt", "A\nb\nC\nd\n")]);
    let new_texts: Vec<_> = editor.hunks(&run).iter().map(|hunk| hunk["newText"].clone()).collect();
    assert_eq!(new_texts, ["A\r\n", "C\r\n"]);
}

#[test]
fn a_search_text_is_refused_with_places_or_the_closest_text_and_forgiven_its_indentation() {
    let project = Project::new(&[("a.py", CODE)]);
    let calls = [
        edit("a.py", "return 0", "return 1"),
        edit("a.py", "def tow():", "x"),
        edit("a.py", "  def two():\r\n      return 0", "  def two():\r\n      return 2"),
    ];
    let results = project.results_of("a.py", &calls);
    assert_has(&results[0], "occurs 2 times, at lines 2, 6");
    assert_has(&results[1], "line 5:\ndef two():");
    assert_eq!(project.read("a.py"), CODE.replace("two():\n    return 0", "two():\n    return 2"));
}

#[test]
fn a_file_must_be_read_before_it_is_edited() {
    let project = Project::new(&[("a.py", CODE)]);
    let part = call("file_read", json!({ "path": "a.py", "start_line": 5, "end_line": 5 }));
    let results = project.results_of(
        "Go",
        &[edit("a.py", "one", "uno"), write("a.py", "x = 1\n"), part, edit("a.py", "one", "uno")],
    );
    assert_has(&results[0], "You have not read a.py");
    assert_has(&results[1], "You have not read a.py");
    assert_eq!(results[2..], ["a.py (lines 5-5 of 6)\n```python\ndef two():\n```", "Edited a.py."]);
}

#[test]
fn a_whole_file_is_not_written_over_text_that_the_model_has_not_seen() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open("a.py", CODE);
    let first = editor.play(json!("Look at a.py"), &[]);
    editor.type_over("a.py", "one", "mine");
    editor.begin(json!({ "prompt": "Now", "sessionId": first.session }));
    project.model.next().calls(&[write("a.py", &CODE.replace('0', "1"))]);
    assert_has(&project.model.next().results()[0], "has changed since you read it");
}

#[test]
fn doubtful_edits_are_sent_back_and_the_model_can_insist() {
    let project = Project::new(&[
        ("a.py", CODE),
        ("b.conf", "x { a }\nkeep\n"),
        ("broken.py", "def f(:\n    pass\n\n\nx = 1\n"),
    ]);
    let broken = edit("a.py", "def two():", "def two(:");
    let calls = [
        broken.clone(),
        edit("b.conf", "a }", "a"),
        edit("b.conf", "x { a }", "x { b }\nkeep"),
        edit("broken.py", "x = 1", "x = 2"),
        broken,
    ];
    let results = project.results_of("a.py b.conf broken.py", &calls);
    assert_has(&results[0], "adds a syntax error at line 5");
    assert_has(&results[1], "leaves `{` and `}` unbalanced");
    assert_has(&results[2], "doubles the line `keep`");
    assert_eq!(results[3..], ["Edited broken.py.", "Edited a.py."]);
    assert_eq!(project.read("b.conf"), "x { a }\nkeep\n");
}

#[test]
fn a_placeholder_is_refused_however_often_it_is_sent() {
    let project = Project::new(&[("a.py", CODE)]);
    let lazy = write("a.py", "def one():\n    return 1\n\n\n# ... rest unchanged\n");
    let results = project.results_of("a.py", &[lazy.clone(), lazy]);
    assert_has(&results[1], "stands in for code");
    assert_eq!(project.read("a.py"), CODE);
}

#[test]
fn the_anchored_form_is_offered_by_config_and_its_results_chain() {
    let project = Project::new(&[("a.py", &CODE.replace('\n', "\r\n"))]);
    project.configure(json!({ "modelInfo": { "mid": { "editForm": "anchored" } } }));
    let child = project.spawn(&["run", "--apply", "Fix a.py"]);
    let anchor_in = |shown: &str, line: &str| {
        shown
            .lines()
            .rfind(|shown| shown.ends_with(line))
            .unwrap()
            .trim_start_matches('+')
            .split('|')
            .next()
            .unwrap()
            .to_owned()
    };
    let operate =
        |operations: Value| call("file_edit", json!({ "path": "a.py", "operations": operations }));

    let request = project.model.next();
    assert_has(request.body["tools"].to_string(), "replace_range");
    let [first, last] =
        ["|def one():", "|    return 0"].map(|line| anchor_in(request.task(), line));
    request.calls(&[operate(json!([{ "op": "insert_before", "hash": first, "content": "X = 1" }, { "op": "replace_line", "hash": last, "content": "    return 2" }]))]);

    let request = project.model.next();
    let fresh = anchor_in(&request.results()[0], "|    return 2");
    request.calls(&[
        operate(json!([{ "op": "insert_after", "hash": fresh, "content": "Y = 2" }])),
        edit("a.py", "X = 1", "X = 3"),
        finish(),
    ]);
    assert!(Output::of(child).ok);
    assert_eq!(
        project.read("a.py"),
        "X = 3\ndef one():\n    return 0\n\n\ndef two():\n    return 2\nY = 2\n"
            .replace('\n', "\r\n")
    );
}

#[test]
fn a_rename_is_one_call_that_skips_strings_and_comments_and_lists_them() {
    let python =
        "# area of it\nfrom shapes import area\nprint(area(), \"area\", f\"{area()}\", areas)\n";
    let project = Project::new(&[
        ("main.py", python),
        ("web/a.ts", "export const area = () => 1;\r\n"),
        ("README.md", "Call area.\n"),
        (".env", "area=1\n"),
    ]);
    let result = project
        .results_of(
            "Rename",
            &[call("rename_symbol", json!({ "name": "area", "new_name": "size" }))],
        )
        .remove(0);
    assert_eq!(
        project.read("main.py"),
        "# area of it\nfrom shapes import size\nprint(size(), \"area\", f\"{size()}\", areas)\n"
    );
    assert_eq!(project.read("web/a.ts"), "export const size = () => 1;\r\n");
    ["4 uses in 2 files", "README.md:1 (no grammar)", "main.py:1: # area of it", "main.py:3"]
        .iter()
        .for_each(|part| assert_has(&result, part));
    assert_lacks(result, ".env");
}

#[test]
fn a_linters_config_is_changed_only_with_the_users_yes() {
    let project = Project::new(&[("ruff.toml", "line-length = 88\n")]);
    assert_has(
        &project.results_of("ruff.toml", &[edit("ruff.toml", "88", "999")])[0],
        "the user has not allowed",
    );

    let mut editor = Editor::attended(&project);
    let started = editor.begin(json!("Fix ruff.toml"));
    project.model.next().calls(&[
        call("file_delete", json!({ "path": "ruff.toml" })),
        edit("ruff.toml", "88", "99"),
        edit("ruff.toml", "99", "100"),
    ]);
    for (detail, decision) in [("Delete ruff.toml", "deny"), ("+line-length = 99", "session")] {
        let question = editor.receive("cascade/approve");
        assert_has(text(&question["params"]["detail"]), detail);
        editor.answer(&question, json!({ "decision": decision }));
    }
    project.model.next().say("Done.");
    let run = editor.end(&started);
    assert_eq!(editor.hunks(&run)[0]["newText"], "line-length = 100\n");
}

#[test]
fn an_editor_with_no_plugin_is_asked_with_a_message_and_a_cancel_does_not_wait_for_it() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Loosen the rules"));
    project.model.next().calls(&[
        write(".flake8", "a\n"),
        write(".eslintrc", "b\n"),
        write(".prettierrc", "c\n"),
    ]);
    for choice in [json!({ "title": "Allow once" }), Value::Null] {
        let question = editor.receive("window/showMessageRequest");
        editor.answer(&question, choice);
    }
    editor.receive("window/showMessageRequest");
    editor.request("cascade/cancel", json!({ "runId": started["runId"] }));
    let run = editor.end(&started);
    assert_eq!(
        editor.hunks(&run).iter().map(|hunk| text(&hunk["uri"])).collect::<Vec<_>>(),
        [project.uri(".flake8")]
    );
}
