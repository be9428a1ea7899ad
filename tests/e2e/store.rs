//! The event log, and what outlives the process.

use std::os::unix::fs::PermissionsExt;

use crate::review::two_hunks;
use crate::rig::*;

const STORES: &[&[u8]] = &[include_bytes!("fixtures/store-1.db")];
const STORE: &str = "../home/cascade/store/store.db";

pub(crate) fn column(project: &Project, sql: &str) -> Vec<String> {
    let store = rusqlite::Connection::open(project.path(STORE)).unwrap();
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
fn eight_processes_write_at_once_to_a_new_store() {
    let project = Project::new(&[]);
    project.configure(json!({ "budget": { "dailyBudgetUsd": 100 }, "modelInfo": { "mid": { "inputUsd": 1, "outputUsd": 1 } } }));
    let children: Vec<_> = (0..8).map(|_| project.spawn(&["run", "Go"])).collect();
    for step in 0..20 {
        project
            .model
            .together::<8>()
            .into_iter()
            .for_each(|call| call.calls(&[write(&format!("{step}.txt"), "text\n")]));
    }
    project.model.together::<8>().into_iter().for_each(|call| call.say("Done."));
    children.into_iter().map(Output::of).for_each(|output| {
        assert!(output.ok && !output.stderr.contains("warning"), "{}", output.stderr)
    });
    assert_eq!(column(&project, "SELECT data FROM log WHERE kind = 'usage'").len(), 8 * 21);
    assert_eq!(project.sh("stat -c %a ../home/cascade/store"), "700\n");
}

#[test]
fn a_damaged_store_is_set_aside_whole_and_every_process_moves_to_the_new_one() {
    let project = Project::new(&[(STORE, "not a database, but the user's all the same")]);
    assert_has(project.play(&["run", "First"], &[]).stderr, "store was damaged");
    assert_eq!(
        project.sh("cat ../home/cascade/store/damaged-*.db"),
        "not a database, but the user's all the same"
    );

    let mut editor = Editor::start(&project);
    editor.play(json!("Second"), &[]);
    project.sh("cd ../home/cascade/store; for file in store.db*; do mv $file aside-$file; done");
    editor.play(json!("Third"), &[]);
    assert_has(editor.receive("window/showMessage").to_string(), "has been replaced");
    assert_eq!(column(&project, "SELECT title FROM sessions"), ["Third"]);
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let project = Project::new(&[]);
    project.play(&["run", "Go"], &[]);
    column(&project, "PRAGMA user_version = 99");
    let before = std::fs::read(project.path(STORE)).unwrap();
    assert_has(project.output(&["sessions"]).stderr, "a newer Cascade wrote it");
    let stderr = project.play(&["run", "Go"], &[write("a.txt", "a\n")]).stderr;
    assert!(stderr.contains("update Cascade") && stderr.contains("`git apply`"), "{stderr}");
    assert!(std::fs::read(project.path(STORE)).unwrap() == before);
}

#[test]
fn with_a_full_disk_the_proposal_still_reaches_the_editor() {
    let project = Project::new(&[]);
    project.play(&["run", "Go"], &[]);
    // No file of the server's can grow past 300 KB.
    let mut server = project.program(
        "bash",
        &["-c", "trap '' XFSZ; ulimit -f 300; exec \"$0\" lsp", env!("CARGO_BIN_EXE_cascade")],
    );
    let mut editor = Editor::serving(&project, &mut server, json!({}));
    let big: String = (0..60_000).map(|number| format!("line {number}\n")).collect();
    let run = editor.play(json!("Go"), &[write("big.txt", &big)]);
    assert!(run.finished["saved"] == false && run.warnings().contains("This run was not saved"));
    editor.review("apply", &run, &[]);
    assert!(editor.text("big.txt") == big);
}

/// Each file of `fixtures` is a store that a released version wrote: a solo turn whose one hunk is
/// pending, and then a team turn that was cancelled with one of its two workers done.
#[test]
fn the_store_of_each_version_opens_whole() {
    for store in STORES {
        let project = Project::new(&[("a.txt", "one\ntwo\n")]);
        project.write(STORE, store);
        column(
            &project,
            &format!(
                "UPDATE sessions SET workspace = '{}' RETURNING id",
                project.path("").components().as_path().display()
            ),
        );
        let mut editor = Editor::start(&project);
        let found = editor.request("cascade/session/list", json!({ "query": "shout" }))["sessions"]
            [0]
        .take();
        let view = editor.request("cascade/session/get", found.clone());
        assert_eq!(
            Vec::from_iter(
                view["turns"].as_array().unwrap().iter().map(|turn| text(&turn["status"]))
            ),
            ["done", "cancelled"]
        );
        assert_eq!(editor.command(&found, "/cost").1["session"]["calls"], 4);
        assert_has(project.output(&["audit"]).stdout, "drafted the new file x.txt");

        let again = editor.request("cascade/continue", found);
        let worker = project.model.next();
        assert!(worker.task().ends_with("Write y"));
        worker.calls(&[write("y.txt", "y\n"), finish()]);
        let planner = project.model.next();
        assert_has(&planner.raw, "Shout in a.txt");
        planner.say("Done.");
        editor.end(&again);
        assert!(project.output(&["apply"]).ok);
        assert_eq!(project.sh("cat a.txt x.txt y.txt"), "one\nTWO\nx\ny\n");
    }
}

/// For a new version of the schema: `cargo nextest run --run-ignored only`, and then rename the file.
#[test]
#[ignore = "it writes a fixture"]
fn write_a_store_of_this_version() {
    let project = Project::new(&[("a.txt", "one\ntwo\n")]);
    let mut editor = Editor::start(&project);
    let run = editor.play(json!("Shout in a.txt"), &[edit("a.txt", "two", "TWO")]);
    let started =
        editor.begin(json!({ "prompt": "Add files", "mode": "team", "sessionId": run.session }));
    project.model.next().calls(&[crate::resume::section("S", ["x", "y"])]);
    let [x, _unanswered] = project.model.together();
    x.calls(&[write("x.txt", "x\n"), finish()]);
    editor.wait_for(|message| {
        message["params"]["title"] == "x" && message["params"]["state"] == "done"
    });
    editor.request("cascade/cancel", started.clone());
    editor.end(&started);
    column(&project, "UPDATE sessions SET workspace = '' RETURNING id");
    column(
        &project,
        concat!(
            "VACUUM INTO '",
            env!("CARGO_MANIFEST_DIR"),
            "/../../tests/e2e/fixtures/store-new.db'"
        ),
    );
}
