//! The queue from the engine to its front end. A client that is slow gets fewer, larger pieces of
//! text, so it neither holds up a run nor makes the queue grow with each token.

use std::time::Duration;

use cascade_protocol::{Event, EventKind, ProposalId, RunId};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// Streamed text waits until this long after the last batch. Nothing else waits.
const TEXT_INTERVAL: Duration = Duration::from_millis(34);

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every notice is an event")]
pub enum Notice {
    Event(Event),
    ProposalChanged(ProposalId),
}

#[derive(Default)]
pub(crate) struct Notices {
    queue: Mutex<Vec<Notice>>,
    last_batch: Mutex<Option<Instant>>,
    pushed: Notify,
}

impl Notice {
    fn is_streamed(&self) -> bool {
        matches!(self, Self::Event(event) if event.kind.piece().is_some())
    }
}

impl Notices {
    pub(crate) fn proposal_changed(&self, id: &ProposalId) {
        let mut queue = self.queue.lock();
        if !matches!(queue.last(), Some(Notice::ProposalChanged(queued)) if queued == id) {
            queue.push(Notice::ProposalChanged(id.clone()));
            self.pushed.notify_one();
        }
    }

    /// Gives the event the next `seq`, and shows it to `log` before any client can see it. Text
    /// that can join its agent's queued text does that instead.
    pub(crate) fn event(
        &self,
        run_id: &RunId,
        seq: &mut u64,
        kind: EventKind,
        log: impl FnOnce(&Event),
    ) {
        let mut queue = self.queue.lock();
        for queued in queue.iter_mut().rev().take_while(|notice| notice.is_streamed()) {
            if let Notice::Event(queued) = queued
                && queued.run_id == *run_id
                && queued.kind.absorb(&kind)
            {
                return;
            }
        }
        *seq += 1;
        let event = Event { run_id: run_id.clone(), seq: *seq, kind };
        log(&event);
        queue.push(Notice::Event(event));
        self.pushed.notify_one();
    }

    /// Waits until a batch is due. Returns its size, and whether it has more in it than streamed text.
    pub(crate) async fn due(&self) -> (usize, bool) {
        while self.queue.lock().is_empty() {
            self.pushed.notified().await;
        }
        let last_batch = *self.last_batch.lock();
        if let Some(due) = last_batch.map(|last| last + TEXT_INTERVAL) {
            while self.queue.lock().iter().all(Notice::is_streamed)
                && timeout_at(due, self.pushed.notified()).await.is_ok()
            {}
        }
        let queue = self.queue.lock();
        (queue.len(), !queue.iter().all(Notice::is_streamed))
    }

    pub(crate) fn take(&self, count: usize) -> Vec<Notice> {
        *self.last_batch.lock() = Some(Instant::now());
        self.queue.lock().drain(..count).collect()
    }
}
