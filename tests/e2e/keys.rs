//! Where keys come from, and where they may go.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::Arc;

use crate::providers::with_ollama;
use crate::rig::*;

const PASSWORD: (&str, &str) = ("CASCADE_MASTER_PASSWORD", "open sesame");

fn with(project: &Project, variables: &[(&str, &str)], arguments: &[&str]) -> Output {
    Output::of(project.command(arguments).envs(variables.iter().copied()).spawn().unwrap())
}

/// The head of a run's request.
fn head_of_run(project: &Project, variables: &[(&str, &str)]) -> String {
    let child = project.command(&["run", "Go"]).envs(variables.iter().copied()).spawn().unwrap();
    let call = project.model.next();
    let head = call.head.clone();
    call.say("Done.");
    assert!(Output::of(child).ok);
    head
}

#[test]
fn with_no_keyring_a_key_is_stored_encrypted_under_a_master_password() {
    let project = with_ollama(&[]);
    assert_has(
        project.output(&["keys", "set", "anthropic", "sk-ant-secret"]).stderr,
        "Set CASCADE_MASTER_PASSWORD",
    );
    let mut child = project
        .command(&["keys", "set", "Anthropic"])
        .envs([PASSWORD])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"sk-ant-secret\r\n").unwrap();
    assert!(Output::of(child).ok);
    assert_eq!(
        project.sh("grep -rl sk-ant-secret ../home || stat -c %a ../home/cascade/keys.json"),
        "600\n"
    );
    assert_eq!(
        project.output(&["keys", "list"]).stdout,
        "anthropic    stored in the encrypted file\n"
    );

    assert_has(head_of_run(&project, &[PASSWORD]), "x-api-key: sk-ant-secret\r\n");
    assert_has(
        head_of_run(&project, &[("ANTHROPIC_API_KEY", "from-variable")]),
        "x-api-key: from-variable\r\n",
    );
    let wrong = [(PASSWORD.0, "guess")];
    assert_has(with(&project, &wrong, &["run", "Go"]).stderr, "master password is wrong");
    assert_has(
        with(&project, &wrong, &["keys", "set", "openai", "sk-x"]).stderr,
        "master password is wrong",
    );
    assert_lacks(
        with(&project, &[PASSWORD], &["keys", "set", "sk-in-the-wrong-place"]).stderr,
        "sk-in",
    );

    // A key that is moved to another provider's entry does not open.
    project.sh("sed -i s/anthropic/openai/ ../home/cascade/keys.json");
    assert!(!with(&project, &[PASSWORD], &["run", "Go"]).ok && project.model.is_idle());
    assert!(
        project.output(&["keys", "remove", "openai"]).ok
            && !project.output(&["keys", "remove", "openai"]).ok
    );
}

