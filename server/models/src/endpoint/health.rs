//! Retries that all callers share. After a failure they wait together and one of them probes; once
//! the retries are used up the model rests, and callers move on without asking it.

use std::time::Duration;

use cascade_protocol::config::Retry;
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use tokio::time::{Instant, sleep_until};

use crate::{Fault, ModelError};

const REST: Duration = Duration::from_secs(60);
const MAX_REST: Duration = Duration::from_secs(3600);

/// A provider that asks for a longer pause than this, or than `maxDelayMs`, is not waited for.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Health {
    state: Mutex<State>,
    probe: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// In a row. Calls that were under way together count once.
    failures: u32,
    last_failure: Option<Instant>,
    not_before: Option<Instant>,
    rest: Option<Rest>,
}

#[derive(Clone)]
pub(crate) struct Rest {
    /// When the retries were last used up.
    pub since: Instant,
    until: Instant,
    pub cause: Box<ModelError>,
}

pub(crate) enum Verdict {
    RetryIn(Duration),
    Rest(Rest),
    /// The fault lies in this request, not in the endpoint.
    Unconcerned,
}

/// Retries a look-up at a server that is there but not ready. One that is not there fails at once.
pub(crate) async fn patiently<T, F: Future<Output = Result<T, ModelError>>>(
    retry: Retry,
    look_up: impl Fn() -> F,
) -> Result<T, ModelError> {
    let health = Health::default();
    loop {
        match look_up().await {
            Err(error) if !matches!(error.fault, Fault::Unreachable) => {
                match health.failed(&error, Instant::now(), 1, retry) {
                    Verdict::RetryIn(delay) => tokio::time::sleep(delay).await,
                    _ => return Err(error),
                }
            }
            outcome => return outcome,
        }
    }
}

impl Health {
    pub(crate) fn resting(&self) -> Result<(), Rest> {
        let rest = self.state.lock().rest.clone();
        rest.filter(|rest| rest.until > Instant::now()).map_or(Ok(()), Err)
    }

    /// Waits for this caller's turn. With a guard, it is the probe until it drops that.
    pub(crate) async fn enter(&self) -> Result<Option<MutexGuard<'_, ()>>, Rest> {
        let mut probe = None;
        loop {
            self.resting()?;
            let (failures, pause) = {
                let state = self.state.lock();
                (state.failures, state.not_before.filter(|time| *time > Instant::now()))
            };
            match (pause, failures) {
                (None, 0) => return Ok(None),
                _ if probe.is_none() => probe = Some(self.probe.lock().await),
                (Some(time), _) => sleep_until(time).await,
                (None, _) => return Ok(probe),
            }
        }
    }

    pub(crate) fn succeeded(&self) {
        let state = &mut *self.state.lock();
        (state.failures, state.rest) = (0, None);
    }

    /// `attempt` counts this caller's own tries, from 1.
    pub(crate) fn failed(
        &self,
        error: &ModelError,
        sent: Instant,
        attempt: u32,
        retry: Retry,
    ) -> Verdict {
        let is_wanted = match error.fault {
            Fault::Timeout => retry.retry_on_timeout,
            Fault::RateLimit => retry.retry_on_rate_limit,
            Fault::Server => retry.retry_on_server_error,
            Fault::Unreachable | Fault::Broken => true,
            Fault::Key
            | Fault::Forbidden
            | Fault::Quota
            | Fault::Certificate
            | Fault::NoSuchModel => false,
            Fault::Request if error.should_retry == Some(true) => true,
            _ => return Verdict::Unconcerned,
        };
        let max_delay = Duration::from_millis(retry.max_delay_ms.into());
        let may_pass = is_wanted
            && error.should_retry != Some(false)
            && error.retry_after.is_none_or(|wait| wait <= PATIENCE.max(max_delay));

        let (now, state) = (Instant::now(), &mut *self.state.lock());
        if state.last_failure.is_none_or(|last| last <= sent) {
            (state.failures, state.last_failure) = (state.failures.saturating_add(1), Some(now));
        }
        let failures = state.failures.max(attempt);
        if may_pass && failures <= retry.max_retries {
            let jitter = 1.0 + fastrand::f64() / 4.0;
            let backoff = f64::from(retry.base_delay_ms) * 2f64.powi(failures.min(32) as i32 - 1);
            let backoff = Duration::from_millis((backoff * jitter) as u64).min(max_delay);
            let delay = backoff.max(error.retry_after.unwrap_or_default());
            state.not_before = state.not_before.max(Some(now + delay));
            return Verdict::RetryIn(delay);
        }
        // One probe after a rest is not a full round of retries, so the rest keeps its age.
        let since = state.rest.as_ref().filter(|_| may_pass).map_or(now, |rest| rest.since);
        let until = now + error.retry_after.unwrap_or_default().clamp(REST, MAX_REST);
        state.failures = failures;
        Verdict::Rest(
            state.rest.insert(Rest { since, until, cause: Box::new(error.clone()) }).clone(),
        )
    }

    pub(crate) fn rest(&self, rest: Rest) {
        self.state.lock().rest = Some(rest);
    }

    /// Forgets a rest from before `time`: the user may have put things right since.
    pub(crate) fn wake(&self, time: Instant) {
        let state = &mut *self.state.lock();
        if state.rest.as_ref().is_some_and(|rest| rest.since < time) {
            *state = State::default();
        }
    }
}
