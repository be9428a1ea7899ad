//! A compact map of the repository, for the planner.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use cascade_agent::ToolContext;
use cascade_syntax::{Language, Parsed};
use cascade_text::{content_hash, lines};
use cascade_workspace::WorkspacePath;
use parking_lot::Mutex;

const MAP_BYTES: usize = 8 * 1024;
const MAX_FILES: usize = 50_000;
const MAX_PARSED_BYTES: usize = 256 * 1024;
const NAMES_PER_FILE: usize = 12;
const FOLDERS_SHOWN: usize = 40;

/// The top-level names of each file that a map has shown, and the hash of the text that they are from.
#[derive(Default)]
pub struct Outlines(Mutex<HashMap<PathBuf, (String, String)>>);

impl Outlines {
    /// Source files nearest the root come first. Those that do not fit are counted by folder.
    pub(crate) fn map(&self, context: &ToolContext) -> String {
        let Ok(found) = context
            .draft
            .glob("*", &context.draft.root().top(), MAX_FILES, &|| context.is_cancelled())
        else {
            return String::new();
        };
        let mut files = found.items;
        files.sort_by_cached_key(|path| {
            (Language::of(path.name()).is_none(), path.name().matches('/').count())
        });

        let (mut rows, mut room) = (Vec::new(), MAP_BYTES.min(context.brief_bytes / 4));
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for path in &files {
            if room > 0 {
                let row = format!("{path}{}", self.names_in(context, path).unwrap_or_default());
                room = room.saturating_sub(row.len() + 1);
                rows.push(row);
            } else {
                let folder_end =
                    path.name().match_indices('/').take(2).last().map_or(0, |(at, _)| at + 1);
                *counts.entry(&path.name()[..folder_end]).or_default() += 1;
            }
        }
        rows.sort_unstable();
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        rows.extend(
            counts
                .iter()
                .take(FOLDERS_SHOWN)
                .map(|(folder, count)| format!("{folder}… {count} more files")),
        );
        rows.extend(
            (found.has_more || counts.len() > FOLDERS_SHOWN).then(|| "… and more".to_owned()),
        );
        format!("The repository's files, with what they define:\n{}", rows.join("\n"))
    }

    fn names_in(&self, context: &ToolContext, path: &WorkspacePath) -> Option<String> {
        Language::of(path.name())?;
        let text = context.draft.read(path).ok()?.text;
        let hash = (text.len_bytes() <= MAX_PARSED_BYTES).then(|| content_hash(&text))?;
        if let Some((_, names)) = self.0.lock().get(path.real()).filter(|(known, _)| *known == hash)
        {
            return Some(names.clone());
        }
        let items = Parsed::new(path.name(), &Cow::from(&text))?.outline();
        let mut names: Vec<_> = items
            .iter()
            .filter(|item| item.depth == 0)
            .map(|item| lines::clip(&item.name, 40))
            .collect();
        names.dedup();
        if names.len() > NAMES_PER_FILE {
            names.splice(NAMES_PER_FILE.., ["…"]);
        }
        let names = if names.is_empty() { String::new() } else { format!(": {}", names.join(" ")) };
        self.0.lock().insert(path.real().to_owned(), (hash, names.clone()));
        Some(names)
    }
}
