//! Real projects with their real tools. In each, a check must run the draft and nothing else.

use std::net::TcpListener;

use crate::rig::*;

/// Has `file` changed so that the check must fail, then put right again with a harmless difference.
/// `meanwhile` is what the user does in their own tree. Returns the failure that the agent was shown.
fn break_and_mend(
    project: &Project,
    check: &str,
    file: &str,
    [right, wrong, mended]: [&str; 3],
    meanwhile: &str,
) -> String {
    project.set("/checks", json!([check]));
    let mut editor = Editor::start(project);
    let started = editor.begin(json!(format!("Fix {file}")));
    project.model.next().calls(&[edit(file, right, wrong), finish()]);
    editor.wait_for(|message| message["params"]["type"] == "check");
    project.sh(meanwhile);
    let call = project.model.next();
    let failure = call.task().to_owned();
    assert_lacks(&failure, "also fails without");

    // The same wrong draft once more, now that the user's own build is newer than it.
    call.calls(&[write("note.txt", "x\n"), finish()]);
    project.model.next().calls(&[edit(file, wrong, mended), finish()]);
    assert_eq!(editor.end(&started).verdicts(), "passed");
    assert_has(project.read(file), right);
    failure
}

#[test]
fn a_cargo_workspace_builds_the_draft_on_a_warm_cache() {
    let package = |name, more| {
        format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n{more}"
        )
    };
    for level in LEVELS {
        let project = Project::at_level(
            level,
            &[
                ("Cargo.toml", "[workspace]\nmembers = [\"base\", \"sums\"]\nresolver = \"2\"\n"),
                ("base/Cargo.toml", &package("base", "")),
                ("base/src/lib.rs", "pub const TWO: u8 = 2;\n"),
                (
                    "sums/Cargo.toml",
                    &package("sums", "[dependencies]\nbase = { path = \"../base\" }\n"),
                ),
                (
                    "sums/src/lib.rs",
                    "pub fn three() -> u8 { base::TWO + 1 }\n#[test]\nfn adds() { assert_eq!(three(), 3); }\n",
                ),
            ],
        );
        project.sh("cargo test -q --offline");
        let meanwhile = "echo '// mine' >> sums/src/lib.rs; cargo test -q --offline";
        let failure = break_and_mend(
            &project,
            "cargo test --offline",
            "sums/src/lib.rs",
            ["TWO + 1", "TWO + 2", "TWO + 2 - 1"],
            meanwhile,
        );
        assert_has(&failure, "left: 4");
        assert_eq!(failure.contains("Compiling base"), level == "portable", "{failure}");
    }
}

#[test]
fn make_rebuilds_what_the_draft_changes_and_what_is_withdrawn() {
    if !has(&["make", "cc"]) {
        return;
    }
    let makefile = "test: prog\n\t./prog\nprog: main.o two.o\n\tcc -o prog main.o two.o\n";
    for (level, ignored) in [("auto", "*.o\nprog\n"), ("auto", ""), ("portable", "*.o\nprog\n")] {
        let files = [
            ("Makefile", makefile),
            (".gitignore", ignored),
            ("main.c", "int two(void);\nint main(void) { return two() != 2; }\n"),
            ("two.c", "int two(void) { return 2; }\n"),
        ];
        let project = Project::at_level(level, &files);
        project.sh("make -s");
        break_and_mend(
            &project,
            "make test",
            "two.c",
            ["return 2", "return 3", "return 1 + 1"],
            "touch two.c; make -s",
        );

        let mut editor = Editor::start(&project);
        let started = editor.begin(json!("Fix two.c"));
        project.model.next().calls(&[
            edit("two.c", "return 2", "return 3"),
            shell("make -s test"),
            edit("two.c", "return 3", "return 2"),
            shell("make -s test"),
        ]);
        let call = project.model.next();
        assert_eq!(
            [1, 3].map(|index| call.results()[index].starts_with("exit code 0")),
            [false, true],
            "{:?}",
            call.results()
        );
        call.say("Done.");
        editor.end(&started);
    }
}

