//! Money and tokens are reserved before a call and settled after it, so that calls made at once
//! cannot pass a cap together.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cascade_protocol::config::Caps;
use cascade_protocol::{Cap, CapHit};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::catalogue::Price;
use crate::{Fault, ModelError};

/// Another process does not say when it settles.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Longer than any call that is still making progress.
const MAX_WAIT: Duration = Duration::from_secs(1800);

#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub spent: f64,
    /// By calls that are under way.
    pub held: f64,
}

/// In dollars, across all processes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shared {
    pub session: Standing,
    pub day: Standing,
}

/// The store's account of one run's calls, by their numbers. A sum of `None` is an unknown price.
pub trait Ledger: Send + Sync {
    fn hold(&self, call: u64, usd: Option<f64>);

    /// Holds what `decide` returns, in one step with reading what it is given. Returns that too.
    fn hold_if(
        &self,
        call: u64,
        decide: Box<dyn FnOnce(Shared) -> Option<f64> + Send>,
    ) -> BoxFuture<'_, Result<Shared, String>>;

    fn settle(&self, call: u64, usd: Option<f64>);
}

pub struct Budget {
    caps: Caps,
    ledger: Arc<dyn Ledger>,
    run: Mutex<RunAccount>,
    /// Calls are served in order, so that a large one is not starved.
    queue: tokio::sync::Mutex<()>,
    settled: Notify,
    calls: AtomicU64,
}

#[derive(Clone, Copy, Default)]
struct RunAccount {
    usd: Standing,
    tokens: Standing,
    open_calls: usize,
    /// Once one call has not fitted, none does: the run is ending.
    hit: Option<CapHit>,
}

#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// With less output than this, the call is not worth making.
    pub useful_tokens: u64,
    pub price: Option<Price>,
}

enum Fit {
    Output(u64),
    Blocked(CapHit),
    Never(CapHit),
}

/// Dropping it settles it: on `charge`, which starts at nothing.
pub(crate) struct Reservation<'a> {
    budget: &'a Budget,
    number: u64,
    is_held: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usd: Option<f64>,
    /// Tokens, and dollars.
    pub charge: (u64, Option<f64>),
}

impl Claim {
    fn usd(&self, output_tokens: u64) -> Option<f64> {
        let (input, rate) = self.price?.at_worst(self.input_tokens);
        Some(input + rate * output_tokens as f64)
    }

    fn is_free(&self) -> bool {
        self.usd(self.output_tokens) == Some(0.0)
    }

    fn fit(&self, caps: Caps, run: RunAccount, shared: Shared) -> Fit {
        // At an unknown price, all that can be asked is that some money is left.
        let rates = self.price.map_or((1e-9, 0.0), |price| price.at_worst(self.input_tokens));
        let rates = (!self.is_free()).then_some(rates);
        let tokens = caps
            .max_tokens_per_run
            .map(|cap| cap.get() as f64)
            .zip(Some((self.input_tokens as f64, 1.0)));
        let in_dollars =
            |cap: Option<cascade_protocol::config::Usd>| cap.map(|usd| usd.0).zip(rates);
        let accounts = [
            (Cap::MaxCostPerRunUsd, in_dollars(caps.max_cost_per_run_usd), run.usd),
            (Cap::MaxTokensPerRun, tokens, run.tokens),
            (Cap::SessionBudgetUsd, in_dollars(caps.session_budget_usd), shared.session),
            (Cap::DailyBudgetUsd, in_dollars(caps.daily_budget_usd), shared.day),
        ];
        // For each cap: the output that fits once the others are done at no cost, and that fits now.
        let rooms = accounts.into_iter().filter_map(|(key, cap, Standing { spent, held })| {
            let (limit, (input, rate)) = cap?;
            let output = |left: f64| {
                if left < input { 0 } else { ((left - input) / rate.max(f64::MIN_POSITIVE)) as u64 }
            };
            let needed = spent + 2.0 * (input + rate * self.output_tokens as f64);
            let hit = CapHit { key, limit, spent, raised: round_up((2.0 * limit).max(needed)) };
            Some((output(limit - spent), output(limit - spent - held), hit))
        });
        let rooms = Vec::from_iter(rooms);
        let output = rooms.iter().map(|room| room.0).fold(self.output_tokens, u64::min);
        let too_small = rooms.iter().find(|room| room.0 < self.useful_tokens);
        match (too_small, rooms.iter().find(|room| room.1 < output)) {
            (Some(room), _) => Fit::Never(room.2),
            (_, Some(room)) => Fit::Blocked(room.2),
            _ => Fit::Output(output),
        }
    }
}

