//! What a worker can do with its siblings: `peer` and `request_workers`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cascade_agent::{Effect, Tool, ToolContext, ToolError, ToolOutput, blocking, parse_arguments};
use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;
use cascade_protocol::{Assignment, PeerAction, count};
use cascade_tools::object;
use cascade_workspace::{Access, FileVersion};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;

use super::peers::{self, Stance};
use super::report::describe_conflicts;
use super::{Hire, Team, delegate};

/// With less than this share of the run's cap left, nobody is taken on.
const MIN_BUDGET_SHARE: f64 = 0.25;

/// A worker's place in its section.
pub(crate) struct Post {
    pub(super) team: Arc<Team>,
    pub(super) manager: Arc<ToolContext>,
    pub(super) title: String,
    /// How many its section has asked for. `None` for one that was itself asked for.
    pub(super) requested: Option<Arc<AtomicUsize>>,
    /// The manager's call that started it.
    pub(super) call: String,
    /// What it has already handed to its manager.
    pub(super) shared: Mutex<Vec<FileVersion>>,
    pub(super) slot: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Post {
    pub(crate) fn tools(self: &Arc<Self>) -> [Arc<dyn Tool>; 2] {
        [Arc::new(Peer(self.clone())), Arc::new(RequestWorkers(self.clone()))]
    }

    pub(super) async fn take_slot(&self) {
        let slot = self.team.worker_slots.clone().acquire_owned().await.ok();
        *self.slot.lock() = slot;
    }

    /// Hands the worker's edits to its manager, waits with its slot free, and then takes in the others' edits.
    async fn meet<T>(
        &self,
        context: &Arc<ToolContext>,
        wait: impl Future<Output = T>,
    ) -> Result<(T, String), ToolError> {
        if !self.manager.call_stands(&self.call).await {
            return Err("You were stopped.".into());
        }
        let (draft, fork) = (self.manager.draft.clone(), context.draft.clone());
        let merged = blocking(move || {
            let merged = draft.merge(&fork);
            draft.restart(&fork);
            merged
        });
        let merged = merged.await;
        self.team.note_merge(&self.manager, context, &self.title, &merged, true);
        self.shared.lock().extend(merged.changed.iter().cloned());
        self.slot.lock().take();
        let outcome = wait.await;
        context
            .desk
            .cancel
            .run_until_cancelled(self.take_slot())
            .await
            .ok_or("You were stopped.")?;
        self.manager.draft.restart(&context.draft);
        let news = describe_conflicts("You", &merged)
            .into_iter()
            .chain(["Your files now have the others' work so far.".to_owned()]);
        Ok((outcome, Vec::from_iter(news).join("\n")))
    }
}

struct Peer(Arc<Post>);

#[derive(Deserialize)]
struct PeerArguments {
    action: PeerAction,
    to: Option<String>,
    text: Option<String>,
    path: Option<String>,
}

impl Tool for Peer {
    fn spec(&self, _: EditForm) -> ToolSpec {
        let action = json!({ "type": "string", "enum": ["send", "broadcast", "claim", "release", "barrier"] });
        ToolSpec {
            name: "peer",
            description: "Send text to a worker's title or to all; claim or release a path; or barrier: wait for your siblings and get their edits.",
            parameters: object(
                json!({ "action": action, "to?": "string", "text?": "string", "path?": "string" }),
            ),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Talks
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        let (post, arguments) = (self.0.clone(), parse_arguments(&call.arguments));
        async move {
            let (PeerArguments { action, to, text, path }, bus) = (arguments?, &post.team.bus);
            match (action, to, text, path) {
                (PeerAction::Send, Some(to), Some(text), _) => Ok(bus.send(&context, Some(&to), &text)?),
                (PeerAction::Broadcast, _, Some(text), _) => Ok(bus.send(&context, None, &text)?),
                (PeerAction::Claim | PeerAction::Release, .., Some(path)) => {
                    Ok(bus.claim(&context, context.draft.root().locate(&path, Access::Write)?.to_string(), action == PeerAction::Release))
                }
                (PeerAction::Barrier, ..) => {
                    peers::report(&context, &post.title, action, Vec::new(), "waits at the barrier".to_owned());
                    let (is_met, news) = post.meet(&context, context.desk.cancel.run_until_cancelled(bus.barrier(&context.thread))).await?;
                    peers::report(&context, &post.title, action, Vec::new(), "passes the barrier".to_owned());
                    Ok(format!("{} {news}", if is_met == Some(true) { "Your siblings are here, or done." } else { "Some siblings did not come in time." }))
                }
                _ => Err("send needs to and text, broadcast needs text, and claim and release need path.".into()),
            }
        }
        .boxed()
    }
}

struct RequestWorkers(Arc<Post>);

impl Tool for RequestWorkers {
    fn spec(&self, _: EditForm) -> ToolSpec {
        ToolSpec {
            name: "request_workers",
            description: "If your task fans out, get siblings for its parts, and wait for them.",
            parameters: object(
                json!({ "workers": { "type": "array", "items": object(delegate::worker_properties()) } }),
            ),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Talks
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        #[derive(Deserialize)]
        struct Arguments {
            workers: Vec<Assignment>,
        }
        let (post, arguments, uid) =
            (self.0.clone(), parse_arguments(&call.arguments), call.uid.clone());
        async move {
            let (Arguments { workers }, team, limit) = (arguments?, &post.team, context.run.config.max_requested_workers);
            let requested = post.requested.as_ref().ok_or("A worker that was asked for cannot ask for more. Do the work yourself.")?;
            if context.run.roster.budget.share_left() < MIN_BUDGET_SHARE {
                return Err("Too little of the run's budget is left for more workers. Do the work yourself.".into());
            }
            let grant = |taken: usize| Some(taken + workers.len()).filter(|total| *total <= limit && *total > taken);
            if let Err(taken) = requested.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grant) {
                return Err(format!("Your section can have {}. Ask for no more than that, and do the rest yourself.", count((limit - taken) as u64, "more worker")).into());
            }
            peers::report(&context, &post.title, PeerAction::Request, Vec::new(), format!("gets {}", count(workers.len() as u64, "more worker")));

            let hire = |(number, mut worker): (usize, Assignment)| {
                // What was ruled out for this worker is ruled out for those that it asks for.
                (worker.deny, worker.workers) = (Some(context.asker.forbidden.clone()), None);
                let name = format!("{uid}-{number}");
                let (post, context) = (&post, &context);
                Box::pin(async move { team.assign(Hire { within: Some(&context.desk.cancel), ..Hire::worker(&post.manager, &name, None) }, worker).await })
            };
            let wait = async {
                team.bus.take_stance(&context.thread, Stance::Away);
                let reports = join_all(workers.into_iter().enumerate().map(hire)).await;
                team.bus.take_stance(&context.thread, Stance::Working);
                reports
            };
            let (reports, news) = post.meet(&context, wait).await?;
            if reports.iter().any(|report| report.is_unfinished) {
                context.leave_unfinished(uid.clone());
            }
            let told = reports.iter().map(|report| report.describe(context.result_bytes / 2 / reports.len()));
            Ok(Vec::from_iter(told.chain([news])).join("\n\n"))
        }
        .boxed()
    }
}
