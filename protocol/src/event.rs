//! What a run tells its client.

use serde::{Deserialize, Serialize};

use crate::{
    AgentId, ApprovalKind, CallUsage, CapHit, Check, Decision, PeerTraffic, Plan, ProposalId,
    Receipt, Route, RunId, SandboxLevel, SessionId, Tier,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub run_id: RunId,
    pub seq: u64,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum EventKind {
    Route(Route),
    /// `agent_id` takes over from `from_agent`.
    Escalation {
        from_agent: AgentId,
        agent_id: AgentId,
        from: Tier,
        to: Tier,
        cause: String,
    },
    Plan(Plan),
    Peer(PeerTraffic),
    /// Several workers have changed one file.
    Drift {
        path: String,
        workers: Vec<String>,
    },
    /// The model that a tier starts with.
    Model {
        tier: Tier,
        provider: String,
        model: String,
        reason: String,
    },
    Agent(AgentStatus),
    Text {
        agent_id: AgentId,
        text: String,
    },
    Reasoning {
        agent_id: AgentId,
        text: String,
    },
    /// The end of the agent's streamed text, which the reply to a repeated call did not have.
    Retract {
        agent_id: AgentId,
        text: String,
    },
    Retry {
        agent_id: AgentId,
        attempt: u32,
        delay_ms: u64,
        cause: String,
    },
    /// `from` and `to` are `label:id`.
    Failover {
        tier: Tier,
        from: String,
        to: String,
        cause: String,
    },
    /// The agent's history was cut to fit its model.
    Compacted {
        agent_id: AgentId,
        from_bytes: usize,
        to_bytes: usize,
    },
    Steer {
        prompt: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        agent_id: Option<AgentId>,
    },
    /// How a model's first attempt fared in the checks. `model` is `label:id`.
    Outcome {
        agent_id: AgentId,
        model: String,
        passed: bool,
    },
    Tool(ToolStatus),
    Output {
        call_id: String,
        text: String,
    },
    Sandbox {
        level: SandboxLevel,
        confined: bool,
    },
    Check {
        /// Set for a task's own check.
        #[serde(skip_serializing_if = "Option::is_none")]
        agent_id: Option<AgentId>,
        #[serde(flatten)]
        check: Check,
    },
    Approval {
        kind: ApprovalKind,
        title: String,
        decision: Decision,
    },
    Usage(CallUsage),
    Warning {
        message: String,
    },
    Finished(Finished),
}

impl EventKind {
    /// For a piece of streamed text: whose it is, and the text.
    pub fn piece(&self) -> Option<(&str, &str)> {
        match self {
            Self::Text { agent_id: AgentId(source), text }
            | Self::Reasoning { agent_id: AgentId(source), text }
            | Self::Output { call_id: source, text } => Some((source, text)),
            _ => None,
        }
    }

    /// Takes `next` in, if it is the next piece of the same stream.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let is_alike = std::mem::discriminant(self) == std::mem::discriminant(next);
        let more = next
            .piece()
            .filter(|(source, _)| is_alike && self.piece().is_some_and(|(own, _)| own == *source));
        if let (
            Self::Text { text, .. } | Self::Reasoning { text, .. } | Self::Output { text, .. },
            Some((_, more)),
        ) = (self, more)
        {
            text.push_str(more);
        }
        more.is_some()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentStatus {
    pub agent_id: AgentId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<AgentId>,
    pub role: AgentRole,
    pub tier: Tier,
    pub provider: String,
    pub model: String,
    pub title: String,
    pub state: AgentState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentRole {
    /// It works alone, and answers to the user.
    Solo,
    Planner,
    Manager,
    Worker,
    /// It does one errand for another, such as describing an image.
    Helper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    Waiting,
    Running,
    Done,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolStatus {
    pub agent_id: AgentId,
    pub call_id: String,
    pub name: String,
    /// What the call is about, such as its path.
    pub subject: String,
    /// In full, for a call that runs a command or code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    pub state: ToolState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolState {
    Running,
    Done,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub session_id: SessionId,
    pub status: RunStatus,
    pub answer: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal_id: Option<ProposalId>,
    pub cost_usd: Option<f64>,
    pub checks: Vec<Check>,
    /// Autonomy has applied the proposal.
    pub applied: bool,
    /// The store has the run, so its ids will outlive the process.
    pub saved: bool,
    pub receipt: Receipt,
    /// Where `cascade/retry` would do it again.
    pub retry_tier: Option<Tier>,
    /// With the status `budget`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap: Option<CapHit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Done,
    Failed,
    Cancelled,
    Budget,
}
