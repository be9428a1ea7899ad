//! Ollama, servers that take no tools, and what the user is told when a provider fails.

use std::net::TcpListener;

use crate::rig::*;

/// The address of a port that was free a moment ago.
pub(crate) fn dead_url() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

/// A project with no config, and an Ollama that has these models: name, size and capabilities.
pub(crate) fn with_ollama(models: &[(&str, u64, &[&str])]) -> Project {
    let project = Project::new(&[("a.py", "x = 1\n")]);
    std::fs::remove_file(project.path("../home/cascade/config.json")).unwrap();
    let mut tags: Vec<_> =
        models.iter().map(|(name, size, _)| json!({ "name": name, "size": size })).collect();
    tags.push(json!({ "name": "huge:cloud", "size": 999, "remote_host": "elsewhere" }));
    project.model.knows("/api/tags", json!({ "models": tags }));
    for (name, _, capabilities) in
        models.iter().chain(&[("huge:cloud", 0, &["completion", "tools"][..])])
    {
        project.model.knows(
            &format!("/api/show {name}"),
            json!({ "capabilities": capabilities, "model_info": { "llama.context_length": 8192 } }),
        );
    }
    project
}

#[test]
fn ollama_is_found_with_no_config_and_told_its_context() {
    let project = with_ollama(&[
        ("embed", 90, &["embedding"]),
        ("large:7b", 70, &["completion", "tools"]),
        ("tiny:1b", 10, &["completion", "tools"]),
    ]);
    for (tier, model) in [("t1", "large:7b"), ("t3", "tiny:1b")] {
        let child = project.spawn(&["run", "--tier", tier, "Go"]);
        let call = project.model.next();
        assert_eq!((call.path(), &call.body["model"]), ("/api/chat", &json!(model)));
        assert_eq!(
            (&call.body["options"]["num_ctx"], &call.body["truncate"]),
            (&json!(8192), &json!(false))
        );
        call.calls(&[read("a.py")]);
        let call = project.model.next();
        assert_eq!(
            (
                &call.messages()[2]["tool_calls"][0]["function"]["arguments"],
                &call.messages()[3]["tool_name"]
            ),
            (&json!({ "path": "a.py" }), &json!("file_read"))
        );
        call.say("Done.");
        assert_has(Output::of(child).stderr, "2000 tokens in, 200 out · $0.0000");
    }
}

#[test]
fn one_model_with_no_tools_fills_all_tiers_through_the_text_form() {
    let project = with_ollama(&[("only", 1, &["completion"])]);
    let child = project.spawn(&["run", "--mode", "team", "--apply", "Go"]);
    let plan = json!({ "title": "A", "task": "A", "files": [], "workers": [{ "title": "W", "task": "Make it 2", "files": [] }] });
    let steps = [
        ("Go", format!("CALL delegate {plan}")),
        ("Make it 2", "READ a.py".into()),
        ("x = 1", "WRITE a.py\n```\nx = 2\n```".into()),
        ("Saved", "Done.".into()),
        ("+x = 2", "Done.".into()),
    ];
    for (expected, reply) in steps {
        let call = project.model.next();
        assert!(
            call.body["model"] == "only"
                && call.tool_names().is_empty()
                && call.results().is_empty()
        );
        assert_has(call.task(), expected);
        call.say(&reply);
    }
    assert!(Output::of(child).ok);
    assert_eq!(project.read("a.py"), "x = 2\n");
}

