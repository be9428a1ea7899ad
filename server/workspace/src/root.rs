//! A run's folder, and the check that every path goes through.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use gen_lsp_types::Uri;

use crate::FileError;
use crate::path::{WorkspacePath, resolve, uri_of_path};
use crate::rules::{self, Rules};

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A move or a delete, which is about the name and not about what a link points to.
    Remove,
}

#[derive(Debug)]
pub struct Root {
    /// As the editor spells it, so that URIs made from it are ones that the editor knows.
    spelled: PathBuf,
    real: PathBuf,
    /// Cascade's own config and state, should they lie in this folder.
    private: Vec<PathBuf>,
    rules: Rules,
}

impl Root {
    pub fn new(folder: &Path, private: &[PathBuf]) -> Self {
        let private = private.iter().map(|path| resolve(path)).collect();
        Self { spelled: folder.to_owned(), real: resolve(folder), private, rules: Rules::default() }
    }

    /// The same root, with its rules yet to be read.
    pub(crate) fn afresh(&self) -> Self {
        Self::new(&self.spelled, &self.private)
    }

    pub(crate) fn private(&self) -> &[PathBuf] {
        &self.private
    }

    pub fn real(&self) -> &Path {
        &self.real
    }

    /// Resolves `path`, which may be relative to the root, and checks that agents may use it.
    pub fn locate(
        &self,
        path: impl AsRef<Path>,
        access: Access,
    ) -> Result<WorkspacePath, FileError> {
        let path = path.as_ref();
        let shown = path.to_string_lossy().into_owned();
        if shown.is_empty() || shown.len() > MAX_PATH_BYTES || shown.contains('\0') {
            return Err(FileError::BadPath);
        }
        let spelled = self.real.join(path.strip_prefix(&self.spelled).unwrap_or(path));
        let real = resolve(&spelled);
        let is_reachable = real.starts_with(&self.real)
            || (access == Access::Read && rules::package_cache_of(&real).is_some());
        if !is_reachable {
            return Err(FileError::Outside(shown));
        }

        // A link with a closed name is closed too, wherever it leads.
        let is_plain = spelled.starts_with(&self.real)
            && !spelled.components().any(|part| part == Component::ParentDir);
        let is_folder = real.is_dir();
        let changes_rules = access != Access::Read
            && real.file_name().is_some_and(|name| name.eq_ignore_ascii_case(rules::IGNORE_FILE));
        if changes_rules
            || self.closes(&real, is_folder)
            || (is_plain && spelled != real && self.closes(&spelled, is_folder))
        {
            return Err(FileError::Protected(shown));
        }
        if access == Access::Remove && spelled.is_symlink() {
            return Err(FileError::Link(shown));
        }
        Ok(self.name(&real))
    }

    /// A broken `.cascadeignore` closes its whole folder. This says why, if that would be everything.
    pub fn check_rules(&self) -> Result<(), FileError> {
        self.real
            .ancestors()
            .try_for_each(|folder| rules::load(folder).map(drop))
            .map_err(FileError::BadRules)
    }

    pub fn top(&self) -> WorkspacePath {
        self.name(&self.real)
    }

    pub(crate) fn closes(&self, path: &Path, is_folder: bool) -> bool {
        let base = if path.starts_with(&self.real) {
            Some(self.real.as_path())
        } else {
            rules::package_cache_of(path)
        };
        let Some(base) = base else { return true };
        let is_private =
            |private: &PathBuf| path.starts_with(private) && !self.real.starts_with(private);
        self.private.iter().any(is_private) || self.rules.closes(base, path, is_folder)
    }

    /// For a path that is already resolved and checked.
    pub(crate) fn name(&self, real: &Path) -> WorkspacePath {
        let name = real
            .strip_prefix(&self.real)
            .unwrap_or(real)
            .to_string_lossy()
            .replace(MAIN_SEPARATOR, "/");
        WorkspacePath {
            real: real.into(),
            name: if name.is_empty() { ".".into() } else { name.into() },
        }
    }

    pub(crate) fn uri(&self, path: &WorkspacePath) -> Uri {
        uri_of_path(&self.spelled.join(path.real.strip_prefix(&self.real).unwrap_or(&path.real)))
    }
}
