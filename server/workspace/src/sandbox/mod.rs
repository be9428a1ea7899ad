//! Confining a command. Each platform's mechanism gets the same [`Policy`], and counts only once
//! [`probe`] has seen it hold.

mod bubblewrap;
#[cfg(unix)]
pub(crate) mod doors;
pub(crate) mod environment;
#[cfg(target_os = "linux")]
mod landlock;
mod probe;
mod seatbelt;
mod supervisor;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use cascade_protocol::SandboxLevel;
use serde::{Deserialize, Serialize};

pub(crate) use probe::strongest_level;
pub use supervisor::{SUPERVISE, supervise};

/// What a command may reach. Everything else is closed to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Policy {
    /// The user's real folder, and the copy that stands in for it.
    pub root: PathBuf,
    pub tree: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Closed even if they lie in something readable.
    pub hidden: Vec<PathBuf>,
    pub network: bool,
    pub ports: Vec<u16>,
    pub sockets: Vec<PathBuf>,
}

/// What the supervisor is to do. It comes on stdin, where `ps` does not show it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Order {
    pub argv: Vec<String>,
    pub folder: PathBuf,
    pub variables: BTreeMap<String, String>,
    pub input: Option<String>,
    /// For Landlock, which a process has to put on itself.
    pub restrict: Option<Policy>,
    /// Folders of doors to ports outside this command's own network.
    pub door_folders: Vec<PathBuf>,
    /// The door to open to this command's own ports.
    pub own_door: Option<PathBuf>,
    /// In place of `argv`.
    pub probe: Option<probe::Probe>,
}

impl Policy {
    /// Where the command finds its files.
    pub(crate) fn working_folder(&self, level: SandboxLevel) -> &Path {
        if level == SandboxLevel::Bubblewrap { &self.root } else { &self.tree }
    }

    /// The command line that starts a supervisor for `order` within this policy.
    pub(crate) fn launcher(
        &self,
        level: SandboxLevel,
        order: &mut Order,
    ) -> io::Result<Vec<OsString>> {
        let mut launcher = match level {
            SandboxLevel::Bubblewrap => return bubblewrap::launcher(self, &own_binary()?),
            SandboxLevel::Seatbelt => seatbelt::prefix(self, &own_binary()?),
            SandboxLevel::Landlock | SandboxLevel::None => Vec::new(),
        };
        order.restrict = (level == SandboxLevel::Landlock).then(|| self.clone());
        launcher.extend(bare_launcher()?);
        Ok(launcher)
    }
}

pub(crate) fn bare_launcher() -> io::Result<Vec<OsString>> {
    Ok(vec![own_binary()?.into(), SUPERVISE.into()])
}

fn own_binary() -> io::Result<PathBuf> {
    // Linux marks the path once an update has replaced the file.
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map(PathBuf::from)
        .unwrap_or(path))
}
