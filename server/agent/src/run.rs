//! What the agents of one run share, and their only way out.

use std::sync::{Arc, OnceLock};

use cascade_models::{Message, Roster, ToolSpec};
use cascade_protocol::config::Config;
use cascade_protocol::{AgentId, ApproveResult, EventKind, Question, SandboxLevel};
use cascade_workspace::{Command, FileVersion, Ran, Shell};
use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::permissions::{Allowances, Questions};
use crate::{Directory, Notes, Steering, Stop, Thread, ThreadId};

/// The user's hold on a run.
#[derive(Clone)]
pub struct Signals {
    pub cancel: CancellationToken,
    /// A cancel also skips.
    pub skip_checks: CancellationToken,
    pub steering: Arc<Steering>,
    pub directory: Arc<Directory>,
}

impl Default for Signals {
    fn default() -> Self {
        let cancel = CancellationToken::new();
        Self {
            skip_checks: cancel.child_token(),
            cancel,
            steering: Arc::default(),
            directory: Arc::default(),
        }
    }
}

pub struct Run {
    pub config: Arc<Config>,
    pub roster: Arc<Roster>,
    /// The session's addition to every system prompt.
    pub(crate) identity: Option<String>,
    pub cancel: CancellationToken,
    pub skip_checks: CancellationToken,
    pub steering: Arc<Steering>,
    pub(crate) directory: Arc<Directory>,
    halted: OnceLock<Stop>,
    pub host: Arc<dyn Host>,
    shell: Shell,
    level: OnceCell<SandboxLevel>,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) questions: Questions,
}

impl Run {
    pub fn new(
        roster: Arc<Roster>,
        identity: Option<String>,
        host: Arc<dyn Host>,
        shell: Shell,
        allowances: Arc<Allowances>,
        Signals { cancel, skip_checks, steering, directory }: Signals,
    ) -> Self {
        Self {
            config: roster.config.clone(),
            roster,
            identity,
            cancel,
            skip_checks,
            steering,
            directory,
            halted: OnceLock::new(),
            host,
            shell,
            level: OnceCell::new(),
            allowances,
            questions: Questions::default(),
        }
    }

    /// An error once the whole run is ending.
    pub fn check_stopped(&self) -> Result<(), Stop> {
        let cancelled = self.cancel.is_cancelled().then_some(Stop::Cancelled);
        cancelled
            .or(self.halted.get().cloned())
            .or(self.roster.budget.hit().map(Stop::Budget))
            .map_or(Ok(()), Err)
    }

    /// No agent takes another step.
    pub fn halt(&self, why: Stop) {
        let _ = self.halted.set(why);
    }

    /// With what the user has granted so far.
    pub fn shell(&self) -> Shell {
        self.shell.clone().granted(self.allowances.grants())
    }

    /// The first call tells the client.
    pub async fn level(&self) -> SandboxLevel {
        let announce = || async {
            let level = self.shell.level().await;
            self.host.emit(EventKind::Sandbox { level, confined: level.is_confined() });
            level
        };
        *self.level.get_or_init(announce).await
    }

    /// Sends a command's output to the client, under `id`.
    pub fn streamer<'a>(&'a self, id: &'a str) -> impl Fn(&str) + Sync + 'a {
        move |text| {
            self.host.emit(EventKind::Output { call_id: id.to_owned(), text: text.to_owned() })
        }
    }

    pub async fn in_real_tree(&self, command: &Command, id: &str) -> std::io::Result<Ran> {
        self.shell
            .in_real_tree(command, &self.config.key_variables(), &self.cancel, &self.streamer(id))
            .await
    }
}

/// The engine, as agents see it. `emit` and `record` return at once.
pub trait Host: Send + Sync {
    /// For the client and the log.
    fn emit(&self, event: EventKind);

    /// For the log alone, which gets all of them or none.
    fn record(&self, agent: &AgentId, thread: &ThreadId, records: Vec<Record>);

    /// What the log has of a thread, if this run continues another.
    fn recall(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Thread, Stop>>;

    /// `None` if there is nobody to ask.
    fn ask(&self, question: Question) -> BoxFuture<'_, Option<ApproveResult>>;

    /// Adds `entry` to a list of the user's config for this workspace.
    fn save(&self, place: [&'static str; 2], entry: serde_json::Value) -> BoxFuture<'_, ()>;
}

/// With the events, these are enough to rebuild a run.
pub enum Record {
    /// The fixed start of the agent's requests.
    Prompt {
        system: String,
        tools: Vec<ToolSpec>,
    },
    Message(Arc<Message>),
    /// The messages and notes that follow replace the thread's.
    Reset,
    /// Files of the agent's draft that have changed.
    Files(Vec<FileVersion>),
    Notes(Notes),
    /// The draft as it is now has reached the parent's draft, or the proposal.
    HandedOver,
}

/// Runs file or CPU work off the threads that serve the editor. A panic in it goes on in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and takes this task with it.
        Err(Err(_)) => std::future::pending().await,
    }
}
