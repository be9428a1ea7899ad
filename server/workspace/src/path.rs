//! One spelling for each file, whatever the editor or the model called it.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::Uri;
use url::Url;

/// As many as Linux follows.
const MAX_LINKS: u8 = 40;

/// A file or folder that a [`Root`](crate::Root) has let through.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspacePath {
    pub(crate) real: Arc<Path>,
    pub(crate) name: Arc<str>,
}

impl WorkspacePath {
    /// Absolute, with links resolved.
    pub fn real(&self) -> &Path {
        &self.real
    }

    /// Relative to the root, with `/`; absolute if it is in a package cache.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// `None` if the URI names no local file.
pub fn path_of_uri(uri: &Uri) -> Option<PathBuf> {
    // Some editors leave these unescaped, and a file's URI has no query or fragment.
    let escaped = uri.0.replace('#', "%23").replace('?', "%3F").replace(' ', "%20");
    Url::parse(&escaped).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// `path` must be absolute.
pub fn uri_of_path(path: &Path) -> Uri {
    let url = Url::from_file_path(path).map(String::from).unwrap_or_default();
    // RFC 3986 keeps brackets out of paths, and strict clients hold to it.
    Uri(url.replace('[', "%5B").replace(']', "%5D"))
}

/// Resolves links and `..`, also in a path whose end does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| resolve_stepwise(path, &mut { MAX_LINKS }))
}

fn resolve_stepwise(path: &Path, links_left: &mut u8) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => real.push(component),
        }
        if let Ok(existing) = dunce::canonicalize(&real) {
            real = existing;
        } else if let Some(target) = real.read_link().ok().filter(|_| *links_left > 0) {
            // A link to nothing still says where a write would go.
            *links_left -= 1;
            real.pop();
            real = resolve_stepwise(&real.join(target), links_left);
        }
    }
    real
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_uri_names_one_path_escaped_or_not() {
        let path = Path::new("/a b/[id]#1?/100%/é漢.rs");
        assert_eq!(path_of_uri(&Uri(format!("file://{}", path.display()))).unwrap(), path);
        assert_eq!(path_of_uri(&uri_of_path(path)).unwrap(), path);
        assert_eq!(path_of_uri(&"file:///c%3A/x".into()), path_of_uri(&"file:///c:/x".into()));
        assert_eq!(path_of_uri(&"git:/a/b.rs".into()), None);
    }
}
