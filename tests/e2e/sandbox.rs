//! What a confined command cannot reach, and commands that misbehave.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use crate::rig::*;

/// A number that only this project's processes have in their command lines.
pub(crate) fn marker(project: &Project) -> String {
    format!("9{}{}", std::process::id(), project.model.url.rsplit(':').next().unwrap())
}

pub(crate) fn processes_with(marker: &str) -> usize {
    let lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| std::fs::read_to_string(process.path().join("cmdline")).ok());
    lines.filter(|line| line.contains(marker)).count()
}

fn python(code: &str) -> (&'static str, Value) {
    call(
        "run_code",
        json!({ "language": "python", "code": format!("import socket\n{code}\nprint('reac' + 'hed')") }),
    )
}

#[test]
fn the_level_in_force_is_shown_and_bubblewrap_keeps_the_projects_path() {
    if !has(&["bwrap"]) {
        return;
    }
    for (choice, level, is_at_own_path) in
        [("auto", "bubblewrap", true), ("portable", "landlock", false), ("none", "none", false)]
    {
        let project = Project::at_level(choice, &[]);
        let (results, run) = Editor::start(&project).results_of(json!("Go"), &[shell("pwd")]);
        assert_eq!(
            (&run.of_type("sandbox")[0]["level"], results[0].ends_with("my work")),
            (&json!(level), is_at_own_path)
        );
    }
}

#[test]
fn a_bubblewrap_that_confines_nothing_is_not_believed() {
    let project = Project::at_level("auto", &[("../bin/bwrap", "#!/bin/sh\nexit 0\n")]);
    project.sh("chmod +x ../bin/bwrap");
    let child = project
        .command(&["run", "Go"])
        .env("PATH", format!("{}:/usr/bin:/bin", project.path("../bin").display()))
        .spawn()
        .unwrap();
    project.model.next().calls(&[shell("true"), finish()]);
    assert_has(Output::of(child).stderr, "sandbox: landlock");
}

#[test]
fn files_keys_ports_and_sockets_are_out_of_reach_until_granted() {
    if !has(&["python3"]) {
        return;
    }
    for level in LEVELS {
        let project = Project::at_level(
            level,
            &[
                (".env", "hunter2"),
                ("private/a", "hunter2"),
                (".cascadeignore", "private\n"),
                ("../home/.ssh/id", "hunter2"),
                ("../home/.cargo/credentials.toml", "hunter2"),
                ("../home/.cargo/registry/dep.rs", "cached"),
                ("a.txt", "a\n"),
            ],
        );
        let (tcp, udp) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (port, socket) = (tcp.local_addr().unwrap().port(), project.path("../agent.sock"));
        let _agent = UnixListener::bind(&socket).unwrap();
        let [root, home] =
            [project.path(""), project.path("../home")].map(|path| path.display().to_string());
        let calls = [
            shell(&format!(
                "cat .env private/a ~/.ssh/id '{root}/.env' {home}/.ssh/id {home}/.cargo/credentials.toml {home}/cascade/config.json; env; cat /proc/$PPID/environ"
            )),
            python(&format!("socket.create_connection(('127.0.0.1', {port}))")),
            python(&format!("socket.socket(socket.AF_UNIX).connect('{}')", socket.display())),
            python(&format!(
                "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
                udp.local_addr().unwrap().port()
            )),
            shell(&format!(
                "cat ~/.cargo/registry/dep.rs; for file in {home}/new {home}/.cargo/registry/dep.rs '{root}/../new'; do echo x > \"$file\"; done 2>/dev/null"
            )),
        ];
        let attempt = || {
            let child = project
                .command(&["run", "Go"])
                .env("OPENAI_API_KEY", "hunter2")
                .env("DB_NAME", "granted-name")
                .spawn()
                .unwrap();
            project.model.next().calls(&calls);
            let call = project.model.next();
            let results = call.results();
            call.say("Done.");
            (Output::of(child), results).1
        };
        let results = attempt();
        ["hunter2", "sk-test", "granted-name"]
            .iter()
            .for_each(|secret| assert_lacks(&results[0], secret));
        results[1..3].iter().for_each(|result| assert_lacks(result, "reached"));
        udp.set_nonblocking(true).unwrap();
        assert!(udp.recv(&mut [0]).is_err());
        assert_has(&results[4], "cached");
        assert!(
            !project.path("../home/new").exists()
                && !project.path("../new").exists()
                && project.read("../home/.cargo/registry/dep.rs") == "cached"
        );

        project.set("/sandbox", json!({ "level": level, "ports": [port], "sockets": [socket], "variables": ["DB_NAME"], "files": [".env", "~/.ssh/id"] }));
        let results = attempt();
        assert_eq!(
            (results[0].matches("hunter2").count(), results[0].contains("granted-name")),
            (if level == "auto" { 4 } else { 3 }, true),
            "{}",
            results[0]
        );
        results[1..3].iter().for_each(|result| assert_has(result, "reached"));
    }
}

