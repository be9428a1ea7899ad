//! Cascade's one engine. Every front end drives an [`Engine`] with the types of `cascade-protocol`.

mod apply;
mod config;
mod editor;
mod error;
mod history;
mod home;
mod installs;
mod notices;
mod offer;
mod review;
mod run;
mod run_host;
mod session;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cascade_models::Endpoints;
use cascade_orchestrator::Outlines;
use cascade_protocol::{ApproveParams, ApproveResult, RunId, SessionId};
use cascade_store::{Session, Store};
use cascade_workspace::{Buffers, Root, Shadows, resolve};
use futures_util::future::BoxFuture;
use gen_lsp_types::{ApplyWorkspaceEditResult, WorkspaceEdit};
use parking_lot::Mutex;

use tokio_util::task::TaskTracker;

pub use cascade_text::position::Encoding;
pub use cascade_workspace::{SUPERVISE, TextChange, path_of_uri, supervise};
pub use config::WorkspaceConfig;
pub use error::Error;
pub use home::Home;
pub use notices::Notice;

pub type Result<T> = std::result::Result<T, Error>;

/// Whoever can answer a question.
pub trait Person: Send + Sync {
    /// `None` if there is nobody to ask.
    fn approve(&self, question: ApproveParams) -> BoxFuture<'_, Option<ApproveResult>>;

    /// News that belongs to no run.
    fn tell(&self, message: String);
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
    running: Mutex<HashMap<RunId, run::Running>>,
    tasks: TaskTracker,
    shadows: Arc<Shadows>,
    sessions: Mutex<HashMap<SessionId, Arc<session::Live>>>,
    /// What `/auto` has set for all sessions.
    autonomy: Mutex<Option<cascade_protocol::config::Autonomy>>,
    /// Each workspace and hash of a config that the user has declined to trust.
    distrusted: Mutex<HashSet<(String, String)>>,
}

impl Engine {
    /// Must be called within a Tokio runtime. It touches no file.
    pub fn new(home: Home, person: Arc<dyn Person>, editor: Option<Arc<dyn Editor>>) -> Arc<Self> {
        let engine = Arc::new(Self {
            store: Store::new(home.store()),
            shadows: Arc::new(Shadows::new(home.shadows())),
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
            sessions: Mutex::default(),
            autonomy: Mutex::default(),
            distrusted: Mutex::default(),
        });
        tokio::spawn(review::follow_typing(Arc::downgrade(&engine), engine.reviews.wake.clone()));
        engine
    }

    /// Waits for what the engine has to tell. Streamed text comes batched.
    pub async fn next_notices(&self) -> Vec<Notice> {
        self.notices.next_batch().await
    }

    /// Removes the shadows that are not in use, and returns the bytes freed.
    pub async fn clean(&self) -> Result<u64> {
        let shadows = self.shadows.clone();
        cascade_agent::blocking(move || shadows.clean()).await.map_err(Error::Clean)
    }

    /// Cancels the runs, ends all commands, and waits until their work is stored.
    pub async fn shut_down(&self) {
        self.running.lock().values().for_each(|running| running.cancel.cancel());
        self.tasks.close();
        self.tasks.wait().await;
        let sessions = std::mem::take(&mut *self.sessions.lock());
        for live in sessions.into_values() {
            live.bench.stop_all().await;
        }
        self.shadows.tasks.close();
        self.shadows.tasks.wait().await;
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
