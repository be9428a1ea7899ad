//! A second prompt in the same session.

use crate::review::two_hunks;
use crate::rig::*;

#[test]
fn a_follow_up_builds_on_pending_hunks_and_untouched_ones_keep_their_ids() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let first = two_hunks(&mut editor);
    let before = editor.hunks(&first);
    editor.type_over("a.txt", "one", "zero\none");

    let second = editor.play(
        json!({ "prompt": "More", "sessionId": first.session }),
        &[edit("a.txt", "three\nFOUR", "3\n4")],
    );
    let after = editor.hunks(&second);
    assert_eq!(
        (&second.proposal, after.len(), &after[0]["id"]),
        (&first.proposal, 2, &before[0]["id"])
    );
    assert_eq!([&after[1]["oldText"], &after[1]["newText"]], ["three\nfour\n", "3\n4\n"]);
    assert_has(
        editor.refusal(
            "cascade/proposal/apply",
            json!({ "proposalId": first.proposal, "hunks": [before[1]["id"]] }),
        ),
        "no hunk",
    );
    editor.review("apply", &second, &[]);
    assert_eq!(editor.text("a.txt"), "zero\none\nTWO\n3\n4\nfive\n");
}

#[test]
fn the_model_hears_once_what_was_accepted_changed_and_rejected() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let hunks = editor.hunks(&run);
    editor.request(
        "cascade/proposal/edit",
        json!({ "proposalId": run.proposal, "hunk": hunks[0]["id"], "newText": "Two\n" }),
    );
    editor.review("apply", &run, &[0]);
    editor.request(
        "cascade/proposal/reject",
        json!({ "proposalId": run.proposal, "note": "too loud" }),
    );

    for is_news in [true, false] {
        let started = editor.begin(json!({ "prompt": "Go on", "sessionId": run.session }));
        let call = project.model.next();
        assert_has(text(&call.messages()[1]["content"]), "Shout in a.txt");
        for part in [
            "line 2: changed by the user, then accepted",
            "+Two",
            "line 4: rejected, with the note: too loud",
        ] {
            assert_eq!(call.task().contains(part), is_news, "{}", call.task());
        }
        call.say("Fine.");
        assert_eq!(editor.end(&started).proposal, Value::Null);
    }
}

#[test]
fn hunks_can_be_reviewed_while_a_follow_up_runs() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let started = editor.begin(json!({ "prompt": "More", "sessionId": run.session }));
    let call = project.model.next();
    editor.review("apply", &run, &[0]);
    editor.review("reject", &run, &[1]);
    call.calls(&[edit("a.txt", "TWO", "TWO!"), finish()]);
    let run = editor.end(&started);
    assert_eq!(editor.states(&run), "applied pending rejected");
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "one\nTWO!\nthree\nfour\nfive\n");
}

#[test]
fn pending_new_and_moved_files_carry_over() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    let calls = [
        call("file_move", json!({ "path": "a.txt", "to": "b.txt" })),
        write("kept.txt", "k\n"),
        write("new.txt", "1\n"),
        write("oops.txt", "o\n"),
    ];
    let first = editor.play(json!("Move a.txt"), &calls);
    let before = editor.hunks(&first);
    let calls = [
        edit("b.txt", "a", "b"),
        edit("new.txt", "1", "2"),
        call("file_delete", json!({ "path": "oops.txt" })),
    ];
    let second = editor.play(json!({ "prompt": "More", "sessionId": first.session }), &calls);
    let after = editor.hunks(&second);
    assert_eq!(
        (after.len(), &after[0]["id"], &after[2]["id"]),
        (4, &before[0]["id"], &before[1]["id"])
    );
    editor.review("apply", &second, &[]);
    assert_eq!(
        (editor.text("b.txt"), editor.text("new.txt"), project.path("oops.txt").exists()),
        ("b\n", "2\n", false)
    );
}

#[test]
fn an_agent_redoes_a_conflict_on_the_present_text() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let params = json!({ "proposalId": run.proposal, "hunk": editor.hunks(&run)[0]["id"] });
    assert_has(editor.refusal("cascade/proposal/redo", params.clone()), "not in conflict");
    editor.type_over("a.txt", "two", "two, mine");

    let started = editor.request("cascade/proposal/redo", params);
    let call = project.model.next();
    ["two, mine\nthree\nFOUR", "-two\n+TWO"].iter().for_each(|part| assert_has(call.task(), part));
    call.calls(&[edit("a.txt", "two, mine", "TWO, mine"), finish()]);
    let run = editor.end(&started);
    assert_eq!(editor.states(&run), "pending pending");
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "one\nTWO, mine\nthree\nFOUR\nfive\n");
}

#[test]
fn a_selection_is_found_among_pending_hunks() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt", "one\ntwo\nthree four\n");
    let first = editor.play(json!("Fix a.txt"), &[edit("a.txt", "one", "1\n1b")]);
    let selection = editor.select("a.txt", "four");
    let started = editor.begin(json!({ "prompt": "Digits", "mode": "rewrite", "sessionId": first.session, "selection": selection }));
    project.model.next().say("4");
    let run = editor.end(&started);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "1\n1b\ntwo\nthree 4\n");
}
