//! T1, its managers and their workers.

use crate::rig::*;

pub(crate) fn delegate(
    title: &str,
    workers: &[(&str, &str)],
    after: &[&str],
) -> (&'static str, Value) {
    let workers: Vec<_> = workers
        .iter()
        .map(|(task, file)| json!({ "title": task, "task": task, "files": [file] }))
        .collect();
    call(
        "delegate",
        json!({ "title": title, "task": format!("Do {title}"), "files": [], "after": after, "workers": workers }),
    )
}

pub(crate) fn project() -> Project {
    Project::new(&[
        ("a.py", "def one():\n    return 0\n\n\ndef two():\n    return 0\n"),
        ("b.py", "B = 0\n"),
    ])
}

pub(crate) fn begin(editor: &mut Editor<'_>) -> Value {
    editor.begin(json!({ "prompt": "Fix it all", "mode": "team" }))
}

#[test]
fn named_workers_run_at_once_on_forks_that_merge() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    let plan = project.model.next();
    assert_eq!(plan.body["model"], "big");
    assert_has(plan.task(), "a.py: one two\nb.py: B");
    plan.calls(&[
        delegate("A", &[("Task 1", "a.py"), ("Task 2", "a.py")], &[]),
        delegate("B", &[("Task 3", "b.py")], &[]),
    ]);

    let [one, two, three] = project.model.together();
    assert_eq!(
        (three.task(), &three.body["model"]),
        ("b.py\n```python\nB = 0\n```\n\nTask 3", &json!("small"))
    );
    assert_eq!(
        (&one.body["tools"], &one.messages()[0]),
        (&three.body["tools"], &three.messages()[0])
    );
    one.calls(&[edit("a.py", "one():\n    return 0", "one():\n    return 1"), finish()]);
    three.calls(&[edit("b.py", "0", "3"), finish()]);
    two.calls(&[edit("a.py", "two():\n    return 0", "two():\n    return 2"), finish()]);

    let review = project.model.next();
    assert_eq!(review.body["model"], "big");
    assert_has(&review.results()[0], "+    return 2");
    review.say("All three are fixed.");
    let run = editor.end(&started);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("a.py"), "def one():\n    return 1\n\n\ndef two():\n    return 2\n");
    assert_eq!(editor.text("b.py"), "B = 3\n");

    let agents = run.of_type("agent");
    let title_of = |id: &Value| {
        agents
            .iter()
            .find(|agent| agent["agentId"] == *id)
            .map_or("-", |agent| text(&agent["title"]))
    };
    let row = |agent: &&Value| {
        format!(
            "{} {} {} < {}",
            text(&agent["tier"]),
            text(&agent["model"]),
            text(&agent["title"]),
            title_of(&agent["parentId"])
        )
    };
    let mut tree: Vec<_> =
        agents.iter().filter(|agent| agent["state"] == "done").map(row).collect();
    tree.sort();
    assert_eq!(
        tree,
        [
            "t1 big Plan < -",
            "t2 mid A < Plan",
            "t2 mid B < Plan",
            "t3 small Task 1 < A",
            "t3 small Task 2 < A",
            "t3 small Task 3 < B"
        ]
    );
}

#[test]
fn a_conflict_goes_to_the_manager_with_base_and_both_sides() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project
        .model
        .next()
        .calls(&[delegate("B", &[("Task 1", "b.py"), ("Task 2", "b.py")], &[]), finish()]);
    let [one, two] = project.model.together();
    one.calls(&[edit("b.py", "0", "1"), finish()]);
    two.calls(&[edit("b.py", "0", "2"), finish()]);

    let manager = project.model.next();
    assert_eq!(manager.body["model"], "mid");
    ["CONFLICT in b.py", "B = 0", "B = 1", "B = 2"]
        .iter()
        .for_each(|part| assert_has(manager.task(), part));
    manager.calls(&[write("b.py", "B = 1 + 2\n"), finish()]);
    let run = editor.end(&started);
    assert_eq!(editor.hunks(&run)[0]["newText"], "B = 1 + 2\n");
}

