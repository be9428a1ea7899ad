//! Text as values: positions, diffs, hunks that follow typing, and the edits that models make.
//! Nothing here does I/O.

pub mod anchor;
pub mod anchored;
pub mod diff;
pub mod fence;
pub mod lines;
pub mod merge;
pub mod position;
pub mod replace;
pub mod slips;
pub mod tracker;

pub use ropey::Rope;

/// Names a version of a text by its content.
pub fn content_hash(text: &Rope) -> String {
    let mut hasher = blake3::Hasher::new();
    for chunk in text.chunks() {
        hasher.update(chunk.as_bytes());
    }
    hasher.finalize().to_string()
}
