//! Images for a model that cannot see.

use cascade_agent::{Agent, Place, Stop, Task};
use cascade_protocol::{AgentState, EventKind, Tier};
use futures_util::future::OptionFuture;

use crate::{Job, roles};

/// Puts a description in place of the job's images, unless the agent's own model is known to see.
pub(crate) async fn describe_for(agent: &Agent, job: &mut Job) -> Result<(), Stop> {
    let (context, model) = (agent.context(), agent.model());
    if job.images.is_empty() || model.info.vision == Some(true) {
        return Ok(());
    }
    let run = &context.run;
    let Some(lineup) = run
        .cancel
        .run_until_cancelled(OptionFuture::from(
            run.config.models.vision.as_ref().map(|name| run.roster.lineup_of(name, Tier::T2)),
        ))
        .await
        .ok_or(Stop::Cancelled)?
    else {
        if !model.sees() {
            let message = format!(
                "{} cannot see images. Set `models.vision` to a model that can describe them to it.",
                model.name()
            );
            run.host.emit(EventKind::Warning { message });
        }
        return Ok(());
    };
    let name = format!("seer-{}", context.agent_id);
    let mut seer = Agent::new(
        run.clone(),
        roles::seer(),
        lineup?,
        context.draft.fork(),
        Place::Under(context, &name),
    );
    seer.report(AgentState::Running);
    let outcome = seer
        .work(Task {
            text: job.prompt.clone(),
            instruction: None,
            images: std::mem::take(&mut job.images),
        })
        .await;
    seer.conclude(&outcome);
    job.prompt = format!(
        "I attached images, which another model describes so:\n{}\n\n{}",
        outcome?.text, job.prompt
    );
    Ok(())
}
