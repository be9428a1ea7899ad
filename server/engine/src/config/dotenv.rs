//! Keys in the project's `.env`. They are used only once the user has said yes to those very entries.

use std::collections::BTreeMap;
use std::path::Path;

use cascade_models::variables_of;
use cascade_protocol::config::Config;
use cascade_workspace::disk;
use secrecy::{ExposeSecret, SecretString};

use super::Trustable;
use crate::workspace_key;

pub(crate) struct Dotenv {
    pub variables: BTreeMap<String, SecretString>,
    pub trustable: Trustable,
}

impl Dotenv {
    /// `None` if it has nothing for a provider. It blocks.
    pub(crate) fn read(folder: &Path, config: &Config) -> Option<Self> {
        let file = folder.join(".env");
        // It is often a folder, or in another tool's dialect, and neither is Cascade's concern.
        let text = disk::read_text(&file).ok()??;
        // `$NAME` would put one of the user's own secrets into a key or an address.
        let lines = text.split(['\n', '\r']).filter(|line| !line.contains('$'));
        let entries =
            lines.filter_map(|line| dotenvy::from_read_iter(line.as_bytes()).next()?.ok());
        let entries = entries
            .filter(|(_, value)| !value.trim().is_empty())
            .map(|(name, value)| (name, value.into()));
        let entries = BTreeMap::from_iter(entries);
        let is_assigned = |name: &str| {
            text.lines().any(|line| {
                !line.trim_start().starts_with('#')
                    && line.split_once('=').is_some_and(|(left, right)| {
                        left.trim_end().ends_with(name) && !right.trim().is_empty()
                    })
            })
        };
        let variables = Some(variables_of(config, entries.clone(), |name| {
            is_assigned(name) && !entries.contains_key(name)
        }))
        .filter(|variables| !variables.is_empty())?;

        let shown = |(name, value): (&String, &SecretString)| {
            let address = url::Url::parse(value.expose_secret()).ok().filter(url::Url::has_host);
            format!(
                "{name}={}\n",
                address.map_or_else(
                    || "(hidden)".to_owned(),
                    |url| url.origin().ascii_serialization()
                )
            )
        };
        let exposed =
            Vec::from_iter(variables.iter().map(|(name, value)| (name, value.expose_secret())));
        let trustable = Trustable {
            subject: format!("{}/.env", workspace_key(folder)),
            hash: blake3::hash(format!("{exposed:?}").as_bytes()).to_string(),
            text: variables.iter().map(shown).collect(),
            question: format!("Use the keys in {}?", file.display()),
            risk: "Your code would go to the accounts that these keys belong to, and be billed there.",
            file,
        };
        Some(Self { variables, trustable })
    }
}
