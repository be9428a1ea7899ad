//! Chosen hunks as steps to carry out: by an editor, on the disk, in a draft, or shown as a diff.

mod to_disk;
mod to_editor;
mod unified;

use std::collections::BTreeMap;

use cascade_text::Rope;
use cascade_text::tracker::{Flip, Key, Side};
use gen_lsp_types::Uri;

use super::file_op::Operation;
use super::{Change, Proposal};
use crate::{Buffers, Draft, FileError, Sight, WorkspacePath};

pub(super) use to_editor::lsp_range;

pub struct Delivery {
    files: Vec<FileDelivery>,
}

/// All that happens to one file.
struct FileDelivery {
    /// Its index in the proposal.
    index: usize,
    keys: Vec<Key>,
    path: WorkspacePath,
    uri: Uri,
    /// What the steps were worked out against.
    sight: Sight,
    move_to: Option<(WorkspacePath, Uri)>,
    content: ContentStep,
    executable: Option<bool>,
}

enum ContentStep {
    Edit(Flip),
    Create(Rope),
    Delete,
}

impl FileDelivery {
    fn destination(&self) -> &WorkspacePath {
        self.move_to.as_ref().map_or(&self.path, |(path, _)| path)
    }

    /// `None` if the file will be gone.
    fn result(&self) -> Option<&Rope> {
        match &self.content {
            ContentStep::Edit(flip) => Some(&flip.result),
            ContentStep::Create(text) => Some(text),
            ContentStep::Delete => None,
        }
    }
}

impl Delivery {
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.files.iter().flat_map(|file| file.keys.iter().copied())
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// What each path holds afterwards.
    pub(super) fn results(&self) -> impl Iterator<Item = (&WorkspacePath, Option<&Rope>)> {
        self.files.iter().flat_map(|file| {
            file.move_to
                .iter()
                .map(|_| (&file.path, None))
                .chain([(file.destination(), file.result())])
        })
    }

    pub(super) fn write_into(&self, draft: &Draft) -> Result<(), FileError> {
        for file in &self.files {
            match file.result() {
                Some(text) => draft.write(&file.path, text.clone())?,
                None => draft.delete(&file.path)?,
            }
            file.executable
                .map_or(Ok(()), |executable| draft.set_executable(&file.path, executable))?;
            file.move_to.as_ref().map_or(Ok(()), |(to, _)| draft.rename(&file.path, to))?;
        }
        Ok(())
    }
}

impl Proposal {
    /// Works out the flips of those of `keys` that are intact, against the text at the last look.
    pub fn plan(&self, keys: &[Key]) -> Delivery {
        let mut by_file: BTreeMap<usize, Vec<Key>> = BTreeMap::new();
        for key in keys.iter().filter(|key| self.standing(**key).1) {
            by_file.entry(self.entries[key].review.file).or_default().push(*key);
        }
        Delivery {
            files: by_file.into_iter().map(|(index, keys)| self.plan_file(index, &keys)).collect(),
        }
    }

    fn plan_file(&self, index: usize, keys: &[Key]) -> FileDelivery {
        let file = &self.files[index];
        let flip = file.tracker.plan(keys.iter().copied());
        let mut delivery = FileDelivery {
            index,
            keys: flip.splices.iter().map(|(key, _)| *key).collect(),
            path: file.path.clone(),
            uri: self.uri_of(file),
            sight: file.sight.clone(),
            move_to: None,
            content: ContentStep::Edit(flip),
            executable: None,
        };
        for key in keys {
            let Change::File(op) = &self.entries[key].change else { continue };
            let is_undo = op.side == Side::New;
            match (&op.operation, op.content()) {
                (Operation::Rename { from, to }, _) => {
                    let to = if is_undo { from } else { to };
                    delivery.move_to = Some((to.clone(), self.root.uri(to)));
                }
                (Operation::Mode { executable }, _) => {
                    delivery.executable = Some(*executable != is_undo)
                }
                // Whatever else was chosen for this file has to wait until it is known to exist.
                (_, Some((content, exists_on))) if op.side != exists_on => {
                    let (executable, content) = (
                        content.executable.then_some(true),
                        ContentStep::Create(content.text.clone()),
                    );
                    return FileDelivery {
                        keys: vec![*key],
                        move_to: None,
                        content,
                        executable,
                        ..delivery
                    };
                }
                _ => {
                    return FileDelivery {
                        keys: vec![*key],
                        move_to: None,
                        content: ContentStep::Delete,
                        executable: None,
                        ..delivery
                    };
                }
            }
            delivery.keys.push(*key);
        }
        delivery
    }

    /// As [`plan`](Self::plan), and notes that the delivery is on its way. A file with an
    /// unconfirmed hunk is left out, since nobody knows what text the editor holds for it.
    pub fn dispatch(&mut self, keys: &[Key]) -> Delivery {
        let mut delivery = self.plan(keys);
        let unconfirmed =
            self.entries.values().filter(|entry| entry.review.unconfirmed_from.is_some());
        let unknown: Vec<_> = unconfirmed.map(|entry| entry.review.file).collect();
        delivery.files.retain(|file| !unknown.contains(&file.index));
        for file in &delivery.files {
            if let ContentStep::Edit(flip) = &file.content {
                self.files[file.index].tracker.expect(flip);
            }
            for key in &file.keys {
                let Some(entry) = self.entries.get_mut(key) else { continue };
                entry.review.was_sent = true;
                if let Change::File(op) = &mut entry.change {
                    op.removal_sent =
                        matches!(file.content, ContentStep::Delete) && file.sight.is_on_disk;
                }
            }
        }
        delivery
    }

    /// Notes that `delivery` goes through an editor, whose word will not be taken for it.
    pub fn await_editor(&mut self, delivery: &Delivery, buffers: &Buffers) {
        for file in &delivery.files {
            if let Some(text) = file.result().filter(|text| Some(*text) != file.sight.text.as_ref())
            {
                self.files[file.index].awaited =
                    Some(buffers.watch_for(file.destination(), text.clone()));
            }
            for key in file.keys.iter().filter(|_| file.sight.buffer.is_none()) {
                let (side, _) = self.standing(*key);
                self.entries
                    .entry(*key)
                    .and_modify(|entry| entry.review.unconfirmed_from = Some(side));
            }
        }
    }

    /// The editor says that it did nothing for `keys`, so they may be sent again.
    pub fn recall(&mut self, keys: &[Key]) {
        for key in keys {
            self.entries.entry(*key).and_modify(|entry| entry.review.unconfirmed_from = None);
        }
    }
}
