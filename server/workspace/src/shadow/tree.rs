//! What is in a folder, the user's or a slot's, and what has changed there since when.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::classify::{Class, Classifier, RULE_FILES};
use super::files::{self, Kind, Stamp};
use super::watcher::Watcher;
use crate::{Root, disk};

/// An ignored file, or an ignored folder in all, that is larger than this stays behind.
const HUGE_FILE_BYTES: u64 = 256 << 20;
const HUGE_FOLDER_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Node {
    pub kind: Kind,
    pub class: Class,
    pub stamp: Stamp,
    pub bytes: u64,
    pub is_executable: bool,
}

struct Folder {
    class: Class,
    entries: HashMap<OsString, Node>,
}

/// Counts the refreshes that found something.
pub(super) type Generation = u64;

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// The folder, and any new ones in it.
    One,
    All,
    /// As `All`, since the rules have changed.
    Reclassify,
}

/// Paths are relative to its base.
pub(super) struct Tree {
    base: PathBuf,
    root: Arc<Root>,
    classifier: Classifier,
    /// The rule files above the root, which no watch covers.
    outer_rules: Vec<Option<Stamp>>,
    folders: HashMap<PathBuf, Folder>,
    watcher: Option<Watcher>,
    pub generation: Generation,
    /// When each path last changed after the first scan, and its class then.
    changes: HashMap<PathBuf, (Generation, Class)>,
    /// Folders that are not looked into.
    pub unmirrored: HashMap<PathBuf, Class>,
    found: Vec<(PathBuf, Class)>,
}

impl Tree {
    pub(super) fn scan(root: Arc<Root>, base: &Path) -> Self {
        let mut tree = Self {
            base: base.to_owned(),
            classifier: Classifier::new(&root, base),
            outer_rules: outer_rules(&root),
            root,
            folders: HashMap::new(),
            watcher: Watcher::new(),
            generation: 0,
            changes: HashMap::new(),
            unmirrored: HashMap::new(),
            found: Vec::new(),
        };
        tree.look_into(Path::new(""), Class::Source, Depth::All);
        tree.found = Vec::new();
        tree
    }

    pub(super) fn base(&self) -> &Path {
        &self.base
    }

    pub(super) fn get(&self, path: &Path) -> Option<Node> {
        self.folders.get(path.parent()?)?.entries.get(path.file_name()?).copied()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(|(folder, Folder { entries, .. })| {
            entries.keys().map(|name| folder.join(name))
        })
    }

    pub(super) fn changed_since(
        &self,
        generation: Generation,
    ) -> impl Iterator<Item = (&Path, Class)> {
        let recent = (generation < self.generation).then_some(&self.changes).into_iter().flatten();
        recent
            .filter(move |(_, (at, _))| *at > generation)
            .map(|(path, (_, class))| (path.as_path(), *class))
    }

    pub(super) fn refresh(&mut self) {
        match self.watcher.as_mut().and_then(Watcher::changed_folders) {
            // Parents come first, so a folder that has gone is no longer known when its turn comes.
            Some(changed) => {
                for folder in changed {
                    if let Some(class) = self.folders.get(&folder).map(|known| known.class) {
                        self.look_into(&folder, class, Depth::One);
                    }
                }
            }
            None => self.look_into(Path::new(""), Class::Source, Depth::All),
        }
        self.conclude();
    }

    /// Scans everything. False if that shows a change that the watcher has missed, after which it is not used again.
    pub(super) fn audit(&mut self) -> bool {
        if self.watcher.is_none() {
            return true;
        }
        self.refresh();
        self.look_into(Path::new(""), Class::Source, Depth::All);
        // What changed during the scan has an event by now.
        let reported = self.watcher.as_mut().and_then(Watcher::changed_folders);
        let is_missed = |path: &Path| {
            reported.as_ref().is_some_and(|reported| {
                !path.ancestors().skip(1).any(|folder| reported.contains(folder))
            })
        };
        let is_sound = !self.found.iter().any(|(path, _)| is_missed(path));
        if reported.is_none_or(|reported| !reported.is_empty()) {
            self.look_into(Path::new(""), Class::Source, Depth::All);
        }
        self.watcher.take_if(|_| !is_sound);
        self.conclude();
        is_sound
    }

