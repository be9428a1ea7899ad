//! The order among one agent's delegations, as their `after` lists give it.

use std::collections::{HashMap, HashSet};

use cascade_agent::Stop;
use cascade_protocol::Assignment;
use parking_lot::Mutex;
use tokio::sync::watch;

pub(super) struct Order {
    /// By title. A title that is used again means the newer delegation.
    known: Mutex<HashMap<String, Delegation>>,
    is_continued: bool,
}

#[derive(Clone)]
struct Delegation {
    after: Vec<String>,
    /// `None` until it ends.
    succeeded: watch::Receiver<Option<bool>>,
}

/// Dropping it without [`end`](Self::end) counts as failing.
pub(super) struct Turn {
    title: String,
    after: Vec<String>,
    succeeded: watch::Sender<Option<bool>>,
}

impl Turn {
    pub(super) fn end(self, succeeded: bool) {
        self.succeeded.send_replace(Some(succeeded));
    }
}

impl Order {
    pub(super) fn new(is_continued: bool) -> Self {
        Self { known: Mutex::default(), is_continued }
    }

    pub(super) fn enter(&self, Assignment { title, after, .. }: &Assignment) -> Turn {
        let after = after.clone().unwrap_or_default();
        let (sender, succeeded) = watch::channel(None);
        self.known.lock().insert(title.to_owned(), Delegation { after: after.clone(), succeeded });
        Turn { title: title.to_owned(), after, succeeded: sender }
    }

    /// Finds the faults that `plan` would have, and enters nothing.
    pub(super) fn rehearse(&self, plan: &[Assignment]) -> Result<(), String> {
        let copy = Self { known: Mutex::new(self.known.lock().clone()), ..*self };
        let turns = Vec::from_iter(plan.iter().map(|section| copy.enter(section)));
        turns.iter().try_for_each(|turn| copy.earlier_than(turn).map(drop))
    }

    /// Checks `turn`'s list, once all the calls of its reply have entered, and gives the wait for it.
    pub(super) fn earlier_than(
        &self,
        turn: &Turn,
    ) -> Result<impl Future<Output = Result<(), Stop>> + use<>, String> {
        let known = self.known.lock();
        let (mut to_visit, mut visited) = (Vec::from_iter(&turn.after), HashSet::new());
        while let Some(title) = to_visit.pop() {
            if *title == turn.title {
                return Err(format!(
                    "\"{title}\" did not start: its `after` leads back to itself. Break the cycle."
                ));
            }
            let waiting = known
                .get(title)
                .filter(|other| other.succeeded.borrow().is_none() && visited.insert(title));
            to_visit.extend(waiting.into_iter().flat_map(|other| &other.after));
        }

        let unknown = |title| {
            format!(
                "\"{}\" did not start: its `after` names \"{title}\", which is no title of yours.",
                turn.title
            )
        };
        let find = |title: &String| match known.get(title) {
            Some(other) => Some(Ok((title.clone(), other.succeeded.clone()))),
            // What was done before the run was continued is not started again, so it is not here.
            None => (!self.is_continued).then(|| Err(unknown(title.clone()))),
        };
        let earlier: Vec<_> = turn.after.iter().filter_map(find).collect::<Result<_, _>>()?;
        Ok(async move {
            for (title, mut succeeded) in earlier {
                if !succeeded
                    .wait_for(Option::is_some)
                    .await
                    .is_ok_and(|succeeded| *succeeded == Some(true))
                {
                    return Err(Stop::Failed(format!(
                        "it did not start, because \"{title}\" failed."
                    )));
                }
            }
            Ok(())
        })
    }
}