#[test]
fn commands_that_hang_prompt_flood_or_fork_all_end_cleanly() {
    for level in ["auto", "portable", "none"] {
        let project = Project::at_level(level, &[("a.txt", "a\n")]);
        let (mark, before) = (marker(&project), project.fingerprint());
        let calls = [
            call(
                "shell",
                json!({ "command": format!("echo half > a.txt; echo started; sleep {mark}"), "timeout_s": 0.5 }),
            ),
            shell("read answer || echo no input; read answer < /dev/tty"),
            shell("echo first; head -c 1G /dev/zero | tr '\\0' x; echo last"),
            shell(&format!("setsid nohup sleep {mark} & echo left")),
            shell(&format!(
                "for n in $(seq 100); do (trap '' TERM; sleep {mark}) & done; echo forked"
            )),
        ];
        let results = project.results_of("Go", &calls);
        assert_eq!(
            results[0],
            "Error: stopped at its time limit of 0.5 s\nstarted\n[Not taken into the draft: whatever it changed before it was stopped.]"
        );
        assert!(results[1].starts_with("Error: exit code 1\nno input"), "{}", results[1]);
        assert!(
            results[2].len() < 20_000
                && results[2].contains("first\nxxx")
                && results[2].contains("bytes left out")
                && results[2].ends_with("xxxlast")
        );
        assert_eq!(results[3..], ["exit code 0\nleft", "exit code 0\nforked"]);
        assert_eq!((processes_with(&mark), project.fingerprint()), (0, before));
    }
}

#[test]
fn no_process_outlives_a_cancel_or_a_killed_server() {
    for (level, is_killed) in
        [("auto", true), ("portable", true), ("none", true), ("auto", false), ("portable", false)]
    {
        let project = Project::at_level(level, &[]);
        let mark = marker(&project);
        let mut editor = Editor::start(&project);
        let started = editor.begin(json!("Go"));
        project
            .model
            .next()
            .calls(&[shell(&format!("setsid sleep {mark} & echo up; sleep {mark}"))]);
        editor.wait_for(|message| message["params"]["type"] == "output");
        if is_killed {
            drop(editor);
            let deadline = std::time::Instant::now() + PATIENCE;
            while processes_with(&mark) > 0 && std::time::Instant::now() < deadline {
                std::thread::yield_now();
            }
        } else {
            editor.request("cascade/cancel", json!({ "runId": started["runId"] }));
            assert_eq!(editor.end(&started).finished["status"], "cancelled");
        }
        assert_eq!(processes_with(&mark), 0, "{level}");
    }
}

#[test]
fn a_full_disk_is_reported_and_the_proposal_still_arrives() {
    if !has(&["bwrap"]) {
        return;
    }
    let project =
        Project::at_level("portable", &[("a.txt", "a\n"), ("../home/cascade/shadows/.keep", "")]);
    project.set("/checks", json!(["true"]));
    let shadows = project.path("../home/cascade/shadows").display().to_string();
    let on_small_disk = |calls: &[_]| {
        let arguments = [
            "--dev-bind",
            "/",
            "/",
            "--size",
            "1000000",
            "--tmpfs",
            &shadows,
            env!("CARGO_BIN_EXE_cascade"),
            "run",
            "Fix a.txt",
        ];
        let child = project.program("bwrap", &arguments).spawn().unwrap();
        project.model.next().calls(calls);
        let call = project.model.next();
        let results = call.results();
        call.say("Done.");
        (results, Output::of(child))
    };
    let (results, output) =
        on_small_disk(&[edit("a.txt", "a", "b"), shell("head -c 2M /dev/zero > big")]);
    assert_has(&results[1], "No space left");
    assert!(output.ok && output.stdout.contains("+b"), "{}", output.stderr);

    project.write("large.txt", "x\n".repeat(1_000_000));
    let before = project.fingerprint();
    let (results, output) = on_small_disk(&[edit("a.txt", "a", "b"), shell("true")]);
    assert_has(&results[1], "`cascade clean` frees room");
    assert!(
        !output.ok
            && output.stdout.contains("+b")
            && output.stderr.contains("could not run")
            && project.fingerprint() == before
    );
}
