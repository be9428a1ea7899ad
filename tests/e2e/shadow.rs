//! Commands see the draft, and what they change comes back as part of it.

use crate::rig::*;

#[test]
fn a_command_sees_unsaved_and_drafted_text_and_its_changes_join_the_draft() {
    for level in ["auto", "portable", "none"] {
        let project = Project::at_level(
            level,
            &[
                ("a.txt", "disk\n"),
                ("b.txt", "old\n"),
                ("gone.txt", "x\n"),
                ("local.conf", "ignored\n"),
                (".gitignore", "*.conf\n*.log\n"),
            ],
        );
        let before = project.fingerprint();
        let mut editor = Editor::start(&project);
        editor.open("a.txt", "unsaved\n");
        let changes = "echo more >> b.txt; rm gone.txt; mkdir d; echo new > d/new.sh; chmod +x d/new.sh; echo x > out.log; head -c 9 /dev/zero > blob";
        let (results, run) = editor.results_of(
            json!("See b.txt"),
            &[
                edit("b.txt", "old", "drafted"),
                shell("cat a.txt b.txt local.conf"),
                shell(changes),
                read("b.txt"),
            ],
        );
        assert_eq!(results[1], "exit code 0\nunsaved\ndrafted\nignored");
        assert_has(
            &results[2],
            "[Changed in the draft: b.txt, d/new.sh, gone.txt (deleted)]\n[Not taken into the draft: blob is a binary file",
        );
        assert_has(&results[3], "drafted\nmore");
        assert_eq!(
            run.of_type("output").iter().map(|event| text(&event["text"])).collect::<String>(),
            "unsaved\ndrafted\nignored\n"
        );
        assert_eq!(
            editor.hunks(&run).iter().map(|hunk| text(&hunk["kind"])).collect::<Vec<_>>(),
            ["edit", "create", "delete"]
        );

        project.write("local.conf", "changed\n");
        let (results, _) = editor.results_of(
            json!("Again"),
            &[shell("cat b.txt gone.txt local.conf; test ! -e d/new.sh")],
        );
        assert_eq!(results[0], "exit code 0\nold\nx\nchanged");
        project.write("local.conf", "ignored\n");
        assert_eq!(project.fingerprint(), before);
    }
}

#[test]
fn run_code_passes_its_arguments_as_they_are() {
    if !has(&["python3", "node"]) {
        return;
    }
    let project = Project::at_level("auto", &[]);
    let scripts = [
        ("python", "import sys; print(sys.argv[1:])"),
        ("node", "console.log(process.argv.slice(2))"),
        ("bash", "printf '[%s]' \"$@\""),
    ];
    let calls = scripts.map(|(language, code)| {
        call("run_code", json!({ "language": language, "code": code, "args": ["a b", "$(id)"] }))
    });
    assert_eq!(
        project.results_of("Go", &calls),
        [
            "exit code 0\n['a b', '$(id)']",
            "exit code 0\n[ 'a b', '$(id)' ]",
            "exit code 0\n[a b][$(id)]"
        ]
    );
}

