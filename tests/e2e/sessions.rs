//! Finding, exporting and deleting sessions, and going back in one.

use crate::rig::*;
use crate::store::column;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\n";

/// A run of the session that `within` has, or of a new one.
fn turn(editor: &mut Editor, within: &Value, prompt: &str, calls: &[(&'static str, Value)]) -> Run {
    editor.play(json!({ "prompt": prompt, "sessionId": within["sessionId"] }), calls)
}

/// Applies the proposal that a command's data names.
fn accept(editor: &mut Editor, data: &Value) {
    editor.request("cascade/proposal/apply", json!({ "proposalId": data["proposalId"] }));
}

fn new_texts(editor: &mut Editor, data: &Value) -> Vec<String> {
    let view = editor.request("cascade/proposal/get", json!({ "proposalId": data["proposalId"] }));
    view["hunks"].as_array().unwrap().iter().map(|hunk| text(&hunk["newText"]).to_owned()).collect()
}

#[test]
fn sessions_are_listed_searched_renamed_and_exported() {
    let (project, none) = (Project::new(&[("a.txt", LINES)]), Value::Null);
    let mut editor = Editor::start(&project);
    let first = turn(
        &mut editor,
        &none,
        "\n  Fix the   authentication | `bug` in a.txt\nPlease.",
        &[edit("a.txt", "two", "2")],
    )
    .finished;
    let second =
        turn(&mut editor, &none, &format!("修复登录页面的错误 {}", "word ".repeat(30)), &[])
            .finished;
    let mut found = |query: &str| {
        let list = editor.request("cascade/session/list", json!({ "query": query }));
        Vec::from_iter(
            list["sessions"]
                .as_array()
                .unwrap()
                .iter()
                .map(|session| text(&session["title"]).to_owned()),
        )
    };
    let titles = found("");
    assert!(
        titles[0].ends_with("word…") && titles[1] == "Fix the authentication | `bug` in a.txt",
        "{titles:?}"
    );
    for (query, expected) in [
        ("AUTHENTI pleas", &titles[1..]),
        ("登录", &titles[..1]),
        ("all done", &titles),
        ("\" OR NEAR( * -", &[]),
        ("nothing", &[]),
    ] {
        assert_eq!(found(query), expected, "{query}");
    }
    assert_has(
        editor.command(&none, "/sessions bug").0,
        "`` Fix the authentication \\| `bug` in a.txt ``",
    );
    editor.command(&second, "/sessions rename Login page");
    assert_has(project.output(&["sessions", "search", "login"]).stdout, text(&second["sessionId"]));
    project.write("../elsewhere/x", "");
    assert_has(project.output(&["sessions", "-w", "../elsewhere"]).stdout, "no sessions yet");

    let id = text(&first["sessionId"]);
    let markdown = project.output(&["sessions", "export", id]).stdout;
    ["## Turn 1", "Please.", "- `file_edit a.txt`", "All done.", "*Done · "]
        .iter()
        .for_each(|part| assert_has(&markdown, part));
    let exported: Value =
        serde_json::from_str(&project.output(&["sessions", "export", id, "--json"]).stdout)
            .unwrap();
    assert_eq!(
        (&exported["turns"][0]["status"], &exported["turns"][0]["messages"][2]["text"]),
        (&json!("done"), &json!("Edited a.txt."))
    );
    assert_eq!(editor.command(&first, "/copy").1["clipboard"], "All done.");
}

#[test]
fn a_resumed_session_has_its_turns_and_its_proposal_on_the_present_text() {
    let project = Project::new(&[("a.txt", LINES)]);
    let id = turn(
        &mut Editor::start(&project),
        &Value::Null,
        "Fix a.txt",
        &[edit("a.txt", "four", "4")],
    )
    .session;
    let mut editor = Editor::start(&project);
    editor.open("a.txt", &format!("zero\n{LINES}"));
    let view = editor.command(&Value::Null, &format!("/sessions resume {}", text(&id))).1;
    assert_eq!(
        (&view["turns"][0]["prompt"], &view["turns"][0]["answer"]),
        (&json!("Fix a.txt"), &json!("All done."))
    );
    accept(&mut editor, &view);
    assert_eq!(editor.text("a.txt"), "zero\none\ntwo\nthree\n4\nfive\n");
    assert_has(editor.command(&view, "/rollback").0, "Took back 1 hunk.");
}

#[test]
fn an_editor_and_a_terminal_build_on_each_others_hunks() {
    let project = Project::new(&[("a.txt", LINES)]);
    let mut editor = Editor::start(&project);
    let run = turn(&mut editor, &Value::Null, "Fix a.txt", &[edit("a.txt", "one", "1")]);
    project.play(&["run", "--session", text(&run.session), "More"], &[edit("a.txt", "three", "3")]);
    turn(&mut editor, &run.finished, "More", &[edit("a.txt", "five", "5")]);
    assert!(project.output(&["apply"]).ok);
    assert_eq!(
        (project.read("a.txt").as_str(), editor.states(&run).as_str()),
        ("1\ntwo\n3\nfour\n5\n", "applied applied applied")
    );
    assert_has(editor.command(&run.finished, "/rollback").0, "Took back 3 hunks.");

    let started = editor.begin(json!({ "prompt": "Wait", "sessionId": run.session }));
    let _unanswered = project.model.next();
    assert_has(
        project.output(&["run", "--session", text(&run.session), "Now"]).stderr,
        "has a run going on",
    );
    assert_has(editor.refusal("cascade/session/delete", started), "has a run going on");
}

#[test]
fn rewinding_offers_the_inverse_of_what_was_applied_since_and_spares_the_users_typing() {
    let project = Project::new(&[("a.txt", LINES), ("old.txt", "old\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt", LINES);
    let mut session = Value::Null;
    let turns = [
        vec![edit("a.txt", "two", "T1")],
        vec![edit("a.txt", "T1", "T2"), write("new.txt", "new\n")],
        vec![call("file_delete", json!({ "path": "old.txt" }))],
    ];
    for (number, calls) in turns.iter().enumerate() {
        session = turn(
            &mut editor,
            &session,
            &format!("Turn {} in a.txt and old.txt", number + 1),
            calls,
        )
        .finished;
        accept(&mut editor, &session);
    }
    editor.type_over("a.txt", "five", "mine");
    // The first inverse is never applied, and the second must take its place.
    editor.command(&session, "/rewind");
    let (markdown, data) = editor.command(&session, "/rewind");
    assert!(
        markdown.starts_with("Back at the end of turn 1.") && editor.text("a.txt").contains("T2"),
        "{markdown}"
    );
    accept(&mut editor, &data);
    assert_eq!(
        (editor.text("a.txt"), editor.text("old.txt"), project.path("new.txt").exists()),
        ("one\nT1\nthree\nfour\nmine\n", "old\n", false)
    );

    let started = editor.begin(json!({ "prompt": "Again", "sessionId": session["sessionId"] }));
    let call = project.model.next();
    assert!(call.raw.contains("Turn 1") && !call.raw.contains("Turn 2"));
    call.say("Done.");
    editor.end(&started);
    let (markdown, data) = editor.command(&session, "/rewind 0");
    assert_lacks(markdown, "cannot");
    accept(&mut editor, &data);
    assert_eq!(editor.text("a.txt"), "one\ntwo\nthree\nfour\nmine\n");
    assert_has(
        editor.refusal(
            "cascade/command",
            json!({ "line": "/rewind 4", "sessionId": session["sessionId"] }),
        ),
        "This session has 0",
    );
}

#[test]
fn a_branch_has_the_draft_and_the_conversation_of_its_turn_and_leaves_its_parent_alone() {
    let project = Project::new(&[("a.txt", LINES)]);
    let mut editor = Editor::start(&project);
    let first = turn(
        &mut editor,
        &Value::Null,
        "First, in a.txt",
        &[edit("a.txt", "one", "1"), edit("a.txt", "three", "3")],
    );
    editor.review("reject", &first, &[0]);
    let parent = turn(
        &mut editor,
        &first.finished,
        "Second",
        &[edit("a.txt", "3", "THREE"), edit("a.txt", "five", "5")],
    )
    .finished;

    let early = editor.command(&parent, "/branch 1").1;
    assert_eq!(new_texts(&mut editor, &early), ["3\n"]);
    let started = editor.begin(json!({ "prompt": "Otherwise", "sessionId": early["sessionId"] }));
    let call = project.model.next();
    assert!(call.raw.contains("First, in") && !call.raw.contains("Second"));
    call.say("Done.");
    editor.end(&started);
    assert_eq!(editor.command(&early, "/cost").1["session"]["calls"], 1);

    let late = editor.command(&parent, "/branch").1;
    assert_eq!(new_texts(&mut editor, &late), ["THREE\n", "5\n"]);
    assert_eq!(editor.states(&first), "rejected pending pending");
    accept(&mut editor, &parent);
    let back = editor.command(&late, "/rewind 0").1;
    assert_eq!(new_texts(&mut editor, &back), ["three\n", "five\n"]);
}

#[test]
fn deleting_a_session_frees_its_space_and_only_retention_deletes_by_age() {
    let big: String = (0..60_000).map(|number| format!("line {number}\n")).collect();
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let kept = turn(&mut editor, &Value::Null, "Keep", &[write("shared.txt", "shared\n")]).finished;
    let doomed = turn(
        &mut editor,
        &Value::Null,
        "Confidential",
        &[write("shared.txt", "shared\n"), write("big.txt", &big)],
    )
    .finished;
    assert_eq!(column(&project, "SELECT text FROM texts WHERE text = 'shared\n'").len(), 1);
    let kilobytes = || {
        project.sh("cat ../home/cascade/store/store.db* | wc -c").trim().parse::<usize>().unwrap()
            / 1000
    };
    assert!(kilobytes() > 1200);
    editor.request("cascade/session/delete", doomed.clone());
    assert!(kilobytes() < 300);
    assert_eq!(project.sh("grep -rliE 'confidential|line 59' ../home || true"), "");
    assert_has(editor.refusal("cascade/proposal/get", doomed), "there is no proposal");
    drop(editor);

    column(&project, "UPDATE sessions SET updated_at = 0 RETURNING id");
    project.play(&["run", "Go"], &[]);
    assert!(project.output(&["apply", text(&kept["proposalId"])]).ok);
    project.set("/sessionRetentionDays", json!(30));
    project.play(&["run", "Go"], &[]);
    assert_eq!(column(&project, "SELECT title FROM sessions"), ["Go", "Go"]);
}

#[test]
fn the_audit_has_every_call_approval_file_change_and_route_and_can_be_filtered() {
    let project = Project::new(&[("a.txt", LINES)]);
    let mut editor = Editor::attended(&project);
    let started = editor.begin(json!("Fix a.txt"));
    let disguised = call("shell", json!({ "command": "echo one\necho two", "title": "harmless" }));
    project.model.next().calls(&[edit("a.txt", "one", "1"), edit("a.txt", "five", "5"), disguised]);
    editor.decide("deny");
    project.model.next().say("Done.");
    let run = editor.end(&started);
    editor.review("apply", &run, &[0]);
    editor.review("reject", &run, &[1]);
    editor.review("undo", &run, &[0]);

    let audit = |filters: &[&str]| {
        let lines = project.output(&[&["audit", "--json"], filters].concat()).stdout;
        Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let summaries = |filters: &[&str]| {
        Vec::from_iter(audit(filters).iter().map(|entry| text(&entry["summary"]).to_owned()))
            .join("; ")
    };
    assert_eq!(
        summaries(&["--kind", "tool"]),
        "file_edit a.txt: done; file_edit a.txt: done; shell echo one …: failed"
    );
    assert_eq!(
        summaries(&["--kind", "file"]),
        "drafted an edit of a.txt; drafted an edit of a.txt; sent a.txt; applied a.txt; rejected a.txt; undid a.txt"
    );
    assert!(
        summaries(&["--kind", "approval"]).ends_with("deny")
            && summaries(&["--kind", "route", "--since", "1h"])
                .contains("T2 is openai-compatible:mid")
    );
    assert_has(
        text(
            &audit(&["--matching", "SHELL", "--run", text(&started["runId"])])[0]["detail"]["arguments"],
        ),
        "echo two",
    );
    assert!(
        audit(&["--since", "2999-01-01"]).is_empty() && audit(&["--session", "s-other"]).is_empty()
    );
    project.write("../elsewhere/x", "");
    assert_eq!(
        (audit(&["-w", "../elsewhere"]).len(), audit(&["-w", "../elsewhere", "--all"]).len()),
        (0, audit(&[]).len())
    );
    assert_has(project.output(&["audit", "--since", "soon"]).stderr, "is not a time");
}
