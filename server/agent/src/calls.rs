//! Running the calls of one reply. Every call gets a result, whatever happens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cascade_models::{Message, ToolCall, ToolResult, ToolSpec};
use cascade_protocol::{EventKind, ToolState, ToolStatus};
use cascade_text::lines::clip;
use cascade_workspace::Access;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all, ready};
use serde_json::value::RawValue;
use tokio::task::JoinHandle;

use crate::thread::{STOPPED, clip_middle};
use crate::{Effect, Notes, Record, Tool, ToolContext, ToolError, ToolOutput, hooks};

/// What the notes keep of a failed command's output.
const FAILURE_BYTES: usize = 1500;

/// How long a call has to end by itself.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// What an event keeps of a command's arguments.
const ARGUMENT_BYTES: usize = 16 * 1024;

/// The argument that says what a tool's call is about, where that is not its `path`. It goes by the
/// tool, so that a model cannot hide a command behind another argument.
const SUBJECTS: &[(&str, &str)] = &[
    ("delegate", "title"),
    ("peer", "action"),
    ("ask_user", "question"),
    ("hand_over", "reason"),
    ("shell", "command"),
    ("run_code", "language"),
    ("grep", "pattern"),
    ("glob", "pattern"),
    ("rename_symbol", "name"),
    ("find_definition", "name"),
    ("shell_logs", "name"),
];

/// Tools fit their output to the limit themselves. This is room for their headers.
const RESULT_SLACK: usize = 1024;

pub(crate) struct Toolbox {
    tools: Vec<Arc<dyn Tool>>,
    specs: Vec<ToolSpec>,
    context: Arc<ToolContext>,
}

impl Toolbox {
    pub(crate) fn new(tools: Vec<Arc<dyn Tool>>, context: Arc<ToolContext>) -> Self {
        let specs: Vec<_> = tools.iter().map(|tool| tool.spec(context.edit_form)).collect();
        Self { tools, specs, context }
    }