fn npm_workspace(level: &str) -> Project {
    let project = Project::at_level(
        level,
        &[
            (
                "package.json",
                "{\n  \"workspaces\": [\"lib\"],\n  \"scripts\": { \"test\": \"node test.js\" }\n}\n",
            ),
            (".gitignore", "node_modules\n"),
            ("lib/package.json", r#"{ "name": "lib", "version": "1.0.0" }"#),
            ("lib/index.js", "exports.two = 2;\n"),
            (
                "test.js",
                "require('assert').equal(require('lib').two + require('by-absolute-link').two, 4);\n",
            ),
            ("vendor/extra/package.json", r#"{ "name": "extra", "version": "1.0.0" }"#),
            ("vendor/extra/index.js", "console.log('extra is here');\n"),
        ],
    );
    project.sh("npm install --offline --no-audit --silent; ln -s \"$PWD/lib\" node_modules/by-absolute-link");
    project
}

#[test]
fn an_npm_workspace_link_leads_to_the_draft() {
    if !has(&["npm"]) {
        return;
    }
    for level in LEVELS {
        assert_has(
            break_and_mend(
                &npm_workspace(level),
                "npm test",
                "lib/index.js",
                ["= 2", "= 3", "= 1 + 1"],
                "npm test",
            ),
            "6 == 4",
        );
    }
}

#[test]
fn an_installed_package_lasts_through_checks_and_follow_ups_and_goes_on_reject() {
    if !has(&["npm"]) {
        return;
    }
    for level in LEVELS {
        let project = npm_workspace(level);
        project.set("/checks", json!(["node -e 'require(\"extra\")'"]));
        let (install, using) = (
            shell("npm install --offline --no-audit --silent ./vendor/extra"),
            [shell("node -e 'require(\"extra\")'")],
        );
        let mut editor = Editor::attended(&project);
        let run = editor.play(json!("Add extra"), std::slice::from_ref(&install));
        let follow_up = json!({ "prompt": "Does it load?", "sessionId": run.session });
        assert_eq!(run.verdicts(), "passed");
        assert_has(&editor.results_of(json!("Another session"), &using).0[0], "Cannot find module");
        assert_has(&editor.results_of(follow_up.clone(), &using).0[0], "extra is here");
        editor.review("reject", &run, &[]);
        assert_has(&editor.results_of(follow_up, &using).0[0], "Cannot find module");
        assert!(!project.path("node_modules/extra").exists());

        let run = editor.play(json!("Add extra"), &[install]);
        editor.review("apply", &run, &[]);
        project.write(".npmrc", "offline=true\naudit=false\n");
        for name in ["package.json", "package-lock.json"] {
            project.write(name, editor.text(name));
            editor.notify(
                "textDocument/didSave",
                json!({ "textDocument": { "uri": project.uri(name) } }),
            );
        }
        assert_eq!(editor.decide("once")["kind"], "install");
        assert_has(text(&editor.receive("window/showMessage")["params"]["message"]), "is done");
        assert!(project.path("node_modules/extra").exists());
    }
}

#[test]
fn an_editable_install_imports_the_draft_and_not_the_users_tree() {
    // The wheels of setuptools and pytest, so that no test needs a package index.
    let Ok(wheels) = std::env::var("CASCADE_TEST_WHEELS") else {
        return assert!(!has(&["CASCADE_TEST_WHEELS, which scripts/test sets,"]));
    };
    for level in LEVELS {
        let project = Project::at_level(
            level,
            &[
                (
                    "pyproject.toml",
                    "[project]\nname = \"sums\"\nversion = \"1\"\n[build-system]\nrequires = [\"setuptools\"]\nbuild-backend = \"setuptools.build_meta\"\n",
                ),
                ("src/sums/__init__.py", "TWO = 2 + 0\n"),
                (
                    "tests/test_sums.py",
                    "import sums\n\n\ndef test_two():\n    assert sums.TWO == 2\n",
                ),
            ],
        );
        project.sh(&format!("python3 -m venv .venv; .venv/bin/pip install -q --disable-pip-version-check --no-index --find-links '{wheels}' -e . pytest"));
        // All three are of one length, which is what Python's own cache goes by.
        assert_has(
            break_and_mend(
                &project,
                "pytest -q",
                "src/sums/__init__.py",
                ["2 + 0", "2 + 1", "1 + 1"],
                ".venv/bin/pytest -q",
            ),
            "assert 3 == 2",
        );
    }
}

#[test]
fn a_check_that_needs_postgresql_could_not_run_until_its_port_or_socket_is_granted() {
    if !has(&["initdb", "postgres", "psql", "bwrap"]) {
        return;
    }
    let project = Project::new(&[("query.sql", "select 1;\n"), ("../db/.keep", "")]);
    let (port, folder) = (
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
        project.path("../db").display().to_string(),
    );
    // PostgreSQL refuses to run as root, so it is shown another user.
    let server = format!(
        "initdb -A trust -U test --no-sync {folder}/data >&2 && exec postgres -D {folder}/data -h 127.0.0.1 -p {port} -k {folder}"
    );
    let as_nobody = [
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--uid",
        "65534",
        "--unshare-pid",
        "--die-with-parent",
        "sh",
        "-c",
        &server,
    ];
    let mut postgres = project.program("bwrap", &as_nobody).spawn().unwrap();
    let mut log = std::io::BufRead::lines(std::io::BufReader::new(postgres.stderr.take().unwrap()));
    assert!(log.any(|line| line.unwrap().contains("ready to accept connections")));

    for (level, host, grant) in [
        ("auto", "127.0.0.1", format!("{port} in `sandbox.ports`")),
        ("auto", &folder, "in `sandbox.sockets`".into()),
        ("portable", "127.0.0.1", format!("{port} in `sandbox.ports`")),
    ] {
        project.configure(json!({ "sandbox": { "level": level }, "checks": [format!("psql -h {host} -p {port} -U test postgres -Atf query.sql")] }));
        project.write("../home/cascade/workspaces.json", "{}");
        let change = [edit("query.sql", "1", "40 + 2")];
        let output = project.play(&["run", "Fix query.sql"], &change);
        assert!(!output.ok);
        ["could not run: the sandbox blocked it", &grant]
            .iter()
            .for_each(|part| assert_has(&output.stderr, part));

        let mut editor = Editor::attended(&project);
        let started = editor.begin(json!("Fix query.sql"));
        project.model.next().calls(&[change[0].clone(), finish()]);
        assert_has(text(&editor.decide("always")["title"]), &grant);
        assert_eq!(editor.end(&started).finished["checks"][0]["output"], "42\n");
        assert!(project.play(&["run", "Fix query.sql"], &change).ok);
    }
    postgres.kill().and_then(|()| postgres.wait()).unwrap();
}
