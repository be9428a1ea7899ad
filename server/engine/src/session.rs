//! What a session has in this process beyond its log: the user's answers, and its running commands.

use std::collections::HashSet;
use std::sync::Arc;

use cascade_agent::Allowances;
use cascade_protocol::config::{Autonomy, Sandbox};
use cascade_protocol::{CommandParams, CommandResult, ProposalId, SessionId, SessionRef};
use cascade_workspace::{Bench, Root, Shell};
use parking_lot::Mutex;
use serde_json::json;

use crate::{Engine, Error, Result};

pub(crate) struct Live {
    pub allowances: Arc<Allowances>,
    pub bench: Arc<Bench>,
    /// What `/auto` has set, over the config.
    autonomy: Mutex<Option<Autonomy>>,
    /// The lockfiles whose real install has been offered.
    pub installs_offered: Mutex<HashSet<(ProposalId, String)>>,
}

impl Engine {
    pub(crate) fn live(&self, session: &SessionId) -> Arc<Live> {
        let new = || Live {
            allowances: Arc::default(),
            bench: Arc::new(Bench::new(session.clone())),
            autonomy: Mutex::default(),
            installs_offered: Mutex::default(),
        };
        self.sessions.lock().entry(session.clone()).or_insert_with(|| Arc::new(new())).clone()
    }

    pub(crate) fn shell(&self, session: &SessionId, root: Arc<Root>, config: Sandbox) -> Shell {
        Shell::new(self.shadows.clone(), root, self.live(session).bench.clone(), config)
    }

    /// What `/auto` has set for the session, or for all.
    pub(crate) fn autonomy(&self, session: Option<&SessionId>) -> Option<Autonomy> {
        session.and_then(|session| *self.live(session).autonomy.lock()).or(*self.autonomy.lock())
    }

    /// Stops the session's background commands, and forgets what was allowed for it.
    pub async fn end_session(&self, SessionRef { session_id }: SessionRef) -> Result<()> {
        let live = self.sessions.lock().remove(&session_id);
        match live {
            Some(live) => live.bench.stop_all().await,
            None => drop(self.session(&session_id).await?),
        }
        Ok(())
    }

    /// A slash command.
    pub async fn command(
        &self,
        CommandParams { line, session_id }: CommandParams,
    ) -> Result<CommandResult> {
        let folder = match &session_id {
            Some(id) => self.folder_of(&self.session(id).await?)?,
            None => self.folders.lock().first().cloned().unwrap_or_default(),
        };
        let is_on = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["/auto", "on"] => true,
            ["/auto", "off"] => false,
            ["/auto"] => {
                self.autonomy(session_id.as_ref())
                    .unwrap_or(self.load_config(&folder, None).await?.0.autonomy)
                    != Autonomy::Auto
            }
            _ => return Err(Error::UnknownCommand(line)),
        };
        let autonomy = Some(if is_on { Autonomy::Auto } else { Autonomy::Manual });
        match session_id {
            Some(session) => *self.live(&session).autonomy.lock() = autonomy,
            None => *self.autonomy.lock() = autonomy,
        }
        let markdown = match is_on {
            true => {
                "Autonomy is **on** from the next run: confined commands run unasked, and a proposal whose checks pass is applied."
            }
            false => "Autonomy is **off** from the next run.",
        };
        Ok(CommandResult { markdown: markdown.to_owned(), data: Some(json!({ "auto": is_on })) })
    }
}
