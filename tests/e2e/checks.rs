//! The project's checks on the draft, and what follows from their results.

use crate::rig::*;

/// Each line of `tests.txt` is a test, which passes if `code.txt` has that line.
const RUNNER: &str = "echo ran >> /dev/stderr; status=0\nwhile read name; do grep -qx $name code.txt && echo \"ok $name\" || { echo \"FAILED $name\"; status=1; }; done < tests.txt\nexit $status\n";

fn project(code: &str, tests: &str) -> Project {
    let project = Project::new(&[("run.sh", RUNNER), ("code.txt", code), ("tests.txt", tests)]);
    project.set("/checks", json!(["bash run.sh"]));
    project
}

#[test]
fn a_failure_goes_back_to_the_agent_until_it_passes() {
    let project = project("one\n", "one\n");
    let mut editor = Editor::start(&project);
    editor.open("tests.txt", "one\nunsaved\n");
    editor.open("code.txt", "one\nunsaved\n");
    let started = editor.begin(json!("Fix code.txt"));
    project.model.next().calls(&[edit("code.txt", "unsaved", "broken"), finish()]);
    let call = project.model.next();
    assert_has(
        call.task(),
        "The check `bash run.sh` failed (exit code 1):\n```\nran\nok one\nFAILED unsaved\n```",
    );
    call.calls(&[edit("code.txt", "broken", "unsaved\nmore"), finish()]);
    let run = editor.end(&started);
    assert_eq!((&*run.verdicts(), &*editor.states(&run)), ("passed", "pending"));
    assert_eq!(editor.hunks(&run)[0]["newText"], "more\n");
}

#[test]
fn a_failing_test_that_the_user_names_is_looped_on() {
    let project = project("x\n", "wanted\n");
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix the failing test in code.txt"));
    for (old, new) in [("x", "y"), ("y", "z"), ("z", "wanted")] {
        project.model.next().calls(&[edit("code.txt", old, new), finish()]);
    }
    assert_eq!(editor.end(&started).verdicts(), "passed");
}

#[test]
fn an_old_failure_is_reported_once_and_does_not_hide_a_new_one() {
    let project = project("one\ntwo\n", "old\none\n");
    project.set("/routing/escalate", json!(false));
    for (changed, verdict, is_ok) in [
        ("two", "Nothing in it looks new", true),
        ("one", "This looks new:\n```\nFAILED one", false),
    ] {
        let child = project.spawn(&["run", "--json", "Fix code.txt"]);
        project.model.next().calls(&[edit("code.txt", changed, "changed"), finish()]);
        let call = project.model.next();
        ["It also fails without your changes", verdict]
            .iter()
            .for_each(|part| assert_has(call.task(), part));
        call.say("That one is not mine.");
        let output = Output::of(child);
        assert_has(
            output.stdout.lines().last().unwrap(),
            if is_ok { "\"failedBefore\"" } else { "\"status\":\"failed\"" },
        );
        assert!(output.ok == is_ok && project.model.is_idle());
    }
}

#[test]
fn a_baseline_runs_only_after_a_failure_and_only_once() {
    let project = Project::new(&[("a.txt", "good\n")]);
    project.set("/checks", json!(["cat a.txt >> $XDG_CACHE_HOME/seen; grep -q good a.txt"]));
    let mut editor = Editor::start(&project);
    editor.play(json!("Fix a.txt"), &[edit("a.txt", "good", "good 1")]);
    let started = editor.begin(json!("Fix a.txt"));
    for (old, new) in [("good", "bad 1"), ("1", "2"), ("bad", "good")] {
        project.model.next().calls(&[edit("a.txt", old, new), finish()]);
    }
    editor.end(&started);
    assert_eq!(
        project.sh("cat ../home/cascade/shadows/*/*/cache/seen"),
        "good 1\nbad 1\ngood\nbad 2\ngood 2\n"
    );
}

#[test]
fn checks_run_for_the_paths_that_changed_within_their_time_and_long_output_is_trimmed() {
    let project = Project::new(&[("web/a.txt", "a\n")]);
    project.set("/routing/escalate", json!(false));
    let noisy = "seq 20000; echo 'error: the cause'; seq 20000; test ! -e web/new.txt";
    project.set("/checks", json!([{ "command": "false", "paths": ["api/**"] }, { "command": noisy, "paths": ["web"] }, { "command": "test ! -e web/new.txt || sleep 600", "timeoutS": 1 }]));
    let mut editor = Editor::start(&project);
    assert_eq!(editor.play(json!("Look"), &[]).verdicts(), "");
    let started = editor.begin(json!("Add"));
    project.model.next().calls(&[write("web/new.txt", "x\n"), finish()]);
    let call = project.model.next();
    assert!(call.task().len() < 9000);
    ["20000\nerror: the cause\n1\n", "time limit of 1 s"]
        .iter()
        .for_each(|part| assert_has(call.task(), part));
    call.say("No idea.");
    assert_eq!(editor.end(&started).verdicts(), "failed failed");
}

