//! Turns a prompt into work: picks the mode, briefs the agents, and runs one of them or a team.

mod brief;
mod checks;
mod rewrite;
mod roles;
mod route;
mod team;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cascade_agent::{Agent, Answer, Inheritance, Run, Stop, blocking};
use cascade_models::Roster;
use cascade_protocol::{AgentState, EventKind, Mode, Tier};
use cascade_workspace::{Draft, WorkspacePath};

pub use brief::{Focus, Outlines, named_paths};
pub use checks::Reviewer;
use team::Team;

/// What the user asked for, and where they were.
pub struct Job {
    pub prompt: String,
    pub mode: Mode,
    pub tier: Option<Tier>,
    pub focus: Option<Focus>,
    pub active_file: Option<WorkspacePath>,
    /// Lines on what the user made of the session's earlier hunks.
    pub feedback: Vec<String>,
}

pub struct Crew {
    pub run: Arc<Run>,
    roster: Arc<Roster>,
    outlines: Arc<Outlines>,
    reviewer: Arc<dyn Reviewer>,
    /// The project has checks, and the user has not let them run.
    is_unchecked: AtomicBool,
}

impl Crew {
    pub fn new(
        run: Arc<Run>,
        roster: Arc<Roster>,
        outlines: Arc<Outlines>,
        reviewer: Arc<dyn Reviewer>,
    ) -> Self {
        Self { run, roster, outlines, reviewer, is_unchecked: AtomicBool::new(false) }
    }

    /// Whether every check that was due has a result, and one that would hold in the user's own folder.
    pub fn is_fully_checked(&self) -> bool {
        !self.is_unchecked.load(Ordering::Relaxed)
            && !self.run.skip_checks.is_cancelled()
            && !self.run.shell().has_installed()
    }

    /// Leaves what it changes in `draft`, also when it is stopped.
    pub async fn carry_out(
        &self,
        job: Job,
        inheritance: Inheritance,
        draft: Arc<Draft>,
    ) -> Result<String, Stop> {
        let route::Route { mode, tier, reasons } = route::route(&job);
        self.run.host.emit(EventKind::Route { mode, tier, reasons });

        let prepare = async {
            let role = match mode {
                Mode::Ask => roles::answerer(tier),
                Mode::Rewrite => roles::rewriter(tier),
                Mode::Auto | Mode::Solo => roles::solo(tier),
                Mode::Team => roles::planner(Team::new(self.run.clone(), &self.roster).await?),
            };
            Ok::<_, Stop>((role, self.roster.model(tier).await?))
        };
        let (role, model) =
            self.run.cancel.run_until_cancelled(prepare).await.ok_or(Stop::Cancelled)??;
        let mut agent = Agent::new(self.run.clone(), role, model.clone(), draft.clone(), None);
        agent.inherit(inheritance);
        agent.report(AgentState::Running);

        let (edits, prompt) = (draft.edits(), job.prompt.clone());
        let outcome = match mode {
            Mode::Rewrite => rewrite::run(&mut agent, job).await,
            _ => self.brief_and_work(&mut agent, job, mode).await,
        };
        let outcome = match outcome {
            Ok(answer) if draft.edits() != edits => {
                // A rewriter has no tools, so a repair takes an agent that has.
                let hire = (mode == Mode::Rewrite).then_some((roles::solo(tier), model, prompt));
                self.check_and_repair(&mut agent, answer, hire).await
            }
            outcome => outcome,
        };
        agent.conclude(&outcome);
        let answer = outcome?;
        if answer.is_cut_off {
            self.run.host.emit(EventKind::Warning {
                message: "The answer was cut off at the model's output limit.".to_owned(),
            });
        }
        Ok(answer.text)
    }

    async fn brief_and_work(
        &self,
        agent: &mut Agent,
        job: Job,
        mode: Mode,
    ) -> Result<Answer, Stop> {
        let (context, outlines) =
            (agent.context().clone(), (mode == Mode::Team).then(|| self.outlines.clone()));
        let task =
            off_thread(&self.run, move || brief::for_job(&context, &job, outlines.as_deref()))
                .await?;
        agent.work(task).await
    }
}

/// File work that a cancel does not wait for.
async fn off_thread<T: Send + 'static>(
    run: &Run,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Stop> {
    run.cancel.run_until_cancelled(blocking(work)).await.ok_or(Stop::Cancelled)
}
