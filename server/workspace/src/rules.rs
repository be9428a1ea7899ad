//! Which files are closed to agents, and which folders outside the workspace are open to reading.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::disk;
use crate::path::resolve;

pub(crate) const IGNORE_FILE: &str = ".cascadeignore";

/// Whether a file or folder of this name is closed whatever `.cascadeignore` says.
/// Case is ignored, since many file systems ignore it.
fn is_always_closed(name: &str, parent: &str) -> bool {
    let name = name.to_lowercase();
    matches!(name.as_str(), ".git" | ".env" | "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519")
        || (name.starts_with(".env.") && name != ".env.example")
        || name.ends_with(".pem")
        || name.ends_with(".key")
        || (parent.eq_ignore_ascii_case(".cascade")
            && matches!(name.as_str(), "config.json" | "keystore.enc" | "memory.db"))
}

/// Each folder's `.cascadeignore`, read when first needed.
#[derive(Debug, Default)]
pub(crate) struct Rules {
    by_folder: Mutex<HashMap<PathBuf, Option<Arc<Gitignore>>>>,
}

impl Rules {
    /// As in git, nothing inside a closed folder can be opened again.
    pub(crate) fn closes(&self, base: &Path, relative: &Path, is_folder: bool) -> bool {
        let mut in_force: Vec<Arc<Gitignore>> = Vec::new();
        let mut path = base.to_owned();
        let mut parts = relative.iter().peekable();
        while let Some(part) = parts.next() {
            if is_always_closed(
                &part.to_string_lossy(),
                &path.file_name().unwrap_or_default().to_string_lossy(),
            ) {
                return true;
            }
            in_force.extend(self.of_folder(&path));
            path.push(part);
            let is_folder = is_folder || parts.peek().is_some();
            let nearest = in_force
                .iter()
                .rev()
                .map(|rules| rules.matched(&path, is_folder))
                .find(|found| !found.is_none());
            if nearest.is_some_and(|found| found.is_ignore()) {
                return true;
            }
        }
        false
    }

    fn of_folder(&self, folder: &Path) -> Option<Arc<Gitignore>> {
        if let Some(known) = self.by_folder.lock().get(folder) {
            return known.clone();
        }
        let rules = load(folder).map(Arc::new);
        self.by_folder.lock().insert(folder.to_owned(), rules.clone());
        rules
    }
}

fn load(folder: &Path) -> Option<Gitignore> {
    let file = folder.join(IGNORE_FILE);
    // Rules that cannot be read may have closed anything.
    let text = disk::read_text(&file).unwrap_or_else(|_| file.exists().then(|| "*".to_owned()))?;
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(true).ok()?;
    for line in text.lines() {
        if let Err(error) = builder.add_line(None, line) {
            tracing::warn!("{}: {error}", file.display());
        }
    }
    builder.build().ok()
}

/// Where package managers keep the source of dependencies: a variable that moves the folder, its
/// place in the home folder otherwise, and the part of it that holds source and no credentials.
const PACKAGE_CACHES: &[(Option<&str>, &str, &str)] = &[
    (Some("CARGO_HOME"), ".cargo", "registry/src"),
    (Some("CARGO_HOME"), ".cargo", "git/checkouts"),
    (Some("RUSTUP_HOME"), ".rustup", "toolchains"),
    (Some("GOPATH"), "go", "pkg/mod"),
    (Some("GOMODCACHE"), "go/pkg/mod", ""),
    (Some("GRADLE_USER_HOME"), ".gradle", "caches/modules-2"),
    (Some("VIRTUAL_ENV"), ".local", "lib"),
    (Some("PYENV_ROOT"), ".pyenv", "versions"),
    (None, ".m2", "repository"),
    (None, ".cache/pypoetry", "virtualenvs"),
    (None, ".local/share/pnpm", "store"),
];

pub(crate) fn package_cache_of(real: &Path) -> Option<&'static Path> {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let folder = |(variable, in_home, part): &(Option<&str>, &str, &str)| {
            let moved = variable.and_then(env::var_os).map(PathBuf::from);
            let base = moved
                .or_else(|| Some(env::home_dir()?.join(in_home)))
                .filter(|base| base.is_absolute())?;
            Some(resolve(&base.join(part)))
        };
        PACKAGE_CACHES.iter().filter_map(folder).collect()
    });
    FOLDERS.iter().map(PathBuf::as_path).find(|folder| real.starts_with(folder))
}
