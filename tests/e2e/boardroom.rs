//! Plans that wait for the user, and previews.

use crate::rig::*;
use crate::team::{begin, delegate, project};

fn propose(project: &Project, task: &str) {
    project.model.next().calls(&[delegate("A", &[(task, "b.py")], &[])]);
}

/// The worker's call and T1's review. Returns what T1 was told.
fn carry_out(project: &Project, task: &str) -> String {
    let worker = project.model.next();
    assert_eq!(worker.task().lines().last(), Some(task));
    worker.calls(&[edit("b.py", "0", "1"), finish()]);
    let review = project.model.next();
    let told = review.results().concat();
    review.say("Done.");
    told
}

#[test]
fn a_plan_is_reviewed_steered_edited_and_then_carried_out() {
    let project = project();
    project.configure(json!({ "planApproval": "always", "planReviewer": "mid" }));
    let mut editor = Editor::attended(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[delegate("A", &[], &["Nobody"])]);
    let again = project.model.next();
    assert_has(&again.results()[0], "\"Nobody\", which is no title");
    again.calls(&[delegate("A", &[("Task 1", "b.py")], &[])]);
    project.model.next().say("It has no tests.");
    let question = editor.receive("cascade/approve");
    ["1 manager · 1 worker", "Task 1", "Files: b.py", "It has no tests."]
        .iter()
        .for_each(|part| assert_has(text(&question["params"]["detail"]), part));
    assert!(project.model.is_idle());

    editor.answer(&question, json!({ "decision": "deny", "reason": "Add tests" }));
    let again = project.model.next();
    assert_has(&again.results()[0], "says: Add tests");
    again.calls(&[delegate("A", &[("Task 2", "b.py")], &[])]);
    project.model.next().refuse(400, "Down");
    let question = editor.receive("cascade/approve");
    let mut sections = question["params"]["plan"]["sections"].clone();
    sections[0]["workers"][0]["task"] = json!("My own task");
    editor.answer(&question, json!({ "decision": "once", "sections": sections }));
    assert_has(carry_out(&project, "My own task"), "The user changed the plan");
    assert_has(editor.end(&started).warnings(), "The plan was not reviewed");
}

#[test]
fn with_complex_only_a_large_plan_waits_and_refusing_it_starts_nothing() {
    let project = project();
    let price = json!({ "inputUsd": 1, "outputUsd": 5 });
    project.configure(json!({ "planApproval": "complex", "modelInfo": { "big": price, "mid": price, "small": price } }));
    let mut editor = Editor::attended(&project);
    let started = begin(&mut editor);
    propose(&project, "Task 1");
    carry_out(&project, "Task 1");
    editor.end(&started);

    let started = begin(&mut editor);
    let [a, b, c] = ["A", "B", "C"].map(|title| delegate(title, &[], &[]));
    project.model.next().calls(&[a, b, read("b.py"), c]);
    let question = editor.receive("cascade/approve");
    editor.answer(&question, json!({ "decision": "deny", "reason": "Less" }));
    propose(&project, "Task 1");
    assert!(editor.decide("deny")["plan"]["estimatedCostUsd"].as_f64() > Some(0.0));
    let finished = editor.end(&started).finished;
    assert!(
        finished["status"] == "cancelled"
            && finished["retryTier"].is_null()
            && project.model.is_idle()
    );
}

#[test]
fn headless_it_prints_the_plan_and_stops_until_told_to_go_on() {
    let project = project();
    project.set("/planApproval", json!("always"));
    let child = project.spawn(&["run", "--mode", "team", "Fix it all"]);
    propose(&project, "Task 1");
    let output = Output::of(child);
    assert_has(&output.stdout, "Task 1");
    assert_has(&output.stderr, "--approve-plan");
    assert!(!output.ok && project.model.is_idle());

    let child = project.spawn(&["continue", "--approve-plan", "--apply"]);
    carry_out(&project, "Task 1");
    assert!(Output::of(child).ok && project.read("b.py") == "B = 1\n");
}

#[test]
fn a_teams_preview_is_redone_by_replan_and_carried_out_by_continue() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!({ "prompt": "Fix it all", "mode": "team", "plan": true }));
    propose(&project, "Task 1");
    assert_has(text(&editor.end(&started).finished["answer"]), "Task 1");
    let again = editor.command(&started, "/replan Think smaller").1;
    let plan = project.model.next();
    assert_has(&plan.raw, "Think smaller");
    plan.calls(&[delegate("A", &[("Task 2", "b.py")], &[])]);
    assert!(editor.end(&again).proposal.is_null());

    let going = editor.command(&started, "/continue").1;
    carry_out(&project, "Task 2");
    let run = editor.end(&going);
    assert_eq!(editor.hunks(&run).len(), 1);
}

#[test]
fn a_single_agents_preview_cannot_edit_and_is_carried_out_on_its_tier() {
    let project = project();
    project.configure(json!({ "checks": ["true"], "routing": { "rules": [{ "phrases": ["login"], "tier": "t1" }] } }));
    let mut editor = Editor::start(&project);
    let started = editor.command(&Value::Null, "/plan Fix the login").1;
    let call = project.model.next();
    assert!(call.tool_names().iter().all(|name| !name.contains("edit") && *name != "shell"));
    call.say("1. Set B to 1.");
    editor.end(&started);
    editor.command(&started, "/continue");
    let call = project.model.next();
    assert_has(&call.raw, "1. Set B to 1.");
    assert!(call.model() == "big" && call.tool_names().contains(&"shell"));
}

#[test]
fn a_section_that_a_rule_refuses_holds_up_nothing() {
    let project = project();
    project.configure(
        json!({ "planApproval": "complex", "permissions": { "deny": ["delegate(Docs)"] } }),
    );
    let mut editor = Editor::attended(&project);
    begin(&mut editor);
    project.model.next().calls(&[delegate("Code", &[], &["Docs"]), delegate("Docs", &[], &[])]);
    let results = project.model.next().results();
    assert_has(&results[0], "did not start");
    assert_has(&results[1], "A rule forbids");
}

#[test]
fn the_users_edits_to_a_plan_outlast_a_stop() {
    let project = project();
    project.set("/planApproval", json!("always"));
    let mut editor = Editor::attended(&project);
    let started = begin(&mut editor);
    propose(&project, "Task 1");
    let question = editor.receive("cascade/approve");
    editor.answer(&question, json!({ "decision": "once", "sections": [delegate("Mine", &[("My task", "b.py")], &[]).1] }));
    let _held = project.model.next();
    editor.request("cascade/cancel", json!({ "runId": started["runId"] }));
    editor.end(&started);
    editor.command(&started, "/continue");
    carry_out(&project, "My task");
}
