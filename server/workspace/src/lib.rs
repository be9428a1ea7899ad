//! The one door to the user's files. Agents see a [`Draft`], which lies over the open [`Buffers`],
//! which lie over the disk. What they change leaves only as a [`Proposal`].
#![expect(clippy::disallowed_methods, reason = "this crate is the door")]

mod buffers;
pub mod disk;
mod draft;
mod error;
mod path;
mod process;
mod proposal;
mod root;
mod rules;
mod sandbox;
mod search;
mod shadow;
mod snapshot;
pub mod transaction;

pub use buffers::{Buffers, Sight, TextChange, to_position};
pub use draft::{Draft, FileConflict, FileVersion, Merged};
pub use error::FileError;
pub use path::{WorkspacePath, path_of_uri, resolve, uri_of_path};
pub use process::{Exit, OnOutput, Output};
pub use proposal::{Carried, Delivery, Proposal, ReviewError, Stored};
pub use root::{Access, Root};
pub use sandbox::{SUPERVISE, supervise};
pub use search::{Found, Match, SearchError, Stop};
pub use shadow::{Bench, Command, Effects, FileEffect, Grant, Ran, Shadows, Shell, Tested};
pub use snapshot::{Frozen, Snapshot, Source};
