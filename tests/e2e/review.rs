//! Hunks: rebasing, choosing, changing and undoing them.

use std::os::unix::fs::PermissionsExt;

use crate::rig::*;

pub(crate) const BASE: &str = "one\ntwo\nthree\nfour\nfive\n";

/// Opens `a.txt` and proposes two hunks in it: `TWO` and `FOUR`.
pub(crate) fn two_hunks(editor: &mut Editor<'_>) -> Run {
    editor.open("a.txt", BASE);
    editor.play(json!("Shout in a.txt"), &[write("a.txt", "one\nTWO\nthree\nFOUR\nfive\n")])
}

#[test]
fn hunks_keep_their_ids_as_typing_moves_them() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let before = editor.hunks(&run);
    editor.type_over("a.txt", "one", "zero\none 😀");
    editor.type_over("a.txt", "three", "three 漢");
    let view = editor.request("cascade/proposal/get", json!({ "proposalId": run.proposal }));
    assert_eq!(
        (&view["hunks"][1]["id"], &view["hunks"][1]["range"]["start"]["line"]),
        (&before[1]["id"], &json!(4))
    );
    assert_eq!(view["checks"], json!([]));

    editor.carry_out(&view["edit"]);
    assert_eq!(editor.text("a.txt"), "zero\none 😀\nTWO\nthree 漢\nFOUR\nfive\n");
    assert_eq!(editor.states(&run), "applied applied");
}

#[test]
fn typing_on_a_hunk_is_a_conflict_that_is_announced_skipped_and_can_heal() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    editor.discard("cascade/proposal/changed");
    editor.type_over("a.txt", "two", "two!");
    editor.receive("cascade/proposal/changed");

    let hunks = editor.hunks(&run);
    assert_eq!(
        [&hunks[0]["oldText"], &hunks[0]["currentText"], &hunks[0]["newText"]],
        ["two\n", "two!\n", "TWO\n"]
    );
    assert_eq!(
        editor.review("apply", &run, &[]),
        json!({ "applied": [hunks[1]["id"]], "conflicts": [hunks[0]["id"]], "unconfirmed": [] })
    );
    assert_eq!(editor.text("a.txt"), "one\ntwo!\nthree\nFOUR\nfive\n");
    editor.type_over("a.txt", "!", "");
    assert_eq!(editor.states(&run), "pending applied");
}

#[test]
fn hunks_are_rebased_over_changes_on_disk() {
    let project = Project::new(&[("a.txt", BASE)]);
    let mut editor = Editor::start(&project);
    let run = editor.play(json!("Shout in a.txt"), &[edit("a.txt", "two", "TWO")]);
    project.write("a.txt", "another\nbranch\n");
    assert_eq!(editor.states(&run), "conflict");
    std::fs::remove_file(project.path("a.txt")).unwrap();
    assert_eq!(editor.states(&run), "conflict");
    project.write("a.txt", format!("pulled\n{BASE}").replace('\n', "\r\n"));
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "pulled\r\none\r\nTWO\r\nthree\r\nfour\r\nfive\r\n");
}

#[test]
fn a_review_can_go_by_hunk_or_by_file_and_applying_twice_changes_nothing() {
    let project = Project::new(&[("a.txt", BASE), ("b.txt", "b\n"), ("c.txt", "c\n")]);
    let mut editor = Editor::start(&project);
    let calls = [
        edit("a.txt", "two", "TWO"),
        edit("a.txt", "four", "FOUR"),
        edit("b.txt", "b", "B"),
        edit("c.txt", "c", "C"),
    ];
    let run = editor.play(json!("Shout in a.txt b.txt c.txt"), &calls);
    editor.review("reject", &run, &[0]);
    editor.request(
        "cascade/proposal/apply",
        json!({ "proposalId": run.proposal, "uri": project.uri("a.txt") }),
    );
    editor.request(
        "cascade/proposal/reject",
        json!({ "proposalId": run.proposal, "uri": project.uri("c.txt") }),
    );
    assert_eq!(editor.states(&run), "rejected applied pending rejected");
    assert_eq!(
        editor.review("apply", &run, &[0, 1]),
        json!({ "applied": [], "conflicts": [], "unconfirmed": [] })
    );
    assert_eq!(editor.text("a.txt"), BASE.replace("four", "FOUR"));
}

