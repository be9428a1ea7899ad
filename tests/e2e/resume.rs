//! Steering a run, and continuing one that was stopped in any way.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::rig::*;
use crate::store::column;

fn part(title: &str) -> Value {
    json!({ "title": title, "task": format!("Write {title}"), "files": [] })
}

pub(crate) fn section(title: &str, workers: [&str; 2]) -> (&'static str, Value) {
    let mut section = part(title);
    section["workers"] = json!(workers.map(part));
    call("delegate", section)
}

#[test]
fn a_steer_reaches_each_agent_at_its_next_step_and_none_is_lost_at_the_end() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    project.model.next().calls(&[section("S", ["x", "y"])]);
    let [x, y] = project.model.together();
    let steer = |prompt: &str| json!({ "runId": started["runId"], "prompt": prompt });
    editor.request("cascade/steer", steer("Use tabs"));
    x.calls(&[read("a.txt")]);
    y.say("Done.");
    for call in project.model.together::<2>() {
        assert!(call.task().ends_with("the user added: Use tabs"));
        call.say("Done.");
    }
    let planner = project.model.next();
    assert_has(planner.task(), "Use tabs");
    editor.request("cascade/steer", steer("And sort them"));
    planner.say("Done.");
    let planner = project.model.next();
    assert_eq!(planner.raw.matches("Use tabs").count(), 1);
    planner.say("Sorted.");
    assert_eq!(editor.end(&started).finished["answer"], "Sorted.");
    assert_has(editor.refusal("cascade/steer", steer("Late")), "has ended");
}

#[test]
fn a_steer_that_a_cancel_overtook_goes_with_whatever_comes_next() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    for (method, prompt) in [("cascade/continue", None), ("cascade/run", Some("Next"))] {
        let started = editor.begin(json!("Go"));
        let _unanswered = project.model.next();
        editor.request("cascade/steer", json!({ "runId": started["runId"], "prompt": "Use tabs" }));
        editor.request("cascade/cancel", started.clone());
        editor.end(&started);
        editor.request(method, json!({ "sessionId": started["sessionId"], "prompt": prompt }));
        assert_has(project.model.next().task(), "Use tabs");
    }
}

#[test]
fn a_team_goes_on_after_a_cancel_and_an_outage_and_asks_nothing_twice() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    let mut later = part("z");
    later["after"] = json!(["S"]);
    project.model.next().calls(&[section("S", ["x", "y"]), call("delegate", later)]);
    let [x, y] = project.model.together();
    x.calls(&[write("x.txt", "x\n"), finish()]);
    y.calls(&[write("y.txt", "y\n")]);
    let _unanswered = project.model.next();
    editor.wait_for(|message| {
        message["params"]["title"] == "x" && message["params"]["state"] == "done"
    });
    editor.request("cascade/cancel", started.clone());
    let cancelled = editor.end(&started);
    assert_eq!(editor.states(&cancelled), "pending pending");

    let again = editor.request("cascade/continue", started.clone());
    ["small", "mid", "big"].into_iter().for_each(|model| {
        let call = project.model.next();
        assert_eq!(call.model(), model);
        call.refuse(400, "Not now");
    });
    assert_eq!(editor.end(&again).finished["status"], "failed");

    let again = editor.command(&started, "/continue").1;
    let y = project.model.next();
    assert!(y.task().ends_with("Write y") && y.results()[0].contains("y.txt"));
    y.say("Done.");
    let z = project.model.next();
    assert!(z.task().ends_with("Write z"));
    z.calls(&[write("z.txt", "z\n"), finish()]);
    let planner = project.model.next();
    assert_has(&planner.results()[0], "Before the run was interrupted, it changed x.txt, y.txt");
    planner.say("All three.");
    let run = editor.end(&again);
    assert_eq!(
        (editor.states(&run).as_str(), &run.finished["receipt"]["calls"]),
        ("pending pending pending", &json!(3))
    );
    assert_has(editor.refusal("cascade/continue", started.clone()), "nothing to continue");

    // What the rewound turns did must not pass for done.
    editor.command(&started, "/rewind 1");
    editor.request("cascade/continue", started);
    assert!(project.model.next().task().ends_with("Write y"));
}

#[test]
fn a_rewrite_goes_on_by_its_text_and_not_by_a_range_that_may_have_moved() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt", "one\ntwo\n");
    let started = editor.begin(
        json!({ "prompt": "Shout", "mode": "rewrite", "selection": editor.select("a.txt", "two") }),
    );
    project.model.next().refuse(400, "Not now");
    editor.end(&started);
    editor.type_over("a.txt", "one", "zero\none");
    let again = editor.request("cascade/continue", started);
    project.model.next().calls(&[edit("a.txt", "two", "TWO"), finish()]);
    let run = editor.end(&again);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.txt"), "zero\none\nTWO\n");
}

