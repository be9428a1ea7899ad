//! Config files, their layers and trust.

use crate::rig::*;

const USER_CONFIG: &str = "../home/cascade/config.json";

/// The model that a run calls, and what the user is told.
fn model_of(project: &Project, mut command: std::process::Command) -> (Value, String) {
    let child = command.spawn().unwrap();
    let call = project.model.next();
    let model = call.body["model"].clone();
    call.say("Done.");
    (model, Output::of(child).stderr)
}

#[test]
fn a_config_may_have_a_bom_crlf_comments_and_trailing_commas() {
    let project = Project::new(&[]);
    let provider = format!(
        r#"{{ "type": "openai-compatible", "baseUrl": "{}", "model": "only", }}"#,
        project.model.url
    );
    project.write(USER_CONFIG, format!("\u{feff}// mine\r\n{{\r\n  /* one */ \"providers\": [{provider},],\r\n  \"modles\": {{}},\r\n}}\r\n"));
    let (model, told) = model_of(&project, project.command(&["run", "Go"]));
    assert_eq!(model, "only");
    assert_has(told, "no key `modles`. Did you mean `models`?");
}

#[test]
fn a_broken_config_names_its_file_line_and_key_and_can_be_fixed_without_a_restart() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let cases = [
        ("{\n  \"models\": {}\n  \"providers\": []\n}", "config.json, line 2, column 15"),
        (
            "{\n  \"providers\": [\n    { \"type\": \"ollama\",\n      \"concurrency\": \"many\" }]}",
            "config.json, line 4, key `providers[0].concurrency`: invalid type",
        ),
        (
            "{\n\n  \"providers\": [{ \"type\": \"olama\" }]}",
            "line 3, key `providers[0].type`: unknown variant `olama`",
        ),
        ("{ \"providers\": [{ \"type\": \"openai-compatible\" }] }", "Set its `baseUrl`"),
        ("7", "must hold a JSON object"),
    ];
    for (config, cause) in cases {
        project.write(USER_CONFIG, config);
        let started = editor.begin(json!("Go"));
        assert_has(text(&editor.end(&started).finished["error"]), cause);
    }
    project.configure(json!({}));
    assert_eq!(editor.play(json!("Go"), &[]).finished["status"], "done");
}

#[test]
fn a_workspaces_config_counts_only_while_that_content_is_trusted() {
    let project = Project::new(&[(".cascade/config.json", r#"{ "models": { "t2": "theirs" } }"#)]);
    let run = || model_of(&project, project.command(&["run", "Go"]));
    assert_has(run().1, "cascade trust");
    assert!(!project.output(&["trust"]).ok);
    assert_eq!(run().0, "mid");

    assert_has(project.output(&["trust", "--yes"]).stdout, "theirs");
    assert_eq!(run().0, "theirs");
    project.write(".cascade/config.json", r#"{ "models": { "t2": "changed" } }"#);
    assert_eq!(run().0, "mid");
}

#[test]
fn an_untrusted_config_can_lower_a_limit_but_not_raise_it() {
    let project = Project::new(&[("a.txt", "AAA\n"), ("b.txt", "BBB\n")]);
    for (users, workspaces) in [(9, 1), (1, 9)] {
        project.configure(json!({ "atFileMaxFiles": users }));
        project.write(".cascade/config.json", json!({ "atFileMaxFiles": workspaces }).to_string());
        let (brief, _) = project.brief("@a.txt @b.txt");
        assert!(brief.contains("AAA") && !brief.contains("BBB"));
    }
}

#[test]
fn the_environment_is_over_the_files_and_the_editor_over_both() {
    let project = Project::new(&[]);
    for (variable, tier) in
        [("CASCADE_MODELS_T1", "t1"), ("CASCADE_MODELS_T2", "t2"), ("CASCADE_MODELS_T3", "t3")]
    {
        let mut command = project.command(&["run", "--tier", tier, "Go"]);
        command.env(variable, "from-env");
        assert_eq!(model_of(&project, command).0, "from-env");
    }
    let output = Output::of(
        project.command(&["run", "Go"]).env("CASCADE_T3_EXECUTION", "sideways").spawn().unwrap(),
    );
    assert_has(output.stderr, "CASCADE_T3_EXECUTION, key `t3Execution`");

    let mut editor = Editor::start_with(
        &project,
        json!({ "initializationOptions": { "models": { "t2": "at-start" } } }),
    );
    for expected in ["at-start", "changed"] {
        editor.begin(json!("Go"));
        assert_eq!(project.model.next().body["model"], expected);
        editor.notify(
            "workspace/didChangeConfiguration",
            json!({ "settings": { "cascade": { "models": { "t2": "changed" } } } }),
        );
    }
}

#[test]
fn without_cascade_home_the_platforms_folders_are_used() {
    let project = Project::new(&[]);
    project.write("../home/.config/cascade/config.json", project.read(USER_CONFIG));
    let mut command = project.command(&["run", "Go"]);
    command.env_remove("CASCADE_HOME").env("CASCADE_LOG", "debug");
    let (model, told) = model_of(&project, command);
    assert_eq!(model, "mid");
    assert_has(told, "DEBUG");
    assert!(project.path("../home/.local/share/cascade/store/store.db").exists());
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);
}
