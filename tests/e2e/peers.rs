//! Workers that talk to each other, and ask for more of their kind.

use crate::rig::*;
use crate::team::{begin, delegate, project};

fn peer(arguments: Value) -> (&'static str, Value) {
    call("peer", arguments)
}

#[test]
fn messages_arrive_at_the_next_step_and_claims_are_advice() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[delegate("A", &[("Task 1", "a.py"), ("Task 2", "b.py")], &[])]);
    let [one, two] = project.model.together();
    one.calls(&[
        peer(json!({ "action": "claim", "path": "b.py" })),
        peer(json!({ "action": "send", "to": "task 2", "text": "Use\nsix" })),
        peer(json!({ "action": "broadcast", "text": "Nearly there" })),
        peer(json!({ "action": "send", "to": "Nobody", "text": "Hello" })),
    ]);
    let one = project.model.next();
    assert_has(&one.results()[3], "still at work are: \"Task 2\"");
    two.calls(&[peer(json!({ "action": "claim", "path": "./b.py" }))]);
    let two = project.model.next();
    ["has claimed b.py", "Use\\nsix", "Nearly there"]
        .iter()
        .for_each(|part| assert_has(&two.raw, part));
    two.calls(&[edit("b.py", "0", "6"), finish()]);
    one.say("Done.");
    project.model.next().say("Done.");
    assert_eq!(editor.end(&started).of_type("peer").len(), 4);
    let comms = editor.command(&started, "/comms").0;
    ["Task 1 claims b.py", "Task 1 to task 2: Use six", "Task 2 wants b.py"]
        .iter()
        .for_each(|part| assert_has(&comms, part));
}

#[test]
fn a_barrier_shares_edits_and_opens_even_when_workers_take_turns_or_never_come() {
    for execution in ["parallel", "sequential"] {
        let project = project();
        project.set("/t3Execution", json!(execution));
        let mut editor = Editor::start(&project);
        let started = begin(&mut editor);
        project.model.next().calls(&[delegate(
            "A",
            &[("Task 1", "a.py"), ("Task 2", "b.py"), ("Task 3", "b.py")],
            &[],
        )]);
        let barrier = peer(json!({ "action": "barrier" }));
        let mut seen = Vec::new();
        for _ in 0..6 {
            let call = project.model.next();
            let task =
                call.messages()[1]["content"].as_str().unwrap().lines().last().unwrap().to_owned();
            match (&*task, call.messages().len()) {
                ("Task 1", 2) => call.calls(std::slice::from_ref(&barrier)),
                ("Task 1", 4) => call.calls(&[read("c.py")]),
                ("Task 2", 2) => call.calls(&[write("c.py", "C = 9\n"), barrier.clone()]),
                _ => {
                    seen.extend(call.results());
                    call.say("Done.");
                }
            }
        }
        assert_has(seen.concat(), "C = 9");
        project.model.next().say("Done.");
        let run = editor.end(&started);
        assert_eq!((editor.hunks(&run).len(), run.of_type("drift").len()), (1, 0), "{execution}");
    }
}

#[test]
fn a_worker_gets_siblings_up_to_the_limit_and_they_get_none() {
    let project = project();
    project.configure(json!({ "maxRequestedWorkers": 1, "t3Execution": "sequential" }));
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[delegate("A", &[("Task 1", "a.py")], &[])]);
    let request = |count| {
        call(
            "request_workers",
            json!({ "workers": vec![json!({ "title": "Aide", "task": "Help", "files": ["b.py"] }); count] }),
        )
    };
    project.model.next().calls(&[request(2)]);
    let asker = project.model.next();
    assert_has(&asker.results()[0], "can have 1 more worker");
    asker.calls(&[request(1)]);
    project.model.next().calls(&[request(1)]);
    let aide = project.model.next();
    assert_has(&aide.results()[0], "cannot ask for more");
    aide.calls(&[edit("b.py", "0", "1"), finish()]);
    let asker = project.model.next();
    assert_has(&asker.results()[0], "+B = 1");
    asker.say("Done.");
    project.model.next().say("Done.");
    let run = editor.end(&started);
    let agents = run.of_type("agent");
    let parent =
        |title: &str| &agents.iter().find(|agent| agent["title"] == title).unwrap()["parentId"];
    assert_eq!((parent("Aide"), editor.hunks(&run).len()), (parent("Task 1"), 1));
}
