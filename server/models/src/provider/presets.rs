//! What is known of each type of provider. The order is the order of preference.

use cascade_protocol::config::{Api, ProviderKind};

pub(crate) struct Preset {
    pub kind: ProviderKind,
    pub name: &'static str,
    pub api: Api,
    /// Empty if there is no usual one.
    pub url: &'static str,
    /// Its own SDK's variable for another address. A gateway's key must go to that gateway.
    pub url_variable: &'static str,
    pub key_variables: &'static [&'static str],
    /// Its name in the catalogue.
    pub catalogue: &'static str,
    pub is_local: bool,
}

const CUSTOM: Preset = Preset {
    kind: ProviderKind::OpenaiCompatible,
    name: "openai-compatible",
    api: Api::Chat,
    url: "",
    url_variable: "",
    key_variables: &[],
    catalogue: "",
    is_local: false,
};

pub(crate) const PRESETS: &[Preset] = &[
    Preset {
        kind: ProviderKind::Anthropic,
        name: "anthropic",
        api: Api::Messages,
        url: "https://api.anthropic.com/v1",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY"],
        catalogue: "anthropic",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Openai,
        name: "openai",
        api: Api::Responses,
        url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
        catalogue: "openai",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Gemini,
        name: "gemini",
        api: Api::Gemini,
        url: "https://generativelanguage.googleapis.com/v1beta",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        catalogue: "gemini",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Azure,
        name: "azure",
        api: Api::Responses,
        url_variable: "AZURE_OPENAI_ENDPOINT",
        key_variables: &["AZURE_OPENAI_KEY", "AZURE_OPENAI_API_KEY"],
        catalogue: "openai",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Deepseek,
        name: "deepseek",
        url: "https://api.deepseek.com",
        url_variable: "DEEPSEEK_BASE_URL",
        key_variables: &["DEEPSEEK_API_KEY"],
        catalogue: "deepseek",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Openrouter,
        name: "openrouter",
        url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
        catalogue: "openrouter",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Together,
        name: "together",
        url: "https://api.together.xyz/v1",
        url_variable: "TOGETHER_BASE_URL",
        key_variables: &["TOGETHER_API_KEY"],
        catalogue: "together",
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Groq,
        name: "groq",
        url: "https://api.groq.com/openai/v1",
        url_variable: "GROQ_BASE_URL",
        key_variables: &["GROQ_API_KEY"],
        catalogue: "groq",
        ..CUSTOM
    },
    CUSTOM,
    Preset {
        kind: ProviderKind::Ollama,
        name: "ollama",
        api: Api::Ollama,
        url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        is_local: true,
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::Vllm,
        name: "vllm",
        url: "http://127.0.0.1:8000/v1",
        is_local: true,
        ..CUSTOM
    },
    Preset {
        kind: ProviderKind::LlamaCpp,
        name: "llama.cpp",
        url: "http://127.0.0.1:8080/v1",
        is_local: true,
        ..CUSTOM
    },
];

impl Preset {
    pub(crate) fn of(kind: ProviderKind) -> &'static Self {
        PRESETS.iter().find(|preset| preset.kind == kind).unwrap_or(&CUSTOM)
    }

    /// The hosted provider that an `openai-compatible` entry really is.
    pub(crate) fn at(url: &url::Url) -> Option<&'static Self> {
        let is_there = |preset: &&Self| {
            // Together has moved, and answers at all of these.
            let others: &[_] = match preset.kind {
                ProviderKind::Together => {
                    &["https://api.together.ai", "https://api-inference.together.ai"]
                }
                _ => &[],
            };
            let is_at =
                |own: &&str| url::Url::parse(own).is_ok_and(|own| own.origin() == url.origin());
            !preset.is_local && others.iter().chain([&preset.url]).any(is_at)
        };
        PRESETS.iter().find(is_there)
    }

    pub(crate) fn rank(&self) -> usize {
        PRESETS.iter().position(|preset| preset.kind == self.kind).unwrap_or_default()
    }
}
