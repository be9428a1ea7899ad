//! What the agents of one run share, and their only way out.

use std::sync::Arc;

use cascade_models::{Message, ToolSpec};
use cascade_protocol::config::Config;
use cascade_protocol::{AgentId, ApprovalKind, EventKind};
use cascade_workspace::FileVersion;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::ReadLog;

pub struct Run {
    pub config: Arc<Config>,
    pub cancel: CancellationToken,
    pub host: Arc<dyn Host>,
}

/// The engine, as agents see it. `emit` and `record` return at once.
pub trait Host: Send + Sync {
    /// For the client and the log.
    fn emit(&self, event: EventKind);

    /// For the log alone.
    fn record(&self, agent: &AgentId, record: Record);

    /// Whether a person permits this. A yes can be kept for later questions with the same title.
    fn is_permitted(
        &self,
        kind: ApprovalKind,
        title: String,
        detail: String,
    ) -> BoxFuture<'_, bool>;
}

/// With the events, these are enough to rebuild a run.
pub enum Record {
    /// The fixed start of the agent's requests.
    Prompt {
        system: String,
        tools: Vec<ToolSpec>,
    },
    Message(Arc<Message>),
    /// The history was cut to fit. The messages that follow replace it.
    Reset,
    /// Files of the agent's draft that have changed.
    Files(Vec<FileVersion>),
    Read(ReadLog),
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
