//! Commands that a session leaves running, such as a dev server on the draft.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cascade_protocol::SessionId;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::prepare::Purpose;
use super::shell::{Command, Shell};
use crate::Draft;
use crate::process::Output;

const MAX_COMMANDS: usize = 8;
const MAX_LIFE: Duration = Duration::from_secs(7 * 86_400);

/// How long a start waits for the first output, so that a failure or an address can be reported.
const START_WAIT: Duration = Duration::from_secs(1);

/// What a session has running.
pub struct Bench {
    pub(super) session: SessionId,
    commands: Mutex<BTreeMap<String, Running>>,
    doors: OnceLock<tempfile::TempDir>,
}

#[derive(Clone)]
struct Running {
    output: Output,
    stop: CancellationToken,
    /// How it ended, once it has.
    end: watch::Receiver<Option<String>>,
}

impl Bench {
    pub fn new(session: SessionId) -> Self {
        Self { session, commands: Mutex::default(), doors: OnceLock::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.commands.lock().is_empty()
    }

    pub(super) fn door_folder(&self) -> Option<PathBuf> {
        self.doors.get().map(|folder| folder.path().to_owned())
    }

    /// The command's state, and about `limit` bytes of its output.
    pub fn logs(&self, name: &str, limit: usize) -> io::Result<String> {
        let commands = self.commands.lock();
        let unknown = || {
            io::Error::other(format!(
                "no background command is called {name}. There are: {}",
                Vec::from_iter(commands.keys().cloned()).join(", ")
            ))
        };
        let running = commands.get(name).ok_or_else(unknown)?;
        Ok(format!(
            "[{name}: {}]\n{}",
            running.end.borrow().as_deref().unwrap_or("running"),
            running.output.text(limit)
        ))
    }

    /// Returns once none of its processes is left.
    pub async fn stop(&self, name: &str) {
        let Some(mut running) = self.commands.lock().get(name).cloned() else { return };
        running.stop.cancel();
        let _ = running.end.wait_for(Option::is_some).await;
    }

    pub async fn stop_all(&self) {
        let names: Vec<_> = self.commands.lock().keys().cloned().collect();
        for name in names {
            self.stop(&name).await;
        }
    }
}

impl Shell {
    /// It keeps a slot of its own, with the draft as it is now. A command of the same name is stopped first.
    pub async fn start(&self, name: &str, draft: &Arc<Draft>, command: Command) -> io::Result<()> {
        self.bench.stop(name).await;
        if self
            .bench
            .commands
            .lock()
            .values()
            .filter(|running| running.end.borrow().is_none())
            .count()
            >= MAX_COMMANDS
        {
            return Err(io::Error::other(format!(
                "{MAX_COMMANDS} background commands are running already. Stop one"
            )));
        }
        #[cfg(unix)]
        if self.bench.doors.get().is_none() {
            let _ = self.bench.doors.set(crate::sandbox::doors::private_folder()?);
        }
        let own_door =
            self.bench.door_folder().map(|folder| folder.join(cascade_protocol::RunId::random().0));
        let (command, shell, spoke) =
            (Command { timeout: MAX_LIFE, ..command }, self.clone(), Arc::new(Notify::new()));
        let prepared = self.prepare(draft, &command, Purpose::Work).await?;

        let (ended, end) = watch::channel(None);
        let mut running =
            Running { output: Output::default(), stop: CancellationToken::new(), end };
        let (Running { output, stop, .. }, on_output) = (running.clone(), spoke.clone());
        self.bench
            .commands
            .lock()
            .insert(name.to_owned(), running.clone())
            .inspect(|rival| rival.stop.cancel());
        tokio::spawn(async move {
            let ran = shell
                .execute(&prepared.launch, &command, own_door, &stop, output, &|_| {
                    on_output.notify_one()
                })
                .await;
            drop(prepared);
            ended.send_replace(Some(
                ran.map_or_else(|error| error.to_string(), |ran| ran.exit.to_string()),
            ));
        });
        tokio::select! {
            () = spoke.notified() => {}
            _ = running.end.changed() => {}
            () = tokio::time::sleep(START_WAIT) => {}
        }
        Ok(())
    }
}
