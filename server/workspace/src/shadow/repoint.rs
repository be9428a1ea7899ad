//! Where a slot cannot stand at the project's own path, what names that path must name the slot's,
//! or a test would import the user's code and not the draft.

use std::path::{Path, PathBuf};

use super::classify::Class;
use super::files::Kind;
use super::tree::Node;

const MAX_BYTES: u64 = 1024 * 1024;

pub(super) struct Repoint<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

impl Repoint<'_> {
    pub(super) fn link(&self, target: PathBuf) -> PathBuf {
        target.strip_prefix(self.from).map_or(target.clone(), |inner| self.to.join(inner))
    }

    pub(super) fn text(&self, text: &str) -> String {
        let (from, to) = (self.from.to_string_lossy(), self.to.to_string_lossy());
        // `/work/app2` is not within `/work/app`.
        let mut pieces = text.split(&*from);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, piece| {
            done + if piece.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c)) {
                &from
            } else {
                &to
            } + piece
        })
    }

    /// The file's new content, if it is an editable install's pointer or an installed script and needs one.
    pub(super) fn file(&self, path: &Path, node: &Node) -> Option<Vec<u8>> {
        let name = path.file_name()?.to_str()?;
        let is_pointer = [".pth", ".egg-link"].iter().any(|end| name.ends_with(end))
            || name.contains("editable");
        let is_script = ["bin", ".bin", "Scripts"]
            .iter()
            .any(|folder| path.parent().is_some_and(|parent| parent.ends_with(folder)));
        let is_candidate = self.from != self.to
            && node.kind == Kind::File
            && node.class == Class::Dependency
            && node.bytes <= MAX_BYTES;
        let text = (is_candidate && (is_pointer || is_script))
            .then(|| std::fs::read_to_string(path).ok())??;
        Some(self.text(&text)).filter(|repointed| *repointed != text).map(String::into_bytes)
    }
}
