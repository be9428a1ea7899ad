//! Cascade's one engine. Every front end drives an [`Engine`] with the types of `cascade-protocol`.

mod apply;
mod config;
mod editor;
mod error;
mod history;
mod home;
mod notices;
mod review;
mod run;
mod run_host;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_models::Endpoints;
use cascade_orchestrator::Outlines;
use cascade_protocol::{ApproveParams, Decision, RunId, SessionId};
use cascade_store::{Session, Store};
use cascade_workspace::{Buffers, Root, resolve};
use futures_util::future::BoxFuture;
use gen_lsp_types::{ApplyWorkspaceEditResult, WorkspaceEdit};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use cascade_text::position::Encoding;
pub use cascade_workspace::{TextChange, path_of_uri};
pub use config::WorkspaceConfig;
pub use error::Error;
pub use home::Home;
pub use notices::Notice;

pub type Result<T> = std::result::Result<T, Error>;

/// Whoever can answer a question. With nobody to ask, the answer must be [`Decision::Deny`].
pub trait Person: Send + Sync {
    fn approve(&self, question: ApproveParams) -> BoxFuture<'_, Decision>;
}

/// An editor that owns the user's text.
pub trait Editor: Send + Sync {
    fn apply_edit(&self, edit: WorkspaceEdit) -> BoxFuture<'_, ApplyWorkspaceEditResult>;
}

pub struct Engine {
    home: Home,
    person: Arc<dyn Person>,
    /// With none, proposals are applied to the disk.
    editor: Option<Arc<dyn Editor>>,
    store: Store,
    buffers: Buffers,
    folders: Mutex<Vec<PathBuf>>,
    settings: Mutex<serde_json::Value>,
    endpoints: Arc<Endpoints>,
    outlines: Arc<Outlines>,
    notices: notices::Notices,
    reviews: review::Reviews,
    running: Mutex<HashMap<RunId, (SessionId, CancellationToken)>>,
    tasks: TaskTracker,
    /// The questions that a session need not be asked again.
    granted: Mutex<HashSet<(SessionId, String)>>,
}

impl Engine {
    /// Must be called within a Tokio runtime. It touches no file.
    pub fn new(home: Home, person: Arc<dyn Person>, editor: Option<Arc<dyn Editor>>) -> Arc<Self> {
        let engine = Arc::new(Self {
            store: Store::new(home.store()),
            home,
            person,
            editor,
            buffers: Buffers::default(),
            folders: Mutex::default(),
            settings: Mutex::default(),
            endpoints: Arc::default(),
            outlines: Arc::default(),
            notices: notices::Notices::default(),
            reviews: review::Reviews::default(),
            running: Mutex::default(),
            tasks: TaskTracker::new(),
            granted: Mutex::default(),
        });
        tokio::spawn(review::follow_typing(Arc::downgrade(&engine), engine.reviews.wake.clone()));
        engine
    }

    /// Waits for what the engine has to tell. Streamed text comes batched.
    pub async fn next_notices(&self) -> Vec<Notice> {
        self.notices.next_batch().await
    }

    /// Cancels the runs, and waits until their work is stored.
    pub async fn shut_down(&self) {
        self.running.lock().values().for_each(|(_, cancel)| cancel.cancel());
        self.tasks.close();
        self.tasks.wait().await;
        if let Err(error) = self.store.flush().await {
            tracing::error!("{error}");
        }
    }

    async fn session(&self, id: &SessionId) -> Result<Session> {
        let key = id.clone();
        self.store
            .read(move |tables| tables.session(&key))
            .await?
            .ok_or_else(|| Error::UnknownSession(id.clone()))
    }

    /// A session's folder, as this front end spells it. It must be one that is open here.
    fn folder_of(&self, session: &Session) -> Result<PathBuf> {
        let folders = self.folders.lock().clone();
        let has_none = folders.is_empty();
        let open = folders.into_iter().find(|folder| workspace_key(folder) == session.workspace);
        open.or_else(|| has_none.then(|| session.workspace.clone().into()))
            .ok_or_else(|| Error::OtherWorkspace(session.workspace.clone()))
    }

    fn root(&self, folder: &Path) -> Arc<Root> {
        Arc::new(Root::new(folder, &self.home.folders()))
    }
}

/// The name under which the store knows a folder.
fn workspace_key(folder: &Path) -> String {
    resolve(folder).to_string_lossy().into_owned()
}
