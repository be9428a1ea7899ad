//! Each wire format, against a provider that refuses what the real one does.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::rig::*;

/// One transparent pixel.
pub(crate) const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

/// A project whose one provider speaks `wire`, with that provider's usual models.
pub(crate) fn speaking(wire: Wire) -> Project {
    let project = Project::new(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let provider = json!({ "type": wire.provider(), "baseUrl": project.model.url, "apiKey": "sk-test-0123456789" });
    project.configure(json!({ "providers": [provider], "models": { "t2": (wire == Wire::Ollama).then_some("local") } }));
    project.model.knows(
        "/api/show local",
        json!({ "capabilities": ["completion", "tools", "thinking", "vision"] }),
    );
    project
}

#[test]
fn a_tool_loop_and_its_follow_up_send_reasoning_back_and_keep_the_whole_prefix() {
    for wire in Wire::ALL {
        let project = speaking(wire);
        let mut editor = Editor::start(&project);
        let started = editor.begin(json!("Go"));
        let (mut previous, mut ports) = (String::new(), Vec::new());
        let mut next = || {
            let call = project.model.next();
            assert!(call.raw.starts_with(&previous), "{wire:?}\n{previous}\n{}", call.raw);
            previous = call.raw[..call.raw.rfind("],\"").unwrap()].to_owned();
            ports.push(call.port());
            call
        };
        let first = next();
        assert_eq!(first.wire(), wire);
        let header = [
            "authorization: Bearer ",
            "x-api-key: ",
            "authorization: Bearer ",
            "x-goog-api-key: ",
            "authorization: Bearer ",
        ][wire as usize];
        assert_has(&first.head, &format!("{header}sk-test-0123456789\r\n"));
        assert_lacks(first.path(), "sk-test");
        first.reply("Lööking.", &[read("a.txt"), read("b.txt")], "tool_calls");
        let second = next();
        assert_has(
            &second.raw,
            if matches!(wire, Wire::Chat | Wire::Ollama) { "\"Hm.\"" } else { "signed:" },
        );
        second.calls(&[edit("a.txt", "a", "A"), edit("b.txt", "b", "B")]);
        next().say("Done.");
        let run = editor.end(&started);
        assert_eq!(
            (run.streamed("text"), run.streamed("reasoning")),
            ("Lööking.Done.".to_owned(), "Hm.".repeat(3)),
            "{wire:?}"
        );
        assert_eq!(editor.hunks(&run).len(), 2);

        editor.begin(json!({ "prompt": "More", "sessionId": run.session }));
        next();
        assert!(ports.iter().all(|port| *port == ports[0]), "{wire:?} opened {ports:?}");
    }
}

#[test]
fn reasoning_is_left_out_under_another_prompt_or_provider_and_comes_back_under_its_own() {
    let project = speaking(Wire::Ollama);
    let providers =
        Wire::ALL.map(|wire| json!({ "type": wire.provider(), "baseUrl": project.model.url }));
    project.set("/providers", json!(providers));
    let (mut editor, mut session) = (Editor::start(&project), Value::Null);
    let turns = ["anthropic", "openai", "gemini", "deepseek", "ollama", "anthropic"]
        .map(|provider| (provider, "solo"));
    for (number, (provider, mode)) in
        turns.into_iter().chain([("anthropic", "ask"), ("anthropic", "solo")]).enumerate()
    {
        project.set(
            "/models/t2",
            json!(format!("{provider}:{}", if provider == "ollama" { "local" } else { "auto" })),
        );
        let started = editor.begin(json!({ "prompt": "Go", "mode": mode, "sessionId": session }));
        let call = project.model.next();
        assert_eq!(
            call.raw.matches("signed:").count(),
            [0, 0, 0, 0, 0, 2, 0, 4][number],
            "{provider} {mode}"
        );
        call.calls(&[read("a.txt")]);
        project.model.next().say("Done.");
        session = editor.end(&started).session;
    }
}

#[test]
fn ids_that_another_provider_would_refuse_are_replaced() {
    let project = speaking(Wire::Messages);
    project.set(
        "/providers/1",
        json!({ "type": "openai-compatible", "baseUrl": project.model.url, "label": "odd" }),
    );
    project.set("/models/t2", json!("odd:kimi"));
    project.set("/fallbacks/t2", json!(["anthropic:auto"]));
    let child = project.spawn(&["run", "Go"]);
    for _ in 0..2 {
        let call = project.model.next();
        let call_of = |id| json!({ "id": id, "function": { "name": "glob", "arguments": "{\"pattern\": \"*\"}" } });
        call.stream(&[json!({ "choices": [{ "delta": { "tool_calls": [call_of("functions.glob:0"), call_of("same")] }, "finish_reason": "stop" }] })]);
    }
    project.model.next().respond(500, "down");
    let call = project.model.next();
    let uses = call
        .messages()
        .iter()
        .flat_map(|message| message["content"].as_array().unwrap())
        .filter_map(|block| block["id"].as_str());
    assert_eq!(std::collections::BTreeSet::from_iter(uses).len(), 4);
    call.say("Done.");
    assert!(Output::of(child).ok);
}

#[test]
fn reasoning_that_the_provider_no_longer_accepts_is_dropped() {
    let project = speaking(Wire::Messages);
    let child = project.spawn(&["run", "Go"]);
    project.model.next().calls(&[read("a.txt")]);
    project
        .model
        .next()
        .refuse(400, "messages.1.content.0: Invalid `signature` in `thinking` block");
    let call = project.model.next();
    assert_lacks(&call.raw, "signed:");
    call.say("Done.");
    assert!(Output::of(child).ok);
}

#[test]
fn the_thinking_level_takes_each_models_nearest_form() {
    let cases = [
        (Wire::Messages, "claude-sonnet-5-6", "off", "/output_config/effort", json!("low")),
        (Wire::Messages, "claude-haiku-5-5", "off", "/thinking/type", json!("disabled")),
        (Wire::Messages, "claude-haiku-4-5", "medium", "/thinking/budget_tokens", json!(6000)),
        (Wire::Responses, "gpt-6.2-sol", "minimal", "/reasoning/effort", json!("low")),
        (Wire::Responses, "gpt-6-luna", "off", "/reasoning/effort", json!("none")),
        (
            Wire::Gemini,
            "gemini-4-carbon",
            "minimal",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("LOW"),
        ),
        (
            Wire::Gemini,
            "gemini-2.5-flash",
            "off",
            "/generationConfig/thinkingConfig/thinkingBudget",
            json!(0),
        ),
        (Wire::Chat, "deepseek-flash", "medium", "/reasoning_effort", json!("high")),
        (Wire::Chat, "deepseek-flash", "off", "/thinking/type", json!("disabled")),
        (Wire::Ollama, "local", "off", "/think", json!(false)),
    ];
    for (wire, model, level, place, expected) in cases {
        let project = speaking(wire);
        let mut child = project
            .command(&["run", "Go"])
            .envs([("AGENT_MODEL", model), ("AGENT_THINKING_LEVEL", level)])
            .spawn()
            .unwrap();
        assert_eq!(project.model.next().body.pointer(place), Some(&expected), "{model} {level}");
        child.kill().and_then(|()| child.wait()).unwrap();
    }
}

#[test]
fn a_parameter_that_a_server_refuses_is_left_out_from_then_on() {
    let project = Project::new(&[]);
    project.set("/thinkingLevel", json!("high"));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    for (field, complaint) in [
        ("stream_options", "Unknown field: stream_options"),
        ("reasoning_effort", "reasoning_effort is not supported with this model"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        (
            "max_completion_tokens",
            "The valid range of max_completion_tokens is [1, 8192], not 16384",
        ),
    ] {
        let call = project.model.next();
        assert!(call.body.get(field).is_some(), "{field}");
        call.refuse(400, complaint);
    }
    project.model.next().say("Done.");
    assert_has(editor.end(&started).warnings(), "without a thinking level");
    editor.begin(json!("Again"));
    let mut body = project.model.next().body;
    body.as_object_mut()
        .unwrap()
        .retain(|field, _| !["messages", "tools"].contains(&field.as_str()));
    assert_eq!(body, json!({ "model": "mid", "stream": true, "max_completion_tokens": 8192 }));
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let project = Project::new(&[]);
    let whole = |call: Call, body: Value| {
        call.respond_with(200, "content-type: application/json\r\n", &body.to_string())
    };
    let child = project.spawn(&["run", "Go"]);
    project.model.next().refuse(400, "Streaming is not supported for this model");
    let call = project.model.next();
    assert!(call.body["stream"] == false && call.body.get("stream_options").is_none());
    whole(
        call,
        json!({ "choices": [{ "message": { "content": "All at once." }, "finish_reason": "stop" }] }),
    );
    assert_eq!(Output::of(child).stdout, "All at once.\n");

    let child = project.spawn(&["run", "Go"]);
    whole(
        project.model.next(),
        json!({ "error": { "message": "No such key", "code": "invalid_api_key" } }),
    );
    let stderr = Output::of(child).stderr;
    assert!(
        stderr.contains("No such key. Check its `apiKey`") && stderr.contains("0 calls"),
        "{stderr}"
    );
}

#[test]
fn images_go_in_each_wires_form_and_bad_ones_are_refused() {
    let places = [
        "/messages/1/content/0/image_url/url",
        "/messages/0/content/0/source/data",
        "/input/1/content/0/image_url",
        "/contents/0/parts/0/inlineData/data",
        "/messages/1/images/0",
    ];
    for (wire, place) in Wire::ALL.into_iter().zip(places) {
        let project = speaking(wire);
        let mut editor = Editor::start(&project);
        editor.begin(json!({ "prompt": "What is this?", "images": [PNG] }));
        assert!(text(project.model.next().body.pointer(place).unwrap()).ends_with(PNG));
        assert_has(
            editor.refusal(
                "cascade/run",
                json!({ "prompt": "Go", "images": [PNG, "aGVsbG8sIHRoZXJlLCB3b3JsZA=="] }),
            ),
            "image 2 cannot be sent: it is not a PNG",
        );
    }
}

#[test]
fn a_model_that_cannot_see_gets_a_description_or_the_user_a_warning() {
    let project = Project::new(&[]);
    project.sh(&format!("echo {PNG} | base64 -d > shot.png"));
    project.set("/modelInfo/mid/vision", json!(false));
    let arguments = ["run", "--image", "shot.png", "Build this"];
    let variables =
        [("AGENT_VISION_PROVIDER", "openai-compatible"), ("AGENT_VISION_MODEL", "eyes")];
    let child = project.command(&arguments).envs(variables).spawn().unwrap();
    let call = project.model.next();
    assert!(call.model() == "eyes" && call.raw.contains(PNG));
    call.say("A blue button.");
    let call = project.model.next();
    assert!(
        call.model() == "mid" && !call.raw.contains(PNG) && call.task().contains("A blue button.")
    );
    call.say("Done.");
    assert!(Output::of(child).ok);

    assert_has(project.play(&arguments, &[]).stderr, "cannot see images. Set `models.vision`");
}

#[test]
fn azure_takes_both_forms_of_its_url() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let (url, old) = (
        &project.model.url,
        "/openai/deployments/my%20dep/chat/completions?api-version=2024-08-01-preview",
    );
    let forms = [
        (json!({ "baseUrl": url, "deploymentName": "my dep" }), "/openai/v1/responses"),
        (
            json!({ "baseUrl": format!("{url}/openai/responses?api-version=1"), "deploymentName": "dep" }),
            "/openai/responses?api-version=1",
        ),
        (
            json!({ "baseUrl": url, "deploymentName": "my dep", "api": "chat" }),
            "/openai/v1/chat/completions",
        ),
        (
            json!({ "baseUrl": url, "deploymentName": "my dep", "apiVersion": "2024-08-01-preview" }),
            old,
        ),
        (
            json!({ "baseUrl": format!("{url}{}", old.replace("my%20dep", "dep")) }),
            &old.replace("my%20dep", "dep"),
        ),
    ];
    for (mut provider, path) in forms {
        (provider["type"], provider["model"]) = (json!("azure"), json!("gpt-6.2-sol"));
        project.configure(json!({ "providers": [provider], "models": {} }));
        let child =
            project.command(&["run", "Go"]).env("AZURE_OPENAI_KEY", "azure-key").spawn().unwrap();
        let call = project.model.next();
        assert!(call.path() == path && call.model().ends_with("dep"), "{}", call.head);
        assert_has(&call.head, "api-key: azure-key\r\n");
        call.calls(&[read("a.txt")]);
        project.model.next().say("Done.");
        assert_has(Output::of(child).stderr, " · $0.00");
    }
}

#[test]
fn openrouter_gets_its_reasoning_details_back_and_its_own_bill_counts() {
    let project = Project::new(&[("a.txt", "a\n")]);
    project.configure(json!({ "providers": [{ "type": "openrouter" }], "models": {} }));
    let child = project.command(&["run", "Go"]).env("OPENROUTER_API_KEY", "key").spawn().unwrap();
    let call = project.model.next();
    assert_eq!(
        (call.path(), &call.body["cache_control"]["type"]),
        ("/api/v1/chat/completions", &json!("ephemeral"))
    );
    let detail =
        |fields: Value| json!({ "choices": [{ "delta": { "reasoning_details": [fields] } }] });
    let mut pieces = vec![
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "Let me " })),
        detail(
            json!({ "type": "reasoning.text", "index": 0, "text": "look.", "signature": "abc" }),
        ),
        detail(json!({ "type": "reasoning.encrypted", "index": 1, "data": "xyz" })),
    ];
    pieces.extend(call.pieces("", &[read("a.txt")], "tool_calls"));
    pieces.last_mut().unwrap()["usage"]["cost"] = json!(0.25);
    call.stream(&pieces);
    let call = project.model.next();
    let whole = json!([{ "type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "abc" }, { "type": "reasoning.encrypted", "index": 1, "data": "xyz" }]);
    assert_eq!(call.messages()[2]["reasoning_details"], whole);
    call.say("Done.");
    assert_has(Output::of(child).stderr, "$0.2530");
}

/// What one recorded response says, worked out apart from the adapters: its text, and its calls' names.
fn expected_of(wire: Wire, pieces: &[Value]) -> (String, Vec<String>) {
    let (mut said, mut names) = (String::new(), Vec::new());
    let string = |value: &Value, place: &str| {
        value.pointer(place).and_then(Value::as_str).map(str::to_owned)
    };
    for piece in pieces {
        let is = |place: &str, kind: &str| piece.pointer(place).is_some_and(|own| own == kind);
        match wire {
            Wire::Chat => {
                said.extend(
                    string(piece, "/choices/0/delta/content")
                        .or(string(piece, "/choices/0/delta/content/0/text")),
                );
                names.extend(
                    string(piece, "/choices/0/delta/tool_calls/0/function/name")
                        .filter(|name| !name.is_empty()),
                );
            }
            Wire::Messages => {
                said.extend(string(piece, "/delta/text"));
                names.extend(
                    string(piece, "/content_block/name")
                        .filter(|_| is("/content_block/type", "tool_use")),
                );
            }
            Wire::Responses if is("/type", "response.output_text.delta") => {
                said.extend(string(piece, "/delta"))
            }
            Wire::Responses
                if is("/type", "response.output_item.done")
                    && is("/item/type", "function_call") =>
            {
                names.extend(string(piece, "/item/name"))
            }
            Wire::Gemini => {
                for part in
                    piece["candidates"][0]["content"]["parts"].as_array().into_iter().flatten()
                {
                    said.extend(string(part, "/text").filter(|_| part["thought"] != true));
                    names.extend(string(part, "/functionCall/name"));
                }
            }
            _ => {}
        }
    }
    (said, names)
}

/// Streams recorded from real providers, from the AI SDK's fixtures (Apache-2.0). They are not in this repository.
#[test]
fn every_recorded_stream_is_read_however_its_bytes_are_split() {
    let folder =
        std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/streams"));
    if !folder.exists() {
        assert!(std::env::var_os("CI").is_none(), "the recorded streams are missing: {folder:?}");
        return eprintln!("skipped: the recorded streams are missing: {folder:?}");
    }
    let failing = [
        ("refusal", "refused to answer: This request"),
        ("spliced", "a second reply began"),
        ("parallel-tool-call-wrapper", "malformed"),
    ];
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    for (name, wire) in [
        ("openai-chat", Wire::Chat),
        ("anthropic", Wire::Messages),
        ("openai-responses", Wire::Responses),
        ("gemini", Wire::Gemini),
    ] {
        let project = speaking(wire);
        let mut editor = Editor::start(&project);
        for file in std::fs::read_dir(folder.join(name)).unwrap().map(|file| file.unwrap().path()) {
            let recorded = std::fs::read_to_string(&file).unwrap();
            let lines = Vec::from_iter(recorded.lines().filter(|line| !line.is_empty()));
            let responses =
                lines.chunk_by(|_, next| !next.starts_with("{\"type\":\"response.created\""));
            for (lines, most) in responses.flat_map(|lines| [(lines, usize::MAX), (lines, 300)]) {
                let pieces =
                    Vec::from_iter(lines.iter().filter_map(|line| serde_json::from_str(line).ok()));
                let ((said, names), started) = (
                    expected_of(wire, &pieces),
                    editor.begin(json!({ "prompt": "Go", "mode": "ask" })),
                );
                let call = project.model.next();
                call.open();
                let ending = if most == usize::MAX { "\n\n" } else { "\r\n\r\n" };
                let stream: String =
                    lines.iter().map(|line| format!("data: {line}{ending}")).collect();
                let mut rest = stream.as_bytes();
                while !rest.is_empty() {
                    let (piece, after) =
                        rest.split_at(rest.len().min(1 + random.next_u64() as usize % most));
                    rest = if call.send(piece) { after } else { &[] };
                }
                call.hang_up();

                if let Some((_, cause)) =
                    failing.iter().find(|(part, _)| file.to_str().unwrap().contains(part))
                {
                    let run = editor.end(&started);
                    assert_has(text(&run.finished["error"]), cause);
                    assert!(run.of_type("tool").is_empty(), "{file:?}");
                    continue;
                }
                if !names.is_empty() {
                    let call = project.model.next();
                    check_sent_back(&call, &pieces, &file.to_string_lossy());
                    call.say("");
                }
                let run = editor.end(&started);
                let called = Vec::from_iter(
                    run.of_type("tool")
                        .iter()
                        .filter(|tool| tool["state"] == "failed")
                        .map(|tool| text(&tool["name"]).to_owned()),
                );
                assert_eq!((text(&run.finished["status"]), called), ("done", names), "{file:?}");
                // One file has the whole text, and only some of its pieces.
                assert!(run.streamed("text") == said || said.is_empty(), "{file:?}");
                assert_eq!(run.of_type("usage")[0]["estimated"], false, "{file:?}");
            }
        }
    }
}

/// Every opaque field and every argument of the recording is in the request that follows it.
fn check_sent_back(call: &Call, pieces: &[Value], file: &str) {
    let opaque = [
        "/delta/signature",
        "/candidates/0/content/parts/0/thoughtSignature",
        "/candidates/0/content/parts/0/functionCall/args",
    ];
    let mut expected = Vec::from_iter(
        pieces
            .iter()
            .flat_map(|piece| opaque.iter().filter_map(|place| piece.pointer(place)))
            .map(Value::to_string),
    );
    expected.extend(
        pieces
            .iter()
            .filter(|piece| {
                piece["type"] == "response.output_item.done"
                    && (piece["item"]["type"] != "reasoning"
                        || piece["item"]["encrypted_content"].is_string())
            })
            .map(|piece| piece["item"].to_string()),
    );
    let joined = |place: &str| {
        Some(pieces.iter().filter_map(|piece| piece.pointer(place)?.as_str()).collect::<String>())
            .filter(|text| !text.is_empty())
    };
    let in_pieces = [
        "/choices/0/delta/reasoning_content",
        "/choices/0/delta/tool_calls/0/function/arguments",
        "/delta/thinking",
    ];
    expected.extend(in_pieces.into_iter().filter_map(joined).map(|text| json!(text).to_string()));
    expected.extend(
        joined("/delta/partial_json")
            .map(|input| serde_json::from_str::<Value>(&input).unwrap().to_string()),
    );
    expected.extend(
        file.contains("stream-tool-call-arguments")
            .then(|| r#""args":{"location":"San Francisco"}"#.to_owned()),
    );
    expected.extend(file.contains("array-arguments").then(|| {
        r#"{"action":"add","description":"Fresh red apple","itemid":"apple_001","price":0.5}"#
            .to_owned()
    }));
    expected
        .iter()
        .for_each(|part| assert!(call.raw.contains(part), "{file}: {part} is not in {}", call.raw));
}
