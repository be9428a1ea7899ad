//! Cascade's one store per user: the event log, file versions and proposals, in SQLite.
//!
//! One thread owns the connection and takes jobs in order. So a write never holds up a run, and a
//! read sees every write that came before it.

mod folder;
mod schema;
mod tables;

use std::path::PathBuf;
use std::sync::mpsc;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tokio::sync::oneshot;

use folder::Folder;
pub use tables::*;

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "the store at {path} cannot be used: {cause}. Check its disk and permissions, or set CASCADE_HOME to another folder."
)]
pub struct StoreError {
    path: String,
    cause: String,
}

type Fault = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Fault>;

/// It is run again if the store turns out to be damaged.
type Write = Box<dyn Fn(&Tables<'_>) -> Result<()> + Send>;
type Read = Box<dyn FnOnce(&mut Worker) + Send>;

enum Job {
    Write(Write),
    Read(Read),
}

pub struct Store {
    file: PathBuf,
    jobs: mpsc::Sender<Job>,
}

impl Store {
    /// Returns at once. The file is opened, or made, by the first job. `tell` hears of damage.
    pub fn new(folder: PathBuf, tell: impl Fn(String) + Send + 'static) -> Self {
        let ((jobs, queue), folder) = (mpsc::channel(), Folder::new(folder));
        let file = folder.file();
        let worker = Worker { folder, connection: None, failed_write: None, tell: Box::new(tell) };
        std::thread::spawn(move || worker.serve(&queue));
        Self { file, jobs }
    }

    /// A failure is reported by the next [`flush`](Self::flush).
    pub fn write(&self, write: impl Fn(&Tables<'_>) -> Result<()> + Send + 'static) {
        let _ = self.jobs.send(Job::Write(Box::new(write)));
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Tables<'_>) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, StoreError> {
        self.ask(move |worker| worker.transact(TransactionBehavior::Deferred, read)).await
    }

    /// Reads and writes in one step, which no other process comes between.
    pub async fn update<T: Send + 'static>(
        &self,
        update: impl FnOnce(&Tables<'_>) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, StoreError> {
        self.ask(move |worker| worker.transact(TransactionBehavior::Immediate, update)).await
    }

    /// Gives the room of what was deleted back to the file system.
    pub async fn reclaim(&self) -> std::result::Result<(), StoreError> {
        self.ask(|worker| {
            worker.open()?;
            let run = |pragma| {
                worker
                    .connection
                    .iter()
                    .try_for_each(|connection| connection.pragma_query(None, pragma, |_| Ok(())))
            };
            run("incremental_vacuum")?;
            Ok(worker.connection.iter().try_for_each(|connection| {
                connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
            })?)
        })
        .await
    }

    /// Waits until all earlier writes have been tried.
    pub async fn catch_up(&self) {
        let _ = self.ask(|_| Ok(())).await;
    }

    /// As [`catch_up`](Self::catch_up), and says whether one has failed since the last flush.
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
            path: self.file.display().to_string(),
            cause: cause.to_string(),
        })
    }
}

struct Worker {
    folder: Folder,
    connection: Option<Connection>,
    failed_write: Option<Fault>,
    tell: Box<dyn Fn(String) + Send>,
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
                        self.commit(&std::mem::take(&mut writes));
                        read(&mut self);
                    }
                }
            }
            self.commit(&writes);
        }
    }

    fn commit(&mut self, writes: &[Write]) {
        if writes.is_empty() {
            return;
        }
        let all = |tables: &Tables<'_>| writes.iter().try_for_each(|write| write(tables));
        let mut committed = self.transact(TransactionBehavior::Immediate, all);
        if committed.as_ref().is_err_and(is_damage) {
            committed = self.transact(TransactionBehavior::Immediate, all);
        }
        self.failed_write = self.failed_write.take().or(committed.err());
    }

    fn transact<T>(
        &mut self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tables<'_>) -> Result<T>,
    ) -> Result<T> {
        self.open()?;
        let connection = self.connection.as_mut().ok_or("it is closed")?;
        let outcome = connection.transaction_with_behavior(behavior).map_err(Fault::from).and_then(
            |transaction| {
                let result = work(&Tables { connection: &transaction, folder: &self.folder })?;
                Ok(transaction.commit().map(|()| result)?)
            },
        );
        if outcome.as_ref().is_err_and(is_damage) {
            self.set_aside()?;
        }
        outcome
    }

    fn open(&mut self) -> Result<()> {
        if self.connection.take_if(|_| self.folder.was_replaced()).is_some() {
            (self.tell)(
                "Cascade's store has been replaced, so earlier sessions are not in it.".to_owned(),
            );
        }
        if self.connection.is_none() {
            self.connection = Some(match self.folder.open() {
                Err(fault) if is_damage(&fault) => {
                    self.set_aside().and_then(|()| self.folder.open())?
                }
                opened => opened?,
            });
        }
        Ok(())
    }

    fn set_aside(&mut self) -> Result<()> {
        self.connection = None;
        if let Some(kept) = self.folder.set_aside_if_damaged()? {
            (self.tell)(format!(
                "Cascade's store was damaged, so a new one is in use and earlier sessions are not in it. \
                 The old one is kept as {}; `sqlite3 FILE .recover` may get them back.",
                kept.display()
            ));
        }
        Ok(())
    }
}

fn is_damage(fault: &Fault) -> bool {
    let code = fault.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
