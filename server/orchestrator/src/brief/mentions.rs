//! What a prompt names: `@file`, `@folder`, `@file:10-20`, `@symbol`, and paths written plainly.

use std::ops::Range;

use cascade_workspace::{Access, FileError, WorkspacePath};

use super::attachments::Attachments;

/// Each costs a look at the disk, and a pasted log can have thousands.
const MAX_CANDIDATES: usize = 100;

/// Each of these costs a search of the workspace.
const MAX_SEARCHES: usize = 8;
const MAX_DEFINITIONS: usize = 3;

#[derive(Debug, PartialEq)]
struct Mention<'a> {
    name: &'a str,
    /// From 0.
    lines: Option<Range<usize>>,
    /// It has an `@`, so the user surely means something by it.
    is_explicit: bool,
}

fn parse(prompt: &str) -> impl Iterator<Item = Mention<'_>> {
    // Quotes hold a name with spaces together. Their words are looked at as well.
    let quoted = ['"', '`', '\''].into_iter().flat_map(move |quote| {
        let pieces: Vec<_> = prompt.split(quote).collect();
        let inner = (1..pieces.len().saturating_sub(1))
            .step_by(2)
            .filter(|index| pieces[*index].contains(' '))
            .collect::<Vec<_>>();
        inner.into_iter().map(move |index| mention(pieces[index], pieces[index - 1].ends_with('@')))
    });
    let is_gap = |c: char| c.is_whitespace() || "，。：；、？！“”（）".contains(c);
    let words = prompt
        .split(is_gap)
        .filter(|word| !word.starts_with("@\"") || word[2..].contains('"'))
        .map(|word| {
            let word = word.trim_start_matches(['(', '<', '"', '`', '\'', '*']);
            let name = word
                .trim_start_matches(['@', '"', '`', '\''])
                .trim_end_matches(|c| ".,;:!?)>\"`'*".contains(c));
            mention(name.strip_suffix("'s").unwrap_or(name), word.starts_with('@'))
        });
    let looks_like_path = |name: &str| {
        name.contains(['.', '/', '\\'])
            || name.ends_with("file")
            || name.chars().all(|c| c.is_ascii_uppercase())
    };
    let (mut explicit, mut plain) = (0..MAX_CANDIDATES, 0..MAX_CANDIDATES);
    words.chain(quoted).filter(move |mention| match mention.is_explicit {
        _ if mention.name.is_empty() => false,
        true => explicit.next().is_some(),
        false => looks_like_path(mention.name) && plain.next().is_some(),
    })
}

fn mention(text: &str, is_explicit: bool) -> Mention<'_> {
    let located = || {
        let (name, place) = text.split_once(':')?;
        let place = place.split(':').next()?;
        let (first, last) = place.split_once('-').unwrap_or((place, place));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        Some((name, first.min(last).saturating_sub(1)..first.max(last).max(1)))
    };
    match located() {
        // A plain `file:12`, as in an error message, wants the file and not just that line.
        Some((name, lines)) => Mention { name, lines: is_explicit.then_some(lines), is_explicit },
        None => Mention { name: text, lines: None, is_explicit },
    }
}

/// The words of `prompt` that may be paths.
pub fn named_paths(prompt: &str) -> impl Iterator<Item = &str> {
    parse(prompt).map(|mention| mention.name)
}

pub(super) fn attach(attachments: &mut Attachments<'_>, prompt: &str) {
    let draft = &attachments.context.draft;
    let mut searches = 0..MAX_SEARCHES;
    for mention in parse(prompt) {
        let found = draft
            .root()
            .locate(mention.name, Access::Read)
            .and_then(|path| Ok(draft.find(&path)?.map(|_| path)));
        match found {
            Ok(Some(path)) => attachments.add_file(&path, mention.lines),
            Ok(None) => match open_file_called(attachments, mention.name) {
                Some(path) => attachments.add_file(&path, mention.lines),
                None if mention.is_explicit && searches.next().is_some() => {
                    search(attachments, mention)
                }
                None => {}
            },
            Err(_) if !mention.is_explicit => {}
            Err(FileError::Folder(_)) => draft
                .root()
                .locate(mention.name, Access::Read)
                .iter()
                .for_each(|folder| attachments.add(folder, None)),
            Err(error) => attachments.note(&error.to_string()),
        }
    }
}

/// People name an open file by the end of its path, as its tab does.
fn open_file_called(attachments: &Attachments<'_>, name: &str) -> Option<WorkspacePath> {
    let draft = &attachments.context.draft;
    let mut matching = draft
        .snapshot()
        .open_files()
        .filter(|path| path.ends_with(name))
        .filter_map(|path| draft.root().locate(path, Access::Read).ok());
    matching.next().filter(|path| matching.next().is_none() && draft.read(path).is_ok())
}

/// `@name` is no path from the root: it may be the end of one, or a symbol.
fn search(attachments: &mut Attachments<'_>, Mention { name, lines, .. }: Mention<'_>) {
    let (context, top) = (attachments.context, attachments.context.draft.root().top());
    let files = name.contains(['.', '/']).then(|| {
        context
            .draft
            .glob(&format!("**/{}", globset::escape(name)), &top, 10, &|| context.is_cancelled())
            .ok()
    });
    match &files.flatten().map(|found| found.items).unwrap_or_default()[..] {
        [] => {}
        [path] => return attachments.add_file(path, lines),
        several => {
            let names: Vec<_> = several.iter().map(WorkspacePath::name).collect();
            return attachments.note(&format!(
                "@{name} could be any of {}. Give more of its path.",
                names.join(", ")
            ));
        }
    }
    let is_file_name = name.contains('/') || cascade_syntax::Language::of(name).is_some();
    let definitions = if is_file_name {
        Vec::new()
    } else {
        cascade_tools::definitions(context, name, &top).unwrap_or_default()
    };
    // Pasted code is full of decorators, so only a miss that looks like a file is worth a word.
    if definitions.is_empty() && is_file_name {
        attachments.note(&format!("no file is called {name}."));
    }
    for (path, lines) in definitions.into_iter().take(MAX_DEFINITIONS) {
        attachments.add_file(&path, Some(lines));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_found_amid_punctuation() {
        let found: Vec<_> = parse("Fix (`src/a.py`), see @b.rs:10-20, @area; mail x@y and c.py:7:1. Then @\"my notes.md\", Makefile，请看 d.py。")
            .map(|mention| (mention.name, mention.lines, mention.is_explicit))
            .collect();
        let expected = [
            ("src/a.py", None, false),
            ("b.rs", Some(9..20), true),
            ("area", None, true),
            ("c.py", None, false),
            ("notes.md", None, false),
            ("Makefile", None, false),
            ("d.py", None, false),
            ("my notes.md", None, true),
        ];
        assert_eq!(found, expected);
    }
}
