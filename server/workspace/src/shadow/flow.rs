//! What a command changed in its slot, on the way back to the draft or the session's layer.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::Path;

use cascade_text::Rope;

use super::classify::Class;
use super::files::{self, Kind};
use super::layer::Layer;
use super::repoint::Repoint;
use super::slot::Slot;
use super::tree::Tree;
use crate::{Access, Draft, FileError, WorkspacePath, disk};

/// More changed files than this are a build's output that nobody has ignored.
const MAX_FILES: usize = 2000;

#[derive(Debug)]
pub struct FileEffect {
    pub path: WorkspacePath,
    /// `None` if the command deleted it.
    pub text: Option<Rope>,
    /// `Some` if the command changed it.
    pub executable: Option<bool>,
}

#[derive(Debug, Default)]
pub struct Effects {
    pub files: Vec<FileEffect>,
    /// Changes that cannot join the draft, each with the reason.
    pub left_behind: Vec<String>,
    pub installed: bool,
}

impl FileEffect {
    pub fn apply_to(self, draft: &Draft) -> Result<(), FileError> {
        match self.text {
            Some(text) => draft.write(&self.path, text)?,
            None => draft.delete(&self.path)?,
        }
        self.executable.map_or(Ok(()), |executable| draft.set_executable(&self.path, executable))
    }
}

impl Slot {
    /// `known` are the files whose text the draft had when the slot was synced.
    pub(super) fn effects(
        &mut self,
        draft: &Draft,
        known: &HashSet<&Path>,
        user: &Tree,
        layer: &Path,
        place: &Path,
    ) -> io::Result<Effects> {
        let mut effects = Effects::default();
        let Some([user_synced, synced]) = self.synced else { return Ok(effects) };
        self.tree.refresh();
        if self.tree.base().join(".git/refs/stash").exists() {
            self.drop_git()?;
            effects.left_behind.push("the command left a git stash, which no later command can pop. Stash and pop within one command.".to_owned());
            return Ok(effects);
        }
        let changed: BTreeMap<_, _> = self.tree.changed_since(synced).collect();
        let overtaken: HashSet<_> = user
            .changed_since(user_synced)
            .map(|(path, _)| path)
            .filter(|path| !known.contains(path))
            .collect();
        let is_flood =
            changed.values().filter(|class| **class == Class::Source).count() > MAX_FILES;
        effects.left_behind.extend(is_flood.then(|| {
            format!("more than {MAX_FILES} files changed. List generated folders in .gitignore.")
        }));

        for (path, class) in changed {
            let node = self.tree.get(path);
            // An ignored file that the agent or the editor has is part of the work.
            match if class == Class::Ignored && known.contains(path) {
                Class::Source
            } else {
                class
            } {
                // It is no longer tracked, as when its folder has become ignored, but it is not gone.
                _ if node.is_none()
                    && self.tree.base().join(path).symlink_metadata().is_ok()
                    && !self.is_behind_link(path) => {}
                Class::Ignored
                    if node.is_some_and(|node| node.kind == Kind::File)
                        && user.get(path).is_some()
                        && !files::is_binary(&self.tree.base().join(path)) =>
                {
                    effects.left_behind.push(format!("{} is ignored.", path.display()));
                }
                Class::Dependency => {
                    Layer::keep(
                        layer,
                        self.tree.base(),
                        path,
                        node,
                        &Repoint { from: place, to: user.base() },
                    )?;
                    effects.installed = true;
                }
                Class::Source if is_flood || node.is_some_and(|node| node.kind == Kind::Folder) => {
                }
                Class::Source if overtaken.contains(path) => effects
                    .left_behind
                    .push(format!("the user changed {} meanwhile.", path.display())),
                Class::Source if node.is_some_and(|node| node.kind == Kind::Link) => {
                    effects.left_behind.push(format!("{} is a symbolic link.", path.display()))
                }
                Class::Source => match self.effect_on(path, draft) {
                    Ok(effect) => effects.files.extend(effect),
                    Err(FileError::Folder(_)) => {}
                    Err(error) => effects.left_behind.push(error.to_string()),
                },
                _ => {}
            }
        }
        Ok(effects)
    }

    fn effect_on(&self, relative: &Path, draft: &Draft) -> Result<Option<FileEffect>, FileError> {
        let path = draft.root().locate(relative, Access::Remove)?;
        let after = self
            .tree
            .get(relative)
            .map(|_| disk::read(&self.tree.base().join(relative), path.name()))
            .transpose()?
            .flatten();
        if after.as_ref().is_some_and(|file| file.is_lossy) {
            return Err(FileError::NotUtf8(path.to_string()));
        }
        let (before, was_executable) = (draft.editable(&path)?, draft.is_executable(&path));
        let executable = after
            .as_ref()
            .map(|file| file.is_executable)
            .filter(|executable| *executable != was_executable);
        let text = after.map(|file| file.text);
        Ok((text != before || executable.is_some()).then_some(FileEffect {
            path,
            text,
            executable,
        }))
    }
}
