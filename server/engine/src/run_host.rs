//! One run's way to the client, the log and the person.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cascade_agent::{Host, Record, Stop, Thread, ThreadId, blocking};
use cascade_protocol::{
    AgentId, AgentRole, AgentState, ApproveParams, ApproveResult, Check, Decision, Event,
    EventKind, Finished, ProposalId, Question, Receipt, RunId, RunStatus, SessionId, Tier,
};
use cascade_store::Session;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use parking_lot::Mutex;

use crate::Engine;
use crate::config::edit;
use crate::log::{self, Author};

/// A question that nobody answers is a no.
const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct RunHost {
    engine: Arc<Engine>,
    pub run_id: RunId,
    pub session_id: SessionId,
    workspace: String,
    started: Instant,
    tally: Mutex<Tally>,
}

/// What a run's events add up to.
#[derive(Default)]
pub(crate) struct Tally {
    pub seq: u64,
    receipt: Receipt,
    agents: HashSet<AgentId>,
    top_tier: Option<Tier>,
    /// A tool that a cancel left behind may still have something to say, but `finished` is last.
    is_closed: bool,
}

pub(crate) struct Ending {
    pub outcome: Result<String, Stop>,
    pub proposal_id: Option<ProposalId>,
    pub checks: Vec<Check>,
    pub applied: bool,
}

impl Ending {
    pub(crate) fn stopped(why: Stop) -> Self {
        Self { outcome: Err(why), proposal_id: None, checks: Vec::new(), applied: false }
    }
}

impl Tally {
    pub(crate) fn count(&mut self, event: &EventKind) {
        match event {
            EventKind::Agent(agent)
                if agent.state == AgentState::Running
                    && self.agents.insert(agent.agent_id.clone()) =>
            {
                self.top_tier = match (&agent.parent_id, agent.role) {
                    (None, _) => Some(agent.tier),
                    (_, AgentRole::Manager) => Some(Tier::T1),
                    _ => self.top_tier,
                };
                self.receipt.agents += 1;
                self.receipt.managers += u64::from(agent.role == AgentRole::Manager);
                self.receipt.workers += u64::from(agent.role == AgentRole::Worker);
            }
            // A plan that is never begun is no result to do again.
            EventKind::Plan(_) if self.receipt.managers == 0 => self.top_tier = None,
            EventKind::Usage(usage) => self.receipt.spend.add(usage),
            _ => {}
        }
    }

    /// The run's last event.
    pub(crate) fn close(
        &mut self,
        (session, run_id): (&SessionId, &RunId),
        elapsed_ms: u64,
        ending: Ending,
    ) -> Event {
        let Ending { outcome, proposal_id, checks, applied } = ending;
        let (status, cap) = match &outcome {
            Ok(_) => (RunStatus::Done, None),
            Err(Stop::Cancelled) => (RunStatus::Cancelled, None),
            Err(Stop::Budget(hit)) => (RunStatus::Budget, Some(*hit)),
            Err(Stop::Failed(_) | Stop::Stalled(_)) => (RunStatus::Failed, None),
        };
        let error =
            outcome.as_ref().err().filter(|_| status != RunStatus::Cancelled).map(Stop::to_string);
        let (answer, receipt) =
            (outcome.unwrap_or_default(), self.receipt.clone().concluded(elapsed_ms));
        self.is_closed = true;
        let finished = Finished {
            session_id: session.clone(),
            status,
            answer,
            error,
            proposal_id,
            cost_usd: receipt.spend.cost_usd,
            checks,
            applied,
            saved: true,
            receipt,
            retry_tier: self.top_tier.map(Tier::stronger),
            cap,
        };
        Event { run_id: run_id.clone(), seq: self.seq + 1, kind: EventKind::Finished(finished) }
    }
}

impl RunHost {
    pub(crate) fn new(engine: Arc<Engine>, session: &Session) -> Self {
        Self {
            engine,
            run_id: RunId::random(),
            session_id: session.id.clone(),
            workspace: session.workspace.clone(),
            started: Instant::now(),
            tally: Mutex::default(),
        }
    }

    pub(crate) fn author(&self) -> Author {
        Author { run: Some(self.run_id.clone()), ..Author::of_session(&self.session_id) }
    }

    /// Sends `finished`, once the store has it and all before it.
    pub(crate) async fn finish(&self, ending: Ending) {
        let mut event = self.tally.lock().close(
            (&self.session_id, &self.run_id),
            self.started.elapsed().as_millis() as u64,
            ending,
        );
        self.store(&event);
        let unsaved = self.engine.store.flush().await.err();

        if let EventKind::Finished(finished) = &mut event.kind {
            finished.saved = unsaved.is_none();
        }
        self.engine.running.lock().remove(&self.run_id);
        self.engine.release(&self.session_id);
        let warning = unsaved.map(|error| EventKind::Warning {
            message: format!("This run was not saved: {error}"),
        });
        for kind in warning.into_iter().chain([event.kind]) {
            self.engine.notices.event(&self.run_id, &mut self.tally.lock().seq, kind, |_| {});
        }
    }

    fn store(&self, event: &Event) {
        // Streamed text is stored once, as its whole message.
        if event.kind.piece().is_none() && !matches!(event.kind, EventKind::Retract { .. }) {
            let (author, event) = (self.author(), event.clone());
            self.engine.store.write(move |tables| author.append_event(tables, &event));
        }
    }
}

impl Host for RunHost {
    fn emit(&self, kind: EventKind) {
        let tally = &mut *self.tally.lock();
        if !tally.is_closed {
            tally.count(&kind);
            self.engine
                .notices
                .event(&self.run_id, &mut tally.seq, kind, |event| self.store(event));
        }
    }

    fn record(&self, agent: &AgentId, thread: &ThreadId, records: Vec<Record>) {
        let (author, thread) =
            (Author { agent: Some(agent.clone()), ..self.author() }, thread.clone());
        self.engine.store.write(move |tables| author.append_records(tables, &thread, &records));
    }

    fn recall(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Thread, Stop>> {
        let (session, thread) = (self.session_id.clone(), thread.clone());
        let read =
            self.engine.store.read(move |tables| log::thread(tables, &session, &thread, None));
        read.then(|thread| ready(thread.map_err(|error| Stop::Failed(error.to_string())))).boxed()
    }

    fn ask(&self, question: Question) -> BoxFuture<'_, Option<ApproveResult>> {
        let answer =
            self.engine.person.approve(ApproveParams { run_id: self.run_id.clone(), question });
        tokio::time::timeout(APPROVAL_TIMEOUT, answer)
            .map(|answer| answer.unwrap_or(Some(Decision::Deny.into())))
            .boxed()
    }

    fn save(&self, place: [&'static str; 2], entry: serde_json::Value) -> BoxFuture<'_, ()> {
        let (file, workspace) = (self.engine.home.answers_file(), self.workspace.clone());
        let warn = |error| {
            let message = format!(
                "Your answer lasts only for this session, since it could not be saved: {error}"
            );
            self.emit(EventKind::Warning { message });
        };
        blocking(move || edit::save_answer(&file, &workspace, place, &entry))
            .map(move |saved| saved.unwrap_or_else(warn))
            .boxed()
    }
}
