//! The user's own commands around tasks and tool calls. Values reach them in variables and on
//! stdin, and never in the command's text.

use std::sync::Arc;
use std::time::Duration;

use cascade_models::ToolCall;
use cascade_protocol::config::Hook;
use cascade_text::lines::clip;
use cascade_workspace::{Command, Ran};
use serde_json::json;

use crate::{Run, ToolContext, blocking};

const DEFAULT_TIMEOUT_MS: u32 = 60_000;

/// The system refuses a variable of 128 KiB. Stdin has the whole value.
const VARIABLE_BYTES: usize = 64 * 1024;
const REPORT_BYTES: usize = 4000;

fn command_for(hook: &Hook, tool: &str, input: &str, output: &str) -> Option<Command> {
    let (text, options) = hook.parts();
    let is_due = tool.is_empty()
        || options.tools.is_empty()
        || options.tools.iter().any(|name| name == tool);
    let timeout =
        Duration::from_millis(options.timeout.map_or(DEFAULT_TIMEOUT_MS, Into::into).into());
    let values = [("CASCADE_TOOL", tool), ("CASCADE_INPUT", input), ("CASCADE_OUTPUT", output)];
    is_due.then(|| Command {
        variables: values
            .map(|(name, value)| (name.to_owned(), clip(value, VARIABLE_BYTES).replace('\0', "")))
            .into(),
        input: Some(json!({ "tool": tool, "input": input, "output": output }).to_string()),
        ..Command::script(text, timeout)
    })
}

fn require_success(command: &Command, ran: &Ran) -> Result<(), String> {
    if ran.exit.is_success() {
        Ok(())
    } else {
        Err(format!(
            "the hook `{}` failed ({}):\n{}",
            command.text,
            ran.exit,
            ran.output.text(REPORT_BYTES).trim_end()
        ))
    }
}

impl Run {
    /// In the real tree. It stops at the first that fails.
    pub async fn task_hooks(
        &self,
        hooks: &[Hook],
        prompt: &str,
        answer: &str,
    ) -> Result<(), String> {
        for command in hooks.iter().filter_map(|hook| command_for(hook, "", prompt, answer)) {
            require_success(
                &command,
                &self
                    .in_real_tree(&command, &command.text)
                    .await
                    .map_err(|error| error.to_string())?,
            )?;
        }
        Ok(())
    }
}

/// In the shadow, so what they change joins the draft. Returns the files that they changed.
pub(crate) async fn around_call(
    context: &Arc<ToolContext>,
    hooks: &[Hook],
    call: &ToolCall,
    output: &str,
) -> Result<Vec<String>, String> {
    let (run, mut changed) = (&context.run, Vec::new());
    for command in
        hooks.iter().filter_map(|hook| command_for(hook, &call.name, &call.arguments, output))
    {
        run.permit_unasked_commands()
            .await
            .map_err(|why| format!("the hook `{}` could not run. {why}", command.text))?;
        run.level().await;
        let (ran, effects) = run
            .shell()
            .work(&context.draft, &command, &context.desk.cancel, &|_| {})
            .await
            .map_err(|error| error.to_string())?;
        let draft = context.draft.clone();
        let apply = move |effect: cascade_workspace::FileEffect| {
            Some(effect.path.to_string()).filter(|_| effect.apply_to(&draft).is_ok())
        };
        changed.extend(
            blocking(move || effects.files.into_iter().filter_map(apply).collect::<Vec<_>>()).await,
        );
        require_success(&command, &ran)?;
    }
    Ok(changed)
}
