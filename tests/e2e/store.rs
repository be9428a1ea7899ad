//! The event log, and what outlives the process.

use std::os::unix::fs::PermissionsExt;

use crate::review::two_hunks;
use crate::rig::*;

fn column(project: &Project, sql: &str) -> Vec<String> {
    let store = rusqlite::Connection::open(project.path("../home/cascade/store/store.db")).unwrap();
    store
        .prepare(sql)
        .unwrap()
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn the_log_holds_a_runs_events_messages_and_file_versions_but_no_key() {
    let project = Project::new(&[("a.txt", "old\n")]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix a.txt"));
    project.model.next().reply("On it.", &[edit("a.txt", "old", "new")], "tool_calls");
    project.model.next().say("Done.");
    let run = editor.end(&started);
    drop(editor);

    let logged = |kind: &str| -> Vec<Value> {
        column(&project, &format!("SELECT data FROM log WHERE kind = '{kind}' ORDER BY id"))
            .iter()
            .map(|data| serde_json::from_str(data).unwrap())
            .collect()
    };
    let events = column(&project, "SELECT data FROM log WHERE thread IS NULL ORDER BY id");
    let events: Vec<Value> =
        events.iter().map(|data| serde_json::from_str(data).unwrap()).collect();
    let sent: Vec<_> = run
        .events
        .iter()
        .chain([&run.finished])
        .filter(|event| event["type"] != "text")
        .cloned()
        .collect();
    assert_eq!(events, sent);
    let texts: Vec<_> = logged("message").iter().map(|message| message["text"].clone()).collect();
    assert_eq!(texts, ["a.txt\n```\nold\n```\n\nFix a.txt", "On it.", "Edited a.txt.", "Done."]);
    let text_of = |hash: &Value| {
        column(&project, &format!("SELECT text FROM texts WHERE hash = '{}'", text(hash))).remove(0)
    };
    assert_eq!(
        ["base", "text"].map(|side| text_of(&logged("files")[0][0][side])),
        ["old\n", "new\n"]
    );
    assert_has(text_of(&logged("prompt")[0]), "file_edit");
    assert_lacks(
        column(
            &project,
            "SELECT data FROM log UNION SELECT text FROM texts UNION SELECT params FROM runs",
        )
        .concat(),
        "sk-test",
    );
    assert_eq!(
        project.path("../home/cascade/store/store.db").metadata().unwrap().permissions().mode()
            & 0o077,
        0
    );
}

#[test]
fn a_proposal_and_its_review_outlive_the_process() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    editor.review("apply", &run, &[0]);
    let (before, content) = (editor.hunks(&run), editor.text("a.txt").to_owned());
    drop(editor);

    let mut editor = Editor::start(&project);
    editor.open("a.txt", &content);
    assert_eq!(editor.hunks(&run), before);
    editor.type_over("a.txt", "one", "zero\none");
    editor.review("apply", &run, &[]);
    editor.review("undo", &run, &[0]);
    assert_eq!(editor.text("a.txt"), "zero\none\ntwo\nthree\nFOUR\nfive\n");
}

#[test]
fn a_call_that_a_kill_left_unanswered_gets_a_result() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Loosen the rules"));
    project.model.next().calls(&[write(".flake8", "x\n")]);
    editor.receive("window/showMessageRequest");
    // A read of the store comes after the writes before it.
    editor.refusal("cascade/cancel", json!({ "runId": "r-1" }));
    drop(editor);

    let mut editor = Editor::start(&project);
    editor.begin(json!({ "prompt": "Go on", "sessionId": started["sessionId"] }));
    let roles: Vec<_> =
        project.model.next().messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
}

#[test]
fn a_store_that_cannot_be_used_costs_a_warning_and_not_the_proposal() {
    let project = Project::new(&[("../home/cascade/store", "a file, where its folder should be")]);
    let output = project.play(&["run", "--apply", "Go"], &[write("a.txt", "a\n")]);
    assert_has(output.stderr, "This run was not saved");
    assert_eq!(project.read("a.txt"), "a\n");
}

#[test]
fn processes_that_start_together_share_a_new_store() {
    let project = Project::new(&[]);
    let children: Vec<_> = (0..8).map(|_| project.spawn(&["run", "Go"])).collect();
    project.model.together::<8>().into_iter().for_each(|call| call.say("Done."));
    children.into_iter().for_each(|child| assert_lacks(Output::of(child).stderr, "not saved"));
    assert_eq!(column(&project, "SELECT id FROM runs").len(), 8);
}
