//! Why a call failed, in a kind that decides what happens next and in words for the user.

use std::time::Duration;

use cascade_protocol::CapHit;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}. {fix}")]
pub struct ModelError {
    pub fault: Fault,
    pub(crate) cause: String,
    pub(crate) fix: String,
    /// How long the provider asked to be left alone.
    pub(crate) retry_after: Option<Duration>,
    /// The provider's own word on whether to try again.
    pub(crate) should_retry: Option<bool>,
    /// The provider had begun to answer, so it may bill for the call.
    pub(crate) was_begun: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The config cannot work as it stands.
    Setup,
    Unreachable,
    Certificate,
    Timeout,
    RateLimit,
    Server,
    /// The stream dropped, or made no sense.
    Broken,
    Key,
    Forbidden,
    Quota,
    NoSuchModel,
    /// With the model's context in tokens, if the provider named it.
    Overflow(Option<u64>),
    /// The model cannot write as much as was asked for.
    OutputLimit,
    /// The provider no longer accepts reasoning that it sent earlier.
    StaleReasoning,
    Quirk(Quirk),
    /// The provider's policy stopped the reply.
    Refusal,
    Request,
    Budget(CapHit),
}

/// Something that a model turns out to refuse or to need. It is remembered for the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quirk {
    NoTools,
    NoImages,
    NoThinking,
    NoReasoningSummary,
    NoStreamOptions,
    NoCacheControl,
    /// It wants the other of `max_tokens` and `max_completion_tokens`.
    OtherLimitField,
    NoStream,
    NoEagerInput,
    /// Over chat completions, it takes tools only with thinking turned off.
    NoThinkingWithTools,
    NeedsReasoningContent,
}

impl ModelError {
    pub(crate) fn new(fault: Fault, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        let (cause, fix) = (cause.into(), fix.into());
        Self { fault, cause, fix, retry_after: None, should_retry: None, was_begun: false }
    }

    pub(crate) fn setup(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Fault::Setup, cause, fix)
    }
}

pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
