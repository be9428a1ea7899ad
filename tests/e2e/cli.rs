//! `cascade run` and `cascade apply`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::rig::*;

fn word_after<'a>(text: &'a str, before: &str) -> &'a str {
    text.rsplit_once(before).unwrap().1.split_whitespace().next().unwrap()
}

#[test]
fn run_prints_the_answer_and_a_diff_that_git_applies_and_writes_nothing() {
    let project = Project::new(&[
        ("a.txt", "\u{feff}o\rne\r\ntwo"),
        ("gone.txt", "gone\n"),
        ("old name.txt", "1\n2\n"),
    ]);
    let calls = [
        edit("a.txt", "two", "2"),
        call(
            "file_write",
            json!({ "path": "bin/new.sh", "content": "true\n", "executable": true }),
        ),
        call("file_delete", json!({ "path": "gone.txt" })),
        call("file_move", json!({ "path": "old name.txt", "to": "new name.txt" })),
    ];
    let output = project.play(&["run", "Fix a.txt"], &calls);
    assert!(
        output.ok && output.stdout.starts_with("All done.\n\ndiff --git a/a.txt b/a.txt\n"),
        "{}",
        output.stdout
    );
    ["file_edit a.txt", "1 call · 0% cached", "cost unknown", "cascade apply p-"]
        .iter()
        .for_each(|part| assert_has(&output.stderr, part));
    assert_eq!(project.read("a.txt"), "\u{feff}o\rne\r\ntwo");

    project.write("../out.diff", &output.stdout);
    let git = Command::new("git")
        .args(["apply", "../out.diff"])
        .current_dir(project.path(""))
        .env("HOME", project.path("../home"))
        .output()
        .unwrap();
    assert!(git.status.success(), "{git:?}");
    assert_eq!(
        ["a.txt", "bin/new.sh", "new name.txt"].map(|name| project.read(name)),
        ["\u{feff}o\rne\r\n2", "true\n", "1\n2\n"]
    );
}

#[test]
fn json_prints_one_event_a_line_and_a_failure_exits_nonzero() {
    let project = Project::new(&[]);
    let child = project.spawn(&["run", "--json", "--apply", "Go"]);
    project.model.next().calls(&[write("a.txt", "a\n")]);
    project.model.next().respond(500, "down");
    let output = Output::of(child);
    let events: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&events[0]["type"], &events.last().unwrap()["status"]),
        (&json!("route"), &json!("failed"))
    );
    assert!(!output.ok && !project.path("a.txt").exists());
    assert!(
        project.output(&["apply", text(&events.last().unwrap()["proposalId"])]).ok
            && project.path("a.txt").exists()
    );
}

#[test]
fn apply_keeps_modes_and_writes_through_links() {
    let project = Project::new(&[("real/run.sh", "echo old\n"), ("from.sh", "true\n")]);
    symlink("real/run.sh", project.path("link.sh")).unwrap();
    for name in ["real/run.sh", "from.sh"] {
        std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(0o750)).unwrap();
    }
    let calls = [
        edit("link.sh", "old", "new"),
        call("file_move", json!({ "path": "from.sh", "to": "sub/to.sh" })),
    ];
    assert!(project.play(&["run", "--apply", "Fix link.sh"], &calls).ok);
    assert!(project.path("link.sh").is_symlink() && !project.path("from.sh").exists());
    assert_eq!(project.read("real/run.sh"), "echo new\n");
    assert_eq!(
        ["real/run.sh", "sub/to.sh"].map(|name| project
            .path(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777),
        [0o750; 2]
    );
}

#[test]
fn apply_rebases_skips_conflicts_and_is_harmless_twice() {
    let project = Project::new(&[("a.txt", "one\ntwo\nthree\nfour\n")]);
    project
        .play(&["run", "Fix a.txt"], &[edit("a.txt", "one", "1\n1b"), edit("a.txt", "four", "4")]);
    project.write("a.txt", "zero\none\ntwo\nthree\nmine\n");
    for _ in 0..2 {
        let output = project.output(&["apply"]);
        assert!(!output.ok);
        assert_has(output.stderr, "a.txt:6: it has changed since the run");
        assert_eq!(project.read("a.txt"), "zero\n1\n1b\ntwo\nthree\nmine\n");
    }
}

#[test]
fn an_apply_that_is_killed_leaves_all_or_nothing() {
    let names: Vec<_> = (0..400).map(|n| format!("f{n:03}.py")).collect();
    let project =
        Project::new(&names.iter().map(|name| (name.as_str(), "old = 1\n")).collect::<Vec<_>>());
    project.play(
        &["run", "Rename"],
        &[call("rename_symbol", json!({ "name": "old", "new_name": "new" }))],
    );
    let mut child = project.spawn(&["apply"]);
    while project.read(&names[0]) == "old = 1\n" {
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();

    // Any later command puts it right.
    project.output(&["trust"]);
    let first = project.read(&names[0]);
    assert!(names.iter().all(|name| project.read(name) == first));
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), names.len());
    assert!(
        project.output(&["apply"]).ok && names.iter().all(|name| project.read(name) == "new = 1\n")
    );
}

#[test]
fn a_session_goes_on_in_another_process() {
    let project = Project::new(&[("a.txt", "one\ntwo\nthree\n")]);
    let first = project.play(&["run", "Fix a.txt"], &[edit("a.txt", "one", "1")]);
    let session = word_after(&first.stderr, "session ");
    let elsewhere = project.path("../home").display().to_string();
    assert_has(
        project.output(&["run", "--session", session, "-w", &elsewhere, "More"]).stderr,
        "that session belongs to",
    );
    assert!(
        project
            .play(
                &["run", "--session", session, "--apply", "More"],
                &[edit("a.txt", "1\ntwo\nthree", "1\ntwo\n3")]
            )
            .ok
    );
    assert_eq!(project.read("a.txt"), "1\ntwo\n3\n");
}

#[test]
fn ctrl_c_cancels_and_still_shows_the_work() {
    let project = Project::new(&[]);
    let child = project.spawn(&["run", "--apply", "Go"]);
    project.model.next().calls(&[write("a.txt", "so far\n")]);
    let _hanging = project.model.next();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let output = Output::of(child);
    assert!(!output.ok && output.stdout.contains("+so far") && !project.path("a.txt").exists());
}

#[test]
fn escape_codes_from_a_model_are_shown_and_not_obeyed() {
    let project = Project::new(&[]);
    let child = project.command(&["run", "Go"]).env("CLICOLOR_FORCE", "1").spawn().unwrap();
    project.model.next().calls(&[read("\u{1b}]0;title\u{7}")]);
    project.model.next().say("Done.");
    assert_has(Output::of(child).stderr, "file_read \\u{1b}]0;title\\u{7}");
}