#[test]
fn hunks_can_be_reviewed_while_checks_run_and_checks_can_be_skipped() {
    let project = Project::new(&[("a.txt", "old\n")]);
    project.set("/checks", json!(["sleep 600"]));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix a.txt"));
    project.model.next().calls(&[edit("a.txt", "old", "new"), finish()]);
    editor.wait_for(|message| message["params"]["type"] == "check");
    let proposal = editor.receive("cascade/proposal/changed")["params"].take();
    assert_eq!(
        editor.request("cascade/proposal/get", proposal.clone())["checks"][0]["status"],
        "running"
    );
    editor.request("cascade/proposal/apply", proposal);
    editor.request("cascade/checks/skip", json!({ "runId": started["runId"] }));
    let run = editor.end(&started);
    assert_eq!(
        (text(&run.finished["status"]), &*run.verdicts(), &*editor.states(&run)),
        ("done", "skipped", "applied")
    );
}

#[test]
fn a_result_is_stale_just_while_the_text_differs_from_what_was_tested() {
    let project = project("one\n-\ntwo\n", "one\n");
    let mut editor = Editor::start(&project);
    editor.open("code.txt", "one\n-\ntwo\n");
    let run = editor.play(json!("Fix code.txt"), &[write("code.txt", "zero\none\n-\n2\n")]);
    let is_stale = |editor: &mut Editor<'_>| editor.checks(&run)[0]["stale"] == true;
    editor.review("apply", &run, &[0]);
    project.write("code.txt", editor.text("code.txt"));
    editor.open("tests.txt", "one\n");
    assert!(!is_stale(&mut editor));

    editor.discard("cascade/proposal/changed");
    editor.type_over("tests.txt", "one", "one!");
    editor.receive("cascade/proposal/changed");
    assert!(is_stale(&mut editor));
    editor.type_over("tests.txt", "!", "");
    assert!(!is_stale(&mut editor));
    project.write("run.sh", "exit 1\n");
    assert!(is_stale(&mut editor) && project.model.is_idle());
}

#[test]
fn checks_can_be_run_again_on_chosen_hunks_and_say_when_tests_changed() {
    let project = project("old\n", "old\n");
    let mut editor = Editor::start(&project);
    let run = editor.play(
        json!("Rename in code.txt tests.txt"),
        &[edit("code.txt", "old", "new"), edit("tests.txt", "old", "new")],
    );
    assert_eq!(
        (&*run.verdicts(), &editor.checks(&run)[0]["changedTests"]),
        ("passed", &json!(["tests.txt"]))
    );
    let started = editor.review("check", &run, &[0]);
    assert_eq!(editor.end(&started).verdicts(), "failed");
    let check = editor.checks(&run)[0].take();
    assert_eq!(check["hunks"], json!([editor.hunks(&run)[0]["id"]]));
    assert_eq!(
        (&check["stale"], &check["changedTests"], &*editor.states(&run)),
        (&json!(false), &json!([]), "pending pending")
    );
}

#[test]
fn a_change_that_the_watcher_misses_does_not_pass_for_tested() {
    let project = project("one\n", "one\n");
    project.sh("touch -d '1 hour ago' *; ln tests.txt ../hard-link");
    let mut editor = Editor::start(&project);
    assert_eq!(editor.play(json!("Add"), &[write("new.txt", "1\n")]).verdicts(), "passed");
    project.sh("echo missed >> ../hard-link");
    let started = editor.begin(json!("Add"));
    project.model.next().calls(&[write("new.txt", "2\n"), finish()]);
    let call = project.model.next();
    assert_has(call.task(), "FAILED missed");
    call.say("Not mine.");
    assert_eq!(editor.end(&started).verdicts(), "failedBefore");
}

#[test]
fn what_an_earlier_command_left_behind_cannot_make_a_check_pass() {
    let project =
        Project::at_level("auto", &[(".gitignore", "*.conf\n"), ("local.conf", "users\n")]);
    project.set("/checks", json!(["test ! -e blob -a ! -e new.conf -a ! -e empty && grep users local.conf && git ls-files | grep a.txt"]));
    let run = Editor::start(&project).play(
        json!("Go"),
        &[
            shell("head -c 9 /dev/zero > blob; echo mine | tee new.conf > local.conf; mkdir empty; echo x > a.txt"),
            shell("test -e blob"),
        ],
    );
    assert_eq!(run.verdicts(), "passed");
}

#[test]
fn a_withdrawn_edit_in_a_build_folder_does_not_linger() {
    let project = Project::at_level("auto", &[("Cargo.toml", ""), ("target/t.txt", "users\n")]);
    project.play(
        &["run", "See target/t.txt"],
        &[edit("target/t.txt", "users", "drafted"), shell("grep drafted target/t.txt")],
    );
    assert_lacks(&project.results_of("Go", &[shell("cat target/t.txt")])[0], "drafted");
}

