//! The one agent loop. A planner, a manager and a worker differ only in their [`Role`].

mod agent;
mod calls;
mod context;
mod history;
mod hooks;
mod permissions;
mod repeats;
mod run;
mod text_form;
mod tool;

pub use agent::{Agent, Answer, Role, Stop};
pub use context::{ReadLog, ToolContext};
pub use history::Inheritance;
pub use permissions::{Allowances, Asker, Permit, Reach};
pub use run::{Host, Record, Run, blocking};
pub use tool::{BlockingTool, Effect, Tool, ToolError, ToolOutput, parse_arguments};
