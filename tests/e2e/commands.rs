//! The list of slash commands, and those on settings.

use crate::rig::*;

const CONFIG: &str = "../home/cascade/config.json";

fn refusal(editor: &mut Editor, line: &str) -> String {
    editor.refusal("cascade/command", json!({ "line": line }))
}

#[test]
fn every_listed_command_answers_and_is_in_the_manual() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let session = editor.play(json!("First"), &[]).finished;
    editor.play(json!({ "prompt": "Second", "sessionId": session["sessionId"] }), &[]);
    let list = editor.request("cascade/commands", session.clone());
    let (help, manual) =
        (editor.command(&session, "/help").0, include_str!("../../docs/commands.md"));
    for command in list["commands"].as_array().unwrap() {
        let name = text(&command["name"]);
        assert!(
            help.contains(text(&command["help"])) && manual.contains(&format!("| `{name}")),
            "{name}"
        );
        // These start a run, or would leave the later ones nothing to work on.
        if !["/continue", "/clear", "/plan", "/replan", "/stronger"].contains(&name) {
            assert!(!editor.command(&session, name).0.is_empty(), "{name}");
        }
    }
    let completions = |name: &str| {
        list["commands"].as_array().unwrap().iter().find(|command| command["name"] == name).unwrap()
            ["completions"]
            .to_string()
    };
    assert_has(completions("/sessions"), &format!("resume {}", text(&session["sessionId"])));
    assert_has(completions("/config"), "\"thinkingLevel high\"");
    assert_has(refusal(&mut editor, "/cots"), "Did you mean /cost?");
    assert_has(refusal(&mut editor, "/auto maybe"), "Write: /auto [on|off]");
    assert_has(refusal(&mut editor, "/compact"), "no session yet");
    assert_eq!(project.brief("/etc/hosts is wrong").0, "/etc/hosts is wrong");
}

#[test]
fn status_and_tree_show_a_run_while_it_goes_on_and_from_another_process() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    let worker = json!({ "title": "<b>W</b>", "task": "Work", "files": [] });
    project.model.next().calls(&[call(
        "delegate",
        json!({ "title": "S", "task": "All", "files": [], "workers": [worker] }),
    )]);
    let _unanswered = project.model.next();
    let tree = "- T1 `Plan` · `big` · running · cost unknown\n  - T2 `S` · `mid` · running · no call\n    - T3 `<b>W</b>` · `small` · running · no call";
    assert_eq!(editor.command(&started, "/tree").0, tree);
    let status =
        project.output(&["run", "/status", "--session", text(&started["sessionId"])]).stdout;
    assert!(status.contains("1. Running: `Go`") && status.contains(tree), "{status}");
}

#[test]
fn config_sets_keys_in_place_and_takes_effect_with_no_restart() {
    let project = Project::new(&[]);
    let written = project.read(CONFIG).replacen('{', "\u{feff}{\r\n  // Mine.\r\n  \"checks\": [\r\n    \"a\", // first\r\n    \"b\"\r\n  ],\r\n  \"budgte\": 1,\r\n  ", 1);
    project.write(CONFIG, &written);
    let (mut editor, none) = (Editor::start(&project), Value::Null);
    for line in [
        "/config models.t2 4",
        "/config checks.0 \"true\"",
        "/config set budget.dailyBudgetUsd=7",
        "/config unset budgte",
        "/config fallbacks.t1.0 mid",
        "/config modelInfo.\"a.b\".tools false",
    ] {
        assert_has(editor.command(&none, line).0, "Saved in");
    }
    let saved = project.read(CONFIG);
    ["// Mine.\r\n", "\"true\", // first\r\n", "\"dailyBudgetUsd\": 7", "\"a.b\""]
        .iter()
        .for_each(|part| assert_has(&saved, part));
    let started = editor.begin(json!("Why?"));
    let call = project.model.next();
    assert_eq!(call.model(), "4");
    call.say("Done.");
    assert_eq!(editor.end(&started).warnings(), "");

    let refused = [
        ("/config budget.dailyBudgetUsd -1", "cannot be negative"),
        ("/config dailyBudget 3", "Did you mean `budget.dailyBudgetUsd`?"),
        ("/config get budget.dailyBudgetUsd 9", "Write: /config"),
        ("/config identity nobody", "there is no identity"),
    ];
    refused.iter().for_each(|(line, why)| assert_has(refusal(&mut editor, line), why));
    assert_eq!(project.read(CONFIG), saved);
}

