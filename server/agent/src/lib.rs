//! The one agent loop. A planner, a manager and a worker differ only in their [`Role`].

mod agent;
mod ask;
mod calls;
mod context;
mod directory;
mod early;
mod hooks;
mod permissions;
mod repeats;
mod run;
mod steering;
mod task;
mod text_form;
mod thread;
mod tool;

pub use agent::{Agent, Place};
pub use context::ToolContext;
pub use directory::{Desk, Directory};
pub use permissions::{Allowances, Asker, Permit, Reach};
pub use run::{Host, Record, Run, Signals, blocking};
pub use steering::Steering;
pub use task::{Answer, Role, Stop, Task};
pub use thread::{Notes, Thread, ThreadId};
pub use tool::{BlockingTool, Effect, Tool, ToolError, ToolOutput, parse_arguments};
