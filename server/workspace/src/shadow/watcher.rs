//! Which folders have changed. Only inotify will do: its events are queued by the time that a write
//! returns, so an empty queue means no change. Elsewhere there is no watcher, and trees are scanned.

pub(super) use platform::Watcher;

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    pub(in crate::shadow) struct Watcher {
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        limit: usize,
    }

    impl Watcher {
        pub(in crate::shadow) fn new() -> Option<Self> {
            let allowed: usize = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches")
                .ok()?
                .trim()
                .parse()
                .ok()?;
            // The user's editor and dev servers need watches too.
            Some(Self {
                queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
                folders: HashMap::new(),
                limit: allowed / 8,
            })
        }

        /// False if this watcher can no longer see everything.
        pub(in crate::shadow) fn watch(&mut self, folder: &Path, relative: &Path) -> bool {
            let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let names = WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE
                | WatchFlags::DELETE_SELF
                | WatchFlags::MOVE_SELF;
            match inotify::add_watch(
                &self.queue,
                folder,
                writes | names | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW,
            ) {
                Ok(id) => drop(self.folders.insert(id, relative.to_owned())),
                Err(rustix::io::Errno::NOSPC | rustix::io::Errno::NOMEM) => return false,
                Err(_) => {}
            }
            self.folders.len() <= self.limit
        }

        /// `None` if events were lost.
        pub(in crate::shadow) fn changed_folders(&mut self) -> Option<BTreeSet<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let (mut changed, mut is_complete) = (BTreeSet::new(), true);
            while let Ok(event) = events.next() {
                is_complete &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
                if let Some(folder) =
                    self.folders.get(&event.wd()).filter(|folder| !changed.contains(*folder))
                {
                    changed.insert(folder.clone());
                }
                if event.events().contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
            }
            is_complete.then_some(changed)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::collections::BTreeSet;
    use std::path::{Path, PathBuf};

    pub(in crate::shadow) enum Watcher {}

    impl Watcher {
        pub(in crate::shadow) fn new() -> Option<Self> {
            None
        }

        pub(in crate::shadow) fn watch(&mut self, _: &Path, _: &Path) -> bool {
            match *self {}
        }

        pub(in crate::shadow) fn changed_folders(&mut self) -> Option<BTreeSet<PathBuf>> {
            match *self {}
        }
    }
}
