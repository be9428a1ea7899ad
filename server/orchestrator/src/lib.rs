//! Turns a prompt into work: picks the mode, briefs the agents, and runs one of them or a team.

mod brief;
mod checks;
mod images;
mod ladder;
mod lead;
mod lead_tools;
mod rewrite;
mod roles;
mod route;
mod team;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cascade_agent::{Run, Stop, blocking};
use cascade_models::Image;
use cascade_protocol::{Mode, Route, Tier};
use cascade_workspace::WorkspacePath;

pub use brief::{Focus, Outlines, feedback, named_paths};
pub use checks::Reviewer;
pub use route::{Judgement, classify};
pub use team::describe_conflicts;

/// What the user asked for, and where they were.
pub struct Job {
    pub prompt: String,
    pub judgement: Judgement,
    pub images: Vec<Image>,
    pub mode: Mode,
    pub tier: Option<Tier>,
    pub start: Start,
    /// It is to show its plan, and change nothing.
    pub is_preview: bool,
    pub focus: Option<Focus>,
    pub active_file: Option<WorkspacePath>,
    /// Lines on what the user made of the session's earlier hunks.
    pub feedback: Vec<String>,
}

#[derive(Clone, Default)]
pub enum Start {
    #[default]
    Fresh,
    /// It goes on with the thread's last task, as that was routed.
    Continue(Route),
    /// It does the thread's last task again, from a digest. It was last on this tier.
    Stronger(Tier),
}

pub struct Crew {
    pub run: Arc<Run>,
    outlines: Arc<Outlines>,
    reviewer: Arc<dyn Reviewer>,
    /// The project has checks, and the user has not let them run.
    is_unchecked: AtomicBool,
}

impl Crew {
    pub fn new(run: Arc<Run>, outlines: Arc<Outlines>, reviewer: Arc<dyn Reviewer>) -> Self {
        Self { run, outlines, reviewer, is_unchecked: AtomicBool::new(false) }
    }

    /// Whether every check that was due has a result, and one that would hold in the user's own folder.
    pub fn is_fully_checked(&self) -> bool {
        !self.is_unchecked.load(Ordering::Relaxed)
            && !self.run.skip_checks.is_cancelled()
            && !self.run.shell().has_installed()
    }
}

/// File work that a cancel does not wait for.
async fn off_thread<T: Send + 'static>(
    run: &Run,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Stop> {
    run.cancel.run_until_cancelled(blocking(work)).await.ok_or(Stop::Cancelled)
}
