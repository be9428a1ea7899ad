//! `grep`, `glob`, and the limits on what is read.

use crate::rig::*;

fn grep(pattern: &str) -> (&'static str, Value) {
    call("grep", json!({ "pattern": pattern }))
}

#[test]
fn searches_see_the_draft_over_the_buffers_over_the_disk() {
    let project = Project::new(&[
        ("disk.txt", "hit disk\r\n"),
        ("open.txt", "hit stale\n"),
        ("gone.txt", "hit gone\n"),
        ("sub/edited.txt", "hit old\n"),
    ]);
    let mut editor = Editor::start(&project);
    editor.open("open.txt", "\nhit buffer\n");
    editor.open("unsaved.txt", "hit unsaved\n");
    editor.begin(json!("See sub/edited.txt"));
    let changes = [
        edit("sub/edited.txt", "old", "draft"),
        write("sub/new.md", "hit new\n"),
        call("file_delete", json!({ "path": "gone.txt" })),
    ];
    let searches = [
        grep(r"^hit \w+$"),
        call("glob", json!({ "pattern": "*.txt" })),
        call("glob", json!({ "pattern": "*", "path": "sub" })),
    ];
    project.model.next().calls(&[changes, searches].concat());
    let results = project.model.next().results();
    assert_eq!(
        results[3],
        "disk.txt:1:hit disk\nopen.txt:2:hit buffer\nsub/edited.txt:1:hit draft\nsub/new.md:1:hit new\nunsaved.txt:1:hit unsaved"
    );
    assert_eq!(
        results[4..],
        ["disk.txt\nopen.txt\nsub/edited.txt\nunsaved.txt", "sub/edited.txt\nsub/new.md"]
    );
}

#[test]
fn a_file_on_disk_is_pinned_when_it_is_first_read() {
    let project = Project::new(&[("a.txt", "first\n")]);
    let mut editor = Editor::start(&project);
    editor.begin(json!("See a.txt"));
    let call = project.model.next();
    project.write("a.txt", "second\n");
    call.calls(&[read("a.txt"), grep("first|second")]);
    assert_eq!(project.model.next().results(), ["a.txt\n```\nfirst\n```", "a.txt:1:first"]);
}

#[test]
fn gitignore_filters_searches_but_dependencies_can_be_read() {
    let cached = "../home/.cargo/registry/src/dep/lib.rs";
    let project = Project::new(&[
        (".gitignore", "\u{feff}node_modules/\r\n"),
        ("node_modules/dep/a.js", "hit\n"),
        (cached, "// cached\n"),
        ("../home/.cargo/credentials.toml", "x"),
    ]);
    let outside = |name| project.path(name).display().to_string();
    let calls = [
        grep("hit"),
        call("grep", json!({ "pattern": "hit", "path": "node_modules/dep" })),
        read("node_modules/dep/a.js"),
        read(&outside(cached)),
        edit(&outside(cached), "cached", "x"),
        read(&outside("../home/.cargo/credentials.toml")),
    ];
    let results = project.results_of("Go", &calls);
    let expected = [
        "No matches.",
        "node_modules/dep/a.js:1:hit",
        "hit",
        "// cached",
        "outside the workspace",
        "outside the workspace",
    ];
    results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let project = Project::new(&[
        ("binary.dat", "a\0b"),
        ("folder/a.txt", ""),
        ("long.txt", &format!("{}needle{}\n", "x".repeat(50_000), "y".repeat(50_000))),
    ]);
    std::fs::File::create(project.path("huge.log")).unwrap().set_len(1 << 32).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success()
    );
    let cases = [
        (read("binary.dat"), "binary file"),
        (read("huge.log"), "limit of 64 MiB"),
        (read("pipe"), "FIFO"),
        (write("pipe", "x"), "FIFO"),
        (read("folder"), "is a folder"),
        (read("nothing.txt"), "does not exist"),
        (read("long.txt"), "Line 1 is 100006 bytes long"),
        (call("file_read", json!({ "path": "long.txt", "start_line": 9 })), "has 1 lines"),
        (write("long.txt/x", "x"), "long.txt/x"),
        (grep("("), "not a valid regular expression"),
        (grep("needle"), "xneedley"),
    ];
    let results = project.results_of("Go", &cases.clone().map(|(call, _)| call));
    results.iter().zip(cases).for_each(|(result, (_, part))| assert_has(result, part));
    assert!(results[10].len() < 500);
}

#[test]
fn a_search_stops_at_its_limit_and_says_so() {
    let project = Project::new(&[("a.txt", &"hit\n".repeat(10_000))]);
    assert_has(
        &project.results_of("Go", &[grep("hit")])[0],
        "a.txt:500:hit\n[There are more than these 500.",
    );
}

#[test]
fn a_file_that_is_not_utf8_is_edited_only_once_it_is_open() {
    let project = Project::new(&[]);
    project.write("latin.txt", b"caf\xe9\nold\n");
    let results = project.results_of("Go", &[read("latin.txt"), edit("latin.txt", "old", "new")]);
    assert_has(&results[0], "not UTF-8");
    assert_has(&results[1], "once it is open in the editor");

    let mut editor = Editor::start(&project);
    editor.open("latin.txt", "café\nold\n");
    let run = editor.play(json!("Fix latin.txt"), &[edit("latin.txt", "old", "new")]);
    editor.review("apply", &run, &[]);
    assert_eq!(editor.text("latin.txt"), "café\nnew\n");
}
