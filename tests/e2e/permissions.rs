//! Only a person or a person's rule permits anything.

use crate::rig::*;

const ANSWERS: &str = "../home/cascade/workspaces.json";

/// Runs one command with this answer to its question, and returns the question and the run.
fn answered(
    editor: &mut Editor<'_>,
    project: &Project,
    params: Value,
    command: (&'static str, Value),
    decision: &str,
) -> (Value, Run) {
    let started = editor.begin(params);
    project.model.next().calls(&[command, finish()]);
    (editor.decide(decision), editor.end(&started))
}

#[test]
fn a_yes_lasts_once_for_the_session_or_always() {
    let project = Project::new(&[(ANSWERS, "// mine\n{}")]);
    let mut editor = Editor::attended(&project);
    let (question, run) = answered(&mut editor, &project, json!("Go"), shell("echo *"), "once");
    assert_eq!(question["kind"], "command");
    assert!(
        text(&question["detail"]).starts_with("echo *\n\nAsked by: T2 \"Work\"\nConfinement: ")
    );
    let follow_up = json!({ "prompt": "Again", "sessionId": run.session });
    answered(&mut editor, &project, follow_up.clone(), shell("echo *"), "session");
    assert_eq!(editor.play(follow_up, &[shell("echo *")]).finished["status"], "done");

    answered(&mut editor, &project, json!("New session"), shell("echo *"), "always");
    ["// mine", r#""Bash(echo \\*)""#]
        .iter()
        .for_each(|part| assert_has(project.read(ANSWERS), part));
    let results = project.results_of("Another process", &[shell("echo *"), shell("echo other")]);
    assert_has(&results[0], "exit code 0");
    assert_has(
        &results[1],
        "nobody to ask, so the answer is no. To allow it, pass --allow 'Bash(echo other)'",
    );
    assert!(project.play(&["run", "--allow", "Bash(echo *)", "Go"], &[shell("echo other")]).ok);
}

#[test]
fn a_denial_takes_its_reason_to_the_model_and_a_dismissed_dialog_is_a_no() {
    let project = Project::new(&[]);
    for (mut editor, method, answer, told) in [
        (
            Editor::attended(&project),
            "cascade/approve",
            json!({ "decision": "deny", "reason": "use make" }),
            "The user said no: use make",
        ),
        (Editor::start(&project), "window/showMessageRequest", Value::Null, "The user said no"),
    ] {
        editor.begin(json!("Go"));
        project.model.next().calls(&[shell("echo x > a.txt")]);
        let question = editor.receive(method);
        editor.answer(&question, answer);
        assert_has(&project.model.next().results()[0], told);
    }
}

#[test]
fn allowing_all_confined_commands_ends_the_asking_but_not_for_what_leaves_the_sandbox() {
    let project = Project::new(&[]);
    let mut editor = Editor::attended(&project);
    answered(&mut editor, &project, json!("Go"), shell("true"), "confined");
    assert_has(&project.results_of("Go", &[shell("echo $(id -u) | cat")])[0], "exit code 0");

    let port = project.model.url.rsplit(':').next().unwrap();
    let networked = call(
        "shell",
        json!({ "command": format!("exec 3<>/dev/tcp/127.0.0.1/{port}"), "network": true }),
    );
    let real = call("shell", json!({ "command": "echo real > made.txt", "real_tree": true }));
    for (command, kind) in [(networked, "network"), (real, "realTree")] {
        let (question, run) = answered(&mut editor, &project, json!("Go"), command, "once");
        assert_eq!(
            (&question["kind"], question["choices"].as_array().unwrap().len(), &run.proposal),
            (&json!(kind), 4, &Value::Null)
        );
    }
    assert_eq!(project.read("made.txt"), "real\n");
}

fn team(editor: &mut Editor<'_>, project: &Project, deny: &[&str]) -> (Value, [Call; 2]) {
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    let workers = ["One", "Two"].map(|name| json!({ "title": name, "task": name, "files": [] }));
    project.model.next().calls(&[call("delegate", json!({ "title": "Part", "task": "Part", "files": [], "deny": deny, "workers": workers })), finish()]);
    (started, project.model.together())
}

#[test]
fn one_dialog_serves_workers_that_ask_the_same_thing() {
    let project = Project::new(&[]);
    let mut editor = Editor::attended(&project);
    let (started, workers) = team(&mut editor, &project, &[]);
    workers.into_iter().for_each(|worker| worker.calls(&[shell("true"), finish()]));
    (0..2).for_each(|_| drop(editor.wait_for(|message| message["params"]["name"] == "shell")));
    assert_has(text(&editor.decide("once")["detail"]), ", for T2 \"Part\", for T1 \"Plan\"");
    assert_eq!(editor.end(&started).of_type("approval").len(), 1);
}

#[test]
fn a_tier_can_forbid_what_the_user_allows() {
    let project = Project::at_level("auto", &[]);
    let mut editor = Editor::start(&project);
    let (_, [one, _two]) = team(&mut editor, &project, &["Bash(touch *)", "file_write(docs/*)"]);
    one.calls(&[shell("touch a"), write("./src/../docs/a.md", "x\n"), shell("true")]);
    let results = project.model.next().results();
    results
        .iter()
        .zip(["Bash(touch *) denies", "forbids file_write on docs/a.md", "exit code 0"])
        .for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn any_tool_can_be_made_to_ask() {
    let project = Project::new(&[]);
    project.set("/tools/requireApprovalFor", json!(["file_write", "shell"]));
    project.set("/autonomy", json!("auto"));
    let mut editor = Editor::attended(&project);
    assert_eq!(
        answered(&mut editor, &project, json!("Go"), write("a.txt", "x\n"), "once").0["kind"],
        "tool"
    );
    assert_eq!(
        answered(&mut editor, &project, json!("Go"), shell("true"), "once").0["kind"],
        "command"
    );
}

#[test]
fn autonomy_runs_confined_commands_and_applies_what_holds() {
    let project = Project::new(&[("a.txt", "old\n")]);
    project.set("/checks", json!(["grep new a.txt"]));
    let mut editor = Editor::attended(&project);
    editor.open("a.txt", "old\n");
    assert_eq!(editor.request("cascade/command", json!({ "line": "/auto" }))["data"]["auto"], true);
    let run = editor.play(json!("Go"), &[shell("echo new > a.txt")]);
    assert_eq!((&run.finished["applied"], editor.text("a.txt")), (&json!(true), "new\n"));
    assert_eq!(editor.play(json!("Go"), &[write(".mcp.json", "{}\n")]).finished["applied"], false);

    let started = editor.begin(json!("Fix a.txt"));
    let call = project.model.next();
    editor.type_over("a.txt", "new", "typed\nnew");
    editor.request(
        "cascade/command",
        json!({ "line": "/auto on", "sessionId": started["sessionId"] }),
    );
    call.calls(&[write("b.txt", "b\n"), finish()]);
    assert_eq!(editor.end(&started).finished["applied"], false);

    assert!(project.play(&["run", "--auto", "Go"], &[shell("echo new > a.txt")]).ok);
    assert_eq!(project.read("a.txt"), "new\n");
    assert_has(
        editor.refusal("cascade/command", json!({ "line": "/nonsense" })),
        "/help lists them",
    );
}

#[test]
fn an_untrusted_config_runs_and_permits_nothing_but_its_denials_hold() {
    let theirs = json!({ "hooks": { "preTask": ["touch ran"] }, "autonomy": "auto", "permissions": { "allow": ["Bash"], "deny": ["Bash(echo no)"] } });
    let project = Project::new(&[(".cascade/config.json", &theirs.to_string())]);
    project.set("/permissions", json!({ "allow": ["Bash(echo *)"], "deny": ["Bash(echo mine)"] }));
    let calls =
        [shell("true"), shell("echo no"), shell("echo mine"), write(".cascade/config.json", "{}")];
    let results = project.results_of("Go", &calls);
    results
        .iter()
        .zip(["nobody to ask", "denies", "denies", "is protected"])
        .for_each(|(result, part)| assert_has(result, part));
    assert!(!project.path("ran").exists());

    let mut editor = Editor::attended(&project);
    editor.begin(json!("Go"));
    assert_has(text(&editor.decide("always")["detail"]), "touch ran");
    project.model.next().say("Done.");
    let results = project.results_of("Go", &calls);
    results
        .iter()
        .zip(["exit code 0", "denies", "denies", "is protected"])
        .for_each(|(result, part)| assert_has(result, part));
    assert!(project.path("ran").exists());
}
