//! What each file or folder is to the shadow.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Root;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    /// What a command changes here flows back into the draft.
    Source,
    /// It comes along, and a command's changes stay in the slot.
    Ignored,
    /// Installed packages. A command's changes go to the session's layer.
    Dependency,
    /// A build's folder, which a slot is given once and then owns.
    Output,
    /// Too large to copy.
    Huge,
    Closed,
}

impl Class {
    /// Whether its files are tracked one by one.
    pub(super) fn is_mirrored(self) -> bool {
        matches!(self, Self::Source | Self::Ignored | Self::Dependency)
    }
}

pub(super) const CACHES: &[&str] =
    &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"];
const DEPENDENCY_CACHES: &[&str] = &[".cache", ".vite", ".vite-temp"];
/// Ignored folders that are known for a build's by their name, or by a file in or beside them.
const OUTPUT_NAMES: &[&str] = &["target", "_build", ".build", ".gradle", ".next"];
const OUTPUT_MARKS: &[&str] = &["CMakeCache.txt", "build.ninja"];
const BUILD_SCRIPTS: &[&str] = &["build.gradle", "build.gradle.kts"];
pub(super) const RULE_FILES: &[&str] = &[".gitignore", crate::rules::IGNORE_FILE];

/// It remembers the rules that it has read, so a change to them calls for a new one.
pub(super) struct Classifier {
    root: Root,
    users: GitIgnores,
    /// For a slot, whose `.gitignore` files are the draft's.
    drafts: Option<GitIgnores>,
}

impl Classifier {
    pub(super) fn new(root: &Root, base: &Path) -> Self {
        let top = root
            .real()
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(root.real());
        let mut excluded = GitignoreBuilder::new(top);
        excluded.add(top.join(".git/info/exclude"));
        let outer = [GitignoreBuilder::new(top).build_global().0]
            .into_iter()
            .chain(excluded.build())
            .map(Arc::new)
            .collect();
        let drafts = (base != root.real()).then(|| GitIgnores::new(base, Vec::new()));
        Self { root: root.afresh(), users: GitIgnores::new(top, outer), drafts }
    }

    /// `path` is the entry itself, in the user's tree or in a slot.
    pub(super) fn classify(
        &mut self,
        path: &Path,
        relative: &Path,
        is_folder: bool,
        parent: Class,
    ) -> Class {
        let name = relative.file_name().unwrap_or_default().to_string_lossy();
        let real = self.root.real().join(relative);
        // Packages ship certificates, such as certifi's, and do not work without them.
        let is_certificate = parent == Class::Dependency
            && !is_folder
            && (name.ends_with(".pem") || name.ends_with(".key"));
        if !is_certificate && self.root.closes(&real, is_folder) {
            return Class::Closed;
        }
        let is_among = |names: &[&str]| is_folder && names.contains(&&*name);
        if parent == Class::Dependency {
            return if is_among(CACHES) || is_among(DEPENDENCY_CACHES) {
                Class::Output
            } else {
                parent
            };
        }
        if is_among(&["node_modules"]) || (is_folder && path.join("pyvenv.cfg").exists()) {
            return Class::Dependency;
        }
        let is_ignored = parent == Class::Ignored
            || self.users.ignore(&real, is_folder)
            || self.drafts.as_mut().is_some_and(|drafts| drafts.ignore(path, is_folder));
        let is_cargos = is_among(&["target"])
            && (path.with_file_name("Cargo.toml").exists() || path.join("CACHEDIR.TAG").exists());
        match is_ignored {
            _ if is_cargos || is_among(CACHES) => Class::Output,
            true if is_among(OUTPUT_NAMES)
                || (is_folder && OUTPUT_MARKS.iter().any(|mark| path.join(mark).exists())) =>
            {
                Class::Output
            }
            true if is_among(&["build"])
                && BUILD_SCRIPTS.iter().any(|script| path.with_file_name(script).exists()) =>
            {
                Class::Output
            }
            true => Class::Ignored,
            false => Class::Source,
        }
    }
}

/// The `.gitignore` files in force in each folder, outermost first.
struct GitIgnores {
    top: PathBuf,
    outer: Vec<Arc<Gitignore>>,
    by_folder: HashMap<PathBuf, Arc<[Arc<Gitignore>]>>,
}

impl GitIgnores {
    fn new(top: &Path, outer: Vec<Arc<Gitignore>>) -> Self {
        Self { top: top.to_owned(), outer, by_folder: HashMap::new() }
    }

    fn ignore(&mut self, path: &Path, is_folder: bool) -> bool {
        let in_force = self.in_force(path.parent().unwrap_or(path));
        in_force
            .iter()
            .rev()
            .map(|rules| rules.matched(path, is_folder))
            .find(|found| !found.is_none())
            .is_some_and(|found| found.is_ignore())
    }

    fn in_force(&mut self, folder: &Path) -> Arc<[Arc<Gitignore>]> {
        if let Some(known) = self.by_folder.get(folder) {
            return known.clone();
        }
        let mut rules = match folder.parent().filter(|_| folder != self.top) {
            Some(parent) => self.in_force(parent).to_vec(),
            None => self.outer.clone(),
        };
        let file = folder.join(".gitignore");
        // A command may have put a FIFO there.
        rules.extend(file.is_file().then(|| Arc::new(Gitignore::new(&file).0)));
        self.by_folder.entry(folder.to_owned()).or_insert(rules.into()).clone()
    }
}
