//! Chooses a run's mode and tier, with no model call.

use cascade_protocol::{Mode, Tier};

use crate::Job;

pub(crate) struct Route {
    pub mode: Mode,
    pub tier: Tier,
    pub reasons: Vec<String>,
}

pub(crate) fn route(job: &Job) -> Route {
    if let Some((mode, tier)) = job.continues {
        return Route {
            mode,
            tier,
            reasons: vec!["it continues a run that was routed so".to_owned()],
        };
    }
    let (mode, why_mode) = match job.mode {
        Mode::Auto => (Mode::Solo, "one agent is the default, and can both answer and edit"),
        mode => (mode, "the mode was asked for"),
    };
    let (tier, why_tier) = match (mode, job.tier) {
        (Mode::Team, _) => (Tier::T1, "T1 plans a team's work"),
        (_, Some(tier)) => (tier, "the tier was asked for"),
        (_, None) => (Tier::T2, "with no check to catch a mistake, work starts on T2"),
    };
    Route { mode, tier, reasons: vec![why_mode.to_owned(), why_tier.to_owned()] }
}