#[test]
fn git_shows_the_draft_and_none_of_the_users_history_in_any_kind_of_checkout() {
    let project = Project::at_level(
        "auto",
        &[("../lib/l.txt", "lib\n"), ("../main/a.txt", "one\n"), ("../main/.env", "hunter2\n")],
    );
    project.sh("git config --global user.name t; git config --global user.email t@localhost; git config --global protocol.file.allow always
        for folder in ../lib ../main; do (cd $folder && git init -q && git add -A && git commit -qm hunter2); done
        cd ../main; git submodule -q add ../lib lib; git commit -qm sub
        git worktree add -q -b work '../my work'; cd '../my work'; git submodule -q update --init");
    let plain = Project::at_level("auto", &[("a.txt", "one\n"), ("lib/l.txt", "lib\n")]);
    for project in [project, plain] {
        let calls = [
            edit("a.txt", "one", "two"),
            shell("git status --short; git diff -U0 | tail -2; cat lib/l.txt"),
            shell("git log -p --all; cat .env"),
        ];
        let results = project.results_of("See a.txt", &calls);
        assert_eq!(results[1], "exit code 0\n M a.txt\n-one\n+two\nlib");
        assert_lacks(&results[2], "hunter2");
    }
}

#[test]
fn a_file_that_becomes_protected_leaves_the_slot_and_its_history() {
    let project = Project::at_level("auto", &[("private/plan.txt", "hunter2\n")]);
    let mut editor = Editor::start(&project);
    let peek = [shell("cat private/*; G=it; g$G show HEAD:private/plan.txt")];
    assert_eq!(editor.results_of(json!("Go"), &peek).0, ["exit code 0\nhunter2\nhunter2"]);
    project.write(".cascadeignore", "private/\n");
    assert_lacks(&editor.results_of(json!("Go"), &peek).0[0], "hunter2");
}

#[test]
fn neither_ignoring_a_folder_nor_a_stash_takes_anything_from_the_draft() {
    let project = Project::at_level("auto", &[("target/keep.sh", "true\n"), ("a.txt", "old\n")]);
    let mut editor = Editor::start(&project);
    let (results, run) = editor.results_of(
        json!("See a.txt"),
        &[
            edit("a.txt", "old", "new"),
            shell("git stash -q"),
            shell("echo target/ > .gitignore; cat a.txt"),
        ],
    );
    assert_has(&results[1], "left a git stash");
    assert_eq!(
        editor.hunks(&run).iter().map(|hunk| text(&hunk["newText"])).collect::<Vec<_>>(),
        ["target/\n", "new\n"]
    );
}

#[test]
fn a_link_that_a_command_leaves_is_never_written_through() {
    let project =
        Project::at_level("auto", &[("src/a.txt", "a\n"), ("../outside/keep.txt", "keep\n")]);
    let plant = format!("rm -r src; ln -s '{}' src", project.path("../outside").display());
    let mut editor = Editor::start(&project);
    editor.results_of(json!("Go"), &[shell(&plant)]);
    assert_eq!(editor.results_of(json!("Again"), &[shell("cat src/a.txt")]).0, ["exit code 0\na"]);
    assert_eq!(project.sh("ls ../outside"), "keep.txt\n");
}

#[test]
fn a_background_command_is_reached_read_and_ends_with_its_session() {
    if !has(&["bwrap", "python3"]) {
        return;
    }
    let project = Project::at_level("auto", &[("page.txt", "disk\n")]);
    let mut editor = Editor::start(&project);
    let mark = crate::sandbox::marker(&project);
    let serve = call(
        "shell",
        json!({ "command": format!("exec python3 -u -m http.server 8123 --bind 127.0.0.1 -d . --protocol HTTP/1.{mark}"), "background": "web" }),
    );
    let fetch = shell(
        "until python3 -c 'import urllib.request as r; print(r.urlopen(\"http://127.0.0.1:8123/page.txt\").read())' 2>/dev/null; do :; done",
    );
    let (results, run) = editor.results_of(
        json!("See page.txt"),
        &[
            edit("page.txt", "disk", "draft"),
            serve,
            fetch,
            call("shell_logs", json!({ "name": "web" })),
        ],
    );
    assert_eq!(results[2], "exit code 0\nb'draft\\n'");
    ["[web: running]", "GET /page.txt"].iter().for_each(|part| assert_has(&results[3], part));

    assert_ne!(crate::sandbox::processes_with(&mark), 0);
    editor.request("cascade/session/end", json!({ "sessionId": run.session }));
    assert_eq!(crate::sandbox::processes_with(&mark), 0);
}

#[test]
fn a_background_command_can_be_stopped_by_name() {
    let project = Project::at_level("portable", &[]);
    let logs = |name, stop| call("shell_logs", json!({ "name": name, "stop": stop }));
    let results = project.results_of(
        "Go",
        &[
            call("shell", json!({ "command": "echo up; sleep 600", "background": "job" })),
            logs("job", true),
            logs("other", false),
        ],
    );
    assert_eq!(results[1], "[job: stopped]\nup\n");
    assert_has(&results[2], "There are: job");
}

#[test]
fn slots_are_pruned_by_age_and_size_and_removed_by_clean() {
    let project = Project::at_level("auto", &[("a.txt", "a\n"), ("../other/b.txt", "b\n")]);
    let slots = || project.sh("find ../home/cascade/shadows -name ready | wc -l").trim().to_owned();
    let use_other = || project.play(&["run", "-w", "../other", "Go"], &[shell("true")]);
    for (limit, ageing) in
        [(json!({ "maxAgeDays": 3 }), "4 days ago"), (json!({ "maxSizeMb": 0 }), "now")]
    {
        project.play(&["run", "Go"], &[shell("true")]);
        project.sh(&format!(
            "cd ../home/cascade/shadows; rm last-pruned; touch -d '{ageing}' */*/ready"
        ));
        project.set("/sandbox", limit);
        use_other();
        assert_eq!(project.sh("find ../home/cascade/shadows -name a.txt"), "");
    }
    use_other();
    assert_eq!(slots(), "1");
    assert_has(project.output(&["clean"]).stderr, "Freed");
    assert_eq!(slots(), "0");
}

#[test]
fn the_pool_has_as_many_slots_as_it_is_given() {
    let project = Project::at_level("auto", &[]);
    project.set("/sandbox/slots", json!(1));
    let mut editor = Editor::start(&project);
    let runs: Vec<_> = (0..3).map(|_| editor.begin(json!("Go"))).collect();
    project
        .model
        .together::<3>()
        .into_iter()
        .for_each(|call| call.calls(&[shell("true"), finish()]));
    runs.iter().for_each(|run| drop(editor.end(run)));
    assert_eq!(project.sh("find ../home/cascade/shadows -name ready | wc -l").trim(), "1");
}