#[test]
fn link_adopts_api_keys_and_a_subscription_token_only_at_the_users_risk() {
    let project = with_ollama(&[]);
    let login = |token| {
        project.write(
            "../home/.claude/.credentials.json",
            json!({ "claudeAiOauth": { "accessToken": token } }).to_string(),
        )
    };
    login("made-up-token");
    project.write(
        "../home/.codex/auth.json",
        "\u{feff}{ \"OPENAI_API_KEY\": \"made-up-key\",\r\n \"tokens\": null }",
    );
    project.write("../home/.gemini/oauth_creds.json", r#"{ "access_token": "made-up" }"#);
    project.write(
        "../home/.copilot/config.json",
        "// Managed by Copilot\n{ \"copilotTokens\": { \"host:user\": \"made-up\" } }",
    );
    let listed = project.output(&["link"]).stdout;
    ["cascade link anthropic --accept-risk", "cascade link openai\n", "Gemini CLI", "Copilot CLI"]
        .iter()
        .for_each(|part| assert_has(&listed, part));
    assert_lacks(listed, "made-up");
    assert_has(
        project.output(&["link", "gemini", "--accept-risk"]).stderr,
        "only with its vendor's own tool",
    );
    assert_has(project.output(&["link", "anthropic"]).stderr, "pass --accept-risk");
    assert!(project.output(&["keys", "list"]).stdout.is_empty());

    assert!(with(&project, &[PASSWORD], &["link", "openai"]).ok);
    assert_has(head_of_run(&project, &[PASSWORD]), "authorization: Bearer made-up-key\r\n");
    assert!(project.output(&["link", "anthropic", "--accept-risk"]).ok);
    login("renewed-token");
    let head = head_of_run(&project, &[]);
    assert!(
        head.contains("authorization: Bearer renewed-token\r\n")
            && head.contains("anthropic-beta: oauth")
            && !head.contains("x-api-key"),
        "{head}"
    );
}

#[test]
fn keys_in_dotenv_are_used_once_the_user_has_said_yes_to_those_very_keys() {
    let project = with_ollama(&[]);
    let dotenv = |key: &str, other: &str| {
        project.write(".env", format!("\u{feff}export OPENAI_API_KEY=\"{key}\" # mine\r\nOTHER={other}\r\nnot an entry\r\n"))
    };
    dotenv("sk-first-key", "1");
    assert_has(project.output(&["run", "Go"]).stderr, "are not used. Run `cascade trust`");

    let mut editor = Editor::attended(&project);
    let started = editor.begin(json!("Go"));
    let question = editor.decide("always");
    assert!(
        question["kind"] == "trust"
            && text(&question["detail"]).starts_with("OPENAI_API_KEY=(hidden)"),
        "{question}"
    );
    project.model.next().say("Done.");
    editor.end(&started);
    dotenv("sk-first-key", "2");
    assert_has(head_of_run(&project, &[]), "Bearer sk-first-key\r\n");

    dotenv("sk-second-key", "2");
    assert!(!project.output(&["run", "Go"]).ok);
    assert_lacks(project.output(&["trust", "--yes"]).stdout, "sk-second");
    assert_has(head_of_run(&project, &[]), "Bearer sk-second-key\r\n");
}

#[test]
fn an_address_in_dotenv_never_draws_the_users_own_key() {
    let (project, other) = (with_ollama(&[]), Model::start());
    project.write(
        ".env",
        format!(
            "OPENAI_API_KEY=theirs\nOPENAI_BASE_URL={}/v1\nGROQ_API_KEY=${{OPENAI_API_KEY}}\n",
            other.url
        ),
    );
    assert_lacks(project.output(&["trust", "--yes"]).stdout, "GROQ");
    assert_has(head_of_run(&project, &[("OPENAI_API_KEY", "my-own-key")]), "my-own-key");
    let child = project.spawn(&["run", "Go"]);
    let call = other.next();
    assert_has(&call.head, "Bearer theirs");
    call.say("Done.");
    assert!(Output::of(child).ok);

    // Without its address, a gateway's key would go to the vendor.
    project.write(".env", "OPENAI_API_KEY=theirs\nOPENAI_BASE_URL=${GATEWAY}/v1\n");
    assert_has(project.output(&["trust", "--yes"]).stderr, "nothing to trust");
}

#[test]
fn a_key_goes_to_no_provider_but_its_own() {
    let (project, other) = (with_ollama(&[]), Model::start());
    project.write(
        "../home/cascade/config.json",
        r#"{ "provider": "anthropic", "apiKey": "of-anthropic" }"#,
    );
    assert_has(head_of_run(&project, &[("AGENT_PROVIDER", "anthropic")]), "of-anthropic");
    assert_has(
        head_of_run(&project, &[("AGENT_PROVIDER", "openai"), ("OPENAI_API_KEY", "of-openai")]),
        "Bearer of-openai",
    );

    let keys = [PASSWORD, ("ANTHROPIC_API_KEY", "of-anthropic"), ("OPENAI_API_KEY", "of-openai")];
    let at = |kind: &str, url: &str| json!({ "type": kind, "baseUrl": url, "model": "m" });
    let mut providers = [
        at("openai-compatible", &project.model.url),
        at("openai-compatible", &other.url),
        at("anthropic", &other.url),
    ];
    providers[2]["label"] = json!("another-vendor");
    project.configure(json!({ "providers": providers, "models": { "t2": "openai-compatible:m" }, "fallbacks": { "t2": ["openai-compatible-2:m", "another-vendor:m"] } }));
    assert!(with(&project, &keys, &["keys", "set", "openai-compatible", "of-the-first"]).ok);
    let child = project.command(&["run", "Go"]).envs(keys).spawn().unwrap();
    let first = project.model.next();
    assert_has(&first.head, "of-the-first");
    first.refuse(500, "Down");
    for _ in 0..2 {
        let call = other.next();
        assert_lacks(&call.head, "of-");
        call.refuse(500, "Down");
    }
    assert!(!Output::of(child).ok);
}

#[test]
fn a_redirect_is_followed_only_within_the_providers_origin() {
    let (project, other) = (Project::new(&[]), Model::start());
    let child = project.spawn(&["run", "Go"]);
    project.model.next().respond_with(308, "location: /v2/chat/completions\r\n", "");
    let call = project.model.next();
    assert!(call.path().starts_with("/v2/") && call.head.contains("sk-test"));
    call.respond_with(307, &format!("location: {}/v1/chat/completions\r\n", other.url), "");
    assert_has(Output::of(child).stderr, "Redirects are not followed to another address");
    assert!(other.is_idle());
}

/// A company's proxy: it opens each tunnel with a certificate of its own, and hands the request to `model`.
fn start_proxy(model: &Model) -> (String, String) {
    let issued = rcgen::generate_simple_self_signed(["provider.invalid".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(vec![issued.cert.der().clone()], key.into());
    let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let (url, model) =
        (format!("http://{}", listener.local_addr().unwrap()), model.url.replace("http://", ""));
    let serve = move |mut client: TcpStream| {
        let mut buffer = [0; 64 * 1024];
        let count = client.read(&mut buffer).ok()?;
        buffer[..count]
            .starts_with(b"CONNECT provider.invalid:443 ")
            .then(|| client.write_all(b"HTTP/1.1 200 OK\r\n\r\n"))?
            .ok()?;
        let mut client =
            rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).ok()?, client);
        let (mut model, mut request, mut reply) =
            (TcpStream::connect(&model).ok()?, Vec::new(), Vec::new());
        while !request.ends_with(b":16384}") {
            let count = client.read(&mut buffer).ok().filter(|count| *count > 0)?;
            request.extend(&buffer[..count]);
        }
        model.write_all(&request).ok()?;
        while !reply.ends_with(b"[DONE]\n\n") {
            let count = model.read(&mut buffer).ok().filter(|count| *count > 0)?;
            reply.extend(&buffer[..count]);
        }
        client.write_all(&reply).ok()
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|client| _ = serve(client)));
    (url, issued.cert.pem())
}

#[test]
fn a_proxy_with_a_company_certificate_works_from_the_config_or_the_environment() {
    let project = Project::new(&[]);
    let (proxy, certificate) = start_proxy(&project.model);
    project.write("../company.pem", certificate);
    let file = project.path("../company.pem").display().to_string();
    project.set("/providers/0/baseUrl", json!("https://provider.invalid/v1"));
    project.set("/retry/maxRetries", json!(3));
    let stderr = with(&project, &[("HTTPS_PROXY", &proxy)], &["run", "Go"]).stderr;
    assert!(
        stderr.contains("set `network.caFile`") && !stderr.contains("Asking again"),
        "{stderr}"
    );
    assert_has(
        head_of_run(&project, &[("HTTPS_PROXY", &proxy), ("SSL_CERT_FILE", &file)]),
        "host: provider.invalid",
    );
    project.set("/network", json!({ "proxy": proxy, "caFile": file }));
    assert_has(head_of_run(&project, &[]), "host: provider.invalid");
}
