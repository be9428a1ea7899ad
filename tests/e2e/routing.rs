//! Which mode and tier a prompt gets.

use crate::rig::*;
use crate::team::delegate;

const LARGE: &str = "Build a billing system from scratch: a backend API, an admin dashboard and a CLI, in parallel.";

fn route(editor: &mut Editor<'_>, project: &Project, prompt: &str) -> String {
    let started = editor.begin(json!(prompt));
    let call = project.model.next();
    let model = call.model().to_owned();
    let has_tools = call.body["tools"].is_array();
    call.calls(&[write("b.txt", "b\n"), finish()][..if has_tools { 2 } else { 0 }]);
    let run = editor.end(&started);
    format!("{} {model} {has_tools}", text(&run.of_type("route")[0]["verdict"]))
}

#[test]
fn the_words_and_the_checks_decide_and_the_users_rules_come_first() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    assert_eq!(route(&mut editor, &project, "Fix a.txt"), "change mid true");
    project.set("/checks", json!(["true"]));
    project.set("/routing/rules", json!([{ "phrases": ["secur*"], "tier": "t1" }, { "phrases": ["epic"], "verdict": "team" }]));
    for (prompt, expected) in [
        ("Fix a.txt", "change small true"),
        ("Fix a.txt but don't edit the tests", "change small true"),
        ("这个函数为什么这么慢？", "question mid true"),
        (LARGE, "team big true"),
        ("Fix the SECURITY hole", "change big true"),
        ("An epic", "team big true"),
    ] {
        assert_eq!(route(&mut editor, &project, prompt), expected, "{prompt}");
    }
}

#[test]
fn small_talk_takes_one_cheap_call_and_is_not_what_a_retry_repeats() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    let first = editor.begin(json!("Fix a.txt"));
    project.model.next().say("Done.");
    editor.end(&first);
    let started =
        editor.begin(json!({ "prompt": "Thanks a lot!", "sessionId": first["sessionId"] }));
    let call = project.model.next();
    assert_eq!(
        (call.model(), call.messages().len(), &call.body["tools"]),
        ("small", 2, &Value::Null)
    );
    call.say("Any time.");
    editor.end(&started);
    assert_has(editor.command(&first, "/why").0, "Taken as **chat**, for solo on T3");

    editor.command(&first, "/stronger");
    let call = project.model.next();
    assert_eq!((call.model(), call.task().lines().last()), ("big", Some("Fix a.txt")));
}

#[test]
fn a_single_agent_hands_a_large_job_to_t1_unless_the_mode_was_chosen() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    let hand_over = [call("hand_over", json!({ "reason": "It has three services." }))];
    let (results, _) =
        editor.results_of(json!({ "prompt": "Fix a.txt", "mode": "solo" }), &hand_over);
    assert_has(&results[0], "Do it yourself");

    let started = editor.begin(json!("Fix a.txt"));
    project.model.next().calls(&hand_over);
    let plan = project.model.next();
    assert_eq!(plan.model(), "big");
    ["Fix a.txt", "It has three services."].iter().for_each(|part| assert_has(plan.task(), part));
    plan.calls(&[delegate("A", &[("Task 1", "a.txt")], &[])]);
    project.model.next().calls(&[edit("a.txt", "a", "b"), finish()]);
    project.model.next().say("Done.");
    let run = editor.end(&started);
    assert_eq!((&run.of_type("route")[1]["mode"], editor.hunks(&run).len()), (&json!("team"), 1));
}

#[test]
fn the_top_agent_asks_the_user_and_decides_itself_if_nobody_is_there() {
    let project = Project::new(&[]);
    let ask = [call("ask_user", json!({ "question": "Tabs?", "options": ["Yes", "No"] }))];
    assert_has(&project.results_of("Go", &ask)[0], "Decide yourself");

    let mut editor = Editor::attended(&project);
    editor.begin(json!("Go"));
    project.model.next().calls(&ask);
    let question = editor.receive("cascade/approve");
    let asked = &question["params"];
    assert_eq!(
        [&asked["kind"], &asked["detail"], &asked["choices"][1]["label"]].map(text),
        ["question", "Tabs?", "No"]
    );
    editor.answer(&question, json!({ "decision": "once", "answer": "Two spaces" }));
    assert_eq!(project.model.next().results(), ["The user answers: Two spaces"]);
}
