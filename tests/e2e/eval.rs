//! `cascade eval`, and the tasks that ship for it.

use std::path::Path;

use crate::rig::*;

#[test]
fn each_policy_is_graded_by_the_check_and_the_tasks_files_stay_as_they_are() {
    let task = "\u{feff}{ \"prompt\": \"Fix a.txt\",\r\n \"check\": \"grep -q good a.txt\" }";
    let project =
        Project::new(&[("tasks/one/task.json", task), ("tasks/one/files/a.txt", "old\n")]);
    let child = project.spawn(&["eval", "tasks"]);
    for (model, content) in
        [("big", Some("good\n")), ("small", None), ("small", None), ("mid", Some("good\n"))]
    {
        let call = project.model.next();
        assert_eq!(call.model(), model);
        call.calls(&Vec::from_iter(
            content.map(|content| write("a.txt", content)).into_iter().chain([finish()]),
        ));
    }
    let output = Output::of(child);
    let table = Vec::from_iter(output.stdout.split_whitespace()).join(" ");
    [
        "all T1 | 1/1 (100%) | unknown | 1 | 1 | 0 |",
        "all T3 | 0/1 (0%) | unknown | 1 | 0 | 0 |",
        "cascade | 1/1 (100%) | unknown | 2 | 0 | 1 |",
    ]
    .iter()
    .for_each(|row| assert_has(&table, row));
    assert!(output.ok && project.read("tasks/one/files/a.txt") == "old\n");

    let output =
        project.play(&["eval", "tasks", "--policy", "t3", "--json"], &[write("a.txt", "good\n")]);
    assert_has(output.stdout, "\"policy\":\"t3\",\"passed\":true");
    assert_has(project.output(&["eval", "tasks/one"]).stderr, "has a task.json");
}

#[test]
fn every_shipped_task_fails_as_it_is_and_passes_with_its_solution() {
    let tasks = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/tasks");
    let folders = Vec::from_iter(
        tasks.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()),
    );
    assert!(folders.len() >= 20);
    for folder in folders {
        let task: Value =
            serde_json::from_slice(&std::fs::read(folder.join("task.json")).unwrap()).unwrap();
        let project = Project::new(&[]);
        let passes = |part: &str| {
            let script = format!("cp -R \"$0\"/. . && {}", text(&task["check"]));
            project
                .program("bash", &["-c", &script, folder.join(part).to_str().unwrap()])
                .output()
                .unwrap()
                .status
                .success()
        };
        assert_eq!(["files", "solution"].map(passes), [false, true], "{}", folder.display());
    }
}
