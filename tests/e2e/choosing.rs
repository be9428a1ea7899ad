//! Which model each tier gets, and the catalogue behind that.

use crate::providers::with_ollama;
use crate::rig::*;

const TOOLS: &[&str] = &["completion", "tools"];

/// Each tier's `label:id`, with these variables set.
#[track_caller]
fn tiers(project: &Project, variables: &[(&str, &str)]) -> [String; 3] {
    let output = Output::of(
        project
            .command(&["run", "--json", "/model-info"])
            .envs(variables.iter().copied())
            .spawn()
            .unwrap(),
    );
    let data: Value =
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
    ["t1", "t2", "t3"]
        .map(|tier| format!("{}:{}", text(&data[tier]["provider"]), text(&data[tier]["model"])))
}

fn providers(tiers: [String; 3]) -> [String; 3] {
    tiers.map(|name| name.split(':').next().unwrap().to_owned())
}

#[test]
fn one_key_fills_the_tiers_and_several_go_in_order() {
    let project = with_ollama(&[]);
    assert_eq!(
        tiers(&project, &[("ANTHROPIC_API_KEY", "k")]),
        ["anthropic:claude-opus-5-6", "anthropic:claude-sonnet-5-6", "anthropic:claude-haiku-5-5"]
    );
    let order = [
        ("ANTHROPIC_API_KEY", "anthropic"),
        ("OPENAI_API_KEY", "openai"),
        ("GOOGLE_API_KEY", "gemini"),
        ("GEMINI_API_KEY", "gemini"),
        ("DEEPSEEK_API_KEY", "deepseek"),
        ("OPENROUTER_API_KEY", "openrouter"),
        ("TOGETHER_API_KEY", "together"),
        ("GROQ_API_KEY", "groq"),
    ];
    for (first, (_, provider)) in order.iter().enumerate() {
        let keys = Vec::from_iter(order[first..].iter().map(|(variable, _)| (*variable, "k")));
        assert_eq!(providers(tiers(&project, &keys)), [*provider; 3]);
    }
    project.configure(json!({ "providers": [{ "type": "gemini", "apiKey": "k" }, { "type": "openai", "apiKey": "k" }], "models": {} }));
    assert_eq!(providers(tiers(&project, &[("ANTHROPIC_API_KEY", "k")])), ["openai"; 3]);
}

#[test]
fn t3_prefers_a_local_model_that_is_able_enough_and_t1_is_local_only_if_all_are() {
    let key = [("OPENAI_API_KEY", "k")];
    let weak = [("tiny:1b", 700_000_000, TOOLS), ("no-tools:30b", 18_000_000_000, &["completion"])];
    assert_eq!(providers(tiers(&with_ollama(&weak), &key)), ["openai"; 3]);
    let project = with_ollama(&[
        weak[0],
        ("coder:7b", 4_700_000_000, TOOLS),
        ("coder:70b", 42_000_000_000, TOOLS),
    ]);
    assert_eq!(
        tiers(&project, &key),
        ["openai:gpt-6.3-astra", "openai:gpt-6.2-sol", "ollama:coder:7b"]
    );
    assert_eq!(tiers(&project, &[]), ["ollama:coder:70b", "ollama:coder:70b", "ollama:tiny:1b"]);
}

#[test]
fn agent_variables_override_the_config_and_a_tiers_own_variable_overrides_them() {
    let project = Project::new(&[]);
    let (key, provider, model) = (
        ("DEEPSEEK_API_KEY", "k"),
        ("AGENT_PROVIDER", "deepseek"),
        ("AGENT_MODEL", "deepseek-v4-pro"),
    );
    assert_eq!(tiers(&project, &[key, provider]), ["deepseek:deepseek-flash"; 3]);
    assert_eq!(tiers(&project, &[key, provider, model]), ["deepseek:deepseek-v4-pro"; 3]);
    assert_eq!(
        tiers(&project, &[("AGENT_MODEL", "x"), ("CASCADE_MODELS_T3", "y")]),
        ["openai-compatible:x", "openai-compatible:x", "openai-compatible:y"]
    );

    project.write(
        "../home/cascade/config.json",
        r#"{ "provider": "deepseek", "modelId": "deepseek-v4-pro", "apiKey": "own-key" }"#,
    );
    let child = project.spawn(&["run", "Go"]);
    let call = project.model.next();
    assert!(call.model() == "deepseek-v4-pro" && call.head.contains("Bearer own-key"));
    call.say("Done.");
    assert!(Output::of(child).ok);
}