#[test]
fn a_check_that_lacks_something_is_no_old_failure_and_nothing_is_written() {
    let project = Project::new(&[("../sibling/Cargo.toml", "")]);
    let sibling = project.path("../sibling").display().to_string();
    project.set("/checks", json!([format!("echo 'failed to read `{sibling}/Cargo.toml`'; echo; echo No such file or directory; false")]));
    let output = project.play(&["run", "--apply", "Go"], &[write("a.txt", "a\n")]);
    assert_has(output.stderr, &format!("put \"{sibling}\" in `sandbox.files`"));

    project.set("/checks", json!(["echo No module named pytest; false"]));
    let child = project.spawn(&["run", "--apply", "Go"]);
    project.model.next().calls(&[write("a.txt", "a\n"), finish()]);
    project.model.next().say("That is not mine.");
    assert_has(Output::of(child).stderr, "could not run: something that it needs is missing");
    assert!(!project.path("a.txt").exists());
}

#[test]
fn unconfined_checks_need_one_yes_and_a_pass_is_unverified() {
    let project = project("one\n", "one\n");
    project.set("/sandbox/level", json!("none"));
    let output = project.play(&["run", "Add"], &[write("new.txt", "x\n")]);
    assert!(!output.ok);
    assert_has(output.stderr, "--allow 'Unconfined(checks)'");

    let mut editor = Editor::attended(&project);
    let started = editor.begin(json!("Add"));
    project.model.next().calls(&[write("new.txt", "x\n"), finish()]);
    assert_has(text(&editor.decide("always")["title"]), "with no sandbox");
    assert_eq!(editor.end(&started).verdicts(), "unverified");
    assert_has(
        project.play(&["run", "--auto", "Add"], &[write("new.txt", "x\n")]).stderr,
        "No file was changed",
    );
}

#[test]
fn detected_checks_are_confirmed_once_and_are_those_of_the_changed_packages() {
    let files = [
        ("rust/Cargo.toml", ""),
        ("web app/package.json", r#"{"scripts": {"test": "x"}}"#),
        ("py/pyproject.toml", ""),
        ("py/tests/test_a.py", ""),
        ("go/go.mod", ""),
        ("untouched/Cargo.toml", ""),
        ("Makefile", "test:\n\ttrue\n"),
    ];
    let project = Project::new(&files);
    let mut editor = Editor::attended(&project);
    let started = editor.begin(json!("Go"));
    let changes = ["rust/src/a.rs", "web app/a.ts", "py/a.py", "go/a.go", "a.c"]
        .map(|path| write(path, "\n"));
    project.model.next().calls(&[&changes[..], &[finish()]].concat());
    let listed = "cd './web app' && npm test\ncd ./go && go test ./...\ncd ./py && python3 -m pytest -q\ncd ./rust && cargo test --no-fail-fast\nmake -k test\n\n";
    assert_has(text(&editor.decide("deny")["detail"]), listed);
    assert_eq!(editor.end(&started).verdicts(), "");

    let started = editor.begin(json!("Go"));
    project.model.next().calls(&[write("a.c", "\n"), finish()]);
    editor.decide("always");
    assert_eq!(editor.end(&started).verdicts(), "passed");
    assert_has(project.play(&["run", "Go"], &[write("a.c", "\n")]).stderr, "passed: make -k test");
}

#[test]
fn a_rewrite_that_fails_a_check_is_repaired_by_an_agent_with_tools() {
    let project = project("one\n", "one\n");
    let mut editor = Editor::start(&project);
    editor.open("code.txt", "one\n");
    let started = editor.begin(json!({ "prompt": "Add two", "mode": "rewrite", "selection": editor.select("code.txt", "one") }));
    project.model.next().say("two");
    let call = project.model.next();
    ["Add two", "FAILED one"].iter().for_each(|part| assert_has(call.task(), part));
    call.calls(&[edit("code.txt", "two", "one\ntwo"), finish()]);
    assert_eq!(editor.end(&started).verdicts(), "passed");
}

#[test]
fn a_tasks_own_check_is_permitted_like_any_command_and_runs_on_its_fork() {
    let project = Project::new(&[("a.txt", "old\n")]);
    let mut editor = Editor::attended(&project);
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    project.model.next().calls(&[call("delegate", json!({ "title": "A", "task": "Do A", "files": ["a.txt"], "check": "grep right a.txt" })), finish()]);
    project.model.next().calls(&[edit("a.txt", "old", "wrong"), finish()]);
    assert_has(text(&editor.decide("once")["detail"]), "grep right a.txt");
    project.model.next().calls(&[edit("a.txt", "wrong", "right"), finish()]);
    let run = editor.end(&started);
    assert_eq!(
        run.of_type("check").iter().map(|check| text(&check["status"])).collect::<Vec<_>>(),
        ["failed", "passed"]
    );
}

#[test]
fn apply_writes_nothing_that_fails_a_check() {
    let project = project("one\n", "one\n");
    let child = project.spawn(&["run", "--apply", "Fix code.txt"]);
    project.model.next().calls(&[edit("code.txt", "one", "two"), finish()]);
    (0..5).for_each(|_| project.model.next().say("I give up."));
    assert!(!Output::of(child).ok && project.read("code.txt") == "one\n");
}