#[test]
fn a_hunks_text_can_be_changed_before_it_is_accepted() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    let params = json!({ "proposalId": run.proposal, "hunk": editor.hunks(&run)[0]["id"], "newText": "2\n2" });
    editor.request("cascade/proposal/edit", params.clone());
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "one\n2\n2\nthree\nFOUR\nfive\n");
    assert_has(editor.refusal("cascade/proposal/edit", params), "not a pending edit");
}

#[test]
fn undo_takes_back_cascades_hunks_and_nothing_that_was_typed() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    editor.review("apply", &run, &[]);
    editor.type_over("a.txt", "three", "three, mine");
    editor.review("undo", &run, &[1]);
    assert_eq!(editor.text("a.txt"), "one\nTWO\nthree, mine\nfour\nfive\n");
    assert_eq!(editor.states(&run), "applied rejected");

    editor.type_over("a.txt", "TWO", "TWO, mine");
    let result = editor.request("cascade/rollback", json!({ "sessionId": run.session }));
    assert_eq!(result["conflicts"], json!([editor.hunks(&run)[0]["id"]]));
    assert_eq!(editor.text("a.txt"), "one\nTWO, mine\nthree, mine\nfour\nfive\n");
}

#[test]
fn a_change_that_the_user_made_themselves_is_not_cascades_to_undo() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let run = two_hunks(&mut editor);
    editor.type_over("a.txt", "two", "TWO");
    assert_eq!(editor.states(&run), "applied pending");
    assert_eq!(
        editor.request("cascade/rollback", json!({ "sessionId": run.session }))["applied"],
        json!([])
    );
    editor.type_over("a.txt", "TWO", "two");
    assert_eq!(editor.states(&run), "pending pending");
}

#[test]
fn a_delete_spares_what_was_saved_under_an_open_buffer() {
    let project = Project::new(&[("a.txt", "saved\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt", "unsaved\n");
    let run = editor.play(json!("Tidy"), &[call("file_delete", json!({ "path": "a.txt" }))]);
    for (on_disk, state) in
        [("saved\n", "pending"), ("pulled\n", "conflict"), ("unsaved\n", "pending")]
    {
        project.write("a.txt", on_disk);
        assert_eq!(editor.states(&run), state);
    }
}

#[test]
fn rollback_restores_lines_that_were_deleted_side_by_side() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let first = two_hunks(&mut editor);
    for line in ["one\n", "TWO\n", "three\n"] {
        let run = editor.play(
            json!({ "prompt": "Less", "sessionId": first.session }),
            &[edit("a.txt", line, "")],
        );
        editor.review("apply", &run, &[0]);
    }
    editor.request("cascade/rollback", json!({ "sessionId": first.session }));
    assert_eq!(editor.text("a.txt"), BASE);
}

#[test]
fn rollback_unwinds_runs_that_changed_the_same_lines() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let first = two_hunks(&mut editor);
    editor.review("apply", &first, &[0]);
    let follow_up = json!({ "prompt": "Again in a.txt", "sessionId": first.session });
    let second = editor.play(follow_up.clone(), &[edit("a.txt", "TWO", "2")]);
    editor.review("apply", &second, &[]);
    let third = editor.play(follow_up, &[edit("a.txt", "2", "II"), edit("a.txt", "five", "V")]);
    editor.review("apply", &third, &[]);
    assert_eq!(editor.text("a.txt"), "one\nII\nthree\nFOUR\nV\n");

    editor.request(
        "cascade/proposal/undo",
        json!({ "proposalId": third.proposal, "runId": third.finished["runId"] }),
    );
    assert_eq!(editor.text("a.txt"), "one\n2\nthree\nFOUR\nfive\n");
    let result = editor.request("cascade/rollback", json!({ "sessionId": first.session }));
    assert_eq!((editor.text("a.txt"), result["applied"].as_array().unwrap().len()), (BASE, 3));
}

