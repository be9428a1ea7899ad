//! What a session's commands have installed. It lies over the user's dependency folders in
//! whichever slot the session is given, and dropping it undoes the install.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::classify::Class;
use super::files::{self, Kind, Stamp};
use super::repoint::Repoint;
use super::tree::Node;
use crate::disk;
use crate::sandbox::environment::{has_token, tool_home};

const FILES: &str = "files";
/// Has an empty file for each path that was removed, under the hash of that path and with it inside.
const REMOVED: &str = "removed";

/// Package managers that keep packages in the home folder: the program, the variable that moves its
/// folder, the folder, and the parts of it to start from.
const CACHES: &[(&str, &str, &str, &[&str])] = &[
    (
        "cargo",
        "CARGO_HOME",
        ".cargo",
        &["registry/index", "registry/cache", "git/db", "config.toml"],
    ),
    ("go", "GOMODCACHE", "go/pkg/mod", &["cache/download"]),
    ("gradle", "GRADLE_USER_HOME", ".gradle", &["caches/modules-2", "wrapper"]),
];
const MAX_CLONE_BYTES: u64 = 4 << 30;

/// The layer as it was when it was read.
#[derive(Default)]
pub(super) struct Layer {
    folder: PathBuf,
    entries: BTreeMap<PathBuf, Option<Node>>,
}

impl Layer {
    pub(super) fn read(folder: &Path) -> Self {
        let removed = files::walk(&folder.join(REMOVED))
            .filter_map(|(mark, _)| Some((PathBuf::from(fs::read_to_string(mark).ok()?), None)));
        let base = folder.join(FILES);
        let present = files::walk(&base).skip(1).filter_map(|(file, metadata)| {
            let node = Node {
                kind: Kind::of(&metadata)?,
                class: Class::Dependency,
                stamp: Stamp::of(&metadata),
                bytes: metadata.len(),
                is_executable: disk::is_executable(&metadata),
            };
            Some((file.strip_prefix(&base).ok()?.to_owned(), Some(node)))
        });
        Self { folder: folder.to_owned(), entries: removed.chain(present).collect() }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.entries.keys().cloned()
    }

    /// `Some(None)` is a path that the session has removed.
    pub(super) fn get(&self, path: &Path) -> Option<Option<(PathBuf, Node)>> {
        self.entries
            .get(path)
            .map(|node| node.map(|node| (self.folder.join(FILES).join(path), node)))
    }

    /// Keeps what a command left at `path` in a slot, which is `node` or nothing. `repoint` leads back to the project's path.
    pub(super) fn keep(
        folder: &Path,
        tree: &Path,
        path: &Path,
        node: Option<Node>,
        repoint: &Repoint<'_>,
    ) -> io::Result<()> {
        let (base, marks, source) = (folder.join(FILES), folder.join(REMOVED), tree.join(path));
        [&base, &marks].into_iter().try_for_each(fs::create_dir_all)?;
        let mark = marks.join(blake3::hash(path.as_os_str().as_encoded_bytes()).to_string());
        let Some(node) = node else {
            let is_kept = path.ancestors().skip(1).all(|folder| !base.join(folder).is_symlink());
            is_kept.then(|| files::remove(&base.join(path))).transpose()?;
            return fs::write(mark, path.as_os_str().as_encoded_bytes());
        };
        files::remove(&mark)?;
        match node.kind {
            Kind::Folder => files::make_folder(&base, path),
            Kind::Link => {
                files::link(&repoint.link(source.read_link()?), &files::clear(&base, path)?)
            }
            Kind::File => {
                let kept = files::clear(&base, path)?;
                files::copy(&source, &kept, true)?;
                repoint.file(&source, &node).map_or(Ok(()), |bytes| fs::write(kept, bytes))
            }
        }
    }

    /// The session's own package caches, each with its variable. The user's are read-only, so one is
    /// cloned when `networked`, a command that may download, names its program.
    pub(super) fn package_caches(
        folder: &Path,
        networked: Option<&str>,
    ) -> io::Result<Vec<(&'static str, PathBuf)>> {
        let mut caches = Vec::new();
        for (program, variable, in_home, parts) in CACHES {
            let cache = folder.join(program);
            if !cache.exists()
                && networked.is_some_and(|command| {
                    command
                        .split(|c: char| !c.is_alphanumeric())
                        .any(|word| word.trim_end_matches('w') == *program)
                })
            {
                fs::create_dir_all(&cache)?;
                for (part, users) in parts
                    .iter()
                    .filter_map(|part| Some((part, tool_home(variable, in_home)?.join(part))))
                {
                    (files::size(&users, MAX_CLONE_BYTES) <= MAX_CLONE_BYTES)
                        .then(|| files::copy_folder(&users, &cache.join(part), has_token))
                        .transpose()?;
                }
            }
            caches.extend(cache.exists().then_some((*variable, cache)));
        }
        Ok(caches)
    }
}
