//! Sessions. All that lasts of one is in the log. This process adds the user's answers, its running
//! commands, and the choices that should not outlive it.

mod branch;
mod browse;
mod export;
mod recover;
mod turns;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_agent::Allowances;
use cascade_protocol::config::Sandbox;
use cascade_protocol::{ProposalId, SessionId, SessionRef};
use cascade_store::Session;
use cascade_workspace::{Bench, Root, Shell};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;

use crate::config::merge;
use crate::{Engine, Error, Result, workspace_key};
pub(crate) use export::Format;
pub(crate) use turns::Arrival;

const TITLE_CHARS: usize = 72;

pub(crate) struct Live {
    pub allowances: Arc<Allowances>,
    pub bench: Arc<Bench>,
    /// A layer of config: autonomy, and raised caps.
    passing: Mutex<Value>,
    /// The lockfiles whose real install has been offered.
    pub installs_offered: Mutex<HashSet<(ProposalId, String)>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// What has been chosen with no session at hand, as layers of config.
pub(crate) struct Defaults {
    /// For the sessions that start from now on.
    lasting: Value,
    /// For all.
    passing: Value,
}

impl Default for Defaults {
    fn default() -> Self {
        Self { lasting: json!({}), passing: json!({}) }
    }
}

/// A session with no run going on. None starts in this process while this is held.
pub(crate) struct Idle {
    pub session: Session,
    _turn: OwnedMutexGuard<()>,
}

/// The first line that says something, cut at a word.
pub(crate) fn title_of(prompt: &str) -> String {
    let line = prompt
        .lines()
        .find(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```"))
        .unwrap_or(prompt);
    let words =
        line.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = Vec::from_iter(words.take(TITLE_CHARS)).join(" ");
    let Some((end, _)) = line.char_indices().nth(TITLE_CHARS) else { return line };
    format!("{}…", &line[..line[..end].rfind(' ').filter(|at| *at > end / 2).unwrap_or(end)])
}

impl Engine {
    pub(crate) fn live(&self, session: &SessionId) -> Arc<Live> {
        let new = || Live {
            allowances: Arc::default(),
            bench: Arc::new(Bench::new(session.clone())),
            passing: Mutex::new(json!({})),
            installs_offered: Mutex::default(),
            turn: Arc::default(),
        };
        self.sessions.lock().entry(session.clone()).or_insert_with(|| Arc::new(new())).clone()
    }

    /// Forgets a session that has nothing in this process, so that a long-lived one does not grow.
    pub(crate) fn release(&self, session: &SessionId) {
        let is_bare = |live: &Arc<Live>| {
            [
                Arc::strong_count(live),
                Arc::strong_count(&live.turn),
                Arc::strong_count(&live.allowances),
                Arc::strong_count(&live.bench),
            ] == [1; 4]
                && *live.passing.lock() == json!({})
                && live.installs_offered.lock().is_empty()
                && live.allowances.is_empty()
                && live.bench.is_empty()
        };
        let mut sessions = self.sessions.lock();
        if sessions.get(session).is_some_and(is_bare) {
            sessions.remove(session);
        }
    }

    pub(crate) fn shell(&self, session: &SessionId, root: Arc<Root>, config: Sandbox) -> Shell {
        Shell::new(self.shadows.clone(), root, self.live(session).bench.clone(), config)
    }

    /// It is not in the store yet.
    pub(crate) fn new_session(&self, folder: &Path, prompt: &str) -> Session {
        Session {
            id: SessionId::random(),
            workspace: workspace_key(folder),
            title: title_of(prompt),
            settings: self.defaults.lock().lasting.to_string(),
            parent_id: None,
            updated_at: 0,
        }
    }

    pub(crate) async fn session(&self, id: &SessionId) -> Result<Session> {
        let key = id.clone();
        self.store
            .read(move |tables| tables.session(&key))
            .await?
            .ok_or_else(|| Error::UnknownSession(id.clone()))
    }

    /// A run of it that was killed is brought to an end first.
    pub(crate) async fn idle_session(self: &Arc<Self>, id: &SessionId) -> Result<Idle> {
        let session = self.session(id).await?;
        let turn = self.live(id).turn.clone();
        let turn = turn.lock_owned().await;
        if self.running.lock().values().any(|running| running.host.session_id == *id) {
            return Err(Error::SessionBusy(id.clone()));
        }
        self.recover_runs(&session).await?;
        Ok(Idle { session, _turn: turn })
    }

    /// A session's folder, as this front end spells it. It must be one that is open here.
    pub(crate) fn folder_of(&self, session: &Session) -> Result<PathBuf> {
        let folders = self.folders.lock().clone();
        let has_none = folders.is_empty();
        let open = folders.into_iter().find(|folder| workspace_key(folder) == session.workspace);
        open.or_else(|| has_none.then(|| session.workspace.clone().into()))
            .ok_or_else(|| Error::OtherWorkspace(session.workspace.clone()))
    }

    /// The two layers of config that commands have set: what the session keeps, and what ends with this process.
    pub(crate) fn choices(&self, session: Option<&Session>) -> (Value, Value) {
        let own = session.and_then(|session| {
            Some(self.sessions.lock().get(&session.id)?.passing.lock().clone())
        });
        let Defaults { lasting, passing } = &*self.defaults.lock();
        let mut passing = passing.clone();
        own.into_iter().for_each(|own| merge(&mut passing, own));
        (
            session.map_or_else(
                || lasting.clone(),
                |session| serde_json::from_str(&session.settings).unwrap_or_default(),
            ),
            passing,
        )
    }

    pub(crate) fn choose_for_now(&self, session: Option<&SessionId>, layer: Value) {
        match session {
            Some(session) => merge(&mut self.live(session).passing.lock(), layer),
            None => merge(&mut self.defaults.lock().passing, layer),
        }
    }

    /// For when the user sets a cap anew.
    pub(crate) fn forget_raised_caps(&self) {
        self.sessions.lock().values().for_each(|live| {
            drop(live.passing.lock().as_object_mut().map(|layer| layer.shift_remove("budget")))
        });
    }

    /// `change` gets the layer that the session keeps, which is an object.
    pub(crate) async fn choose(
        &self,
        session: Option<&mut Session>,
        change: impl FnOnce(&mut Value),
    ) -> Result<()> {
        let Some(session) = session else {
            change(&mut self.defaults.lock().lasting);
            return Ok(());
        };
        let mut settings =
            Value::Object(serde_json::from_str(&session.settings).unwrap_or_default());
        change(&mut settings);
        session.settings = settings.to_string();
        let session = session.clone();
        Ok(self
            .store
            .update(move |tables| tables.set_settings(&session.id, &session.settings))
            .await?)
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
}