#[test]
fn a_model_that_refuses_tools_is_asked_again_in_text_and_can_be_taught_blocks() {
    let project = Project::new(&[("a.py", "x = 1\ny = 1\n")]);
    project.configure(json!({ "modelInfo": { "mid": { "editForm": "blocks" } } }));
    let child = project.spawn(&["run", "--apply", "Fix a.py"]);
    project.model.next().respond(400, r#"{"error": {"message": "mid does not support tools"}}"#);
    let call = project.model.next();
    assert_has(text(&call.messages()[0]["content"]), "<<<<<<< SEARCH");
    call.say("a.py\n```python\n<<<<<<< SEARCH\ny = 1\n=======\ny = 2\n>>>>>>> REPLACE\n```");
    project.model.next().say("Done.");
    assert!(Output::of(child).ok);
    assert_eq!(project.read("a.py"), "x = 1\ny = 2\n");

    project.configure(json!({ "modelInfo": { "openai-compatible:mid": { "tools": false } } }));
    let child = project.spawn(&["run", "Go"]);
    let call = project.model.next();
    assert!(call.tool_names().is_empty());
    call.say("Done.");
    assert!(Output::of(child).ok);
}

#[test]
fn llama_cpp_is_asked_what_its_model_takes() {
    let project = Project::new(&[]);
    project.configure(json!({ "providers": [{ "type": "llama.cpp", "baseUrl": project.model.url }], "models": {} }));
    project.model.knows("/v1/models", json!({ "data": [{ "id": "loaded.gguf" }] }));
    project.model.knows("/props", json!({ "chat_template_caps": { "supports_tools": false }, "default_generation_settings": { "n_ctx": 4096 } }));
    let child = project.spawn(&["run", "Go"]);
    let call = project.model.next();
    assert!(
        call.model() == "loaded.gguf"
            && call.tool_names().is_empty()
            && call.body["max_tokens"].as_u64().unwrap() < 4096
    );
    call.say("Done.");
    assert_has(Output::of(child).stderr, "$0.0000");
}

#[test]
fn with_no_provider_the_error_says_how_to_add_one() {
    let project = with_ollama(&[]);
    assert_has(project.output(&["run", "Go"]).stderr, "`ollama pull MODEL`");
    let output =
        Output::of(project.command(&["run", "Go"]).env("OLLAMA_HOST", dead_url()).spawn().unwrap());
    assert!(!output.ok);
    ["no model provider", "cascade/config.json", "\"openai-compatible\""]
        .iter()
        .for_each(|part| assert_has(&output.stderr, part));
}

#[test]
fn a_failing_provider_gives_the_cause_and_the_fix_but_never_the_key() {
    let project = Project::new(&[]);
    let failures: [(fn(Call), _); 5] = [
        (
            |call| call.respond(401, r#"{"error": {"message": "Bad key sk-test-0123456789"}}"#),
            "401: Bad key [key]. Check its `apiKey`",
        ),
        (|call| call.respond(307, ""), "Redirects are not followed"),
        (
            |call| call.respond(200, "data: {\"error\": {\"message\": \"overloaded\"}}\n\n"),
            "overloaded",
        ),
        (
            |call| {
                call.respond(200, "data: {\"choices\": [{\"delta\": {\"content\": \"Half\"}}]}\n\n")
            },
            "ended before the reply did",
        ),
        (|call| call.respond(200, "data: <html>\n\n"), "malformed"),
    ];
    let mut editor = Editor::start(&project);
    for (fail, cause) in failures {
        let started = editor.begin(json!("Go"));
        fail(project.model.next());
        assert_has(text(&editor.end(&started).finished["error"]), cause);
    }
    project.configure(json!({ "providers": [{ "type": "openai-compatible", "label": "lab", "baseUrl": dead_url() }] }));
    let started = editor.begin(json!("Go"));
    assert_has(
        text(&editor.end(&started).finished["error"]),
        "cannot reach provider lab at http://127.0.0.1:",
    );
}

#[test]
fn keep_alives_do_not_put_off_the_idle_deadline() {
    let project = Project::new(&[]);
    project.configure(json!({ "providers": [{ "type": "openai-compatible", "baseUrl": project.model.url, "idleTimeoutS": 1 }] }));
    let child = project.spawn(&["run", "Go"]);
    let call = project.model.next();
    call.open();
    while call.send(b": ping\n\ndata: {\"choices\": []}\n\n") {}
    assert_has(Output::of(child).stderr, "sent nothing for 1 s");
}

#[test]
fn each_model_goes_to_its_own_provider_with_that_providers_key() {
    let (project, other) = (Project::new(&[]), Model::start());
    project.model.knows("/models", json!({ "data": [{ "id": "first" }] }));
    other.knows("/v1/models", json!({ "data": [{ "id": "listed" }] }));
    let providers = json!([
        { "type": "openai-compatible", "baseUrl": project.model.url, "apiKey": "key-a", "label": "a" },
        { "type": "openai-compatible", "baseUrl": format!("{}/v1/", other.url), "apiKeyEnv": "KEY_B", "label": "b", "model": "default" },
    ]);
    project.configure(json!({ "providers": providers, "models": { "t1": "a:big:70b", "t2": "listed", "t3": "auto" } }));
    for (tier, server, model, key) in [
        ("t1", &project.model, "big:70b", "key-a"),
        ("t2", &other, "listed", "key-b"),
        ("t3", &other, "default", "key-b"),
    ] {
        let child =
            project.command(&["run", "--tier", tier, "Go"]).env("KEY_B", "key-b").spawn().unwrap();
        let call = server.next();
        assert_eq!(call.body["model"], model);
        assert_has(&call.head, &format!("Bearer {key}\r\n"));
        call.say("Done.");
        assert!(Output::of(child).ok);
    }
    assert_has(project.output(&["run", "--tier", "t3", "Go"]).stderr, "KEY_B, which is not set");
}

#[test]
fn concurrency_limits_the_calls_to_an_endpoint() {
    let project = Project::new(&[]);
    project.configure(json!({ "providers": [{ "type": "openai-compatible", "baseUrl": project.model.url, "concurrency": 1 }] }));
    let mut editor = Editor::start(&project);
    editor.begin(json!("First"));
    let first = project.model.next();
    let second = editor.begin(json!("Second"));
    editor.wait_for(|message| {
        message["params"]["runId"] == second["runId"] && message["params"]["state"] == "running"
    });
    let port = first.port();
    first.say("Done.");
    // Had it not waited, it would have needed a connection of its own.
    assert_eq!(project.model.next().port(), port);
}
