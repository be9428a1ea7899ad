//! Tests through the real binary, with a scripted model and a scripted editor.
#![expect(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    reason = "tests set up their own files and processes"
)]

mod rig;

mod bad_input;
mod boardroom;
mod checks;
mod choosing;
mod cli;
mod commands;
mod compaction;
mod config;
mod confirm;
mod context;
mod editing;
mod escalation;
mod eval;
mod failover;
mod follow_up;
mod hooks;
mod keys;
mod modes;
mod money;
mod peers;
mod permissions;
mod projects;
mod prompts;
mod protection;
mod providers;
mod resume;
mod review;
mod routing;
mod sandbox;
mod search;
mod sessions;
mod shadow;
mod store;
mod team;
mod typing;
mod wires;
