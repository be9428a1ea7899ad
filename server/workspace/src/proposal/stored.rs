//! A proposal as the store keeps it: each hunk against the text that it was cut from. Where hunks
//! are now is not kept, so a review stores no further versions of a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cascade_text::Rope;
use cascade_text::tracker::{Key, Side, Splice, Tracker};
use serde::{Deserialize, Serialize};

use super::file_op::{FileOp, Operation};
use super::{Change, Entry, File, Proposal, Review};
use crate::{Buffers, Root};

/// Texts are indices into a list that is stored beside this.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    files: Vec<String>,
    hunks: Vec<StoredHunk>,
    checks: Vec<cascade_protocol::Check>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredHunk {
    #[serde(flatten)]
    review: Review,
    side: Side,
    change: StoredChange,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum StoredChange {
    Lines { base: usize, lines: Range<usize>, text: String },
    File(Operation<String, usize>),
}

impl Proposal {
    pub fn to_stored(&self) -> (Stored, Vec<Rope>) {
        let mut texts: Vec<Rope> = Vec::new();
        let mut index_of = |text: &Rope| {
            texts.iter().rposition(|known| known.is_instance(text)).unwrap_or_else(|| {
                texts.push(text.clone());
                texts.len() - 1
            })
        };
        let hunk = |(key, Entry { review, change }): (&Key, &Entry)| {
            let change = match change {
                Change::Lines { base, splice } => StoredChange::Lines {
                    base: index_of(base),
                    lines: splice.lines.clone(),
                    text: splice.text.clone(),
                },
                Change::File(op) => {
                    StoredChange::File(op.operation.map(ToString::to_string, &mut index_of))
                }
            };
            StoredHunk { review: review.clone(), side: self.standing(*key).0, change }
        };
        let hunks = self.entries.iter().map(hunk).collect();
        (
            Stored {
                files: self.files.iter().map(|file| file.path.to_string()).collect(),
                hunks,
                checks: self.checks().to_vec(),
            },
            texts,
        )
    }

    /// Rebased onto the present text. `None` if `stored` and `texts` do not fit together.
    pub fn from_stored(
        root: Arc<Root>,
        stored: Stored,
        texts: &[Rope],
        buffers: &Buffers,
    ) -> Option<Self> {
        let path = |name: &String| root.name(&root.real().join(name));
        let file = |name| {
            let path = path(name);
            let text = buffers.look(&path).text.unwrap_or_default();
            File::new(path, text)
        };
        let mut files: Vec<_> = stored.files.iter().map(file).collect();
        let mut entries = BTreeMap::new();
        let mut by_base: BTreeMap<(usize, usize), (Tracker, Vec<Key>)> = BTreeMap::new();
        for (key, StoredHunk { review, side, change }) in stored.hunks.into_iter().enumerate() {
            files.get(review.file)?;
            let change = match change {
                StoredChange::Lines { base, lines, text } => {
                    let (splice, text) = (Splice { lines, text }, texts.get(base)?);
                    let (tracker, applied) = by_base
                        .entry((review.file, base))
                        .or_insert_with(|| (Tracker::new(text.clone()), Vec::new()));
                    tracker.insert(key, splice.clone());
                    applied.extend((side == Side::New).then_some(key));
                    if review.dismissed {
                        tracker.dismiss(key);
                    }
                    Change::Lines { base: text.clone(), splice }
                }
                StoredChange::File(operation) => {
                    let mut is_whole = true;
                    let operation = operation.map(path, |index| {
                        is_whole &= *index < texts.len();
                        texts.get(*index).cloned().unwrap_or_default()
                    });
                    is_whole.then_some(Change::File(FileOp { side, ..FileOp::new(operation) }))?
                }
            };
            entries.insert(key, Entry { review, change });
        }
        for ((file, _), (mut tracker, applied)) in by_base {
            tracker.flip(applied);
            files[file].tracker.absorb(tracker);
        }
        let mut proposal = Self {
            next_key: entries.len(),
            root,
            files,
            entries,
            checked: super::checks::Checked::restored(stored.checks),
        };
        proposal.refresh(buffers, &|_| true);
        Some(proposal)
    }
}