#[test]
fn auto_weighs_quality_price_bias_and_this_users_check_results() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let model = |quality, usd| json!({ "quality": quality, "inputUsd": usd, "outputUsd": usd });
    let info = json!({ "best": model(90, 10.0), "fair": model(85, 1.0), "cheap": model(70, 0.01) });
    project.configure(json!({ "models": {}, "cascadeAuto": true, "modelInfo": info, "checks": ["grep -q a a.txt"] }));
    let t2 =
        |bias| tiers(&project, &[("CASCADE_AUTO_BIAS", bias)])[1].replace("openai-compatible:", "");
    assert_eq!(["quality", "balanced", "cost"].map(t2), ["best", "fair", "cheap"]);

    let child = project.spawn(&["run", "--tier", "t2", "Fix a.txt"]);
    project.model.next().calls(&[edit("a.txt", "a", "b"), finish()]);
    project.model.next().calls(&[edit("a.txt", "b", "aa"), finish()]);
    assert!(Output::of(child).ok);
    assert_eq!(t2("balanced"), "best");
}

fn price_file(usd: f64) -> Value {
    json!({ "claude-new": { "litellm_provider": "anthropic", "mode": "chat", "input_cost_per_token": usd / 1e6, "output_cost_per_token": 1e-5, "max_input_tokens": 5000 } })
}

#[test]
fn a_refresh_brings_prices_and_every_page_of_each_list_and_model_info_overrides_both() {
    let project = with_ollama(&[]);
    let pages = [
        ("/prices.json", price_file(7.0)),
        (
            "/v1/models?limit=1000",
            json!({ "data": [{ "id": "claude-new", "max_input_tokens": 9000, "max_tokens": 800 }], "has_more": true, "last_id": "claude-new" }),
        ),
        (
            "/v1/models?limit=1000&after_id=claude-new",
            json!({ "data": [{ "id": "claude-last" }], "has_more": false }),
        ),
        ("/v1/models", json!({ "data": [{ "id": "text-embedding-9" }], "has_more": true })),
        ("/v1/models?after=text-embedding-9", json!({ "data": [{ "id": "gpt-last" }] })),
        ("/v1beta/models?pageSize=1000", json!({ "models": [], "nextPageToken": "a&b" })),
        (
            "/v1beta/models?pageSize=1000&pageToken=a%26b",
            json!({ "models": [{ "name": "models/gemini-last", "inputTokenLimit": 7000 }] }),
        ),
    ];
    pages.into_iter().for_each(|(request, answer)| project.model.knows(request, answer));
    let keys =
        ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"].map(|variable| (variable, "k"));
    let models = |arguments: &[&str]| {
        Output::of(project.command(&[&["models"], arguments].concat()).envs(keys).spawn().unwrap())
    };
    let info = |id: &str| {
        let data: Value = serde_json::from_str(&models(&["--json"]).stdout).unwrap();
        data["models"]
            .as_array()
            .unwrap()
            .iter()
            .find(|model| model["id"] == id)
            .cloned()
            .unwrap_or_default()
    };
    assert_eq!(
        (info("claude-sonnet-5-6")["inputUsd"].as_f64(), info("claude-new")),
        (Some(2.0), Value::Null)
    );

    let listed = models(&["--refresh"]);
    assert!(listed.ok, "{}", listed.stdout);
    [
        "`anthropic:claude-last`",
        "`openai:gpt-last`",
        "`gemini:gemini-last`",
        "unknown",
        "CC BY 4.0",
        "LiteLLM",
    ]
    .iter()
    .for_each(|part| assert_has(&listed.stdout, part));
    assert_lacks(listed.stdout, "embedding");
    let facts =
        |model: Value| json!([model["inputUsd"], model["contextTokens"], model["maxOutputTokens"]]);
    assert_eq!(facts(info("claude-new")), json!([7.0, 5000, 800]));
    project.write(
        "../home/cascade/config.json",
        r#"{ "modelInfo": { "claude-new": { "inputUsd": 1 } } }"#,
    );
    assert_eq!(facts(info("claude-new")), json!([1.0, 5000, 800]));

    project.model.knows("/prices.json", json!({}));
    assert!(!models(&["--refresh"]).ok && info("claude-new")["outputUsd"] == 10.0);
}

#[test]
fn users_of_auto_get_a_refresh_that_no_run_waits_for() {
    let (project, prices) = (Project::new(&[]), Model::start());
    // The rig holds a request to this path until the test answers it.
    let settings =
        json!({ "initializationOptions": { "catalogueUrl": format!("{}/held", prices.url) } });
    let mut editor = Editor::start_with(&project, settings);
    editor.play(json!("Go"), &[]);
    assert!(prices.is_idle());
    project.set("/models/t2", json!("auto"));
    let run = editor.play(json!("Go"), &[]);
    assert_eq!(run.finished["status"], "done");
    assert!(prices.next().head.starts_with("GET /held"));
}
