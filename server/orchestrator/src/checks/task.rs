//! A task's own check, on its agent's fork. It is a model's command, and is permitted like any other.

use std::time::Duration;

use cascade_agent::{Stop, ToolContext};
use cascade_protocol::{Check, CheckStatus, EventKind};
use cascade_text::fence;
use cascade_workspace::{Command, Exit};

use super::{Findings, NOT_FOUND, failures};

const TIMEOUT: Duration = Duration::from_secs(600);

pub(super) async fn check(context: &ToolContext, text: &str) -> Result<Findings, Stop> {
    let (run, command) = (&context.run, Command::script(text, TIMEOUT));
    let sandbox = run.level().await;
    let ran = run
        .shell()
        .check(&context.draft, &command, &context.desk.cancel, &run.streamer(text))
        .await;
    let (ran, _) = ran.map_err(|error| Stop::Failed(error.to_string()))?;
    let output = failures::digest(&ran);
    let is_blocked =
        sandbox.is_confined() && matches!(run.shell().obstacle(&output), Some(Some(_)));
    let status = match ran.exit {
        Exit::Cancelled => return Err(Stop::Cancelled),
        Exit::Code(0) if sandbox.is_confined() => CheckStatus::Passed,
        Exit::Code(0) => CheckStatus::Unverified,
        // No model can mend that, so it is no reason to escalate.
        _ if ran.exit == NOT_FOUND || is_blocked => CheckStatus::Skipped,
        _ => CheckStatus::Failed,
    };
    let could_not_run = status == CheckStatus::Skipped;
    let caveat = could_not_run
        .then(|| format!("\nIts check `{text}` could not run:\n{}", fence::wrap("", &output)));
    let complaint =
        (status == CheckStatus::Failed).then(|| failures::complaint(text, &ran, &output));
    let check =
        Check { output, status, could_not_run, ..Check::running(text, sandbox, Vec::new()) };
    let findings =
        Findings::of(std::slice::from_ref(&check), Vec::from_iter(complaint), &context.draft);
    run.host.emit(EventKind::Check { agent_id: Some(context.agent_id.clone()), check });
    Ok(Findings { caveat: caveat.unwrap_or_default(), ..findings })
}
