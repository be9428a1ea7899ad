//! SEARCH/REPLACE blocks.

pub(super) struct Block<'a> {
    /// A further block for the same file often has none.
    pub path: Option<&'a str>,
    /// The old and the new lines. `None` if the block is unfinished or cannot be told apart.
    pub texts: Option<(String, String)>,
}

fn is_marker(line: &str, sign: char, word: &str) -> bool {
    let rest = line.trim_start_matches(sign);
    (5..=9).contains(&(line.len() - rest.len())) && rest.trim() == word
}

fn is_start(line: &str) -> bool {
    is_marker(line, '<', "SEARCH")
}

fn is_fence(line: &str) -> bool {
    ["```", "<source", "</source"].iter().any(|start| line.trim_start().starts_with(start))
}

/// Whether the fence at the first of `lines` is the one around a block, which may have its path inside.
pub(super) fn starts_soon(lines: &[&str]) -> bool {
    let is_closing = lines[0].trim().chars().all(|c| c == '`');
    lines.iter().skip(1).take(if is_closing { 2 } else { 3 }).any(|line| is_start(line))
}

/// The block whose first marker is line `at`, and the lines from there that it takes, its closing fence too.
pub(super) fn read<'a>(lines: &[&'a str], at: usize) -> Option<(Block<'a>, usize)> {
    if !is_start(lines[at]) {
        return None;
    }
    let above = lines[..at].iter().rev().take(2).find(|line| !is_fence(line));
    let path = above
        .map(|line| line.trim().trim_matches(['`', '*', '#', ':', ' ']))
        .filter(|path| !path.is_empty() && !path.starts_with('>'));
    let path = path
        .filter(|path| !path.contains(' ') || (path.contains(['.', '/']) && !path.ends_with('.')));

    let rest = &lines[at + 1..];
    let is_end = |line: &str| is_marker(line, '>', "REPLACE");
    let length = rest.iter().position(|line| is_end(line) || is_start(line)).unwrap_or(rest.len());
    if !rest.get(length).is_some_and(|line| is_end(line)) {
        return Some((Block { path, texts: None }, length + 1));
    }
    let halves: Vec<String> = rest[..length]
        .split(|line| line.trim_end() == "=======")
        .map(|half| half.iter().flat_map(|line| [line, "\n"]).collect())
        .collect();
    let texts = <[String; 2]>::try_from(halves).ok().map(Into::into);
    let closing_fence = rest.get(length + 1).is_some_and(|line| is_fence(line));
    Some((Block { path, texts }, length + 2 + usize::from(closing_fence)))
}
