//! A task's own check, on its agent's fork. It is a model's command, and is permitted like any other.

use std::time::Duration;

use cascade_agent::{Stop, ToolContext};
use cascade_protocol::{Check, CheckStatus, EventKind};
use cascade_text::fence;
use cascade_workspace::{Command, Exit};

use super::{Findings, failures};

const TIMEOUT: Duration = Duration::from_secs(600);

pub(super) async fn check(context: &ToolContext, text: &str) -> Result<Findings, Stop> {
    let (run, command) = (&context.run, Command::script(text, TIMEOUT));
    let sandbox = run.level().await;
    let ran = run
        .shell()
        .check(&context.draft, &command, &context.desk.cancel, &run.streamer(text))
        .await;
    let (ran, _) = ran.map_err(|error| Stop::Failed(error.to_string()))?;
    let status = match ran.exit {
        Exit::Cancelled => return Err(Stop::Cancelled),
        Exit::Code(0) if sandbox.is_confined() => CheckStatus::Passed,
        Exit::Code(0) => CheckStatus::Unverified,
        _ => CheckStatus::Failed,
    };
    let output = failures::digest(&ran);
    let complaint = (status == CheckStatus::Failed).then(|| {
        format!("The check `{text}` failed ({}):\n{}", ran.exit, fence::wrap("", &output))
    });
    let check = Check { output, status, ..Check::running(text, sandbox, Vec::new()) };
    let findings =
        Findings::of(std::slice::from_ref(&check), Vec::from_iter(complaint), &context.draft);
    run.host.emit(EventKind::Check { agent_id: Some(context.agent_id.clone()), check });
    Ok(findings)
}
