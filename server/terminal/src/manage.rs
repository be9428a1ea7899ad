//! The commands that call no model.

use cascade_engine::{Identity, Result, Trustable, local_time};
use cascade_protocol::{AuditFilter, CommandParams, CommandResult, SessionId, wire_name};
use serde_json::json;

use crate::Terminal;
use crate::text::{plain, print_exactly, print_line, say};

/// False if the result says that something could not be done.
pub(crate) fn print_result(CommandResult { markdown, data }: CommandResult, as_json: bool) -> bool {
    let data = data.unwrap_or_default();
    match data["text"].as_str() {
        _ if as_json => print_line(&data.to_string()),
        Some(document) => print_line(document.trim_end()),
        None => print_line(&markdown),
    }
    data["faults"].as_array().is_none_or(Vec::is_empty)
}

impl Terminal {
    /// A slash command.
    pub async fn show(
        &self,
        line: &str,
        session_id: Option<SessionId>,
        as_json: bool,
    ) -> Result<bool> {
        Ok(print_result(
            self.engine.command(CommandParams { line: line.to_owned(), session_id }).await?,
            as_json,
        ))
    }

    pub async fn audit(&self, filter: AuditFilter, as_json: bool) -> Result<bool> {
        let entries = self.engine.audit(filter).await?;
        for entry in &entries {
            if as_json {
                print_line(&json!(entry).to_string());
            } else {
                let (kind, summary) =
                    (wire_name(entry.kind), plain(&entry.summary).replace('\n', " "));
                let time = local_time(entry.at);
                print_exactly(&format!("{time}  {}  {kind:<8}  {summary}\n", entry.session_id));
            }
        }
        if entries.is_empty() {
            say("Nothing in the log fits that.");
        }
        Ok(true)
    }

    pub async fn create_identity(&self, identity: Identity) -> Result<bool> {
        say(&format!(
            "Saved in {}. Use it with /identity, or `cascade run --identity`.",
            self.engine.create_identity(identity).await?.display()
        ));
        Ok(true)
    }

    pub async fn remove_identity(&self, name: &str) -> Result<bool> {
        self.engine.remove_identity(name).await?;
        say("Removed.");
        Ok(true)
    }

    pub async fn clean(&self) -> Result<bool> {
        say(&format!("Freed {} MB.", self.engine.clean().await? / 1_000_000));
        Ok(true)
    }

    pub async fn trust(&self, without_asking: bool) -> Result<bool> {
        let config = self.engine.workspace_config().await?;
        let trusts_config = self.trust_file(config.as_ref(), without_asking).await?;
        // After the config, which may name the variables.
        let keys = self.engine.workspace_keys().await?;
        if config.is_none() && keys.is_none() {
            say(
                "This folder has no .cascade/config.json and no keys in a .env, so there is nothing to trust.",
            );
        }
        Ok(self.trust_file(keys.as_ref(), without_asking).await? && trusts_config)
    }

    async fn trust_file(&self, file: Option<&Trustable>, without_asking: bool) -> Result<bool> {
        let Some(file) = file else { return Ok(true) };
        print_exactly(&plain(&format!("{}\n{}\n", file.file.display(), file.text.trim_end())));
        if !without_asking
            && !self.keyboard.confirm(&format!("{} {}", file.risk, file.question)).await
        {
            say("Not trusted. With no terminal to ask at, pass --yes.");
            return Ok(false);
        }
        self.engine.trust(file).await?;
        say("Trusted, until its content changes.");
        Ok(true)
    }
}
