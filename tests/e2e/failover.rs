//! Retries, resting endpoints, and the models that take over.

use std::time::{Duration, Instant};

use crate::providers::dead_url;
use crate::rig::*;
use crate::wires::speaking;

const QUICK: &str = r#"{ "maxRetries": 2, "baseDelayMs": 4, "maxDelayMs": 6 }"#;

/// The project's model is provider `a`, and the one returned is `b`.
fn with_two_providers(first: &str) -> (Project, Model) {
    let (project, other) = (Project::new(&[("a.txt", "a\n")]), Model::start());
    let providers = json!([
        { "type": first, "baseUrl": project.model.url, "label": "a", "apiKey": "key-of-a" },
        { "type": "groq", "baseUrl": other.url, "label": "b", "apiKey": "key-of-b", "model": "spare" },
    ]);
    let retry: Value = serde_json::from_str(QUICK).unwrap();
    project.configure(json!({ "providers": providers, "models": { "t1": "b:big", "t2": "a:mid", "t3": "a:small" }, "retry": retry }));
    (project, other)
}

#[test]
fn retries_back_off_and_then_fallbacks_and_another_provider_take_over() {
    let (project, other) = with_two_providers("together");
    project.set("/fallbacks/t2", json!(["a:second"]));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    for (model, status) in [("mid", 529), ("mid", 429), ("mid", 500), ("second", 403)] {
        let call = project.model.next();
        assert_eq!(call.model(), model);
        call.refuse(status, "No");
    }
    let call = other.next();
    assert!(
        call.model() == "spare"
            && call.head.contains("key-of-b")
            && !call.head.contains("key-of-a")
    );
    call.say("Done.");
    let run = editor.end(&started);
    let delays =
        Vec::from_iter(run.of_type("retry").iter().map(|retry| retry["delayMs"].as_u64().unwrap()));
    assert!(matches!(delays[..], [4..=5, 6]), "{delays:?}");
    assert_eq!(
        Vec::from_iter(run.of_type("failover").iter().map(|event| text(&event["to"]))),
        ["a:second", "b:spare"]
    );
    assert_eq!(run.of_type("agent").last().unwrap()["model"], "spare");
    assert_eq!(run.finished["receipt"]["calls"], 1);
}

