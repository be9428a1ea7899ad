//! Bringing a slot to what the draft shows: the user's files, the session's dependencies over them,
//! and the unsaved and drafted text on top.
//!
//! Build tools go by times. So a file whose content changes gets a fresh one, also when an edit is
//! withdrawn, and the draft's files are always newer than anything that came from the user's builds.
//! Before a check, all that commands left outside build folders goes, and the user's files come back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::classify::{CACHES, Class};
use super::files::{self, Kind, Stamp};
use super::layer::Layer;
use super::repoint::Repoint;
use super::slot::Slot;
use super::tree::{Node, Tree};
use crate::disk;

/// The files that are not as on disk. `None` is one that must not be there.
pub(super) type Overlay = BTreeMap<PathBuf, Option<Content>>;

#[derive(Clone, Hash)]
pub(crate) struct Content {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

pub(super) struct Sources<'a> {
    pub user: &'a Tree,
    pub layer: &'a Layer,
    pub overlay: &'a Overlay,
    /// Where the command will find the tree.
    pub place: &'a Path,
    /// For a check, which must not gain from what earlier commands left behind.
    pub is_strict: bool,
}

enum Wanted<'a> {
    Nothing,
    Text(&'a Content),
    Copy(PathBuf, Node),
}

enum Done {
    Untouched,
    /// What a command made is left for now, and needs another look next time.
    Spared,
    /// It is as its origin has it.
    Matches(Stamp),
    Written(Stamp),
}

impl Sources<'_> {
    fn wanted(&self, path: &Path) -> Wanted<'_> {
        match (self.overlay.get(path), self.layer.get(path)) {
            (Some(content), _) => content.as_ref().map_or(Wanted::Nothing, Wanted::Text),
            (_, Some(layered)) => {
                layered.map_or(Wanted::Nothing, |(file, node)| Wanted::Copy(file, node))
            }
            _ => self
                .user
                .get(path)
                .filter(|node| node.class.is_mirrored())
                .map_or(Wanted::Nothing, |node| Wanted::Copy(self.user.base().join(path), node)),
        }
    }
}

