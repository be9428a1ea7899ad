//! What happens to work that fails.

use crate::rig::*;

/// The check fails for each line with "bad".
fn project(text: &str) -> Project {
    let project = Project::new(&[("code.txt", text)]);
    project.set(
        "/checks",
        json!(["n=$(grep -c bad code.txt); echo \"error: code.txt: $n failed\"; test $n = 0"]),
    );
    project
}

fn attempt(project: &Project, model: &str, content: &str) -> String {
    let call = project.model.next();
    assert_eq!(call.model(), model, "{:?}", call.results());
    let raw = call.raw.clone();
    call.calls(&[write("code.txt", content), finish()]);
    raw
}

#[test]
fn a_failure_is_repaired_once_and_then_goes_up_with_the_diff_and_without_the_transcript() {
    let project = project("old\n");
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix code.txt"));
    attempt(&project, "small", "bad one\n");
    attempt(&project, "small", "bad two\n");
    let taken_over = attempt(&project, "mid", "good\n");
    ["Fix code.txt", "+bad two", "1 failed"].iter().for_each(|part| assert_has(&taken_over, part));
    assert_lacks(&taken_over, "bad one");
    let run = editor.end(&started);
    assert_eq!((&*run.verdicts(), text(&run.finished["retryTier"])), ("passed", "t1"));
    assert_eq!(editor.hunks(&run)[0]["author"]["tier"], "t2");
    let why = editor.command(&started, "/why").0;
    [
        "for solo on T3",
        "T3 is `openai-compatible:small`",
        "failed.",
        "escalated from T3 to T2",
        "passed.",
    ]
    .iter()
    .for_each(|part| assert_has(&why, part));
}

#[test]
fn when_t1_fails_too_the_user_gets_the_best_draft_and_the_cause() {
    let project = project("old\n");
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix code.txt"));
    for (model, faults) in
        [("small", 3), ("small", 1), ("mid", 4), ("mid", 5), ("big", 6), ("big", 2)]
    {
        attempt(
            &project,
            model,
            &String::from_iter((0..faults).map(|line| format!("bad {line}\n"))),
        );
    }
    let run = editor.end(&started);
    assert_eq!(run.verdicts(), "failed");
    ["the best draft", "error: code.txt: 1 failed"]
        .iter()
        .for_each(|part| assert_has(run.warnings(), part));
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("code.txt"), "bad 0\n");
}

#[test]
fn trying_in_vain_to_mend_an_old_failure_is_no_success() {
    let project = project("bad\n");
    let child = project.spawn(&["run", "--apply", "--tier", "t1", "Fix code.txt"]);
    attempt(&project, "big", "bad one\n");
    attempt(&project, "big", "bad two\n");
    let output = Output::of(child);
    assert_has(&output.stderr, "No tier could make the checks pass");
    assert!(!output.ok && project.read("code.txt") == "bad\n");
}

#[test]
fn a_t3_that_changes_nothing_is_taken_over() {
    let project = project("bad\n");
    let child = project.spawn(&["run", "--apply", "Fix code.txt"]);
    project.model.next().say("Done.");
    attempt(&project, "mid", "good\n");
    assert!(Output::of(child).ok && project.read("code.txt") == "good\n");
}

#[test]
fn a_workers_own_check_escalates_that_worker_alone() {
    let project = Project::new(&[("code.txt", "old\n")]);
    project.set("/permissions/allow", json!(["Bash(grep *)"]));
    let mut editor = Editor::start(&project);
    let started = crate::team::begin(&mut editor);
    project.model.next().calls(&[crate::team::delegate("A", &[], &[])]);
    let task = json!({ "title": "W", "task": "Mend it", "files": ["code.txt"], "check": "grep -q good code.txt" });
    project.model.next().calls(&[call("delegate", task)]);
    attempt(&project, "small", "one\n");
    attempt(&project, "small", "two\n");
    assert_has(attempt(&project, "mid", "good\n"), "Mend it");
    (0..2).for_each(|_| project.model.next().say("Done."));
    let run = editor.end(&started);
    assert_eq!(run.of_type("escalation").len(), 1);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("code.txt"), "good\n");
}

#[test]
fn a_retry_goes_a_tier_up_from_the_draft() {
    let project = project("old\n");
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix code.txt"));
    attempt(&project, "small", "fair\n");
    assert_eq!(editor.end(&started).finished["retryTier"], "t2");
    let again = editor.request("cascade/retry", json!({ "sessionId": started["sessionId"] }));
    let brief = attempt(&project, "mid", "fine\n");
    ["Fix code.txt", "+fair"].iter().for_each(|part| assert_has(&brief, part));
    let run = editor.end(&again);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("code.txt"), "fine\n");
}

#[test]
fn with_reflection_an_agent_reads_its_diff_once() {
    let project = project("old\n");
    project.set("/reflection", json!(true));
    let child = project.spawn(&["run", "--apply", "Fix code.txt"]);
    attempt(&project, "small", "fair\n");
    assert_has(attempt(&project, "small", "fine\n"), "+fair");
    assert!(Output::of(child).ok && project.read("code.txt") == "fine\n");
}

#[test]
fn going_back_to_a_better_draft_never_undoes_a_siblings_work() {
    let project = Project::new(&[("code.txt", "old\n")]);
    project.configure(json!({ "permissions": { "allow": ["Confined(*)", "Bash(*)"] }, "routing": { "escalate": false } }));
    let mut editor = Editor::start(&project);
    let started = crate::team::begin(&mut editor);
    project.model.next().calls(&[crate::team::delegate("A", &[], &[])]);
    let task = |title, check| {
        call(
            "delegate",
            json!({ "title": title, "task": title, "files": ["code.txt"], "check": check }),
        )
    };
    project
        .model
        .next()
        .calls(&[task("One", "cat code.txt; false"), task("Two", "no-such-program")]);
    let [one, two] = project.model.together();
    one.calls(&[write("code.txt", "1 failed\n"), finish()]);
    let repair = project.model.next();
    two.calls(&[write("other.txt", "kept\n"), finish()]);
    repair.calls(&[call("peer", json!({ "action": "barrier" }))]);
    attempt(&project, "small", "5 failed\n");
    attempt(&project, "small", "6 failed\n");
    let manager = project.model.next();
    assert_has(&manager.results()[1], "could not run");
    manager.say("Done.");
    project.model.next().say("Done.");
    let run = editor.end(&started);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("other.txt"), "kept\n");
}

#[test]
fn a_hand_over_during_a_repair_goes_straight_to_the_planner() {
    let project = project("old\n");
    let mut editor = Editor::start(&project);
    editor.begin(json!("Fix code.txt"));
    attempt(&project, "small", "bad\n");
    project.model.next().calls(&[call("hand_over", json!({ "reason": "Too large." }))]);
    assert!(project.model.next().tool_names().contains(&"delegate"));
}
