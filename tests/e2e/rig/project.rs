//! A folder of files, a scratch home, and the binary pointed at both.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::model::ToolCall;
use super::{Model, Value, json};

pub(crate) struct Project {
    scratch: TempDir,
    pub model: Model,
}

pub(crate) struct Output {
    pub ok: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            ok: output.status.success(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// A number is a place in a list, which may be the one after its end.
fn step<'a>(config: &'a mut Value, key: &str) -> &'a mut Value {
    match (config, key.parse::<usize>()) {
        (Value::Array(list), Ok(index)) => {
            list.resize(list.len().max(index + 1), Value::Null);
            &mut list[index]
        }
        (config, _) => &mut config[key],
    }
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { scratch: tempfile::tempdir().unwrap(), model: Model::start() };
        std::fs::create_dir(project.path("")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project.configure(json!({}));
        project
    }

    /// Takes the model out, for a thread that answers it. The config still points at it.
    pub(crate) fn split(mut self) -> (Model, Self) {
        (std::mem::replace(&mut self.model, Model::start()), self)
    }

    /// The usual config, with these keys in place of its own.
    pub(crate) fn configure(&self, keys: Value) {
        let mut config = json!({
            "providers": [{ "type": "openai-compatible", "baseUrl": format!("{}/v1", self.model.url), "apiKey": "sk-test-0123456789" }],
            "models": { "t1": "big", "t2": "mid", "t3": "small" },
            "retry": { "maxRetries": 0 },
        });
        config.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        self.write("../home/cascade/config.json", config.to_string());
    }

    /// A project in which every command is allowed, at this `sandbox.level`.
    pub(crate) fn at_level(level: &str, files: &[(&str, &str)]) -> Self {
        let project = Self::new(files);
        project.configure(json!({ "sandbox": { "level": level }, "permissions": { "allow": ["Bash"] }, "checks": [] }));
        project
    }

    /// Sets one place of the config, such as `/sandbox/ports`.
    pub(crate) fn set(&self, place: &str, value: Value) {
        let mut config: Value =
            serde_json::from_str(&self.read("../home/cascade/config.json")).unwrap();
        *place.split('/').skip(1).fold(&mut config, step) = value;
        self.write("../home/cascade/config.json", config.to_string());
    }

    /// `../` leaves the workspace, but not the scratch folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        let scratch = self.scratch.path().canonicalize().unwrap();
        name.strip_prefix("../")
            .map_or_else(|| scratch.join("my work").join(name), |outside| scratch.join(outside))
    }

    pub(crate) fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.path(name)).unwrap().into()
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_cascade"), arguments)
    }

    /// Runs a script in the project, as its user would, and returns its stdout.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let output = Output::of(self.program("bash", &["-ec", script]).spawn().unwrap());
        assert!(output.ok, "{script}\n{}{}", output.stdout, output.stderr);
        output.stdout
    }

    /// Every file's path and hash.
    pub(crate) fn fingerprint(&self) -> String {
        self.sh("find . -type f -exec cksum {} + | sort")
    }

    /// It gets this machine's toolchains, and nothing else of its environment.
    pub(crate) fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        for (variable, in_home) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
            command.env(
                variable,
                std::env::var_os(variable)
                    .unwrap_or_else(|| std::env::home_dir().unwrap().join(in_home).into()),
            );
        }
        command.env("npm_config_update_notifier", "false").env("TMPDIR", self.path("../"));
        command
            .env("HOME", self.path("../home"))
            .env("CASCADE_HOME", self.path("../home/cascade"))
            .env("OLLAMA_HOST", &self.model.url)
            .env("CASCADE_CATALOGUE_URL", format!("{}/prices.json", self.model.url))
            .env(
                "DBUS_SESSION_BUS_ADDRESS",
                format!("unix:path={}", self.path("../no-bus").display()),
            );
        // A provider that a test gives a key must not be looked for anywhere else.
        for provider in
            ["ANTHROPIC", "OPENAI", "GOOGLE_GEMINI", "DEEPSEEK", "OPENROUTER", "TOGETHER", "GROQ"]
        {
            command.env(format!("{provider}_BASE_URL"), &self.model.url);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    /// For a command that calls no model.
    pub(crate) fn output(&self, arguments: &[&str]) -> Output {
        Output::of(self.spawn(arguments))
    }

    /// Runs the binary with a model that makes these calls and then finishes.
    pub(crate) fn play(&self, arguments: &[&str], calls: &[ToolCall]) -> Output {
        let child = self.spawn(arguments);
        self.model.next().calls(&[calls, &[super::finish()]].concat());
        Output::of(child)
    }

    /// What each call, in a reply of its own, gives the model. What they change is written to the disk.
    pub(crate) fn results_of(&self, prompt: &str, calls: &[ToolCall]) -> Vec<String> {
        let child = self.spawn(&["run", "--apply", prompt]);
        let (mut request, mut results) = (self.model.next(), Vec::new());
        for call in calls {
            request.calls(std::slice::from_ref(call));
            request = self.model.next();
            results.extend(request.results());
        }
        request.say("Done.");
        let output = Output::of(child);
        assert!(output.ok, "{}", output.stderr);
        results
    }

    /// The first message that `prompt` leads to, and what the user was told.
    pub(crate) fn brief(&self, prompt: &str) -> (String, String) {
        let child = self.spawn(&["run", prompt]);
        let call = self.model.next();
        let task = call.task().to_owned();
        call.say("Done.");
        (task, Output::of(child).stderr)
    }
}
