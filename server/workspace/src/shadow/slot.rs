//! One private copy of the workspace, kept between commands and between processes.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::classify::{CACHES, Class};
use super::files::{self, Stamp};
use super::tree::{Generation, Tree};
use crate::Root;

/// Written last, so a slot without it was interrupted and starts again. Its content tells one making from the next.
pub(super) const READY: &str = "ready";
const MANIFEST: &str = "manifest.json";

/// Past this, a cold build is quicker than the copy.
const MAX_SEED_BYTES: u64 = 8 << 30;

/// The manifest only saves comparing files, so a few changes are not worth writing it for.
const UNSAVED_LIMIT: usize = 200;

pub(super) struct Slot {
    pub folder: PathBuf,
    pub tree: Tree,
    /// What each file was made from, and its own stamp then. While both hold, it needs no look.
    pub placed: HashMap<PathBuf, [Stamp; 2]>,
    pub unsaved: usize,
    /// The generations of the user's tree and of its own at the last sync. `None` before the first.
    pub synced: Option<[Generation; 2]>,
    /// Paths that the next sync must look at, changed or not.
    pub due: BTreeSet<PathBuf>,
    /// Whether its files are the user's for the first time, and so keep their times.
    pub is_seeding: bool,
    /// The generation that its repository is up to date with. `None` if it has to be made anew.
    pub git_made_at: Option<Generation>,
    making: String,
}

impl Slot {
    /// `outputs` are the user's build folders, for a slot that can use them.
    pub(super) fn open(
        folder: &Path,
        root: &Arc<Root>,
        outputs: impl FnOnce() -> Vec<PathBuf>,
    ) -> io::Result<Self> {
        let (making, tree) =
            (fs::read_to_string(folder.join(READY)).unwrap_or_default(), folder.join("tree"));
        let is_seeding = making.is_empty();
        if is_seeding {
            files::remove(folder)?;
            fs::create_dir_all(&tree)?;
            // Before the sources: whatever the user changes after this is newer than the output.
            for output in
                outputs().iter().filter(|output| !CACHES.iter().any(|name| output.ends_with(name)))
            {
                let users = root.real().join(output);
                if files::size(&users, MAX_SEED_BYTES) <= MAX_SEED_BYTES {
                    files::copy_folder(&users, &tree.join(output), |path| {
                        root.closes(path, false)
                    })?;
                }
            }
        }
        let placed = fs::read(folder.join(MANIFEST))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        let tree = Tree::scan(root.clone(), &tree);
        let git_made_at = tree
            .get(Path::new(".git"))
            .filter(|node| node.class == Class::Closed)
            .map(|_| Generation::MAX);
        Ok(Self {
            folder: folder.to_owned(),
            tree,
            placed,
            unsaved: 0,
            synced: None,
            due: BTreeSet::new(),
            is_seeding,
            git_made_at,
            making,
        })
    }

    /// False if it was pruned, or made anew by another process.
    pub(super) fn is_current(&self) -> bool {
        fs::read_to_string(self.folder.join(READY)).is_ok_and(|making| making == self.making)
    }

    pub(super) fn drop_git(&mut self) -> io::Result<()> {
        self.git_made_at = None;
        files::remove(&self.tree.base().join(".git"))
    }

    pub(super) fn is_behind_link(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.tree.base().join(folder).is_symlink())
    }

    /// After a sync. The time of the mark is that of the slot's last use.
    pub(super) fn mark_ready(&mut self) -> io::Result<()> {
        if self.unsaved > UNSAVED_LIMIT || self.is_seeding {
            let named: HashMap<_, _> = self
                .placed
                .iter()
                .filter_map(|(path, stamps)| Some((path.to_str()?, stamps)))
                .collect();
            fs::write(self.folder.join(MANIFEST), serde_json::to_vec(&named)?)?;
            self.unsaved = 0;
        }
        if std::mem::take(&mut self.is_seeding) {
            self.making = cascade_protocol::RunId::random().0;
            return fs::write(self.folder.join(READY), &self.making);
        }
        files::set_time(&self.folder.join(READY), std::time::SystemTime::now())
    }
}