/// To two significant digits.
fn round_up(amount: f64) -> f64 {
    let scale = 10f64.powi(1 - amount.log10().floor() as i32);
    (amount * scale - 1e-9).ceil() / scale
}

impl Budget {
    pub fn new(caps: Caps, ledger: Arc<dyn Ledger>) -> Self {
        Self {
            caps,
            ledger,
            run: Mutex::default(),
            queue: tokio::sync::Mutex::default(),
            settled: Notify::new(),
            calls: AtomicU64::default(),
        }
    }

    /// The cap that has stopped the run, if one has.
    pub fn hit(&self) -> Option<CapHit> {
        self.run.lock().hit
    }

    /// Of the run's tightest cap, from 0 to 1.
    pub fn share_left(&self) -> f64 {
        let run = *self.run.lock();
        let by_cost = self.caps.max_cost_per_run_usd.map(|cap| run.usd.spent / cap.0);
        let by_tokens = self.caps.max_tokens_per_run.map(|cap| run.tokens.spent / cap.get() as f64);
        1.0 - by_cost.into_iter().chain(by_tokens).fold(0.0, f64::max)
    }

    pub(crate) async fn reserve(&self, claim: Claim) -> Result<Reservation<'_>, ModelError> {
        let (_turn, caps, deadline) =
            (self.queue.lock().await, self.caps, Instant::now() + MAX_WAIT);
        // Made first, so that a cancel also takes back what the store is about to hold.
        let mut reservation = Reservation {
            budget: self,
            number: self.calls.fetch_add(1, Ordering::Relaxed),
            is_held: false,
            input_tokens: claim.input_tokens,
            output_tokens: 0,
            usd: None,
            charge: (0, Some(0.0)),
        };
        let is_shared =
            caps.session_budget_usd.or(caps.daily_budget_usd).is_some() && !claim.is_free();
        let hit = loop {
            let run = *self.run.lock();
            if let Some(hit) = run.hit {
                break hit;
            }
            let decide = move |shared| match claim.fit(caps, run, shared) {
                Fit::Output(tokens) => Some(claim.usd(tokens).unwrap_or_default()),
                _ => None,
            };
            let shared = match is_shared {
                true => self.ledger.hold_if(reservation.number, Box::new(decide)).await,
                false => Ok(Shared::default()),
            };
            let shared = shared.map_err(|cause| {
                ModelError::setup(
                    "the session's and the day's caps cannot be kept, so no call was made",
                    format!("The cause: {cause}"),
                )
            })?;
            match claim.fit(caps, run, shared) {
                Fit::Output(tokens) => {
                    (reservation.output_tokens, reservation.usd, reservation.is_held) =
                        (tokens, claim.usd(tokens), true);
                    if !is_shared {
                        self.ledger.hold(reservation.number, reservation.usd);
                    }
                    let run = &mut *self.run.lock();
                    run.open_calls += 1;
                    run.usd.held += reservation.usd.unwrap_or_default();
                    run.tokens.held += (claim.input_tokens + tokens) as f64;
                    return Ok(reservation);
                }
                Fit::Blocked(_) if Instant::now() < deadline => {
                    drop(timeout(POLL_INTERVAL, self.settled.notified()).await)
                }
                Fit::Blocked(hit) | Fit::Never(hit) => break hit,
            }
        };
        self.run.lock().hit = Some(hit);
        Err(ModelError::new(Fault::Budget(hit), "a cap was reached", "Raise it."))
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let (tokens, usd) = self.charge;
        self.budget.ledger.settle(self.number, usd);
        if self.is_held {
            let run = &mut *self.budget.run.lock();
            run.open_calls -= 1;
            run.usd.spent += usd.unwrap_or_default();
            run.tokens.spent += tokens as f64;
            run.tokens.held -= (self.input_tokens + self.output_tokens) as f64;
            // What rounding leaves over would block a call that takes all the rest.
            run.usd.held =
                if run.open_calls == 0 { 0.0 } else { run.usd.held - self.usd.unwrap_or_default() };
            self.budget.settled.notify_one();
        }
    }
}
