//! A repository's own config. Until the user trusts its very content, it can only tighten things.

use std::path::{Path, PathBuf};

use cascade_agent::{Host, blocking};
use cascade_protocol::config::{Config, Ruling};
use cascade_protocol::{ApprovalKind, Decision, EventKind, Question};
use cascade_workspace::disk;
use serde_json::Value;

use super::Dotenv;
use super::layer::Layer;
use crate::{Engine, Home, Result, workspace_key};

/// Keys that [`tighten`] takes in full, or that say nothing.
const HARMLESS: &[&str] = &[
    "/$schema",
    "/version",
    "/atFileMaxFiles",
    "/atFileMaxFileSize",
    "/atFileMaxTotalSize",
    "/permissions/deny",
    "/tools/shellAllowlist",
    "/tools/shellBlocklist",
    "/tools/requireApprovalFor",
];

/// A longer config is for `cascade trust`: no dialog would show it whole.
const DIALOG_BYTES: usize = 16 * 1024;

/// A repository's file as it was when it was read.
pub struct Trustable {
    pub file: PathBuf,
    /// What the user is shown of it.
    pub text: String,
    pub question: String,
    pub risk: &'static str,
    /// Its name in the store.
    pub(super) subject: String,
    pub(super) hash: String,
}

impl Trustable {
    pub(super) fn workspace_config(folder: &Path) -> Result<Option<Self>> {
        let file = Home::workspace_config_file(folder);
        Ok(disk::read_text(&file)?.map(|text| Self {
            question: format!("Trust {}?", file.display()),
            risk: "It can run commands, permit others, and choose where your code and keys are sent.",
            subject: workspace_key(folder),
            hash: blake3::hash(text.as_bytes()).to_string(),
            file,
            text,
        }))
    }
}

impl Engine {
    /// The first folder's config, checked for errors.
    pub async fn workspace_config(&self) -> Result<Option<Trustable>> {
        let folder = self.first_folder()?;
        let config = blocking(move || Trustable::workspace_config(&folder)).await?;
        config
            .as_ref()
            .map(|config| Layer::of_file(&config.file, &config.text, None))
            .transpose()?;
        Ok(config)
    }

    /// The keys in the first folder's `.env`.
    pub async fn workspace_keys(&self) -> Result<Option<Trustable>> {
        let folder = self.first_folder()?;
        let config = self.load_config(&folder, None, None).await?.config;
        Ok(blocking(move || Dotenv::read(&folder, &config)).await.map(|dotenv| dotenv.trustable))
    }

    /// Trusts exactly this content, in this folder.
    pub async fn trust(&self, file: &Trustable) -> Result<()> {
        let (subject, hash) = (file.subject.clone(), file.hash.clone());
        Ok(self.store.update(move |tables| tables.trust(&subject, &hash)).await?)
    }

    /// With a `host`, the user is asked if they have not said. A no lasts as long as this process.
    pub(crate) async fn is_trusted(
        &self,
        file: &Trustable,
        host: Option<&dyn Host>,
    ) -> Result<bool> {
        let (subject, content) = (file.subject.clone(), (file.subject.clone(), file.hash.clone()));
        if self
            .store
            .read(move |tables| tables.trusted_hash(&subject))
            .await
            .ok()
            .flatten()
            .as_ref()
            == Some(&file.hash)
        {
            return Ok(true);
        }
        let Some(host) = host.filter(|_| {
            file.text.len() <= DIALOG_BYTES && !self.distrusted.lock().contains(&content)
        }) else {
            return Ok(false);
        };
        let (title, detail) =
            (file.question.clone(), format!("{}\n\n{}", file.text.trim_end(), file.risk));
        let answer = host
            .ask(Question::new(
                ApprovalKind::Trust,
                title.clone(),
                detail,
                &[Decision::Once, Decision::Always],
            ))
            .await;
        let decision = answer.map_or(Decision::Deny, |answer| answer.decision);
        host.emit(EventKind::Approval { kind: ApprovalKind::Trust, title, decision });
        match decision {
            Decision::Always => self.trust(file).await?,
            Decision::Deny => self.distrusted.lock().extend([content]),
            _ => {}
        }
        Ok(decision != Decision::Deny)
    }
}

/// Whether it has anything in it that only trust would put into effect.
pub(super) fn asks_for_trust(value: &Value, place: &str) -> bool {
    match value.as_object() {
        _ if HARMLESS.contains(&place) => false,
        Some(keys) => {
            keys.iter().any(|(key, inner)| asks_for_trust(inner, &format!("{place}/{key}")))
        }
        None => true,
    }
}

pub(super) fn tighten(config: &mut Config, untrusted: &Value) {
    let Ok(theirs) = serde_json::from_value::<Config>(untrusted.clone()) else { return };
    let limits = [
        ("atFileMaxFiles", &mut config.at_file_max_files, theirs.at_file_max_files),
        ("atFileMaxFileSize", &mut config.at_file_max_file_size, theirs.at_file_max_file_size),
        ("atFileMaxTotalSize", &mut config.at_file_max_total_size, theirs.at_file_max_total_size),
    ];
    limits
        .into_iter()
        .filter(|(key, ..)| untrusted.get(key).is_some())
        .for_each(|(_, own, lower)| *own = lower.min(*own));
    config.permissions.deny.extend(theirs.permissions.deny);
    config
        .permissions
        .rules
        .extend(theirs.permissions.rules.into_iter().filter(|rule| rule.decision != Ruling::Allow));
    config.tools.shell_blocklist.extend(theirs.tools.shell_blocklist);
    config.tools.require_approval_for.extend(theirs.tools.require_approval_for);

    let own = &mut config.tools.shell_allowlist;
    let is_within = |entry: &String| {
        own.is_empty()
            || own.iter().any(|wider| entry == wider || entry.starts_with(&format!("{wider} ")))
    };
    let narrower: Vec<_> = theirs.tools.shell_allowlist.into_iter().filter(is_within).collect();
    if !narrower.is_empty() {
        *own = narrower;
    }
}
