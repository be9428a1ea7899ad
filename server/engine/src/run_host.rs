//! One run's way to the client, the log and the person.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cascade_agent::{Host, Record, Stop, blocking};
use cascade_protocol::{
    AgentId, AgentState, ApproveParams, ApproveResult, Check, Decision, Event, EventKind, Finished,
    ProposalId, Question, Receipt, RunId, RunStatus,
};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use crate::config::answers;
use crate::{Engine, history};

/// A question that nobody answers is a no.
const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct RunHost {
    engine: Arc<Engine>,
    pub run_id: RunId,
    workspace: String,
    started: Instant,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    seq: u64,
    receipt: Receipt,
    cost_usd: f64,
    has_unknown_cost: bool,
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

impl RunHost {
    pub(crate) fn new(engine: Arc<Engine>, workspace: String) -> Self {
        Self {
            engine,
            run_id: RunId::random(),
            workspace,
            started: Instant::now(),
            tally: Mutex::default(),
        }
    }

    /// Sends `finished`, once the store has it and all before it.
    pub(crate) async fn finish(&self, Ending { outcome, proposal_id, checks, applied }: Ending) {
        let (status, answer, error) = match outcome {
            Ok(answer) => (RunStatus::Done, answer, None),
            Err(Stop::Cancelled) => (RunStatus::Cancelled, String::new(), None),
            Err(Stop::Failed(error)) => (RunStatus::Failed, String::new(), Some(error)),
        };
        let event = {
            let tally = &mut *self.tally.lock();
            tally.is_closed = true;
            let receipt = Receipt {
                elapsed_ms: self.started.elapsed().as_millis() as u64,
                ..tally.receipt.clone()
            };
            let cost_usd = (!tally.has_unknown_cost).then_some(tally.cost_usd);
            let kind = EventKind::Finished(Finished {
                status,
                answer,
                error,
                proposal_id,
                cost_usd,
                checks,
                applied,
                receipt,
            });
            Event { run_id: self.run_id.clone(), seq: tally.seq + 1, kind }
        };
        self.store(&event);
        let unsaved = self.engine.store.flush().await.err();

        self.engine.running.lock().remove(&self.run_id);
        let warning = unsaved.map(|error| EventKind::Warning {
            message: format!("This run was not saved: {error}"),
        });
        for kind in warning.into_iter().chain([event.kind]) {
            self.engine.notices.event(&self.run_id, &mut self.tally.lock().seq, kind, |_| {});
        }
    }

    fn store(&self, event: &Event) {
        // Streamed text is stored once, as its whole message.
        if event.kind.piece().is_none() {
            let event = event.clone();
            self.engine.store.write(move |tables| history::append_event(tables, &event));
        }
    }
}

impl Host for RunHost {
    fn emit(&self, kind: EventKind) {
        let tally = &mut *self.tally.lock();
        match &kind {
            _ if tally.is_closed => return,
            EventKind::Agent(agent) if agent.state == AgentState::Running => {
                tally.receipt.agents += 1
            }
            EventKind::Usage(usage) => {
                let receipt = &mut tally.receipt;
                receipt.calls += 1;
                receipt.input_tokens = receipt.input_tokens.saturating_add(usage.input_tokens);
                receipt.output_tokens = receipt.output_tokens.saturating_add(usage.output_tokens);
                tally.cost_usd += usage.cost_usd.unwrap_or_default();
                tally.has_unknown_cost |= usage.cost_usd.is_none();
            }
            _ => {}
        }
        self.engine.notices.event(&self.run_id, &mut tally.seq, kind, |event| self.store(event));
    }

    fn record(&self, agent: &AgentId, record: Record) {
        let (run, agent) = (self.run_id.clone(), agent.clone());
        self.engine.store.write(move |tables| history::append_record(tables, &run, agent, record));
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
            self.emit(EventKind::Warning {
                message: format!(
                    "Your answer lasts only for this session, since it could not be saved: {error}"
                ),
            })
        };
        blocking(move || answers::save(&file, &workspace, place, &entry))
            .map(move |saved| saved.unwrap_or_else(warn))
            .boxed()
    }
}