#[test]
fn a_manager_splits_its_own_section_and_after_orders_sections() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[
        delegate("Later", &[("Task 2", "b.py")], &["First"]),
        delegate("First", &[], &[]),
        finish(),
    ]);

    let manager = project.model.next();
    assert_eq!((manager.task(), &manager.body["model"]), ("Do First", &json!("mid")));
    manager.calls(&[
        call("delegate", json!({ "title": "W", "task": "Task 1", "files": ["b.py"] })),
        finish(),
    ]);
    let worker = project.model.next();
    assert!(worker.body["model"] == "small" && !worker.tool_names().contains(&"delegate"));
    worker.calls(&[edit("b.py", "0", "1"), finish()]);
    project.model.next().calls(&[edit("b.py", "B = 1", "B = 2"), finish()]);
    let run = editor.end(&started);
    assert_eq!(editor.hunks(&run)[0]["newText"], "B = 2\n");
}

#[test]
fn unknown_titles_and_cycles_go_back_to_the_planner() {
    let project = project();
    let mut editor = Editor::start(&project);
    begin(&mut editor);
    project.model.next().calls(&[
        delegate("A", &[], &["B"]),
        delegate("B", &[], &["A"]),
        delegate("C", &[], &["Nobody"]),
    ]);
    let results = project.model.next().results();
    assert!(results.iter().all(|result| result.contains("did not start")), "{results:?}");
    assert_has(&results[0], "cycle");
    assert_has(&results[2], "Nobody");
}

#[test]
fn sequential_workers_see_each_others_work() {
    let project = project();
    project.configure(json!({ "t3Execution": "sequential" }));
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project
        .model
        .next()
        .calls(&[delegate("B", &[("Task 1", "b.py"), ("Task 2", "b.py")], &[]), finish()]);
    project.model.next().calls(&[edit("b.py", "0", "1"), finish()]);
    let second = project.model.next();
    assert_has(second.task(), "B = 1");
    second.say("Nothing to add.");
    assert_eq!(editor.end(&started).finished["status"], "done");
}

#[test]
fn a_failed_worker_goes_to_its_manager_and_a_cancel_keeps_everyones_edits() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[
        delegate("A", &[("Task 1", "a.py")], &[]),
        delegate("B", &[("Task 2", "b.py")], &[]),
    ]);
    let [one, two] = project.model.together();
    one.respond(400, r#"{"error": {"message": "out of coffee"}}"#);
    let manager = project.model.next();
    assert_has(manager.task(), "out of coffee");
    two.calls(&[edit("b.py", "0", "2")]);
    let _hanging = project.model.next();

    editor.request("cascade/cancel", json!({ "runId": started["runId"] }));
    let run = editor.end(&started);
    assert_eq!(
        (text(&run.finished["status"]), &editor.hunks(&run)[0]["newText"]),
        ("cancelled", &json!("B = 2\n"))
    );
}

#[test]
fn a_section_starts_while_the_plan_streams_and_is_dropped_if_the_reply_breaks_off() {
    for is_whole in [true, false] {
        let project = project();
        let mut editor = Editor::start(&project);
        let started = begin(&mut editor);
        let plan = project.model.next();
        let rest = stream_first_section(&plan);
        project.model.next().calls(&[edit("b.py", "0", "1"), finish()]);
        if is_whole {
            plan.send(rest.as_bytes());
        }
        plan.hang_up();
        if is_whole {
            project.model.next().calls(&[finish()]);
            project.model.next().say("Done.");
        }
        let run = editor.end(&started);
        assert_eq!(
            (run.finished["status"] == "done", !run.proposal.is_null()),
            (is_whole, is_whole)
        );
    }
}

#[test]
fn each_hunk_names_its_author_and_a_file_with_two_is_drift() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[delegate("A", &[("Task 1", "a.py"), ("Task 2", "a.py")], &[])]);
    let [one, two] = project.model.together();
    one.calls(&[edit("a.py", "one():", "uno():"), finish()]);
    two.calls(&[edit("a.py", "two():\n    return 0", "two():\n    return 2"), finish()]);
    let review = project.model.next();
    assert_has(&review.results()[0], "Drift: a.py was changed by \"Task 1\", \"Task 2\"");
    review.say("Done.");
    let run = editor.end(&started);
    assert_eq!(run.of_type("drift")[0]["workers"], json!(["Task 1", "Task 2"]));
    let author = |hunk: &Value| {
        ["title", "tier", "model", "reason"].map(|key| text(&hunk["author"][key])).join(" ")
    };
    assert_eq!(
        Vec::from_iter(editor.hunks(&run).iter().map(author)),
        ["Task 1 t3 small Task 1", "Task 2 t3 small Task 2"]
    );
}

