//! Turns a prompt into work: picks the mode, briefs the agents, and runs one of them or a team.

mod brief;
mod checks;
mod images;
mod rewrite;
mod roles;
mod route;
mod team;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cascade_agent::{Agent, Answer, Role, Run, Stop, Task, Thread, blocking};
use cascade_models::{Image, Lineup};
use cascade_protocol::{AgentState, EventKind, Mode, Tier};
use cascade_workspace::{Draft, WorkspacePath};

pub use brief::{Focus, Outlines, feedback, named_paths};
pub use checks::Reviewer;
use team::Team;
pub use team::describe_conflicts;

/// What the user asked for, and where they were.
pub struct Job {
    pub prompt: String,
    pub images: Vec<Image>,
    pub mode: Mode,
    pub tier: Option<Tier>,
    /// It goes on with the thread's last task, in this mode and on this tier.
    pub continues: Option<(Mode, Tier)>,
    pub focus: Option<Focus>,
    pub active_file: Option<WorkspacePath>,
    /// Lines on what the user made of the session's earlier hunks.
    pub feedback: Vec<String>,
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

    /// Leaves what it changes in `draft`, also when it is stopped.
    pub async fn carry_out(
        &self,
        job: Job,
        thread: Thread,
        draft: Arc<Draft>,
    ) -> Result<String, Stop> {
        let route::Route { mode, tier, reasons } = route::route(&job);
        self.run.host.emit(EventKind::Route { mode, tier, reasons });

        let prepare = async {
            let lineup = self.run.roster.lineup(tier).await?;
            let role = match mode {
                Mode::Ask => roles::answerer(),
                Mode::Rewrite => roles::rewriter(),
                Mode::Auto | Mode::Solo => roles::solo(),
                Mode::Team => {
                    roles::planner(Team::new(self.run.clone(), job.continues.is_some()).await?)
                }
            };
            Ok::<_, Stop>((role, lineup))
        };
        let (role, lineup) =
            self.run.cancel.run_until_cancelled(prepare).await.ok_or(Stop::Cancelled)??;
        let mut agent = Agent::new(self.run.clone(), role, lineup.clone(), draft, None);
        agent.inherit(thread);
        agent.report(AgentState::Running);

        // A rewriter has no tools, so whatever follows its reply takes an agent that has.
        let hire = (mode == Mode::Rewrite).then(|| (roles::solo(), lineup));
        let outcome = self.see_through(&mut agent, job, mode, hire).await;
        agent.conclude(&outcome);
        let answer = outcome?;
        if answer.is_cut_off {
            self.run.host.emit(EventKind::Warning {
                message: "The answer was cut off at the model's output limit.".to_owned(),
            });
        }
        Ok(answer.text)
    }

    /// The work, its checks, and whatever the user adds meanwhile.
    async fn see_through(
        &self,
        agent: &mut Agent,
        mut job: Job,
        mode: Mode,
        mut hire: Option<(Role, Lineup)>,
    ) -> Result<Answer, Stop> {
        let draft = agent.context().draft.clone();
        // What a continued run starts with has not been checked as a whole.
        let mut checked_edits =
            if job.continues.is_some() && mode != Mode::Ask { 0 } else { draft.edits() };
        images::describe_for(agent, &mut job).await?;
        let mut answer = match mode {
            _ if job.continues.is_some() => agent.resume(feedback(&job.feedback)).await?,
            Mode::Rewrite => rewrite::run(agent, job).await?,
            _ => self.brief_and_work(agent, job, mode).await?,
        };
        loop {
            if draft.edits() != checked_edits {
                answer = self.check_and_repair(agent, answer, &mut hire).await?;
                checked_edits = draft.edits();
            }
            if agent.has_heeded_all() {
                return Ok(answer);
            }
            let digest = hire.take().map(|(role, lineup)| self.hand_over(agent, role, lineup));
            answer = agent.heed(digest).await?;
        }
    }

    /// Puts a new agent in `agent`'s place, and returns the digest that its first message needs.
    fn hand_over(&self, agent: &mut Agent, role: Role, lineup: Lineup) -> String {
        let successor =
            Agent::new(self.run.clone(), role, lineup, agent.context().draft.clone(), None);
        let previous = std::mem::replace(agent, successor);
        let digest = agent.take_over(previous);
        agent.report(AgentState::Running);
        digest
    }

    async fn brief_and_work(
        &self,
        agent: &mut Agent,
        job: Job,
        mode: Mode,
    ) -> Result<Answer, Stop> {
        let (context, outlines) =
            (agent.context().clone(), (mode == Mode::Team).then(|| self.outlines.clone()));
        let brief = move || {
            let text = brief::for_job(&context, &job, outlines.as_deref());
            Task { text, instruction: Some(job.prompt), images: job.images }
        };
        agent.work(off_thread(&self.run, brief).await?).await
    }
}

/// File work that a cancel does not wait for.
async fn off_thread<T: Send + 'static>(
    run: &Run,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Stop> {
    run.cancel.run_until_cancelled(blocking(work)).await.ok_or(Stop::Cancelled)
}
