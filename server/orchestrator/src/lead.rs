//! The top agent's run: from the route to the answer.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cascade_agent::{Agent, Answer, Place, Role, Stop, Task, Thread};
use cascade_protocol::{AgentState, Complexity, EventKind, Mode, Route, Tier, Verdict};
use cascade_workspace::Draft;
use parking_lot::Mutex;

use crate::checks::Checker;
use crate::ladder::{BEST_DRAFT, Ladder, Takeover};
use crate::lead_tools::HandOver;
use crate::team::{Delegate, Team};
use crate::{Crew, Job, Start, brief, images, off_thread, rewrite, roles, route};

const STRONGER: &str =
    "I am not satisfied with that result. Look at it afresh, and do it properly:";

/// What the top agent is, for now. A single agent can hand over to a team.
struct Lead {
    route: Route,
    team: Option<Arc<Team>>,
    hand_over: Arc<HandOver>,
}

impl Lead {
    /// The role of whoever takes over. A rewriter has no tools, so its successor is a solo agent.
    fn role(&self) -> Role {
        match (&self.team, self.route.mode) {
            (Some(team), _) => roles::planner(Delegate::new(team.clone(), None), team.is_preview()),
            (None, Mode::Ask) => roles::answerer(),
            (None, _) => roles::solo(self.hand_over.clone()),
        }
    }
}

