//! Files that agents must not see or touch.

use std::os::unix::fs::symlink;

use crate::rig::*;

const CLOSED: &[&str] = &[
    ".env",
    "api/.ENV.local",
    "tls/server.pem",
    "a.key",
    "id_ed25519",
    ".git/config",
    ".cascade/keystore.enc",
    "private/plan.txt",
    "sub/Local.txt",
];

fn project() -> Project {
    let project = Project::new(&[
        (".cascadeignore", "\u{feff}private/\r\n!.env\r\n"),
        ("sub/.cascadeignore", "local.txt\n"),
        (".env.example", "SECRET=sample\n"),
    ]);
    CLOSED.iter().for_each(|name| project.write(name, "SECRET=hunter2\n"));
    project
}

#[test]
fn closed_files_are_hidden_from_every_tool_and_mention_open_or_not() {
    let project = project();
    symlink(project.path(".env"), project.path("innocent.txt")).unwrap();
    let mut editor = Editor::start(&project);
    editor.open(".env", "SECRET=hunter2\n");
    editor.open("private/unsaved.txt", "SECRET=hunter2\n");
    let mentions = CLOSED.iter().map(|name| format!("@{name} {name} ")).collect::<String>()
        + "@private @tls @. @innocent.txt unsaved.txt";
    let started = editor
        .begin(json!({ "prompt": mentions, "mode": "team", "activeFile": project.uri(".env") }));

    let touch = |name: &&str| {
        [
            read(name),
            write(name, "x"),
            call("file_delete", json!({ "path": name })),
            call("file_move", json!({ "path": name, "to": "out.txt" })),
        ]
    };
    let mut calls: Vec<_> =
        CLOSED.iter().chain(&["innocent.txt", "sub/../.env"]).flat_map(touch).collect();
    calls.extend([
        write(".cascadeignore", ""),
        call("grep", json!({ "pattern": "SECRET", "path": ".git" })),
    ]);
    calls.extend([
        call("grep", json!({ "pattern": "SECRET" })),
        call("glob", json!({ "pattern": "*" })),
    ]);
    project.model.next().calls(&calls);

    let call = project.model.next();
    assert_lacks(call.body.to_string(), "hunter2");
    let mut results = call.results();
    assert_eq!(
        results.split_off(calls.len() - 2),
        [".env.example:1:SECRET=sample", ".cascadeignore\n.env.example\nsub/.cascadeignore"]
    );
    results.iter().for_each(|result| assert_has(result, "is protected"));
    call.say("Done.");
    assert_eq!(editor.end(&started).proposal, Value::Null);
}

#[test]
fn rules_above_the_folder_count_and_broken_ones_stop_the_run() {
    let project =
        Project::new(&[("../.cascadeignore", "other\rsecret.txt\r"), ("secret.txt", "hunter2\n")]);
    assert_has(&project.results_of("Go", &[read("secret.txt")])[0], "is protected");
    for (rules, cause) in
        [(&b"ok\ncaf\xe9.txt\n"[..], "line 2 is not UTF-8"), (b"[z-a]\n", "line 1: ")]
    {
        project.write(".cascadeignore", rules);
        assert_has(project.output(&["run", "Go"]).stderr, cause);
    }
}

#[test]
fn a_selection_in_a_closed_file_is_not_sent() {
    let project = project();
    let mut editor = Editor::start(&project);
    for name in [".env", ".cascadeignore"] {
        editor.open(name, "hunter2\n");
        let started = editor.begin(json!({ "prompt": "Fix", "mode": "rewrite", "selection": editor.select(name, "hunter2") }));
        assert_has(text(&editor.end(&started).finished["error"]), "is protected");
    }
    assert!(project.model.is_idle());
}

#[test]
fn no_path_or_link_leads_out_of_the_workspace() {
    let project = Project::new(&[("../outside/a.txt", "outside\n"), ("real.txt", "real\n")]);
    for (target, link) in
        [("../outside", "door"), ("../outside/not-yet.txt", "dangling"), ("real.txt", "alias.txt")]
    {
        symlink(project.path(target), project.path(link)).unwrap();
    }
    let absolute = project.path("../outside/a.txt").display().to_string();
    let calls = [
        read("../outside/a.txt"),
        read(&absolute),
        read("door/a.txt"),
        read("none/../door/a.txt"),
        write("door/b.txt", "x"),
        write("dangling", "x"),
    ];
    project
        .results_of("Go", &calls)
        .iter()
        .for_each(|result| assert_has(result, "outside the workspace"));
    let results = project.results_of(
        "Go",
        &[
            call("grep", json!({ "pattern": "outside" })),
            call("file_delete", json!({ "path": "alias.txt" })),
        ],
    );
    assert_eq!(results[0], "No matches.");
    assert_has(&results[1], "symbolic link");
}

#[test]
fn a_link_that_appears_after_the_run_is_not_written_through() {
    let project = Project::new(&[("../outside/keep.txt", "")]);
    project.play(&["run", "Go"], &[write("sub/new.txt", "x\n")]);
    symlink(project.path("../outside"), project.path("sub")).unwrap();
    assert!(!project.output(&["apply"]).ok && !project.path("../outside/new.txt").exists());
}

#[test]
fn cascades_own_config_is_closed_even_inside_the_workspace() {
    let project = Project::new(&[]);
    let child = project.spawn(&[
        "run",
        "-w",
        &project.path("../home").display().to_string(),
        "See cascade/config.json",
    ]);
    project
        .model
        .next()
        .calls(&[read("cascade/config.json"), call("grep", json!({ "pattern": "apiKey" }))]);
    let call = project.model.next();
    assert_lacks(call.body.to_string(), "sk-test");
    call.say("Done.");
    assert!(Output::of(child).ok);
}
