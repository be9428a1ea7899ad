//! The text that a check ran on, to tell later whether its result still speaks for the present one.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use cascade_text::Rope;

use super::Shadow;
use super::classify::Class;
use super::files::Kind;
use super::tree::Generation;

#[derive(Clone)]
pub struct Tested {
    /// The files that came from the draft and not from the disk.
    pub(crate) texts: Arc<HashMap<Arc<Path>, Option<Rope>>>,
    pub(super) shadow: Arc<Shadow>,
    pub(super) generation: Generation,
}

impl Tested {
    /// Whether any other source file has changed since.
    pub(crate) fn is_overtaken_on_disk(&self) -> bool {
        let user = self.shadow.user();
        let is_file = |path: &Path| user.get(path).is_none_or(|node| node.kind != Kind::Folder);
        user.changed_since(self.generation).any(|(path, class)| {
            class == Class::Source
                && is_file(path)
                && !self.texts.contains_key(&*user.base().join(path))
        })
    }
}