    pub(crate) fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    pub(crate) fn early_tool(&self) -> Option<&'static str> {
        self.tools.iter().position(|tool| tool.starts_early()).map(|index| self.specs[index].name)
    }

    pub(crate) fn start_early(self: &Arc<Self>, call: ToolCall) {
        let begin = |call: ToolCall| {
            // Made here and not in the task, so that calls are made in the order of the reply.
            let (toolbox, work) = (
                self.clone(),
                self.tool_for(&call)
                    .map(|tool| (tool.effect(), tool.call(self.context.clone(), &call))),
            );
            self.report(&call, ToolState::Running, None);
            tokio::spawn(async move {
                let (effect, work) = work.ok_or(STOPPED)?;
                toolbox.guarded(&call, effect, work).await
            })
        };
        self.context.early.start(call, begin);
    }

    /// Ends the early calls that are not among `calls`, and returns the others by their uids.
    pub(crate) async fn settle_early(
        &self,
        calls: &[ToolCall],
    ) -> HashMap<String, JoinHandle<ToolOutput>> {
        let mut standing = HashMap::new();
        for (call, work, stands) in self.context.early.settle(calls) {
            if stands {
                standing.insert(call.uid, work);
            } else {
                let _ = work.await;
                self.report(
                    &call,
                    ToolState::Failed,
                    Some("Its reply broke off, so its work was dropped.".to_owned()),
                );
            }
        }
        standing
    }

    pub(crate) fn has(&self, effect: Effect) -> bool {
        self.tools.iter().any(|tool| tool.effect() == effect)
    }

    pub(crate) fn writes(&self, name: &str) -> bool {
        self.specs
            .iter()
            .zip(&self.tools)
            .any(|(spec, tool)| spec.name == name && tool.effect() == Effect::Writes)
    }

    fn tool_for(&self, call: &ToolCall) -> Option<&dyn Tool> {
        self.specs.iter().position(|spec| spec.name == call.name).map(|index| &*self.tools[index])
    }

    /// Makes the calls that have no result yet. Returns all results in the order of the calls, and
    /// the summary if the reply finishes the task.
    pub(crate) async fn run(
        &self,
        calls: &[ToolCall],
        mut results: Vec<Option<ToolResult>>,
    ) -> (Vec<ToolResult>, Option<String>) {
        let mut early = self.settle_early(calls).await;
        let effect = |index: &usize| self.tool_for(&calls[*index]).map(Tool::effect);
        // Finishing comes last, since it depends on the others. It changes nothing, so it is never skipped.
        let (finishing, mut others): (Vec<_>, Vec<_>) =
            (0..calls.len()).partition(|index| effect(index) == Some(Effect::Finishes));
        others.retain(|index| results[*index].is_none());
        finishing.iter().for_each(|index| results[*index] = None);
        // A reply's delegations are one plan, whatever stands between them.
        let is_delegation = |index: &usize| effect(index) == Some(Effect::Delegates);
        let last = others.iter().copied().rfind(is_delegation);
        others.sort_by_key(|index| last.filter(|_| is_delegation(index)).unwrap_or(*index));
        let together = |a: &usize, b: &usize| {
            effect(a) == effect(b) && matches!(effect(a), Some(Effect::Reads | Effect::Delegates))
        };
        for group in others.chunk_by(together) {
            let start = |index: &usize| {
                let call = &calls[*index];
                let ended = |work: JoinHandle<_>| {
                    work.map(|output| output.unwrap_or_else(|fault| Err(fault.into()))).boxed()
                };
                early
                    .remove(&call.uid)
                    .map_or_else(|| self.start(call), ended)
                    .map(move |output| self.conclude(call, output))
            };
            let started: Vec<_> = group.iter().map(start).collect();
            group
                .iter()
                .zip(join_all(started).await)
                .for_each(|(index, result)| results[*index] = Some(result));
        }

        let (all_succeeded, mut summary) =
            (results.iter().flatten().all(|result| !result.is_error), None);
        for index in finishing {
            let verdict = |text| {
                summary = all_succeeded.then_some(text);
                match all_succeeded {
                    true => "Finished.".to_owned(),
                    false => {
                        "Not finished: another call of this reply failed. Put that right first."
                            .to_owned()
                    }
                }
            };
            results[index] =
                Some(self.conclude(&calls[index], self.start(&calls[index]).await.map(verdict)));
        }
        (results.into_iter().flatten().collect(), summary)
    }

    fn start<'a>(&'a self, call: &'a ToolCall) -> BoxFuture<'a, ToolOutput> {
        self.report(call, ToolState::Running, None);
        // A call that does not notice the stop is left behind, unless it waits for other agents.
        let give_up =
            self.context.desk.cancel.cancelled().then(|()| tokio::time::sleep(CANCEL_GRACE));
        let is_patient = self
            .tool_for(call)
            .is_some_and(|tool| matches!(tool.effect(), Effect::Delegates | Effect::Talks));
        let output = self.output_of(call);
        async move {
            tokio::select! { biased; output = output => output, () = give_up, if !is_patient => Err(STOPPED.into()) }
        }
        .boxed()
    }

    /// Logs the result before the client hears of it.
    fn conclude(&self, call: &ToolCall, output: ToolOutput) -> ToolResult {
        let error = output.as_ref().err().map(|ToolError(error)| clip(error, 500).to_owned());
        let text = output.unwrap_or_else(|ToolError(error)| format!("Error: {error}"));
        let is_unfinished = self.context.was_left_unfinished(call)
            || (error.is_some() && self.context.is_cancelled());
        let result =
            ToolResult { is_unfinished, ..call.result(self.bounded(text), error.is_some()) };
        if self.tool_for(call).is_some_and(|tool| tool.effect() == Effect::Runs) && !is_unfinished {
            let (command, failure) = (
                subject_of(call),
                result.is_error.then(|| clip_middle(&result.text, FAILURE_BYTES)),
            );
            if failure.is_some()
                || self
                    .context
                    .notes
                    .lock()
                    .failed_commands
                    .iter()
                    .any(|(known, _)| *known == command)
            {
                self.context
                    .note(Notes { failed_commands: vec![(command, failure)], ..Notes::default() });
            }
        }
        self.context.log([Record::Message(Arc::new(Message::Tool(result.clone())))]);
        self.report(call, if result.is_error { ToolState::Failed } else { ToolState::Done }, error);
        result
    }

    fn report(&self, call: &ToolCall, state: ToolState, error: Option<String>) {
        self.context.run.host.emit(EventKind::Tool(ToolStatus {
            agent_id: self.context.agent_id.clone(),
            call_id: call.id.clone(),
            name: call.name.clone(),
            subject: subject_of(call),
            arguments: self
                .tool_for(call)
                .filter(|tool| tool.effect() == Effect::Runs)
                .map(|_| clip(&call.arguments, ARGUMENT_BYTES).to_owned()),
            state,
            error,
        }));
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
            _ if self.context.is_cancelled() => STOPPED.to_owned(),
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

fn subject_of(call: &ToolCall) -> String {
    let field =
        SUBJECTS.iter().find(|(tool, _)| *tool == call.name).map_or("path", |(_, field)| field);
    let arguments: HashMap<String, &RawValue> =
        serde_json::from_str(&call.arguments).unwrap_or_default();
    let subject: String = arguments
        .get(field)
        .and_then(|value| serde_json::from_str(value.get()).ok())
        .unwrap_or_default();
    let line = clip(subject.trim().lines().next().unwrap_or_default(), 200);
    format!("{line}{}", if line.len() < subject.trim().len() { " …" } else { "" })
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
