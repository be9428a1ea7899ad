//! Cascade's one engine. Every front end drives an [`Engine`] with the types of `cascade-protocol`.

mod apply;
mod audit;
mod commands;
mod config;
mod editor;
mod error;
mod eval;
mod home;
mod identities;
mod installs;
mod ledger;
mod log;
mod markdown;
mod notices;
mod offer;
mod review;
mod roster;
mod run;
mod run_host;
mod sessions;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use cascade_keys::{AskPassword, Keys};
use cascade_models::Pool;
use cascade_orchestrator::Outlines;
use cascade_protocol::{ApproveParams, ApproveResult, RunId, SessionId};
use cascade_store::Store;
use cascade_workspace::{Buffers, Root, Shadows, resolve};
use futures_util::future::BoxFuture;
use gen_lsp_types::{ApplyWorkspaceEditResult, WorkspaceEdit};
use parking_lot::Mutex;

use tokio_util::task::TaskTracker;

pub use cascade_models::key_variables;
pub use cascade_text::position::Encoding;
pub use cascade_workspace::disk::{edit_by_hand, read_named};
pub use cascade_workspace::{SUPERVISE, TextChange, path_of_uri, supervise};
pub use commands::is_command;
pub use config::Trustable;
pub use error::Error;
pub use eval::{EvalTask, Policy, Trial, scoreboard};
pub use home::Home;
pub use identities::Identity;
pub use markdown::local_time;
pub use notices::Notice;

pub type Result<T> = std::result::Result<T, Error>;

/// Whoever can answer a question.
pub trait Person: Send + Sync {
    /// `None` if there is nobody to ask.
    fn approve(&self, question: ApproveParams) -> BoxFuture<'_, Option<ApproveResult>>;

    /// News that belongs to no run.
    fn tell(&self, message: String);

    /// How to ask for the master password of stored keys. By default there is no way.
    fn password_prompt(&self) -> AskPassword {
        |_| None
    }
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
    pool: Arc<Pool>,
    last_refresh: Mutex<Option<Instant>>,
    has_pruned: AtomicBool,
    outlines: Arc<Outlines>,
    notices: notices::Notices,
    reviews: review::Reviews,
    running: Mutex<HashMap<RunId, run::Running>>,
    tasks: TaskTracker,
    shadows: Arc<Shadows>,
    sessions: Mutex<HashMap<SessionId, Arc<sessions::Live>>>,
    defaults: Mutex<sessions::Defaults>,
    /// Each workspace and hash of a config that the user has declined to trust.
    distrusted: Mutex<HashSet<(String, String)>>,
}

impl Engine {
    /// Must be called within a Tokio runtime. It touches no file.
    pub fn new(home: Home, person: Arc<dyn Person>, editor: Option<Arc<dyn Editor>>) -> Arc<Self> {
        let (told, runtime) = (person.clone(), tokio::runtime::Handle::current());
        let tell = move |message| {
            let _runtime = runtime.enter();
            told.tell(message);
        };
        let keys = Keys::new(home.keys_file(), person.password_prompt());
        let engine = Arc::new(Self {
            store: Store::new(home.store(), tell),
            pool: Arc::new(Pool::new(keys, home.catalogue())),
            shadows: Arc::new(Shadows::new(home.shadows())),
            home,
            person,
            editor,
            buffers: Buffers::default(),
            folders: Mutex::default(),
            settings: Mutex::default(),
            last_refresh: Mutex::default(),
            has_pruned: AtomicBool::default(),
            outlines: Arc::default(),
            notices: notices::Notices::default(),
            reviews: review::Reviews::default(),
            running: Mutex::default(),
            tasks: TaskTracker::new(),
            sessions: Mutex::default(),
            defaults: Mutex::default(),
            distrusted: Mutex::default(),
        });
        tokio::spawn(review::follow_typing(Arc::downgrade(&engine), engine.reviews.wake.clone()));
        engine
    }

    /// Waits for what the engine has to tell. Streamed text comes batched. Dropping the future loses nothing.
    pub async fn next_notices(&self) -> Vec<Notice> {
        let (count, tells_of_an_end) = self.notices.due().await;
        // What a client is told is finished must outlive a kill.
        if tells_of_an_end {
            self.store.catch_up().await;
        }
        self.notices.take(count)
    }

    /// Removes the shadows that are not in use, and returns the bytes freed.
    pub async fn clean(&self) -> Result<u64> {
        let shadows = self.shadows.clone();
        cascade_agent::blocking(move || shadows.clean()).await.map_err(Error::Clean)
    }

    /// Cancels the runs, ends all commands, and waits until their work is stored.
    pub async fn shut_down(&self) {
        self.running.lock().values().for_each(|running| running.signals.cancel.cancel());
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

    fn first_folder(&self) -> Result<PathBuf> {
        self.folders.lock().first().cloned().ok_or(Error::NoFolder)
    }

    fn root(&self, folder: &Path) -> Arc<Root> {
        Arc::new(Root::new(folder, &self.home.folders()))
    }
}

/// The name under which the store knows a folder.
fn workspace_key(folder: &Path) -> String {
    resolve(folder).to_string_lossy().into_owned()
}