#[test]
fn one_worker_is_stopped_and_another_steered_without_the_rest() {
    let project = project();
    let mut editor = Editor::attended(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[delegate("A", &[("Task 1", "a.py"), ("Task 2", "b.py")], &[])]);
    let [one, two] = project.model.together();
    one.calls(&[shell("echo never allowed")]);
    editor.receive("cascade/approve");
    let [first, second] = ["Task 1", "Task 2"].map(|title| {
        editor.wait_for(|message| message["params"]["title"] == title)["params"]["agentId"].take()
    });
    editor.request(
        "cascade/steer",
        json!({ "runId": started["runId"], "agentId": second, "prompt": "Make it 7" }),
    );
    editor.request("cascade/cancel", json!({ "runId": started["runId"], "agentId": first }));
    two.calls(&[read("a.py")]);
    let two = project.model.next();
    assert_has(&two.raw, "Make it 7");
    two.calls(&[edit("b.py", "0", "7"), finish()]);
    let review = project.model.next();
    assert_has(&review.results()[0], "\"Task 1\" was stopped by the user");
    assert_lacks(&review.raw, "Make it 7");
    review.say("One was stopped.");
    let run = editor.end(&started);
    assert_eq!((text(&run.finished["status"]), editor.hunks(&run).len()), ("done", 1));
}

#[test]
fn replanning_stops_when_a_pass_brings_no_progress_and_keeps_what_worked() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project
        .model
        .next()
        .calls(&[delegate("A", &[("Task 1", "b.py")], &[]), delegate("B", &[], &[])]);
    let [failing, worker] = project.model.together();
    worker.calls(&[edit("b.py", "0", "1"), finish()]);
    failing.refuse(400, "No");
    project.model.next().calls(&[delegate("B", &[], &[])]);
    project.model.next().refuse(400, "No");
    project.model.next().calls(&[delegate("B", &[], &[])]);
    let last = project.model.next();
    assert_has(&last.results()[0], "brought no progress");
    last.say("B cannot be done.");
    let run = editor.end(&started);
    assert_eq!(editor.hunks(&run).len(), 1);
}

#[test]
fn a_kill_while_the_plan_streams_keeps_nothing_of_its_sections() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    let plan = project.model.next();
    stream_first_section(&plan);
    project.model.next().calls(&[edit("b.py", "0", "1")]);
    let _held = project.model.next();
    editor.command(&started, "/status");
    editor.kill();
    let mut editor = Editor::start(&project);
    let again = editor.command(&started, "/continue").1;
    project.model.next().say("Nothing to do.");
    assert!(editor.end(&again).proposal.is_null());
}

/// Returns the rest of the reply.
fn stream_first_section(plan: &Call) -> String {
    let sections =
        [delegate("A", &[("Task 1", "b.py")], &[]), delegate("B", &[("Task 2", "a.py")], &[])];
    let frames = Vec::from_iter(
        plan.pieces("", &sections, "tool_calls").iter().map(|piece| plan.wire().frame(piece)),
    );
    plan.open();
    plan.send(frames[..4].concat().as_bytes());
    frames[4..].concat() + "data: [DONE]\n\n"
}

#[test]
fn a_steer_wakes_a_manager_that_would_have_called_no_model() {
    let project = project();
    let mut editor = Editor::start(&project);
    let started = begin(&mut editor);
    project.model.next().calls(&[delegate("A", &[("Task 1", "b.py")], &[])]);
    let worker = project.model.next();
    let manager =
        editor.wait_for(|message| message["params"]["role"] == "manager")["params"]["agentId"]
            .take();
    editor.request(
        "cascade/steer",
        json!({ "runId": started["runId"], "agentId": manager, "prompt": "Add a note" }),
    );
    worker.say("Done.");
    let call = project.model.next();
    ["Do A", "Add a note"].iter().for_each(|part| assert_has(call.task(), part));
}
