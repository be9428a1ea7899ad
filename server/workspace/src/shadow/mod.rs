//! The shadow: private copies of the workspace, in which commands see the draft and cannot touch
//! the user's files. A check that passes on code that it did not run is the worst fault there is,
//! and most of what is here guards against that.

mod background;
mod classify;
mod files;
mod flow;
mod git;
mod grant;
mod launch;
mod layer;
mod prepare;
mod prune;
mod repoint;
mod shell;
mod slot;
mod sync;
mod tested;
mod tree;
mod watcher;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cascade_protocol::SandboxLevel;
use cascade_protocol::config::{Sandbox, SandboxChoice};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::task::TaskTracker;

use crate::Root;
pub use background::Bench;
use classify::Class;
pub use flow::{Effects, FileEffect};
pub use grant::Grant;
pub use shell::{Command, Ran, Shell};
use slot::Slot;
pub(crate) use sync::Content;
pub use tested::Tested;
use tree::Tree;

/// Background commands and other processes hold slots beyond the pool, up to this many in all.
const MAX_SLOTS: usize = 32;

/// The shadows of all workspaces.
pub struct Shadows {
    folder: PathBuf,
    by_root: Mutex<HashMap<PathBuf, Arc<Shadow>>>,
    levels: [OnceCell<SandboxLevel>; 3],
    pub tasks: TaskTracker,
}

impl Shadows {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            by_root: Mutex::default(),
            levels: Default::default(),
            tasks: TaskTracker::new(),
        }
    }

    /// Removes every slot that is not in use, and returns the bytes freed.
    pub fn clean(&self) -> io::Result<u64> {
        prune::prune(&self.folder, Duration::ZERO, 0)
    }

    async fn level(&self, choice: SandboxChoice) -> SandboxLevel {
        *self.levels[choice as usize].get_or_init(|| crate::sandbox::strongest_level(choice)).await
    }

    fn of(&self, root: &Arc<Root>, config: &Sandbox) -> Arc<Shadow> {
        let name =
            format!("{:.16}", blake3::hash(root.real().as_os_str().as_encoded_bytes()).to_hex());
        let shadow = || Shadow {
            root: root.clone(),
            folder: crate::resolve(&self.folder).join(name),
            user: Mutex::default(),
            idle: Mutex::default(),
            baselines: Mutex::default(),
            turns: Arc::new(Semaphore::new(config.slots.get() as usize)),
        };
        self.by_root
            .lock()
            .entry(root.real().to_owned())
            .or_insert_with(|| Arc::new(shadow()))
            .clone()
    }
}

/// One workspace's slots.
struct Shadow {
    root: Arc<Root>,
    folder: PathBuf,
    /// Scanned when it is first needed.
    user: Mutex<Option<Tree>>,
    idle: Mutex<HashMap<PathBuf, Slot>>,
    turns: Arc<Semaphore>,
    /// By command: the state that it last ran on without a draft, and how that went.
    baselines: Mutex<HashMap<String, (files::Stamp, Arc<Ran>)>>,
}

/// A slot for one command. It goes back to the pool when this is dropped.
struct Lease {
    slot: Option<Slot>,
    shadow: Arc<Shadow>,
    _lock: File,
}

impl Shadow {
    /// The user's tree as it is now.
    fn user(&self) -> MappedMutexGuard<'_, Tree> {
        MutexGuard::map(self.user.lock(), |user| {
            user.iter_mut().for_each(Tree::refresh);
            user.get_or_insert_with(|| Tree::scan(self.root.clone(), self.root.real()))
        })
    }

    /// Takes the first free slot, which is the warmest.
    fn lease(self: &Arc<Self>, level: SandboxLevel) -> io::Result<Lease> {
        make_private_folder(&self.folder)?;
        let is_at_own_path = level == SandboxLevel::Bubblewrap;
        for folder in (0..MAX_SLOTS).map(|index| {
            self.folder
                .join(format!("{}-{index}", if is_at_own_path { "mounted" } else { "portable" }))
        }) {
            let Some(lock) = prune::try_lock(&folder)? else { continue };
            // Build output is full of absolute paths, so at another path it would lead back to the user's files.
            let outputs = || {
                self.user()
                    .unmirrored
                    .iter()
                    .filter(|(_, class)| is_at_own_path && **class == Class::Output)
                    .map(|(path, _)| path.clone())
                    .collect()
            };
            let known = self.idle.lock().remove(&folder).filter(Slot::is_current);
            let slot = known.map_or_else(|| Slot::open(&folder, &self.root, outputs), Ok)?;
            return Ok(Lease { slot: Some(slot), shadow: self.clone(), _lock: lock });
        }
        Err(io::Error::other(format!(
            "all {MAX_SLOTS} copies of the workspace are in use. Stop a background command"
        )))
    }
}

impl Lease {
    fn slot(&mut self) -> io::Result<&mut Slot> {
        self.slot.as_mut().ok_or_else(|| io::Error::other("the slot was given up"))
    }

    /// Frees the slot's disk space, after a fault that may have left it half made.
    fn discard(&mut self) {
        if let Some(slot) = self.slot.take() {
            let _ = files::remove(&slot.folder.join(slot::READY))
                .and_then(|()| files::remove(&slot.folder));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.shadow.idle.lock().extend(self.slot.take().map(|slot| (slot.folder.clone(), slot)));
    }
}

fn make_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