#[test]
fn the_edits_of_a_killed_run_are_offered_on_the_text_as_it_is_now() {
    let project = Project::new(&[("a.txt", "one\ntwo\nthree\n")]);
    let mut child = project.spawn(&["run", "--json", "Fix a.txt"]);
    project.model.next().calls(&[edit("a.txt", "one", "1"), edit("a.txt", "three", "3")]);
    let _unanswered = project.model.next();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    lines.map(Result::unwrap).filter(|line| line.contains("\"done\"")).nth(1);
    child.kill().and_then(|()| child.wait()).unwrap();
    project.write("a.txt", "zero\none\ntwo\nmine\n");
    assert_has(project.output(&["apply"]).stderr, "it has changed since the run");
    assert_eq!(project.read("a.txt"), "zero\n1\ntwo\nmine\n");
}

/// Answers by the conversation alone, so that it can be asked again. Each agent appends two lines
/// to its file, which shows if an edit is lost or made twice. Returns who asked for which step.
fn answer(call: Call) -> (String, usize) {
    let step = call.messages().iter().filter(|message| message["role"] == "assistant").count();
    let who = text(&call.messages()[1]["content"]).rsplit(' ').next().unwrap().to_owned();
    let file = format!("{who}.txt");
    match (who.as_str(), step) {
        ("team", 0) => call.calls(&[section("S", ["a", "b"]), section("T", ["c", "d"])]),
        ("team", _) => call.say("Done."),
        (_, 0) => call.calls(&[read(&file), edit(&file, "end", "first\nend")]),
        (_, 1) => call.calls(&[edit(&file, "end", "second\nend"), finish()]),
        _ => panic!("{}", call.raw),
    }
    (who, step)
}

fn survive_a_kill(is_team: bool, random: &mut TestRng) {
    let names: &[&str] = if is_team { &["a", "b", "c", "d"] } else { &["solo"] };
    let project = Project::new(&[]);
    names.iter().for_each(|name| project.write(&format!("{name}.txt"), "end\n"));
    let (events, spins) =
        (random.next_u32() % if is_team { 64 } else { 14 }, random.next_u32() % 200_000);
    let is_over = AtomicBool::new(false);
    let (model, project) = project.split();
    let (told, asked) = std::thread::scope(|scope| {
        let is_over = &is_over;
        let answering = scope.spawn(move || {
            let mut asked = HashMap::<_, usize>::new();
            while !is_over.load(Ordering::Relaxed) {
                model
                    .next_within(Duration::from_millis(5))
                    .into_iter()
                    .for_each(|call| *asked.entry(answer(call)).or_default() += 1);
            }
            asked
        });
        let _end = OnDrop(|| is_over.store(true, Ordering::Relaxed));
        let mut editor = Editor::start(&project);
        let started = editor.begin(if is_team {
            json!({ "prompt": "Lead the team", "mode": "team" })
        } else {
            json!("Work solo")
        });
        let mut told = Vec::new();
        while told.len() <= events as usize
            && told.last().is_none_or(|event: &Value| event["type"] != "finished")
        {
            told.push(editor.receive("cascade/event")["params"].take());
        }
        (0..spins).for_each(|_| std::hint::spin_loop());
        told.extend(editor.kill());

        let logged = Vec::from_iter(
            column(&project, "SELECT data FROM log WHERE thread IS NULL")
                .iter()
                .map(|data| serde_json::from_str::<Value>(data).unwrap()),
        );
        told.iter()
            .filter(|event| event["type"] != "text")
            .for_each(|event| assert!(logged.contains(event), "{event} was lost"));
        let mut editor = Editor::start(&project);
        if editor.request("cascade/session/get", started.clone())["turns"][0]["status"] != "done" {
            let again = editor.request("cascade/continue", started);
            assert_eq!(editor.end(&again).finished["status"], "done");
        }
        drop(_end);
        (told, answering.join().unwrap())
    });
    assert!(project.output(&["apply"]).ok);
    names
        .iter()
        .for_each(|name| assert_eq!(project.read(&format!("{name}.txt")), "first\nsecond\nend\n"));

    let mut finished = HashMap::<_, usize>::new();
    for usage in told.iter().filter(|event| event["type"] == "usage") {
        let agent = told
            .iter()
            .find(|event| event["type"] == "agent" && event["agentId"] == usage["agentId"])
            .unwrap();
        let who = match text(&agent["title"]) {
            "Plan" => "team",
            "Work" => "solo",
            title => title,
        };
        let step = finished.entry(who).or_default();
        assert_eq!(asked[&(who.to_owned(), *step)], 1, "{who} paid again for step {step}");
        *step += 1;
    }
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn survive_100_kills(is_team: bool) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[6; 32]);
    for point in 0..100 {
        eprintln!("kill point {point}");
        survive_a_kill(is_team, &mut random);
    }
}

#[test]
fn a_solo_run_survives_a_kill_at_any_point() {
    survive_100_kills(false);
}

#[test]
fn a_team_run_survives_a_kill_at_any_point() {
    survive_100_kills(true);
}
