//! A repository's own config. Until the user trusts its very content, it can only tighten things.

use std::path::{Path, PathBuf};

use cascade_agent::{Host, blocking};
use cascade_protocol::config::{Config, Ruling};
use cascade_protocol::{ApprovalKind, Decision, EventKind, Question};
use cascade_workspace::disk;
use serde_json::Value;

use super::layer::Layer;
use crate::{Engine, Error, Home, Result, workspace_key};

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

/// The file as it was when it was read.
pub struct WorkspaceConfig {
    pub file: PathBuf,
    pub text: String,
    workspace: String,
}

impl WorkspaceConfig {
    pub(super) fn read(folder: &Path) -> Result<Option<Self>> {
        let file = Home::workspace_config_file(folder);
        Ok(disk::read_text(&file)?.map(|text| Self {
            file,
            text,
            workspace: workspace_key(folder),
        }))
    }

    fn hash(&self) -> String {
        blake3::hash(self.text.as_bytes()).to_string()
    }
}

impl Engine {
    /// The first folder's config, checked for errors.
    pub async fn workspace_config(&self) -> Result<Option<WorkspaceConfig>> {
        let folder = self.folders.lock().first().cloned().ok_or(Error::NoFolder)?;
        let config = blocking(move || WorkspaceConfig::read(&folder)).await?;
        config
            .as_ref()
            .map(|config| Layer::of_file(&config.file, &config.text, None))
            .transpose()?;
        Ok(config)
    }

    /// Trusts exactly this content, in this folder.
    pub async fn trust(&self, config: &WorkspaceConfig) -> Result<()> {
        let (workspace, hash) = (config.workspace.clone(), config.hash());
        self.store.write(move |tables| tables.trust(&workspace, &hash));
        Ok(self.store.flush().await?)
    }

    /// With a `host`, the user is asked if they have not said. A no lasts as long as this process.
    pub(super) async fn is_trusted(
        &self,
        config: &WorkspaceConfig,
        host: Option<&dyn Host>,
    ) -> Result<bool> {
        let (workspace, content) =
            (config.workspace.clone(), (config.workspace.clone(), config.hash()));
        if self.store.read(move |tables| tables.trusted_hash(&workspace)).await.ok().flatten()
            == Some(config.hash())
        {
            return Ok(true);
        }
        let Some(host) = host.filter(|_| {
            config.text.len() <= DIALOG_BYTES && !self.distrusted.lock().contains(&content)
        }) else {
            return Ok(false);
        };
        let title = format!("Trust {}?", config.file.display());
        let detail = format!(
            "{}\n\nIt can run commands, permit others, and choose where your code and keys are sent.",
            config.text.trim_end()
        );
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
            Decision::Always => self.trust(config).await?,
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