impl Crew {
    /// Leaves what it changes in `draft`, also when it is stopped.
    pub async fn carry_out(
        &self,
        job: Job,
        thread: Thread,
        draft: Arc<Draft>,
    ) -> Result<String, Stop> {
        let run = &self.run;
        let route = route::route(&job, self.would_check(&job, &draft)).await?;
        run.host.emit(EventKind::Route(route.clone()));
        let hand_over = Arc::new(HandOver {
            is_refused: (job.mode != Mode::Auto).into(),
            reason: Mutex::default(),
        });
        let prepare = async {
            let (lineup, is_continued) =
                (run.roster.lineup(route.tier).await?, matches!(job.start, Start::Continue(_)));
            if let Start::Stronger(from) = job.start
                && !run.roster.may_move(from, &run.roster.first_choice(from).await?.0, &lineup)
            {
                return Err(Stop::Failed(format!(
                    "that work was done on a private model, and {} would be hosted. To allow it, set `models.{}`.",
                    route.tier.name(),
                    route.tier
                )));
            }
            let team = match route.mode {
                Mode::Team => Some(
                    Team::new(run.clone(), is_continued, job.is_preview, route.complexity).await?,
                ),
                _ => None,
            };
            Ok::<_, Stop>((lineup, team))
        };
        let (lineup, team) =
            run.cancel.run_until_cancelled(prepare).await.ok_or(Stop::Cancelled)??;
        let mut lead = Lead { route, team, hand_over };

        let (role, place) = match (lead.route.verdict, lead.route.mode) {
            // Small talk needs none of the conversation, and would only break its cache.
            (Verdict::Chat, _) => (roles::chatter(), Place::Apart),
            (_, Mode::Team) => (lead.role(), Place::Top),
            _ if job.is_preview => (roles::previewer(), Place::Top),
            (_, Mode::Rewrite) => (roles::rewriter(), Place::Top),
            _ => (lead.role(), Place::Top),
        };
        let inherits = matches!(place, Place::Top);
        let mut agent = Agent::new(run.clone(), role, lineup, draft, place);
        if inherits {
            agent.inherit(thread);
        }
        agent.report(AgentState::Running);

        let mut outcome = self.see_through(&mut agent, job, &mut lead).await;
        if let Some(text) = lead
            .team
            .and_then(|team| team.preview.lock().take())
            .filter(|_| !run.cancel.is_cancelled())
        {
            outcome = Ok(Answer { text, is_cut_off: false });
        }
        agent.conclude(&outcome);
        let answer = outcome?;
        if answer.is_cut_off {
            run.host.emit(EventKind::Warning {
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
        lead: &mut Lead,
    ) -> Result<Answer, Stop> {
        let (draft, mode) = (agent.context().draft.clone(), lead.route.mode);
        if lead.route.verdict == Verdict::Chat {
            self.run.steering.close();
            return agent
                .work(Task { text: job.prompt, instruction: None, images: job.images })
                .await;
        }
        if job.is_preview {
            self.run.steering.close();
        }
        // What a continued run starts with has not been checked as a whole.
        let mut checked_at = if matches!(job.start, Start::Continue(_)) && mode != Mode::Ask {
            0
        } else {
            draft.edits()
        };
        images::describe_for(agent, &mut job).await?;
        let is_preview = job.is_preview;
        let is_routed_down = matches!(job.start, Start::Fresh)
            && job.tier.or(job.judgement.tier).is_none()
            && agent.tier() == Tier::T3;
        let mut needs_change = is_routed_down && job.judgement.orders_change;
        let mut outcome = match job.start {
            Start::Continue(_) => agent.resume(brief::feedback(&job.feedback)).await,
            Start::Stronger(_) => {
                let task = Vec::from_iter(
                    brief::feedback(&job.feedback)
                        .into_iter()
                        .chain([format!("{STRONGER}\n{}", job.prompt)]),
                );
                let text = Takeover::within(agent).brief(agent, task.join("\n\n")).await?;
                agent.work(Task { text, instruction: None, images: job.images }).await
            }
            Start::Fresh if mode == Mode::Rewrite && !is_preview => rewrite::run(agent, job).await,
            Start::Fresh => self.brief_and_work(agent, job, lead.route.complexity).await,
        };
        if is_preview {
            return outcome;
        }
        loop {
            let reason = lead.hand_over.reason.lock().take();
            if let Some(reason) = reason.filter(|_| outcome.is_ok()) {
                (outcome, needs_change) = (self.call_a_team(agent, lead, reason).await, false);
            }
            let mut ladder = Ladder {
                hand_over: Some(&lead.hand_over),
                checker: Checker::Project(self),
                role: &|| lead.role(),
                checked_at: Some(checked_at),
                briefing: None,
                needs_change: std::mem::take(&mut needs_change),
            };
            let climbed = ladder.climb(agent, outcome).await?;
            checked_at = ladder.checked_at.unwrap_or_default();
            outcome = if lead.hand_over.reason.lock().is_some() {
                Ok(climbed.answer)
            } else if agent.has_heeded_all() {
                let tell = |cause| EventKind::Warning { message: format!("{BEST_DRAFT} {cause}") };
                climbed.failure.into_iter().for_each(|cause| self.run.host.emit(tell(cause)));
                return Ok(climbed.answer);
            } else if agent.has_tools() {
                agent.heed(None).await
            } else {
                let takeover = Takeover::to(agent, lead.role(), agent.lineup().clone(), false);
                let digest = takeover.brief(agent, String::new()).await?;
                agent.heed(Some(digest)).await
            };
        }
    }

    async fn call_a_team(
        &self,
        agent: &mut Agent,
        lead: &mut Lead,
        reason: String,
    ) -> Result<Answer, Stop> {
        let why = format!(
            "{} found the job too large for one agent: {}",
            agent.tier().name(),
            cascade_text::lines::clip(&reason, 500)
        );
        let (lineup, team) = (
            self.run.roster.lineup(Tier::T1).await?,
            Team::new(self.run.clone(), false, false, None).await?,
        );
        if !self.run.roster.may_move(agent.tier(), agent.model(), &lineup) {
            lead.hand_over.is_refused.store(true, Ordering::Relaxed);
            return agent
                .work("There is no team to hand this to. Do it yourself, step by step.".to_owned())
                .await;
        }
        (lead.team, lead.route) = (
            Some(team),
            Route {
                mode: Mode::Team,
                tier: Tier::T1,
                verdict: Verdict::Team,
                complexity: None,
                reasons: vec![why],
            },
        );
        self.run.host.emit(EventKind::Route(lead.route.clone()));
        let takeover = Takeover::to(agent, lead.role(), lineup, false);
        let (context, outlines) = (agent.context().clone(), self.outlines.clone());
        let map = off_thread(&self.run, move || outlines.map(&context)).await?;
        let text = takeover
            .brief(agent, format!("An agent that began this alone has handed it to you: {reason}"))
            .await?;
        agent.work(format!("{map}\n\n{text}")).await
    }

    /// With a `complexity`, it is a planner's brief.
    async fn brief_and_work(
        &self,
        agent: &mut Agent,
        job: Job,
        complexity: Option<Complexity>,
    ) -> Result<Answer, Stop> {
        let (context, outlines) =
            (agent.context().clone(), complexity.map(|_| self.outlines.clone()));
        let sections =
            complexity.filter(|_| job.judgement.verdict == Verdict::Team).map(|complexity| {
                ["one section", "2 or 3 sections", "3 to 5 sections", "5 sections or more"]
                    [complexity as usize]
            });
        let brief = move || {
            let hint = sections.map(|sections| {
                format!("By its wording, this takes about {sections}. Go by the code.\n\n")
            });
            let text =
                hint.unwrap_or_default() + &brief::for_job(&context, &job, outlines.as_deref());
            Task { text, instruction: Some(job.prompt), images: job.images }
        };
        agent.work(off_thread(&self.run, brief).await?).await
    }
}
