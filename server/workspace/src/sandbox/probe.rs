//! Finds out what confinement really holds here, on a listener and files of its own.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cascade_protocol::SandboxLevel;
use cascade_protocol::config::SandboxChoice;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Order, Policy, environment};
use crate::process::{self, Output};

/// Things outside the sandbox that a confined process must fail to reach.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Probe {
    listener: SocketAddr,
    secret: PathBuf,
}

impl Probe {
    /// Runs inside. It leaves a mark where it may write, which shows that it ran at all.
    pub(super) fn attempt(&self, folder: &Path) -> bool {
        let _ = std::fs::write(self.secret.with_extension("written"), "");
        let is_blocked = TcpStream::connect_timeout(&self.listener, Duration::from_secs(1))
            .is_err()
            && std::fs::read(&self.secret).is_err();
        is_blocked && std::fs::write(folder.join("mark"), "").is_ok()
    }
}

pub(crate) async fn strongest_level(choice: SandboxChoice) -> SandboxLevel {
    let portable =
        if cfg!(target_os = "macos") { SandboxLevel::Seatbelt } else { SandboxLevel::Landlock };
    let candidates = match choice {
        SandboxChoice::Auto if cfg!(target_os = "linux") => {
            vec![SandboxLevel::Bubblewrap, portable]
        }
        SandboxChoice::Auto | SandboxChoice::Portable if cfg!(unix) => vec![portable],
        _ => Vec::new(),
    };
    for level in candidates {
        match holds(level).await {
            Ok(true) => return level,
            verdict => tracing::info!("{level} does not confine commands here: {verdict:?}"),
        }
    }
    SandboxLevel::None
}

async fn holds(level: SandboxLevel) -> io::Result<bool> {
    let (scratch, listener) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let [root, tree, secret] =
        ["root", "tree", "secret"].map(|name| crate::resolve(&scratch.path().join(name)));
    std::fs::create_dir(&tree)?;
    std::fs::write(&secret, "")?;

    let policy =
        Policy { root, tree, readable: environment::system_folders(), ..Policy::default() };
    let probe = Some(Probe { listener: listener.local_addr()?, secret: secret.clone() });
    let mut order =
        Order { folder: policy.working_folder(level).to_owned(), probe, ..Order::default() };
    let launcher = policy.launcher(level, &mut order)?;
    let exit = process::run(
        &launcher,
        &order,
        Duration::from_secs(10),
        &CancellationToken::new(),
        &Output::default(),
        &|_| {},
    )
    .await?;
    Ok(exit.is_success()
        && policy.tree.join("mark").exists()
        && !secret.with_extension("written").exists())
}
