//! Which files are closed to agents, and which folders outside the workspace are open to reading.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cascade_text::lines;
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

/// A folder's rules, if it has any, or what is wrong with them.
type Loaded = Result<Option<Arc<Gitignore>>, String>;

/// Each folder's `.cascadeignore`, read when first needed.
#[derive(Debug, Default)]
pub(crate) struct Rules {
    by_folder: Mutex<HashMap<PathBuf, Loaded>>,
}

impl Rules {
    /// Rules above `base` count too. As in git, nothing inside a closed folder can be opened again.
    pub(crate) fn closes(&self, base: &Path, target: &Path, is_folder: bool) -> bool {
        let mut in_force: Vec<Arc<Gitignore>> = Vec::new();
        let mut paths: Vec<_> = target.ancestors().collect();
        paths.reverse();
        for pair in paths.windows(2) {
            let (folder, path) = (pair[0], pair[1]);
            let [parent, name] =
                [folder, path].map(|path| path.file_name().unwrap_or_default().to_string_lossy());
            // Rules that cannot be read may have closed anything.
            let Ok(rules) = self.of_folder(folder) else { return true };
            in_force.extend(rules);
            let nearest = in_force
                .iter()
                .rev()
                .map(|rules| rules.matched(path, is_folder || path != target))
                .find(|found| !found.is_none());
            if nearest.is_some_and(|found| found.is_ignore())
                || (folder.starts_with(base) && is_always_closed(&name, &parent))
            {
                return true;
            }
        }
        false
    }

    pub(crate) fn of_folder(&self, folder: &Path) -> Loaded {
        if let Some(known) = self.by_folder.lock().get(folder) {
            return known.clone();
        }
        let loaded = load(folder);
        self.by_folder.lock().insert(folder.to_owned(), loaded.clone());
        loaded
    }
}

fn load(folder: &Path) -> Loaded {
    let file = folder.join(IGNORE_FILE);
    let name = file.display().to_string();
    let text = match disk::read(&file, &name) {
        Ok(Some(read)) => read.text.to_string(),
        Err(error) if file.exists() => return Err(error.to_string()),
        _ => return Ok(None),
    };
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(true).map_err(|error| error.to_string())?;
    for (number, line) in (1..).zip(lines::split(&text).map(lines::body)) {
        if line.contains(char::REPLACEMENT_CHARACTER) && !line.starts_with('#') {
            return Err(format!("{name}, line {number} is not UTF-8. Save the file as UTF-8."));
        }
        builder
            .add_line(None, line)
            .map_err(|error| format!("{name}, line {number}: {error}. Correct the pattern."))?;
    }
    builder.build().map(|rules| Some(Arc::new(rules))).map_err(|error| format!("{name}: {error}"))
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
