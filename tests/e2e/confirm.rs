//! The editor's word is not proof.

use crate::review::{BASE, two_hunks};
use crate::rig::*;

/// Asks for an apply, and returns its id and the editor's request.
fn apply(editor: &mut Editor<'_>, run: &Run) -> (i64, Value) {
    editor.habit = Habit::Manual;
    let id = editor.ask("cascade/proposal/apply", json!({ "proposalId": run.proposal }));
    (id, editor.receive("workspace/applyEdit"))
}

fn edits(request: &Value) -> &[Value] {
    request["params"]["edit"]["documentChanges"][0]["edits"].as_array().unwrap()
}

#[test]
fn a_dropped_edit_stays_pending_and_a_late_one_is_seen() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let (id, request) = apply(&mut editor, &run);
    editor.answer(&request, json!({ "applied": true }));
    let result = editor.result(id);
    assert_eq!((&result["applied"], &*editor.states(&run)), (&json!([]), "pending pending"));
    assert_has(text(&result["message"]), "has not shown the edit");

    editor.discard("cascade/proposal/changed");
    editor.carry_out(&request["params"]["edit"]);
    editor.receive("cascade/proposal/changed");
    assert_eq!(editor.states(&run), "applied applied");
}

#[test]
fn half_an_edit_counts_as_half() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let (id, request) = apply(&mut editor, &run);
    editor.change(&project.uri("a.txt"), &edits(&request)[1..]);
    editor.answer(&request, json!({ "applied": true }));
    assert_eq!(editor.result(id)["applied"], json!([editor.hunks(&run)[1]["id"]]));
    assert_eq!(edits(&apply(&mut editor, &run).1), &edits(&request)[..1]);
}

#[test]
fn an_edit_that_is_typed_on_at_once_was_still_applied() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let _other_proposal = two_hunks(&mut editor);
    let run = two_hunks(&mut editor);
    let (id, request) = apply(&mut editor, &run);
    let typing = json!({ "range": { "start": { "line": 1, "character": 3 }, "end": { "line": 1, "character": 3 } }, "newText": "!" });
    editor.change(&project.uri("a.txt"), &[&[typing], edits(&request)].concat());
    editor.answer(&request, json!({ "applied": true }));
    assert_eq!(editor.result(id)["applied"].as_array().unwrap().len(), 2);
    assert_eq!(editor.text("a.txt"), "one\nTWO!\nthree\nFOUR\nfive\n");
}

#[test]
fn an_editor_gets_only_edits_that_it_has_not_ruled_out() {
    let project = Project::new(&[]);
    let mut editor = Editor::start_with(
        &project,
        json!({ "capabilities": { "workspace": { "workspaceEdit": { "documentChanges": false } } } }),
    );
    let create = editor.play(json!("Add"), &[write("new.txt", "x\n")]);
    assert_has(text(&editor.review("apply", &create, &[])["message"]), "cannot create");
    let run = two_hunks(&mut editor);
    assert_eq!(
        apply(&mut editor, &run).1["params"]["edit"]["changes"][project.uri("a.txt")][0]["newText"],
        "TWO\n"
    );
}

#[test]
fn a_refusal_leaves_the_hunks_pending() {
    let project = Project::new(&[("a.txt", BASE)]);
    let mut editor = Editor::start(&project);
    let run = editor.play(json!("Fix a.txt"), &[edit("a.txt", "two", "TWO")]);
    let (id, request) = apply(&mut editor, &run);
    editor.answer(&request, json!({ "applied": false, "failureReason": "read-only" }));
    assert_has(text(&editor.result(id)["message"]), "read-only");
    assert_eq!(editor.states(&run), "pending");
}

#[test]
fn an_edit_to_an_unsynced_file_is_sent_once_and_settled_by_the_disk_or_by_opening_it() {
    let project = Project::new(&[("a.txt", BASE), ("b.txt", BASE), ("c.txt", BASE)]);
    let mut editor = Editor::start(&project);
    let mut calls = ["a.txt", "b.txt", "c.txt"].map(|name| edit(name, "two", "TWO")).to_vec();
    calls.push(write("d.txt", "new\n"));
    let run = editor.play(json!("Fix a.txt b.txt c.txt"), &calls);
    let (id, request) = apply(&mut editor, &run);
    project.write("d.txt", "");
    editor.answer(&request, json!({ "applied": true }));
    assert_eq!(editor.result(id)["unconfirmed"].as_array().unwrap().len(), 4);
    assert_eq!(editor.review("apply", &run, &[])["unconfirmed"].as_array().unwrap().len(), 4);
    assert_eq!(
        (editor.discard("workspace/applyEdit"), project.read("a.txt")),
        (0, BASE.to_owned())
    );

    project.write("a.txt", BASE.replace("two", "TWO"));
    editor.open("b.txt", &BASE.replace("two", "TWO"));
    editor.open("c.txt", BASE);
    assert_eq!(editor.states(&run), "applied applied pending unconfirmed");
    project.write("d.txt", "new\n");
    editor.close("b.txt");
    assert_eq!(editor.states(&run), "applied rejected pending applied");
}

#[test]
fn other_hunks_of_an_unconfirmed_file_wait() {
    let project = Project::new(&[("a.txt", BASE)]);
    let mut editor = Editor::start(&project);
    let run = editor
        .play(json!("Fix a.txt"), &[edit("a.txt", "two", "2\n2b"), edit("a.txt", "four", "4")]);
    editor.habit = Habit::Manual;
    let first = editor.hunks(&run)[0]["id"].clone();
    let id = editor
        .ask("cascade/proposal/apply", json!({ "proposalId": run.proposal, "hunks": [first] }));
    let request = editor.receive("workspace/applyEdit");
    editor.answer(&request, json!({ "applied": true }));
    editor.result(id);
    assert_has(
        text(&editor.review("apply", &run, &[1])["message"]),
        "wait for an unconfirmed edit",
    );
}

#[test]
fn twenty_slow_requests_hold_up_neither_typing_nor_each_other() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt", BASE);
    let runs: Vec<_> =
        (0..20).map(|_| editor.play(json!("Fix a.txt"), &[edit("a.txt", "two", "TWO")])).collect();
    for run in &runs {
        apply(&mut editor, run);
    }
    editor.type_over("a.txt", "two", "typed");
    assert_eq!(editor.states(&runs[0]), "conflict");
    let started = editor.begin(json!("Look at a.txt"));
    assert_has(project.model.next().task(), "typed");
    editor.request("cascade/cancel", json!({ "runId": started["runId"] }));
    assert_eq!(editor.end(&started).finished["status"], "cancelled");
}
