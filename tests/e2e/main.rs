//! Tests through the real binary, with a scripted model and a scripted editor.
#![expect(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    reason = "tests set up their own files and processes"
)]

mod rig;

mod bad_input;
mod checks;
mod cli;
mod config;
mod confirm;
mod context;
mod editing;
mod follow_up;
mod hooks;
mod modes;
mod permissions;
mod projects;
mod protection;
mod providers;
mod review;
mod sandbox;
mod search;
mod shadow;
mod store;
mod team;
mod typing;
