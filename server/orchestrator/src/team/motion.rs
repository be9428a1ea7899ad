//! Gathers one reply's `delegate` calls into a plan for the boardroom, and shares out what it approves.

use std::sync::Arc;

use cascade_agent::ToolContext;
use cascade_protocol::Assignment;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Team;
use super::boardroom::Ruling;
use super::order::{Order, Turn};

/// The sections that one call is to carry out.
pub(super) type Share = Vec<(Turn, Assignment)>;

#[derive(Default)]
pub(super) struct Motion {
    step: usize,
    /// By call. One that has ended or was refused is `None`, so that nothing waits for its sections.
    places: Mutex<Vec<Option<(Assignment, Share)>>>,
    /// An error has what T1 is told, if it is to plan again.
    outcome: OnceCell<Result<(), Option<String>>>,
}

/// One call's place in a motion.
pub(super) struct Seat(Arc<Motion>, usize);

impl Motion {
    pub(super) fn table(
        tabled: &Mutex<Option<Arc<Self>>>,
        step: usize,
        section: Assignment,
    ) -> Seat {
        let tabled = &mut *tabled.lock();
        tabled.take_if(|motion| motion.step != step);
        let motion = tabled.get_or_insert_with(|| Arc::new(Self { step, ..Self::default() }));
        let places = &mut *motion.places.lock();
        places.push(Some((section, Share::new())));
        Seat(motion.clone(), places.len() - 1)
    }

    /// A section that the user has kept goes to the call of its title, and one that they have added to the first.
    async fn put(
        &self,
        team: &Team,
        order: &Order,
        planner: &Arc<ToolContext>,
    ) -> Result<(), Option<String>> {
        let proposed =
            Vec::from_iter(self.places.lock().iter().flatten().map(|(section, _)| section.clone()));
        order
            .rehearse(&proposed)
            .map_err(|fault| format!("{fault} Nothing was started, so plan again."))?;
        let approved = match team.convene(planner, proposed.clone()).await {
            Ruling::Go(sections) => sections,
            Ruling::Replan(guidance) => return Err(Some(guidance)),
            Ruling::Stop => return Err(None),
        };
        let places = &mut *self.places.lock();
        let mut calls = Vec::from_iter(places.iter_mut().flatten());
        for section in approved {
            let (turn, is_titled) =
                (order.enter(&section), |own: &Assignment| own.title == section.title);
            let is_refused =
                proposed.iter().any(is_titled) && !calls.iter().any(|(own, _)| is_titled(own));
            let place = calls.iter().position(|(own, share)| is_titled(own) && share.is_empty());
            if let Some((_, share)) = calls.get_mut(place.unwrap_or(0)).filter(|_| !is_refused) {
                share.push((turn, section));
            }
        }
        Ok(())
    }
}

impl Seat {
    pub(super) async fn share(
        self,
        team: &Team,
        order: &Order,
        planner: &Arc<ToolContext>,
    ) -> Result<Share, Option<String>> {
        let Self(motion, place) = &self;
        motion.outcome.get_or_init(|| motion.put(team, order, planner)).await.clone()?;
        Ok(motion.places.lock()[*place].take().map(|(_, share)| share).unwrap_or_default())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.places.lock()[self.1] = None;
    }
}