    fn conclude(&mut self) {
        let outer_rules = outer_rules(&self.root);
        if outer_rules != self.outer_rules
            || self.found.iter().any(|(path, _)| RULE_FILES.iter().any(|name| path.ends_with(name)))
        {
            (self.classifier, self.outer_rules) =
                (Classifier::new(&self.root, &self.base), outer_rules);
            self.look_into(Path::new(""), Class::Source, Depth::Reclassify);
        }
        self.generation += u64::from(!self.found.is_empty());
        self.changes
            .extend(self.found.drain(..).map(|(path, class)| (path, (self.generation, class))));
    }

    fn look_into(&mut self, relative: &Path, class: Class, depth: Depth) {
        let folder = self.base.join(relative);
        // Watched before it is read, so that nothing falls between the two.
        self.watcher.take_if(|watcher| !watcher.watch(&folder, relative));
        let mut before =
            self.folders.remove(relative).map(|known| known.entries).unwrap_or_default();
        let mut entries = HashMap::with_capacity(before.len());
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Some((metadata, kind)) = entry
                .metadata()
                .ok()
                .and_then(|metadata| Kind::of(&metadata).map(|kind| (metadata, kind)))
            else {
                continue;
            };
            let name = entry.file_name();
            let known = before.remove(&name);
            let mut node = Node {
                kind,
                class,
                stamp: Stamp::of(&metadata),
                bytes: metadata.len(),
                is_executable: disk::is_executable(&metadata),
            };
            if let Some(known) = known.filter(|known| {
                kind != Kind::Folder && known.stamp == node.stamp && depth != Depth::Reclassify
            }) {
                entries.insert(name, known);
                continue;
            }
            let path = relative.join(&name);
            node.class = self.class_of(&path, &node, class, known);
            node.bytes = if kind == Kind::Folder { 0 } else { node.bytes };
            if known != Some(node) {
                known.inspect(|known| self.forget(&path, known));
                self.found.push((path.clone(), node.class));
            }
            if kind == Kind::Folder && !node.class.is_mirrored() {
                self.unmirrored.insert(path, node.class);
            } else if kind == Kind::Folder && (depth != Depth::One || known != Some(node)) {
                self.look_into(
                    &path,
                    node.class,
                    if depth == Depth::One { Depth::All } else { depth },
                );
            }
            entries.insert(name, node);
        }
        before.into_iter().for_each(|(name, gone)| self.forget(&relative.join(name), &gone));
        self.folders.insert(relative.to_owned(), Folder { class, entries });
    }

    fn class_of(
        &mut self,
        relative: &Path,
        node: &Node,
        parent: Class,
        known: Option<Node>,
    ) -> Class {
        let path = self.base.join(relative);
        let class = self.classifier.classify(&path, relative, node.kind == Kind::Folder, parent);
        let is_huge = || match (node.kind, known) {
            (Kind::Folder, Some(known)) if known.class != Class::Source => {
                known.class == Class::Huge
            }
            (Kind::Folder, _) => {
                parent == Class::Source && files::size(&path, HUGE_FOLDER_BYTES) > HUGE_FOLDER_BYTES
            }
            _ => class == Class::Ignored && node.bytes > HUGE_FILE_BYTES,
        };
        if matches!(class, Class::Ignored | Class::Dependency)
            && self.base == self.root.real()
            && is_huge()
        {
            Class::Huge
        } else {
            class
        }
    }

    fn forget(&mut self, path: &Path, node: &Node) {
        self.found.push((path.to_owned(), node.class));
        self.unmirrored.remove(path);
        for (name, inner) in self.folders.remove(path).into_iter().flat_map(|folder| folder.entries)
        {
            self.forget(&path.join(name), &inner);
        }
    }
}

fn outer_rules(root: &Root) -> Vec<Option<Stamp>> {
    let files = root
        .real()
        .ancestors()
        .skip(1)
        .flat_map(|folder| RULE_FILES.iter().map(|name| folder.join(name)));
    files.map(|file| file.metadata().ok().as_ref().map(Stamp::of)).collect()
}
