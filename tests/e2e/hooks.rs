//! The user's commands around tasks and tool calls.

use crate::rig::*;

#[test]
fn task_hooks_run_in_the_real_tree_with_their_values_as_data_and_no_key() {
    let project = Project::new(&[]);
    project.set("/hooks", json!({ "preTask": ["echo \"$CASCADE_INPUT$OPENAI_API_KEY\" > pre.txt"], "postTask": [{ "command": "cat > post.json; echo $CASCADE_OUTPUT > post.txt" }] }));
    let child = project
        .command(&["run", "See $(touch pwned) pre.txt"])
        .env("OPENAI_API_KEY", "hunter2")
        .spawn()
        .unwrap();
    let call = project.model.next();
    assert_has(call.task(), "```\nSee $(touch pwned) pre.txt\n```");
    call.say("Seen.");
    assert!(Output::of(child).ok && !project.path("pwned").exists());
    assert_eq!(
        (
            project.read("post.txt"),
            &serde_json::from_str::<Value>(&project.read("post.json")).unwrap()["output"]
        ),
        ("Seen.\n".to_owned(), &json!("Seen."))
    );
}

#[test]
fn a_failing_pre_hook_blocks() {
    let project = Project::new(&[]);
    project.set("/hooks/preTask", json!([{ "command": "sleep 600", "timeout": 100 }]));
    assert_has(
        project.output(&["run", "Go"]).stderr,
        "the run did not start, because the hook `sleep 600` failed (stopped at its time limit",
    );

    project.set("/hooks", json!({ "preToolUse": [{ "command": "echo no $CASCADE_TOOL; exit 1", "tools": ["file_write"] }] }));
    let results =
        project.results_of("Go", &[write("a.txt", "x\n"), call("glob", json!({ "pattern": "*" }))]);
    assert_has(&results[0], "no file_write");
    assert_eq!(results[1], "No matches.");
}

#[test]
fn a_formatter_hook_sees_the_draft_and_its_changes_join_the_proposal() {
    let project = Project::new(&[("a.txt", "old\n")]);
    project.set(
        "/hooks/postToolUse",
        json!([{ "command": "sed -i 's/  */ /g' a.txt", "tools": ["file_edit"] }]),
    );
    let mut editor = Editor::start(&project);
    let (results, run) = editor.results_of(json!("Fix a.txt"), &[edit("a.txt", "old", "a   b")]);
    assert_eq!(
        (&*results[0], &editor.hunks(&run)[0]["newText"]),
        ("Edited a.txt.\n[A hook then changed a.txt.]", &json!("a b\n"))
    );
    assert_eq!(project.read("a.txt"), "old\n");
}