#[test]
fn new_deleted_moved_and_executable_files_are_reviewed_and_undone() {
    let project = Project::new(&[("gone.txt", "gone\n"), ("old.txt", BASE), ("run.sh", "true\n")]);
    let mut editor = Editor::start(&project);
    editor.open("old.txt", &BASE.replace("one", "unsaved"));
    let calls = [
        write("pkg/new.txt", "new\n"),
        write("pkg/__init__.py", ""),
        call("file_delete", json!({ "path": "gone.txt" })),
        call("file_move", json!({ "path": "old.txt", "to": "moved/to.txt" })),
        edit("moved/to.txt", "two", "TWO"),
        call("file_write", json!({ "path": "run.sh", "executable": true })),
    ];
    let run = editor.play(json!("Tidy old.txt"), &calls);
    let kinds: Vec<_> = editor.hunks(&run).iter().map(|hunk| hunk["kind"].clone()).collect();
    assert_eq!(kinds, ["delete", "rename", "edit", "create", "create", "mode"]);
    let is_executable =
        || project.path("run.sh").metadata().unwrap().permissions().mode() & 0o111 != 0;
    let exist = || {
        ["gone.txt", "old.txt", "moved/to.txt", "pkg/new.txt", "pkg/__init__.py"]
            .map(|name| project.path(name).exists())
    };

    assert_eq!(editor.review("apply", &run, &[])["applied"].as_array().unwrap().len(), 6);
    assert_eq!((exist(), is_executable()), ([false, false, true, true, true], true));
    assert_eq!(
        (editor.text("pkg/new.txt"), editor.text("moved/to.txt")),
        ("new\n", "unsaved\nTWO\nthree\nfour\nfive\n")
    );

    assert_eq!(editor.review("undo", &run, &[])["applied"].as_array().unwrap().len(), 6);
    assert_eq!((exist(), is_executable()), ([true, true, false, false, false], false));
    assert_eq!(
        (editor.text("gone.txt"), editor.text("old.txt")),
        ("gone\n", &*BASE.replace("one", "unsaved"))
    );
}

#[test]
fn a_delete_never_discards_newer_text_nor_a_new_file_replace_the_users() {
    let project = Project::new(&[("a.txt", BASE), ("b.txt", BASE), ("c.txt", BASE)]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt", BASE);
    let delete = |path| call("file_delete", json!({ "path": path }));
    let calls = [
        delete("a.txt"),
        delete("b.txt"),
        write("new.txt", "theirs\n"),
        call("file_move", json!({ "path": "c.txt", "to": "d.txt" })),
    ];
    let run = editor.play(json!("Tidy"), &calls);
    editor.type_over("a.txt", "five", "five, mine");
    ["b.txt", "new.txt", "d.txt"].iter().for_each(|name| project.write(name, "mine\n"));
    assert_eq!(editor.review("apply", &run, &[])["conflicts"].as_array().unwrap().len(), 4);
    assert!(
        project.path("a.txt").exists()
            && ["b.txt", "new.txt", "d.txt"].iter().all(|name| project.read(name) == "mine\n")
    );
}

#[test]
fn positions_follow_the_negotiated_encoding() {
    for encoding in ["utf-8", "utf-16"] {
        let project = Project::new(&[]);
        let mut editor = Editor::start_with(
            &project,
            json!({ "capabilities": { "general": { "positionEncodings": [encoding] } } }),
        );
        editor.open("a.txt", "😀漢 a\n😀漢 b");
        editor.type_over("a.txt", "b", "c");
        let run = editor.play(json!("Fix a.txt"), &[edit("a.txt", "😀漢 c", "😀漢 d")]);
        assert_eq!(
            editor.hunks(&run)[0]["range"]["end"]["character"],
            if encoding == "utf-8" { 9 } else { 5 }
        );
        editor.review("apply", &run, &[]);
        assert_eq!(editor.text("a.txt"), "😀漢 a\n😀漢 d");
    }
}

#[test]
fn a_file_is_one_file_however_its_uri_is_spelled() {
    let project = Project::new(&[("[é] 100%.txt", "disk\n")]);
    std::os::unix::fs::symlink(project.path(""), project.path("../link")).unwrap();
    let mut editor = Editor::start(&project);
    let uri = format!("file://{}/%5b%C3%A9] 100%25.txt", project.path("../link").display());
    editor.open_uri(&uri, "buffer\n");
    let run =
        editor.play(json!("Fix \"[é] 100%.txt\""), &[edit("[é] 100%.txt", "buffer", "BUFFER")]);
    assert_eq!(editor.hunks(&run)[0]["uri"], uri);
}
