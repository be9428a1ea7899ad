//! A proposal's check results, and whether they still speak for the text.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use cascade_protocol::{Check, HunkState};
use cascade_text::tracker::{Key, Side};
use cascade_text::{Rope, diff};

use super::Proposal;
use crate::{Buffers, Tested, disk};

#[derive(Clone, Default)]
pub(super) struct Checked {
    pub checks: Vec<Check>,
    /// `None` until a check has run, and after a restart.
    tested: Option<Tested>,
    /// The hunks that were tested, if not all.
    only: Option<Vec<Key>>,
    differing: HashSet<Arc<Path>>,
    is_overtaken_on_disk: bool,
}

impl Checked {
    /// Nothing is known any more of the text that stored results were computed on.
    pub(super) fn restored(checks: Vec<Check>) -> Self {
        let restore = |check: Check| match check.status {
            cascade_protocol::CheckStatus::Running => {
                Check { status: cascade_protocol::CheckStatus::Skipped, stale: true, ..check }
            }
            _ => Check { stale: true, ..check },
        };
        Self { checks: checks.into_iter().map(restore).collect(), ..Self::default() }
    }
}

impl Proposal {
    pub fn checks(&self) -> &[Check] {
        &self.checked.checks
    }

    pub fn set_checks(
        &mut self,
        checks: Vec<Check>,
        tested: Option<Tested>,
        only: Option<Vec<Key>>,
    ) {
        let is_partial = |only: &&Vec<Key>| {
            self.keys_in(HunkState::Pending).iter().any(|key| only.binary_search(key).is_err())
        };
        let hunks: Option<Vec<_>> = only
            .as_ref()
            .filter(is_partial)
            .map(|only| only.iter().filter_map(|key| self.id_of(*key)).cloned().collect());
        let checks =
            checks.into_iter().map(|check| Check { hunks: hunks.clone(), ..check }).collect();
        self.checked = Checked { checks, tested, only, ..Checked::default() };
    }

    /// Compares what was tested with what accepting would give: in the files that were typed in, or in all.
    pub fn mark_stale(&mut self, buffers: &Buffers, typed_in: Option<&HashSet<Arc<Path>>>) {
        let Some(tested) = self.checked.tested.clone() else { return };
        let is_coming = |(key, state): &(Key, HunkState)| {
            matches!(state, HunkState::Pending | HunkState::Unconfirmed)
                && self.standing(*key).0 == Side::Old
                && self.checked.only.as_ref().is_none_or(|only| only.binary_search(key).is_ok())
        };
        let keys: Vec<_> = self.states().filter(is_coming).map(|(key, _)| key).collect();
        let proposed: HashMap<Arc<Path>, Option<Rope>> = self
            .plan(&keys)
            .results()
            .map(|(path, text)| (path.real.clone(), text.cloned()))
            .collect();
        let paths = typed_in.cloned().unwrap_or_else(|| {
            (self.checked.differing, self.checked.is_overtaken_on_disk) =
                (HashSet::new(), tested.is_overtaken_on_disk());
            tested
                .texts
                .keys()
                .chain(proposed.keys())
                .cloned()
                .chain(buffers.open_files())
                .collect()
        });

        for path in paths
            .into_iter()
            .filter(|path| path.starts_with(self.root.real()) && !self.root.closes(path, false))
        {
            let would_be = proposed
                .get(&path)
                .cloned()
                .unwrap_or_else(|| buffers.look(&self.root.name(&path)).text);
            let was = tested
                .texts
                .get(&path)
                .cloned()
                .unwrap_or_else(|| disk::read(&path, "").ok().flatten().map(|file| file.text));
            // An editor shows a file that does not exist as an empty buffer.
            let [was, would_be] = [was, would_be].map(|text| {
                text.filter(|text| !super::file_op::is_blank(text)).unwrap_or_default()
            });
            if diff::is_same_content(&was, &would_be) {
                self.checked.differing.remove(&path)
            } else {
                self.checked.differing.insert(path)
            };
        }
        let is_stale = self.checked.is_overtaken_on_disk || !self.checked.differing.is_empty();
        self.checked.checks.iter_mut().for_each(|check| check.stale = is_stale);
    }
}