#[test]
fn config_shows_where_each_value_came_from_and_never_a_secret() {
    let project = Project::new(&[]);
    project.set("/providers/1", json!({ "type": "openai", "baseUrl": "https://me:secret-one@host.invalid/v1?key=secret-two", "apiKeyEnv": "secret-three", "api_key": "secret-four" }));
    project.set("/network/proxy", json!("http://me:secret-five@proxy.invalid:8080"));
    let config = |arguments: &[&str]| {
        Output::of(
            project
                .command(&[&["config"], arguments].concat())
                .env("CASCADE_RETRY_BASE_DELAY_MS", "7")
                .spawn()
                .unwrap(),
        )
    };
    let shown = config(&[]).stdout
        + &config(&["--json"]).stdout
        + &config(&["providers.0.apiKey", "secret-six"]).stdout
        + &config(&["providers", "[\"secret-seven\"]"]).stderr;
    assert!(
        !shown.contains("secret-")
            && !shown.contains("sk-test")
            && shown.contains("proxy.invalid:8080"),
        "{shown}"
    );
    assert_has(shown, "there is no key `providers.1.api_key`. Did you mean `apiKey`?");
    let retry: Value = serde_json::from_str(&config(&["retry", "--json"]).stdout).unwrap();
    let sources = Vec::from_iter(
        retry["settings"]
            .as_array()
            .unwrap()
            .iter()
            .take(3)
            .map(|setting| (setting["value"].to_string(), text(&setting["source"]))),
    );
    assert_eq!(
        sources[1..],
        [("7".to_owned(), "CASCADE_RETRY_BASE_DELAY_MS"), ("30000".to_owned(), "the default")]
    );
    assert!(sources[0].1.ends_with("cascade/config.json"));
}

#[test]
fn each_simple_setting_of_the_published_schema_has_a_variable() {
    let project = Project::new(&[]);
    assert_eq!(
        project.output(&["config", "--schema"]).stdout,
        include_str!("../../protocol/config.schema.json")
    );
    let settings = [
        ("CASCADE_BUDGET_MAX_COST_PER_RUN_USD", "0.5", "budget.maxCostPerRunUsd", json!(0.5)),
        ("CASCADE_RETRY_RETRY_ON_TIMEOUT", "0", "retry.retryOnTimeout", json!(false)),
        ("CASCADE_SANDBOX_LEVEL", "portable", "sandbox.level", json!("portable")),
        ("CASCADE_MODELS_VISION", "7", "models.vision", json!("7")),
        ("CASCADE_AT_FILE_MAX_FILES", "3", "atFileMaxFiles", json!(3)),
    ];
    let with = |variable, value, arguments: &[&str]| {
        Output::of(project.command(arguments).env(variable, value).spawn().unwrap())
    };
    for (variable, value, key, expected) in settings {
        let shown: Value =
            serde_json::from_str(&with(variable, value, &["config", key, "--json"]).stdout)
                .unwrap();
        assert_eq!(
            shown["settings"][0],
            json!({ "key": key, "value": expected, "source": variable })
        );
    }
    assert_has(
        with("CASCADE_SANDBOX_SLOTS", "many", &["config"]).stderr,
        "CASCADE_SANDBOX_SLOTS, key `sandbox.slots`",
    );
    assert_has(
        with("CASCADE_BUDGET_DAILY_USD", "1", &["config"]).stdout,
        "Did you mean CASCADE_BUDGET_DAILY_BUDGET_USD?",
    );
    ["CASCADE_BIN", "CASCADE_CACHE", "CASCADE_TOOL", "CASCADE_ROOT"]
        .iter()
        .for_each(|variable| assert_lacks(with(variable, "1", &["config"]).stdout, "Warning"));
}

#[test]
fn an_identity_adds_its_prompt_and_its_models_and_the_session_keeps_it() {
    let project = Project::new(&[]);
    assert!(
        project
            .output(&[
                "identity",
                "create",
                "--name",
                "Code Reviewer",
                "--prompt",
                "Be strict: no \"maybe\".",
                "--t2",
                "careful"
            ])
            .ok
    );
    assert_has(
        project.output(&["identity", "create", "code-reviewer", "--prompt", "Other"]).stderr,
        "remove it first",
    );
    project.write(
        "../home/cascade/identities/poet.md",
        "\u{feff}---\r\ndescription: Rhymes\r\n---\r\nRhyme.\r\n",
    );
    let listed = project.output(&["identity", "list"]).stdout;
    assert!(listed.contains("`t2=careful`") && listed.contains("`Rhymes`"), "{listed}");

    let model_and_prompt = |arguments: &[&str]| {
        let child = project.spawn(&[&["run", "--json"], arguments, &["Go"]].concat());
        let call = project.model.next();
        let seen = format!(
            "{}: {}",
            call.model(),
            text(&call.messages()[0]["content"]).lines().last().unwrap()
        );
        call.say("Done.");
        let finished: Value =
            serde_json::from_str(Output::of(child).stdout.lines().last().unwrap()).unwrap();
        (seen, text(&finished["sessionId"]).to_owned())
    };
    let (seen, session) = model_and_prompt(&["--identity", "code reviewer"]);
    assert_eq!(seen, "careful: Be strict: no \"maybe\".");
    for (command, expected) in [
        ("/model t2 chosen", "chosen: Be strict: no \"maybe\"."),
        ("/identity poet", "chosen: Rhyme."),
        ("/model default", "mid: Rhyme."),
    ] {
        assert!(project.output(&["run", "--session", &session, command]).ok);
        assert_eq!(model_and_prompt(&["--session", &session]).0, expected);
    }
    assert!(
        project.output(&["identity", "remove", "poet"]).ok
            && project.output(&["run", "--session", &session, "/status"]).ok
    );
    assert_has(
        project.output(&["run", "--session", &session, "Go"]).stderr,
        "`/identity none` takes one off",
    );
}
