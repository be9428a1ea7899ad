//! Cascade's one store per user: the event log, file versions and proposals, in SQLite.
//!
//! One thread owns the connection and takes jobs in order. So a write never holds up a run, and a
//! read sees every write that came before it.

mod schema;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rusqlite::Connection;
use tokio::sync::oneshot;

pub use tables::{LogEntry, Session, StoredProposal, Tables};

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "the store at {path} cannot be used: {cause}. Check its disk and permissions, or set CASCADE_HOME to another folder."
)]
pub struct StoreError {
    path: String,
    cause: String,
}

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

type Write = Box<dyn FnOnce(&Tables<'_>) -> Result<()> + Send>;
type Read = Box<dyn FnOnce(&mut Worker) + Send>;

enum Job {
    Write(Write),
    Read(Read),
}

pub struct Store {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
}

impl Store {
    /// Returns at once. The file is opened, or made, by the first job.
    pub fn new(path: PathBuf) -> Self {
        let (jobs, queue) = mpsc::channel();
        let worker = Worker { path: path.clone(), connection: None, failed_write: None };
        std::thread::spawn(move || worker.serve(&queue));
        Self { path, jobs }
    }

    /// A failure is reported by the next [`flush`](Self::flush).
    pub fn write(&self, write: impl FnOnce(&Tables<'_>) -> Result<()> + Send + 'static) {
        let _ = self.jobs.send(Job::Write(Box::new(write)));
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Tables<'_>) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, StoreError> {
        self.ask(move |worker| read(&Tables(worker.connection()?))).await
    }

    /// Waits until all earlier writes would outlive this process.
    pub async fn flush(&self) -> std::result::Result<(), StoreError> {
        self.ask(|worker| worker.failed_write.take().map_or(Ok(()), Err)).await
    }

    async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Worker) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, StoreError> {
        let (answer, answered) = oneshot::channel();
        let _ = self.jobs.send(Job::Read(Box::new(move |worker| drop(answer.send(job(worker))))));
        let result = answered.await.unwrap_or_else(|stopped| Err(stopped.into()));
        result.map_err(|cause| StoreError {
            path: self.path.display().to_string(),
            cause: cause.to_string(),
        })
    }
}

struct Worker {
    path: PathBuf,
    connection: Option<Connection>,
    failed_write: Option<Box<dyn std::error::Error + Send + Sync>>,
}

impl Worker {
    fn serve(mut self, queue: &mpsc::Receiver<Job>) {
        while let Ok(first) = queue.recv() {
            // Whatever has piled up goes into one transaction.
            let mut writes = Vec::new();
            for job in std::iter::once(first).chain(queue.try_iter()) {
                match job {
                    Job::Write(write) => writes.push(write),
                    Job::Read(read) => {
                        self.commit(std::mem::take(&mut writes));
                        read(&mut self);
                    }
                }
            }
            self.commit(writes);
        }
    }

    fn commit(&mut self, writes: Vec<Write>) {
        if writes.is_empty() {
            return;
        }
        let committed = self.connection().and_then(|connection| {
            let transaction =
                connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            writes.into_iter().try_for_each(|write| write(&Tables(&transaction)))?;
            Ok(transaction.commit()?)
        });
        self.failed_write = self.failed_write.take().or(committed.err());
    }

    fn connection(&mut self) -> Result<&mut Connection> {
        let connection = self.connection.take().map_or_else(|| open(&self.path), Ok)?;
        Ok(self.connection.insert(connection))
    }
}

#[expect(clippy::disallowed_methods, reason = "the store is not in the workspace")]
fn open(path: &Path) -> Result<Connection> {
    let mut folders = std::fs::DirBuilder::new();
    let mut file = std::fs::OpenOptions::new();
    // It holds the user's code and prompts.
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    path.parent().map_or(Ok(()), |folder| folders.recursive(true).create(folder))?;
    // Processes that switch a new file to WAL at once fail without waiting, so they take turns.
    let turn = file.create(true).append(true).open(path.with_extension("lock"))?;
    turn.lock()?;
    file.open(path)?;
    let mut connection = Connection::open(path)?;
    schema::prepare(&mut connection)?;
    Ok(connection)
}
