//! The interface between the loop and its tools.

use std::fmt::Display;
use std::sync::Arc;

use cascade_models::{ToolCall, ToolSpec};
use cascade_protocol::config::EditForm;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use crate::{ToolContext, blocking};

pub type ToolOutput = Result<String, ToolError>;

/// Goes to the model as the call's result, so it says what to do next.
#[derive(Debug)]
pub struct ToolError(pub String);

impl<E: Display> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Writes,
    /// It runs a command, and asks for that itself.
    Runs,
    /// It works on a fork, so it may run beside others of its kind.
    Delegates,
    /// It deals with the user or with other agents.
    Talks,
    /// Its output is the agent's answer, if the rest of the reply succeeded.
    Finishes,
}

pub trait Tool: Send + Sync {
    fn spec(&self, form: EditForm) -> ToolSpec;

    fn effect(&self) -> Effect;

    /// Whether a call may start while its reply still streams. It must then wait for
    /// [`call_stands`](ToolContext::call_stands) before it changes the agent's draft.
    fn starts_early(&self) -> bool {
        false
    }

    /// Calls that run together are all made before any is awaited. The future must end soon after a cancel.
    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput>;
}

/// A tool that is a plain function.
pub struct BlockingTool<Arguments> {
    pub spec: fn(EditForm) -> ToolSpec,
    pub effect: Effect,
    pub run: fn(&ToolContext, Arguments) -> ToolOutput,
}

impl<Arguments: DeserializeOwned + 'static> Tool for BlockingTool<Arguments> {
    fn spec(&self, form: EditForm) -> ToolSpec {
        (self.spec)(form)
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn call(&self, context: Arc<ToolContext>, call: &ToolCall) -> BoxFuture<'static, ToolOutput> {
        let (run, arguments, cancel) =
            (self.run, call.arguments.clone(), context.desk.cancel.clone());
        let work = blocking(move || run(&context, parse_arguments(&arguments)?));
        cancel
            .run_until_cancelled_owned(work)
            .map(|output| output.unwrap_or_else(|| Err(crate::thread::STOPPED.into())))
            .boxed()
    }
}

pub fn parse_arguments<T: DeserializeOwned>(arguments: &str) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(arguments)).map_err(
        |error| {
            format!("The arguments do not fit the tool's schema: {error}. Send the call again.")
                .into()
        },
    )
}
