//! Which files are closed to agents, and which folders outside the workspace are open to reading.

use std::collections::HashMap;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cascade_text::lines;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::disk;
use crate::path::resolve;
use crate::sandbox::environment::tool_home;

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
    /// The rules in force in each folder, outermost first, or `None` if the folder is closed.
    by_folder: Mutex<HashMap<PathBuf, Option<InForce>>>,
}

type InForce = Arc<[Arc<Gitignore>]>;

impl Rules {
    /// Rules above `base` count too. As in git, nothing inside a closed folder can be opened again.
    pub(crate) fn closes(&self, base: &Path, path: &Path, is_folder: bool) -> bool {
        let Some(folder) = path.parent() else { return false };
        let Some(in_force) = self.in_force(base, folder) else { return true };
        let [parent, name] =
            [folder, path].map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        let nearest = in_force
            .iter()
            .rev()
            .map(|rules| rules.matched(path, is_folder))
            .find(|found| !found.is_none());
        nearest.is_some_and(|found| found.is_ignore())
            || (is_always_closed(&name, &parent) && folder.starts_with(base))
    }

    fn in_force(&self, base: &Path, folder: &Path) -> Option<InForce> {
        // From the top down, so that a deep path does not recurse deeply.
        let unknown: Vec<_> = folder
            .ancestors()
            .take_while(|folder| !self.by_folder.lock().contains_key(*folder))
            .collect();
        for folder in unknown.into_iter().rev() {
            let outer = folder
                .parent()
                .map_or(Some(InForce::default()), |parent| self.in_force(base, parent));
            // Rules that cannot be read may have closed anything.
            let in_force = outer
                .filter(|_| !self.closes(base, folder, true))
                .and_then(|outer| Some(outer.iter().cloned().chain(load(folder).ok()?).collect()));
            self.by_folder.lock().insert(folder.to_owned(), in_force);
        }
        self.by_folder.lock().get(folder).cloned().flatten()
    }
}

pub(crate) fn load(folder: &Path) -> Loaded {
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
const PACKAGE_CACHES: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "registry/src"),
    ("CARGO_HOME", ".cargo", "git/checkouts"),
    ("RUSTUP_HOME", ".rustup", "toolchains"),
    ("GOPATH", "go", "pkg/mod"),
    ("GOMODCACHE", "go/pkg/mod", ""),
    ("GRADLE_USER_HOME", ".gradle", "caches/modules-2"),
    ("VIRTUAL_ENV", ".local", "lib"),
    ("PYENV_ROOT", ".pyenv", "versions"),
    ("", ".m2", "repository"),
    ("", ".cache/pypoetry", "virtualenvs"),
    ("", ".local/share/pnpm", "store"),
];

pub(crate) fn package_cache_of(real: &Path) -> Option<&'static Path> {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        PACKAGE_CACHES
            .iter()
            .filter_map(|(variable, in_home, part)| {
                Some(resolve(&tool_home(variable, in_home)?.join(part)))
            })
            .collect()
    });
    FOLDERS.iter().map(PathBuf::as_path).find(|folder| real.starts_with(folder))
}