impl Slot {
    pub(super) fn sync(&mut self, sources: &Sources<'_>) -> io::Result<()> {
        self.renew_tainted_outputs(sources.overlay)?;
        self.tree.refresh();
        let transient: BTreeSet<_> =
            sources.overlay.keys().cloned().chain(sources.layer.paths()).collect();
        let mut due = &std::mem::replace(&mut self.due, transient) | &self.due;
        // Should this sync fail, the next one starts from scratch.
        match self.synced.take() {
            Some([user, own]) => due.extend(
                sources
                    .user
                    .changed_since(user)
                    .chain(self.tree.changed_since(own))
                    .map(|(path, _)| path.to_owned()),
            ),
            None => due.extend(sources.user.paths().chain(self.tree.paths())),
        }

        let (drafted, others): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|path| sources.overlay.contains_key(path));
        let (mut origins, mut has_copied) = (Vec::new(), false);
        for path in others.into_iter().chain(drafted) {
            let is_drafted = sources.overlay.contains_key(&path);
            let done = self.reconcile(&path, sources).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            })?;
            match done {
                Done::Written(_) => has_copied |= !is_drafted,
                Done::Spared => self.due.extend([path.clone()]),
                _ if has_copied && matches!(sources.overlay.get(&path), Some(Some(_))) => {
                    self.freshen(&path)?
                }
                _ => {}
            }
            if let Done::Matches(origin) | Done::Written(origin) = done {
                origins.push((path, origin));
            }
        }

        self.tree.refresh();
        self.unsaved += origins.len();
        self.placed.extend(origins.into_iter().filter_map(|(path, origin)| {
            self.tree.get(&path).map(|node| (path, [origin, node.stamp]))
        }));
        self.synced = Some([sources.user.generation, self.tree.generation]);
        self.mark_ready()
    }

    /// Files in a build folder are not tracked, so one that a draft has written in starts afresh.
    fn renew_tainted_outputs(&self, overlay: &Overlay) -> io::Result<()> {
        let list = self.folder.join("tainted.json");
        let written: Vec<PathBuf> = fs::read(&list)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        for path in written.iter().filter(|path| !overlay.contains_key(*path)) {
            path.ancestors()
                .find(|folder| self.tree.unmirrored.contains_key(*folder))
                .map_or(Ok(()), |folder| self.clear_if_there(folder))?;
        }
        let drafted: Vec<_> =
            overlay.keys().filter(|path| path.to_str().is_some()).cloned().collect();
        if drafted == written { Ok(()) } else { fs::write(list, serde_json::to_vec(&drafted)?) }
    }

    fn reconcile(&mut self, path: &Path, sources: &Sources<'_>) -> io::Result<Done> {
        let (have, placed) = (self.tree.get(path), self.placed.get(path).copied());
        let file = self.tree.base().join(path);
        let is_as_placed = have.zip(placed).is_some_and(|(have, [_, stamp])| have.stamp == stamp);
        match sources.wanted(path) {
            Wanted::Nothing => {
                self.placed.remove(path);
                let Some(have) = have else { return Ok(Done::Untouched) };
                // The slot's history still has a file that has gone, perhaps for being protected now.
                if is_as_placed {
                    self.drop_git()?;
                }
                let holds_draft = || {
                    sources
                        .overlay
                        .iter()
                        .any(|(inner, content)| content.is_some() && inner.starts_with(path))
                };
                let may_stay =
                    !is_as_placed && !sources.is_strict && !sources.overlay.contains_key(path);
                match have.class {
                    _ if path == Path::new(".git") => Ok(Done::Untouched),
                    Class::Output => Ok(Done::Untouched),
                    _ if have.kind == Kind::Folder && holds_draft() => Ok(Done::Spared),
                    Class::Ignored if may_stay => Ok(Done::Spared),
                    Class::Source
                        if may_stay && (have.kind != Kind::File || files::is_binary(&file)) =>
                    {
                        Ok(Done::Spared)
                    }
                    _ => self.clear_if_there(path).map(|()| Done::Untouched),
                }
            }
            Wanted::Text(content) => {
                let origin = Stamp::of_value(content);
                if (is_as_placed && placed.is_some_and(|[known, _]| known == origin))
                    || holds(&file, have, content)
                {
                    return Ok(Done::Matches(origin));
                }
                self.write(path, content).map(|()| Done::Written(origin))
            }
            Wanted::Copy(source, node) => {
                let is_origin_unchanged = placed.is_some_and(|[origin, _]| origin == node.stamp);
                if is_origin_unchanged && is_as_placed {
                    return Ok(Done::Untouched);
                }
                // A build in the slot has replaced what the user's build made.
                let is_built = || !sources.is_strict && may_be_built(&node, &file);
                if is_origin_unchanged
                    && have.is_some_and(|have| have.kind == Kind::File)
                    && is_built()
                {
                    return Ok(Done::Spared);
                }
                let is_written = match self.copy(path, &source, &node, have, sources) {
                    // The user has just deleted it, or cannot read it either.
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::NotFound | ErrorKind::PermissionDenied
                        ) && fs::File::open(&source).is_err() =>
                    {
                        return self.clear_if_there(path).map(|()| Done::Spared);
                    }
                    copied => copied?,
                };
                let is_doubtful = node.kind == Kind::File
                    && node.class == Class::Source
                    && files::is_too_new_to_trust(&source);
                self.due.extend(is_doubtful.then(|| path.to_owned()));
                let origin = if is_doubtful { Stamp::of_value(()) } else { node.stamp };
                Ok(if is_written { Done::Written(origin) } else { Done::Matches(origin) })
            }
        }
    }

    /// False if the slot has it already.
    fn copy(
        &self,
        path: &Path,
        source: &Path,
        node: &Node,
        have: Option<Node>,
        sources: &Sources<'_>,
    ) -> io::Result<bool> {
        let (base, file) = (self.tree.base(), self.tree.base().join(path));
        let repoint = Repoint { from: sources.user.base(), to: sources.place };

        match (node.kind, repoint.file(source, node)) {
            (Kind::Folder, _) => return files::make_folder(base, path).map(|()| false),
            (Kind::Link, _) => {
                let target = repoint.link(source.read_link()?);
                if file.read_link().is_ok_and(|present| present == target) {
                    return Ok(false);
                }
                files::link(&target, &files::clear(base, path)?)?;
            }
            (Kind::File, Some(bytes)) => {
                self.write(path, &Content { bytes, is_executable: node.is_executable })?
            }
            (Kind::File, None)
                if is_file_like(have, node.bytes, node.is_executable)
                    && files::hash(&file).ok() == Some(files::hash(source)?) =>
            {
                return Ok(false);
            }
            (Kind::File, None) => {
                // What a build made keeps its time, or it would pass for newer than its sources.
                // Where builds have a folder of their own, such a file is an input.
                let builds_apart = || {
                    self.tree.unmirrored.iter().any(|(folder, class)| {
                        *class == Class::Output
                            && !CACHES.iter().any(|name| folder.ends_with(name))
                            && !folder.iter().any(|part| part == "node_modules")
                    })
                };

                let keeps_time = self.is_seeding || (may_be_built(node, source) && !builds_apart());
                files::copy(source, &self.clear(path)?, keeps_time)?;
            }
        }
        Ok(true)
    }

    fn write(&self, path: &Path, content: &Content) -> io::Result<()> {
        let file = self.clear(path)?;
        fs::write(&file, &content.bytes)?;
        disk::set_executable(&file, content.is_executable)?;
        self.freshen(path)
    }

    fn freshen(&self, path: &Path) -> io::Result<()> {
        files::set_time(&self.tree.base().join(path), SystemTime::now())
    }

    fn clear(&self, path: &Path) -> io::Result<PathBuf> {
        let file = files::clear(self.tree.base(), path)?;
        // Python trusts its bytecode if the size and the whole second are the same.
        if !self.is_seeding && path.extension().is_some_and(|extension| extension == "py") {
            files::remove(&file.with_file_name("__pycache__"))?;
        }
        Ok(file)
    }

    /// Its folder may have gone earlier in this sync, and must not come back.
    fn clear_if_there(&self, path: &Path) -> io::Result<()> {
        let is_there =
            self.tree.base().join(path).symlink_metadata().is_ok() && !self.is_behind_link(path);
        if is_there { self.clear(path).map(drop) } else { Ok(()) }
    }
}

fn may_be_built(node: &Node, file: &Path) -> bool {
    node.class == Class::Ignored || (node.class == Class::Source && files::is_binary(file))
}

/// All that can be compared without reading the file.
fn is_file_like(have: Option<Node>, bytes: u64, is_executable: bool) -> bool {
    have.is_some_and(|have| {
        (have.kind, have.bytes, have.is_executable) == (Kind::File, bytes, is_executable)
    })
}

fn holds(file: &Path, have: Option<Node>, content: &Content) -> bool {
    is_file_like(have, content.bytes.len() as u64, content.is_executable)
        && fs::read(file).is_ok_and(|bytes| bytes == content.bytes)
}

/// Those of a draft's files that differ from the disk.
pub(super) fn overlay_of(contents: Overlay, user: &Tree) -> Overlay {
    let differs = |(path, content): &(PathBuf, Option<Content>)| {
        content
            .as_ref()
            .is_none_or(|content| !holds(&user.base().join(path), user.get(path), content))
    };
    contents.into_iter().filter(differs).collect()
}
