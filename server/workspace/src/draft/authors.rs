//! Who wrote which lines of a run's drafts.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use cascade_protocol::HunkAuthor;
use cascade_text::tracker::Splice;
use cascade_text::{Rope, lines};
use parking_lot::Mutex;

use super::Draft;
use crate::WorkspacePath;

/// A draft and all its forks share one, so a merge needs no account of its own.
#[derive(Default)]
pub(super) struct Strokes(Mutex<BTreeMap<WorkspacePath, Vec<Stroke>>>);

struct Stroke {
    author: Arc<HunkAuthor>,
    before: Rope,
    after: Rope,
    /// The lines that it wrote, and those that it removed. Most files have one author, and never need this.
    lines: OnceLock<[HashSet<String>; 2]>,
}

fn essence(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

impl Stroke {
    fn lines(&self) -> &[HashSet<String>; 2] {
        self.lines.get_or_init(|| {
            let mut found = [HashSet::new(), HashSet::new()];
            for splice in Splice::between(&self.before, &self.after) {
                found[0].extend(essence(&splice.text).map(str::to_owned));
                found[1].extend(
                    essence(&lines::slice(&self.before, &splice.lines).to_string())
                        .map(str::to_owned),
                );
            }
            found
        })
    }
}

impl Draft {
    /// What is changed from now on is this author's.
    pub fn sign(&self, author: HunkAuthor) {
        *self.author.lock() = Some(Arc::new(author));
    }

    pub(super) fn note_stroke(
        &self,
        path: &WorkspacePath,
        before: Option<Rope>,
        after: Option<Rope>,
    ) {
        let Some(author) = self.author.lock().clone() else { return };
        let (strokes, after) = (&mut *self.strokes.0.lock(), after.unwrap_or_default());
        let strokes = strokes.entry(path.clone()).or_default();
        match strokes.last_mut() {
            Some(last) if Arc::ptr_eq(&last.author, &author) => {
                (last.after, last.lines) = (after, OnceLock::new())
            }
            _ => strokes.push(Stroke {
                author,
                before: before.unwrap_or_default(),
                after,
                lines: OnceLock::new(),
            }),
        }
    }

    /// Whoever wrote most of the new lines, or else removed most of the old. Of equals, the last.
    pub(crate) fn author_of(
        &self,
        path: &WorkspacePath,
        old: &str,
        new: &str,
    ) -> Option<HunkAuthor> {
        let all = self.strokes.0.lock();
        let share = |stroke: &&Stroke| {
            let [written, removed] = stroke.lines();
            [(new, written), (old, removed)]
                .map(|(text, own)| essence(text).filter(|line| own.contains(*line)).count())
        };
        let stroke = match &all.get(path)?[..] {
            [only] => only,
            several => several.iter().max_by_key(share)?,
        };
        Some((*stroke.author).clone())
    }
}
