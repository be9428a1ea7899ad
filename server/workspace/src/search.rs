//! Finding files and lines in a draft. `.gitignore` filters what is searched; closed files never show.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use cascade_text::Rope;
use globset::GlobBuilder;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::disk::MAX_FILE_BYTES;
use crate::{Draft, FileError, WorkspacePath};

/// Of a longer matching line, only this much around the match is kept.
const LINE_BYTES: usize = 400;

/// Asked between files; true ends the search early.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

#[derive(Debug)]
pub struct Found<T> {
    /// Sorted by path.
    pub items: Vec<T>,
    /// The search stopped at its limit.
    pub has_more: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub path: WorkspacePath,
    /// Counted from 1.
    pub line: u64,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(
        "the pattern is not a valid regular expression. Escape ( [ {{ with a backslash to match them. {0}"
    )]
    Regex(#[from] grep_regex::Error),
    #[error("the pattern is not a valid glob: {0}")]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    File(#[from] FileError),
}

impl Draft {
    pub fn grep(
        &self,
        pattern: &str,
        within: &WorkspacePath,
        limit: usize,
        stop: Stop<'_>,
    ) -> Result<Found<Match>, SearchError> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(pattern)?;
        self.search_lines(&matcher, within, limit, limit + 1, stop)
    }

    /// The files that have `word` in them as a whole word.
    pub fn files_with_word(
        &self,
        word: &str,
        within: &WorkspacePath,
        limit: usize,
        stop: Stop<'_>,
    ) -> Result<Found<WorkspacePath>, SearchError> {
        let matcher = RegexMatcherBuilder::new().fixed_strings(true).word(true).build(word)?;
        let found = self.search_lines(&matcher, within, limit, 1, stop)?;
        Ok(Found {
            items: found.items.into_iter().map(|found| found.path).collect(),
            has_more: found.has_more,
        })
    }

    /// A pattern with no `/` matches a file's name at any depth.
    pub fn glob(
        &self,
        pattern: &str,
        within: &WorkspacePath,
        limit: usize,
        stop: Stop<'_>,
    ) -> Result<Found<WorkspacePath>, SearchError> {
        let pattern = if pattern.contains('/') {
            pattern.trim_start_matches("./").to_owned()
        } else {
            format!("**/{pattern}")
        };
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher();
        let matches = |path: &Path| {
            let mut spellings = [within.real(), self.root().real(), Path::new("")]
                .into_iter()
                .filter_map(|base| path.strip_prefix(base).ok());
            spellings.any(|spelling| glob.is_match(spelling))
        };
        self.collect(within, limit, stop, || {
            |path: &Path, _: Option<&Rope>| {
                Vec::from_iter(matches(path).then(|| self.root().name(path)))
            }
        })
    }

    fn search_lines(
        &self,
        matcher: &RegexMatcher,
        within: &WorkspacePath,
        limit: usize,
        per_file: usize,
        stop: Stop<'_>,
    ) -> Result<Found<Match>, SearchError> {
        self.collect(within, limit, stop, || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MAX_FILE_BYTES as usize))
                .build();
            // Threads that share a matcher contend for its cache.
            let matcher = matcher.clone();
            move |path: &Path, text: Option<&Rope>| {
                let mut matches = Vec::new();
                let sink = sinks::Lossy(|line, text| {
                    matches.push(Match {
                        path: self.root().name(path),
                        line,
                        text: excerpt(&matcher, text.trim_end()),
                    });
                    Ok(matches.len() < per_file)
                });
                let searched = match text {
                    Some(text) => searcher.search_slice(&matcher, Cow::from(text).as_bytes(), sink),
                    None => searcher.search_path(&matcher, path, sink),
                };
                if let Err(error) = searched {
                    tracing::debug!("{} was not searched: {error}", path.display());
                }
                matches
            }
        })
    }

    /// Runs a visitor per thread over the files, with their text if it is not the disk's.
    fn collect<T: Ord + Send, V: FnMut(&Path, Option<&Rope>) -> Vec<T> + Send>(
        &self,
        within: &WorkspacePath,
        limit: usize,
        stop: Stop<'_>,
        visitor: impl Fn() -> V + Sync,
    ) -> Result<Found<T>, SearchError> {
        let mut overlay = self.overlay();
        overlay.retain(|path, _| path.starts_with(&within.real));
        if overlay.values().all(Option::is_none) && !within.real.exists() {
            return Err(FileError::Missing(within.to_string()).into());
        }
        let (items, is_full) = (Mutex::new(Vec::new()), AtomicBool::new(false));
        let visit = |visitor: &mut V, path: &Path, text: Option<&Rope>| {
            let found = visitor(path, text);
            // Checked after the search, because few files match and each check costs.
            if !found.is_empty() && !self.root().closes(path, false) {
                let mut items = items.lock();
                items.extend(found);
                is_full.store(items.len() > limit, Ordering::Relaxed);
            }
            if is_full.load(Ordering::Relaxed) || stop() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };

        let mut unsaved = overlay.iter().filter(|(path, text)| text.is_some() && !path.exists());
        let mut first = visitor();
        let _ = unsaved.try_for_each(|(path, text)| visit(&mut first, path, text.as_ref()));

        let mut walker = WalkBuilder::new(&within.real);
        walker.hidden(false).require_git(false).build_parallel().run(|| {
            let (mut visitor, visit, overlay) = (visitor(), &visit, &overlay);
            Box::new(move |entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                let flow = match (entry.file_type(), overlay.get(entry.path())) {
                    (Some(kind), _) if kind.is_dir() && self.root().closes(entry.path(), true) => {
                        return WalkState::Skip;
                    }
                    (Some(kind), None) if kind.is_file() => visit(&mut visitor, entry.path(), None),
                    (_, Some(Some(text))) => visit(&mut visitor, entry.path(), Some(text)),
                    _ => ControlFlow::Continue(()),
                };
                if flow.is_break() { WalkState::Quit } else { WalkState::Continue }
            })
        });

        let mut items = items.into_inner();
        items.sort_unstable();
        items.truncate(limit);
        Ok(Found { items, has_more: is_full.into_inner() })
    }
}

fn excerpt(matcher: &RegexMatcher, line: &str) -> String {
    if line.len() <= LINE_BYTES {
        return line.to_owned();
    }
    let at = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = line.floor_char_boundary(at.saturating_sub(LINE_BYTES / 4));
    format!("…{}…", cascade_text::lines::clip(&line[start..], LINE_BYTES))
}
