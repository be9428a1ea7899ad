/// Each names the cause and the fix, for the user.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(
        "no model provider is set up. Start Ollama (looked for at {ollama}) and pull a model, or add a provider to {config}: \
         {{\"providers\": [{{\"type\": \"openai-compatible\", \"baseUrl\": \"https://HOST/v1\", \"apiKey\": \"KEY\", \"model\": \"ID\"}}]}}"
    )]
    NoProvider { ollama: String, config: String },
    #[error("provider {label}: {problem}")]
    Misconfigured { label: String, problem: String },
    #[error(
        "provider {0} has no model to chat with. Add one (`ollama pull MODEL` for Ollama), or name one under `models` in the config."
    )]
    NoModels(String),
    #[error(
        "no provider lists the model {0}. Write it as \"label:{0}\" under `models` in the config."
    )]
    UnknownModel(String),
    #[error(
        "cannot reach provider {label} at {url}: {cause}. Check that it is running, and its `baseUrl` in the config."
    )]
    Unreachable { label: String, url: String, cause: String },
    #[error("provider {label} answered {status}: {message}{}", advice(*.status))]
    Refused { label: String, status: u16, message: String },
    #[error("the reply from provider {label} failed: {cause}. Try again.")]
    Broken { label: String, cause: String },
    #[error(
        "provider {label} sent nothing for {seconds} s. Try again, or raise its `idleTimeoutS` in the config."
    )]
    Idle { label: String, seconds: u64 },
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => {
            ". Redirects are not followed, so that keys stay with their provider: set `baseUrl` to the final address."
        }
        401 | 403 => ". Check its `apiKey` in the config.",
        404 => ". Check the model's name and the provider's `baseUrl` in the config.",
        429 | 500.. => ". Try again in a moment.",
        _ => "",
    }
}

impl ModelError {
    /// In the words of Ollama, vLLM, llama.cpp and OpenRouter.
    pub(crate) fn says_no_tools(&self) -> bool {
        let phrases = [
            "does not support tools",
            "--enable-auto-tool-choice",
            "requires --jinja",
            "that support tool use",
        ];
        matches!(self, Self::Refused { message, .. } if phrases.iter().any(|phrase| message.contains(phrase)))
    }
}
