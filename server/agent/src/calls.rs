//! Running the calls of one reply. Every call gets a result, whatever happens.

use std::sync::Arc;

use cascade_models::{ToolCall, ToolResult, ToolSpec};
use cascade_protocol::{EventKind, ToolState, ToolStatus};
use cascade_text::lines::clip;
use cascade_workspace::Access;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all, ready};
use serde::Deserialize;

use crate::{Effect, Tool, ToolContext, ToolError, ToolOutput, hooks};

pub(crate) const CANCELLED: &str = "The run was stopped before this call ended.";

/// Tools fit their output to the limit themselves. This is room for their headers.
const RESULT_SLACK: usize = 1024;

pub(crate) struct Toolbox {
    tools: Vec<Arc<dyn Tool>>,
    specs: Vec<ToolSpec>,
    bytes: usize,
    context: Arc<ToolContext>,
}

impl Toolbox {
    pub(crate) fn new(tools: Vec<Arc<dyn Tool>>, context: Arc<ToolContext>) -> Self {
        let specs: Vec<_> = tools.iter().map(|tool| tool.spec(context.edit_form)).collect();
        Self {
            bytes: serde_json::to_string(&specs).map_or(0, |json| json.len()),
            tools,
            specs,
            context,
        }
    }

    pub(crate) fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// What the specs take in a request.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn has(&self, effect: Effect) -> bool {
        self.tools.iter().any(|tool| tool.effect() == effect)
    }

    fn tool_for(&self, call: &ToolCall) -> Option<&dyn Tool> {
        self.specs.iter().position(|spec| spec.name == call.name).map(|index| &*self.tools[index])
    }

    /// The results in the order of the calls, and the summary if the reply finishes the task.
    pub(crate) async fn run(&self, calls: &[ToolCall]) -> (Vec<ToolResult>, Option<String>) {
        let effect = |call: &ToolCall| self.tool_for(call).map(Tool::effect);
        let together = |a: &ToolCall, b: &ToolCall| {
            effect(a) == effect(b) && matches!(effect(a), Some(Effect::Reads | Effect::Delegates))
        };
        let mut results = Vec::with_capacity(calls.len());
        for group in calls.chunk_by(together) {
            let started: Vec<_> = group.iter().map(|call| self.start(call)).collect();
            results.extend(join_all(started).await);
        }

        let all_succeeded = results.iter().all(|result| !result.is_error);
        let mut summary = None;
        for (call, result) in calls.iter().zip(&mut results).filter(|(_, result)| !result.is_error)
        {
            if effect(call) == Some(Effect::Finishes) {
                let verdict = if all_succeeded {
                    "Finished."
                } else {
                    "Not finished: another call of this reply failed. Put that right first."
                };
                summary = Some(std::mem::replace(&mut result.text, verdict.to_owned()))
                    .filter(|_| all_succeeded);
            }
        }
        (results, summary)
    }

    fn start<'a>(&'a self, call: &'a ToolCall) -> impl Future<Output = ToolResult> + 'a {
        let host = &self.context.run.host;
        let status = ToolStatus {
            agent_id: self.context.agent_id.clone(),
            call_id: call.id.clone(),
            name: call.name.clone(),
            subject: subject_of(call),
            state: ToolState::Running,
            error: None,
        };
        host.emit(EventKind::Tool(status.clone()));
        self.output_of(call).map(move |output| {
            let (text, is_error) = match output {
                Ok(text) => (text, false),
                Err(ToolError(error)) => (format!("Error: {error}"), true),
            };
            let error = text
                .strip_prefix("Error: ")
                .filter(|_| is_error)
                .map(|error| clip(error, 500).to_owned());
            host.emit(EventKind::Tool(ToolStatus {
                state: if is_error { ToolState::Failed } else { ToolState::Done },
                error,
                ..status
            }));
            ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                text: self.bounded(text),
                is_error,
            }
        })
    }

    /// `work` is the call, not yet begun.
    async fn guarded(
        &self,
        call: &ToolCall,
        effect: Effect,
        work: BoxFuture<'static, ToolOutput>,
    ) -> ToolOutput {
        let (context, hooks) = (&self.context, &self.context.run.config.hooks);
        if effect != Effect::Runs && context.run.is_ruled(&context.asker, &call.name) {
            for subject in ruled_subjects(context, call) {
                context
                    .run
                    .permit_tool(&context.asker, &call.name, &subject, &call.arguments)
                    .await?;
            }
        }
        hooks::around_call(context, &hooks.pre_tool_use, call, "")
            .await
            .map_err(|why| format!("The call did not run, because {why}"))?;
        let output = work.await?;
        Ok(match hooks::around_call(context, &hooks.post_tool_use, call, &output).await {
            Ok(changed) if changed.is_empty() || effect == Effect::Finishes => output,
            Ok(changed) => format!("{output}\n[A hook then changed {}.]", changed.join(", ")),
            Err(why) => return Err(format!("{output}\nThat much is done, but then {why}").into()),
        })
    }

    fn output_of<'a>(&'a self, call: &'a ToolCall) -> BoxFuture<'a, ToolOutput> {
        let refusal = match (self.tool_for(call), &call.fault) {
            _ if self.context.is_cancelled() => CANCELLED.to_owned(),
            (_, Some(fault)) => fault.clone(),
            (Some(tool), None) => {
                return self
                    .guarded(call, tool.effect(), tool.call(self.context.clone(), call))
                    .boxed();
            }
            (None, None) if self.specs.is_empty() => {
                "You have no tools. Answer in text.".to_owned()
            }
            (None, None) => {
                let names: Vec<_> = self.specs.iter().map(|spec| spec.name).collect();
                format!(
                    "There is no tool {}. Use one of: {}.",
                    clip(&call.name, 80),
                    names.join(", ")
                )
            }
        };
        ready(Err(ToolError(refusal))).boxed()
    }

    fn bounded(&self, text: String) -> String {
        let limit = self.context.result_bytes + RESULT_SLACK;
        if text.len() <= limit {
            text
        } else {
            format!("{}\n[Cut at {limit} bytes. Ask for less at a time.]", clip(&text, limit))
        }
    }
}

#[derive(Default, Deserialize)]
struct Subjects {
    title: Option<String>,
    command: Option<String>,
    language: Option<String>,
    pattern: Option<String>,
    name: Option<String>,
    path: Option<String>,
}

fn subject_of(call: &ToolCall) -> String {
    let Subjects { title, command, language, pattern, name, path } =
        serde_json::from_str(&call.arguments).unwrap_or_default();
    let subject = title.or(command).or(language).or(pattern).or(name).or(path).unwrap_or_default();
    clip(subject.lines().next().unwrap_or_default(), 200).to_owned()
}

/// What a rule's pattern is matched against: the call's paths, however they were spelled.
fn ruled_subjects(context: &ToolContext, call: &ToolCall) -> Vec<String> {
    // Read as it comes, so that no other argument can hide the path.
    let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let name = |path: &str| {
        context
            .draft
            .root()
            .locate(path, Access::Read)
            .map_or_else(|_| path.to_owned(), |path| path.to_string())
    };
    let paths: Vec<_> =
        ["path", "to"].iter().filter_map(|field| arguments[field].as_str()).map(name).collect();
    if paths.is_empty() { vec![subject_of(call)] } else { paths }
}
