//! A provider's base URL, from the ways in which people write it.

use cascade_protocol::config::{Api, Provider, ProviderKind};
use url::{Host, Url};

use super::presets::Preset;

/// With the API's version in its path. A deployment that Azure's URL names goes into `provider`.
pub(super) fn base_url(address: &str, preset: &Preset, provider: &mut Provider) -> Option<Url> {
    let mut url = Url::parse(address.trim()).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(())?;
    let path = url.path().trim_end_matches('/').to_owned();
    let last = path.rsplit('/').next().unwrap_or_default();
    let has_version = last.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    let usual = Url::parse(preset.url).map(|usual| usual.path().to_owned()).unwrap_or_default();
    let path = if preset.kind == ProviderKind::Azure {
        let (resource, rest) = path.split_once("/openai").unwrap_or((&path, ""));
        let deployment = rest.strip_prefix("/deployments/").and_then(|rest| rest.split('/').next());
        let version = url.query_pairs().find(|(name, _)| name == "api-version");
        provider.deployment_name = provider.deployment_name.take().or(deployment.map(Into::into));
        provider.api_version = provider.api_version.take().or(version.map(|pair| pair.1.into()));
        provider.api_version.take_if(|version| matches!(version.as_str(), "v1" | "preview"));
        provider.api = provider.api.or(rest.ends_with("/responses").then_some(Api::Responses));
        url.set_query(None);
        format!("{resource}/openai{}", if provider.api_version.is_some() { "" } else { "/v1" })
    } else if path.is_empty()
        || (matches!(provider.api.unwrap_or(preset.api), Api::Messages | Api::Gemini)
            && !has_version)
    {
        path + &usual
    } else {
        path
    };
    url.set_path(&path);
    Some(url)
}

/// `OLLAMA_HOST` may lack its scheme, host or port, and often names the address to listen on.
pub(super) fn of_ollama_host(setting: &str) -> String {
    let setting = setting.trim().trim_matches(['"', '\'']);
    let url = if setting.contains("://") {
        setting.to_owned()
    } else {
        let (authority, path) = setting.split_at(setting.find('/').unwrap_or(setting.len()));
        let (host, port) = authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'))
            .unwrap_or((authority, "11434"));
        format!("http://{}:{port}{path}", if host.is_empty() { "127.0.0.1" } else { host })
    };
    url.replace("://0.0.0.0", "://127.0.0.1")
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// On this machine, or on a network that is not the internet.
pub(super) fn is_private(url: &Url) -> bool {
    is_loopback(url)
        || match url.host() {
            // 100.64.0.0/10 is what mesh VPNs use.
            Some(Host::Ipv4(ip)) => ip.is_private() || ip.to_bits() >> 22 == 0x191,
            Some(Host::Ipv6(ip)) => ip.is_unique_local(),
            Some(Host::Domain(name)) => name.rsplit_once('.').is_none_or(|(_, last)| {
                matches!(last, "local" | "localhost" | "lan" | "internal" | "home" | "arpa")
            }),
            None => false,
        }
}

/// Without the credentials or query that a configured URL may hold.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_is_read_as_ollama_reads_it() {
        for (setting, url) in [
            ("", "http://127.0.0.1:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":9", "http://127.0.0.1:9"),
            ("box:9/llm", "http://box:9/llm"),
            ("[::1]", "http://[::1]:11434"),
            ("https://box", "https://box"),
        ] {
            assert_eq!(of_ollama_host(setting), url);
        }
    }

    #[test]
    fn a_base_url_is_taken_with_or_without_its_version() {
        for (kind, address, expected) in [
            (ProviderKind::Anthropic, "https://h", "https://h/v1"),
            (ProviderKind::Anthropic, "https://h/v1/", "https://h/v1"),
            (ProviderKind::Anthropic, "https://h/anthropic", "https://h/anthropic/v1"),
            (ProviderKind::Gemini, "https://h/v1alpha", "https://h/v1alpha"),
            (ProviderKind::Openai, "https://h/", "https://h/v1"),
            (ProviderKind::Openai, "https://h/gateway", "https://h/gateway"),
            (ProviderKind::Groq, "https://h", "https://h/openai/v1"),
            (ProviderKind::OpenaiCompatible, "https://h", "https://h"),
            (ProviderKind::Azure, "https://h", "https://h/openai/v1"),
            (ProviderKind::Azure, "https://h/openai/v1/", "https://h/openai/v1"),
            (
                ProviderKind::Azure,
                "https://h/openai/deployments/d/chat?api-version=1",
                "https://h/openai",
            ),
        ] {
            let url = base_url(address, Preset::of(kind), &mut Provider::default()).unwrap();
            assert_eq!(shown(&url), expected);
        }
    }

    #[test]
    fn private_addresses_are_told_from_public_ones() {
        let is = |host: &str| is_private(&Url::parse(&format!("http://{host}")).unwrap());
        assert!(
            ["localhost", "[::1]", "10.1.2.3", "100.100.0.1", "gpu", "box.lan"].into_iter().all(is)
        );
        assert!(
            !["example.com", "100.128.0.1", "203.0.113.5", "[2001:db8::1]"].into_iter().any(is)
        );
    }
}
