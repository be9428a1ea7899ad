//! The store's side of the budget.

use std::sync::Arc;

use cascade_models::{Ledger, Shared, Standing};
use cascade_protocol::{RunId, SessionId};
use cascade_store::Charged;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::Engine;

#[derive(Clone)]
pub(crate) struct RunLedger {
    pub engine: Arc<Engine>,
    pub session: SessionId,
    pub run: RunId,
}

impl Ledger for RunLedger {
    fn hold(&self, call: u64, usd: Option<f64>) {
        let (session, run) = (self.session.clone(), self.run.clone());
        self.engine.store.write(move |tables| tables.hold(&session, &run, call, usd));
    }

    fn hold_if(
        &self,
        call: u64,
        decide: Box<dyn FnOnce(Shared) -> Option<f64> + Send>,
    ) -> BoxFuture<'_, Result<Shared, String>> {
        let (session, run) = (self.session.clone(), self.run.clone());
        let held = self.engine.store.update(move |tables| {
            let standing = |Charged { spent, held, .. }| Standing { spent, held };
            let shared = Shared {
                session: standing(tables.charged_to(&session)?),
                day: standing(tables.charged_today()?),
            };
            decide(shared).map_or(Ok(()), |usd| tables.hold(&session, &run, call, Some(usd)))?;
            Ok(shared)
        });
        held.map(|held| held.map_err(|error| error.to_string())).boxed()
    }

    fn settle(&self, call: u64, usd: Option<f64>) {
        let run = self.run.clone();
        self.engine.store.write(move |tables| tables.settle(&run, call, usd));
    }
}