#[test]
fn the_wait_that_a_provider_asks_for_is_kept_unless_it_is_too_long() {
    let (project, other) = with_two_providers("together");
    let mut editor = Editor::start(&project);
    let asks = [
        ("retry-after-ms: 120\r\n", "{}"),
        ("retry-after: 0.12\r\n", "{}"),
        ("", r#"{"error": {"details": [{"retryDelay": "0.12s"}]}}"#),
    ];
    for (header, body) in asks {
        let started = editor.begin(json!("Go"));
        let call = project.model.next();
        let asked = Instant::now();
        call.respond_with(429, header, body);
        project.model.next().say("Done.");
        assert!(asked.elapsed() >= Duration::from_millis(120));
        assert_eq!(editor.end(&started).of_type("retry")[0]["delayMs"], 120);
    }
    let started = editor.begin(json!("Go"));
    project.model.next().respond_with(429, "retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n", "{}");
    other.next().say("Done.");
    assert!(editor.end(&started).of_type("retry").is_empty());
}

#[test]
fn bad_keys_spent_quotas_and_what_the_config_rules_out_are_not_retried() {
    let cases = [
        (401, "", r#"{"error": {"message": "Bad key"}}"#, "Check its `apiKey`"),
        (
            400,
            "",
            r#"{"error": {"message": "API key not valid", "details": [{"reason": "API_KEY_INVALID"}]}}"#,
            "Check its `apiKey`",
        ),
        (
            429,
            "",
            r#"{"error": {"message": "Over", "code": "insufficient_quota"}}"#,
            "quota is spent",
        ),
        (
            429,
            "",
            r#"{"error": {"message": "Over", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}}"#,
            "quota is spent",
        ),
        (400, "", r#"{"error": {"message": "Your credit balance is too low"}}"#, "quota is spent"),
        (402, "", "", "quota is spent"),
        (503, "x-should-retry: false\r\n", "Gone for good", "503: Gone for good"),
        (429, "", "Slow down", "lower its `concurrency`"),
    ];
    let project = Project::new(&[]);
    project.set("/retry", json!({ "maxRetries": 5, "baseDelayMs": 1, "retryOnRateLimit": false }));
    let mut editor = Editor::start(&project);
    for (status, header, body, fix) in cases {
        let started = editor.begin(json!("Go"));
        project.model.next().respond_with(status, header, body);
        assert_has(text(&editor.end(&started).finished["error"]), fix);
    }
    for (key, status) in [("retryOnServerError", 500), ("retryOnTimeout", 408)] {
        project.set(&format!("/retry/{key}"), json!(false));
        let child = project.spawn(&["run", "Go"]);
        project.model.next().refuse(status, "No");
        assert!(!Output::of(child).ok);
    }
    assert!(project.model.is_idle());
}

#[test]
fn when_all_fail_the_user_gets_the_root_cause_first() {
    let (project, other) = with_two_providers("together");
    let child = project.spawn(&["run", "Go"]);
    project.model.next().refuse(401, "Expired");
    other.next().refuse(402, "Empty");
    let stderr = Output::of(child).stderr;
    assert_has(
        &stderr,
        "error: provider a answered 401: Expired. Check its `apiKey` in the config. The next one failed too: provider b answered 402",
    );
}

#[test]
fn a_stream_that_drops_is_asked_again_with_no_text_shown_twice_and_no_tool_run_twice() {
    for wire in Wire::ALL {
        let project = speaking(wire);
        project.set("/retry", serde_json::from_str(QUICK).unwrap());
        let mut editor = Editor::start(&project);
        let started = editor.begin(json!("Go"));
        let make = [write("new.txt", "x\n")];
        for (reply, error) in [
            ("Héllo", None),
            ("Héllo wörld", Some(json!({ "type": "error", "error": { "message": "Overloaded" } }))),
        ] {
            let call = project.model.next();
            let mut pieces = call.pieces(reply, &make, "tool_calls");
            pieces.truncate(pieces.len() - if wire == Wire::Chat { 2 } else { 1 });
            pieces.extend(error);
            call.stream(&pieces);
        }
        project.model.next().reply(
            "Héllo wórld, again.",
            &[make[0].clone(), finish()],
            "tool_calls",
        );
        let run = editor.end(&started);
        assert_eq!(
            (run.streamed("text"), run.streamed("retract")),
            ("Héllo wörldórld, again.".to_owned(), "örld".to_owned()),
            "{wire:?}"
        );
        assert_eq!(run.streamed("reasoning"), "Hm.");
        assert_eq!(
            run.of_type("tool")
                .iter()
                .filter(|tool| tool["name"] == "file_write" && tool["state"] == "done")
                .count(),
            1
        );
        assert_eq!(
            Vec::from_iter(run.of_type("usage").iter().map(|usage| &usage["failed"])),
            [true, true, false]
        );
    }
}

#[test]
fn twenty_workers_do_not_each_discover_that_an_endpoint_is_down() {
    let (project, other) = with_two_providers("together");
    project.set("/providers/0/concurrency", json!(2));
    project.set("/providers/1/concurrency", json!(20));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    let workers = Vec::from_iter(
        (0..20).map(|number| json!({ "title": format!("W{number}"), "task": "Work", "files": [] })),
    );
    other.next().calls(&[call(
        "delegate",
        json!({ "title": "All", "task": "All", "files": [], "workers": workers }),
    )]);
    project.model.together::<2>().into_iter().for_each(|call| call.refuse(503, "Down"));
    (0..2).for_each(|_| project.model.next().refuse(503, "Down"));
    let workers = other.together::<20>();
    assert!(workers.iter().all(|worker| worker.messages()[0] == workers[0].messages()[0]
        && worker.body["tools"] == workers[0].body["tools"]));
    workers.into_iter().for_each(|worker| worker.say("Done."));
    other.next().say("Done.");
    assert_eq!(editor.end(&started).of_type("failover").len(), 1);

    // It is still resting, and is asked only when nothing else works.
    let started = editor.begin(json!({ "prompt": "Go", "tier": "t3" }));
    let spare = other.next();
    assert!(project.model.is_idle());
    spare.refuse(401, "Expired");
    project.model.next().say("Back.");
    assert_eq!(editor.end(&started).finished["answer"], "Back.");
}

#[test]
fn a_local_model_fails_over_to_a_hosted_one_only_if_fallbacks_says_so() {
    for kind in ["ollama", "llama.cpp", "vllm", "openai-compatible"] {
        let (project, other) = with_two_providers(kind);
        project.set("/providers/0/baseUrl", json!(dead_url()));
        assert_has(project.output(&["run", "Go"]).stderr, "error: cannot reach provider a");
        assert!(other.is_idle());
        for (place, value) in
            [("/providers/0/local", json!(false)), ("/fallbacks/t2", json!(["b:spare"]))]
        {
            project.set("/providers/0/local", Value::Null);
            project.set(place, value);
            let child = project.spawn(&["run", "Go"]);
            other.next().say("Done.");
            assert!(Output::of(child).ok);
        }
    }
}

#[test]
fn a_fallback_that_has_recovered_is_found_while_all_rest() {
    let (project, other) = with_two_providers("together");
    project.set("/retry/maxRetries", json!(0));
    let mut editor = Editor::start(&project);
    for is_back in [false, true] {
        let started = editor.begin(json!("Go"));
        project.model.next().refuse(500, "Down");
        if is_back {
            other.next().say("Back.")
        } else {
            other.next().refuse(500, "Down")
        }
        assert_eq!(editor.end(&started).finished["status"] == "done", is_back);
    }
}

#[test]
fn a_name_that_may_mean_a_local_model_is_not_sent_to_a_hosted_provider() {
    let (project, other) = with_two_providers("vllm");
    project.model.knows("/v1/models", json!({ "data": [{ "id": "openai/gpt-oss-120b" }] }));
    project.set("/models/t2", json!("openai/gpt-oss-120b"));
    assert!(project.play(&["run", "Go"], &[]).ok && other.is_idle());

    project.configure(json!({ "providers": [{ "type": "anthropic" , "apiKey": "key" }], "models": { "t2": "lab:qwen" } }));
    assert_has(project.output(&["run", "Go"]).stderr, "there is no provider lab");
}

#[test]
fn a_request_that_is_too_large_is_sent_again_only_if_it_can_shrink_and_the_guess_does_not_last() {
    let project = Project::new(&[("a.txt", &"word\n".repeat(4000))]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Read a.txt"));
    project.model.next().respond(413, "<html>Too large</html>");
    let call = project.model.next();
    assert!(
        call.body["max_tokens"] == 16_384
            && call.task().len() < 1000
            && call.task().ends_with("Read a.txt")
    );
    call.respond(413, "<html>Too large</html>");
    assert_has(
        text(&editor.end(&started).finished["error"]),
        "413: <html>Too large</html>. Send less",
    );
    editor.begin(json!("Read a.txt"));
    assert!(project.model.next().task().len() > 20_000);
}

#[test]
fn a_key_in_the_environment_does_not_draw_a_failover_that_the_config_does_not_list() {
    let project = speaking(Wire::Chat);
    let child = project.command(&["run", "Go"]).env("ANTHROPIC_API_KEY", "key").spawn().unwrap();
    project.model.next().refuse(500, "Down");
    assert!(!Output::of(child).ok && project.model.is_idle());
}

#[test]
fn a_retired_id_heals_to_its_successor_and_says_so() {
    let project = speaking(Wire::Gemini);
    project.set("/models/t2", json!("gemini-2.0-flash-001"));
    let mut editor = Editor::start(&project);
    for is_first in [true, false] {
        let started = editor.begin(json!("Go"));
        if is_first {
            project
                .model
                .next()
                .refuse(404, "models/gemini-2.0-flash-001 is not found for API version v1beta");
        }
        let call = project.model.next();
        let said = format!(
            "gemini:gemini-2.0-flash-001 is retired, so its successor gemini:{} takes over",
            call.model()
        );
        call.say("Done.");
        assert_has(editor.end(&started).warnings(), &said);
    }
}
