//! Anchors name a line by its content, so that an edit cannot land on a line that has changed.
//!
//! An anchor is shown as `12#a1b2c3`: the line number, which is only a hint, and six digits of the
//! line's hash. It gets two more digits if a different line shares those six, and a hash of its two
//! neighbours (`a1b2c3.d4e5`) if the same line stands elsewhere.

use std::collections::HashMap;
use std::fmt::Write;

const ALTERNATIVES: usize = 6;
const SHOWN_WIDTH: usize = 120;

/// The reader is a model, which retries with only this text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnchorError {
    #[error("`{0}` is not an anchor. Copy one from file_read, such as 12#a1b2c3.")]
    Malformed(String),
    #[error("no line has the anchor {0}: it has changed since you read it. Read the file again.")]
    Stale(String),
    #[error(
        "the anchor {anchor} fits several lines. Use one of these, or give `line` or `occurrence`:\n{places}"
    )]
    Ambiguous { anchor: String, places: String },
    #[error("the anchor {anchor} fits {count} lines, so it has no occurrence {occurrence}.")]
    NoSuchOccurrence { anchor: String, count: usize, occurrence: usize },
    #[error(
        "line {line} says too little to anchor an edit. Use one of these, or a range from one:\n{nearby}"
    )]
    LowEntropy { line: usize, nearby: String },
}

/// What settles an anchor that fits several lines. Both count from 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub occurrence: Option<usize>,
    pub line: Option<usize>,
}

/// The anchors of one text.
pub struct Anchors<'a> {
    lines: Vec<&'a str>,
    hashes: Vec<u32>,
    by_short_hash: HashMap<u32, Vec<usize>>,
}

impl<'a> Anchors<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let hashes: Vec<_> = lines.iter().map(|line| hash(line.as_bytes())).collect();
        let mut by_short_hash: HashMap<_, Vec<_>> = HashMap::new();
        for (index, hash) in hashes.iter().enumerate() {
            by_short_hash.entry(hash >> 8).or_default().push(index);
        }
        Self { lines, hashes, by_short_hash }
    }

    pub fn lines(&self) -> &[&'a str] {
        &self.lines
    }

    /// The anchor of the line at `index`, counted from 0.
    pub fn name(&self, index: usize) -> String {
        let own = self.hashes[index];
        // The first few tell enough, and keep a file of blank lines linear.
        let others =
            || self.by_short_hash[&(own >> 8)].iter().filter(|other| **other != index).take(16);
        let mut name = if others().any(|other| self.hashes[*other] != own) {
            format!("{}#{own:08x}", index + 1)
        } else {
            format!("{}#{:06x}", index + 1, own >> 8)
        };
        if others().any(|other| self.hashes[*other] == own) {
            let _ = write!(name, ".{:04x}", self.context(index));
        }
        name
    }

    fn context(&self, index: usize) -> u32 {
        let neighbour = |at: Option<usize>| {
            at.and_then(|at| self.hashes.get(at)).map_or([0; 4], |hash| hash.to_le_bytes())
        };
        hash([neighbour(index.checked_sub(1)), neighbour(Some(index + 1))].as_flattened()) >> 16
    }

    /// The lines that `anchor` can mean once `hints` have had their say. Never empty.
    pub fn candidates(&self, anchor: &str, hints: Hints) -> Result<Vec<usize>, AnchorError> {
        let parsed = Parsed::from(anchor)
            .ok_or_else(|| AnchorError::Malformed(crate::lines::clip(anchor, 40).into()))?;
        let mut found = self.by_short_hash.get(&parsed.short).cloned().unwrap_or_default();
        found.retain(|index| parsed.long.is_none_or(|long| long == self.hashes[*index]));
        let anchor = parsed.name.to_owned();

        // An occurrence counts among equal lines, whatever their neighbours.
        if let Some(occurrence) = hints.occurrence.filter(|_| !found.is_empty()) {
            let chosen = occurrence.checked_sub(1).and_then(|nth| found.get(nth));
            return chosen.map(|index| vec![*index]).ok_or(AnchorError::NoSuchOccurrence {
                anchor,
                count: found.len(),
                occurrence,
            });
        }
        found.retain(|index| parsed.context.is_none_or(|context| context == self.context(*index)));
        // The anchor's own number is out of date as soon as lines above it change, so only a hit counts.
        let own_line = parsed.line.filter(|line| found.iter().any(|index| index + 1 == *line));
        if let Some(line) = hints.line.or(own_line) {
            let distance = |index: &usize| (index + 1).abs_diff(line);
            let least = found.iter().map(distance).min();
            found.retain(|index| Some(distance(index)) == least);
        }
        if found.is_empty() { Err(AnchorError::Stale(anchor)) } else { Ok(found) }
    }

    pub fn ambiguous(&self, anchor: &str, candidates: &[usize]) -> AnchorError {
        AnchorError::Ambiguous {
            anchor: anchor.to_owned(),
            places: self.list(candidates.iter().copied()),
        }
    }

    /// Refuses a line such as `}`, which is too easily taken for another.
    pub fn require_telling(&self, index: usize) -> Result<(), AnchorError> {
        let is_telling = |index: &usize| self.lines[*index].chars().any(char::is_alphanumeric);
        let mut nearby: Vec<_> = (0..self.lines.len()).filter(is_telling).collect();
        if nearby.is_empty() || is_telling(&index) {
            return Ok(());
        }
        nearby.sort_by_key(|other| other.abs_diff(index));
        nearby.truncate(ALTERNATIVES);
        nearby.sort_unstable();
        Err(AnchorError::LowEntropy { line: index + 1, nearby: self.list(nearby.into_iter()) })
    }

    fn list(&self, indices: impl Iterator<Item = usize>) -> String {
        let show = |index| {
            format!("{}|{}", self.name(index), crate::lines::clip(self.lines[index], SHOWN_WIDTH))
        };
        indices.take(ALTERNATIVES).map(show).collect::<Vec<_>>().join("\n")
    }
}

fn hash(bytes: &[u8]) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(bytes).as_bytes();
    u32::from_be_bytes([a, b, c, d])
}

struct Parsed<'a> {
    name: &'a str,
    line: Option<usize>,
    short: u32,
    long: Option<u32>,
    context: Option<u32>,
}

impl<'a> Parsed<'a> {
    /// Takes an anchor with or without its line number, and with its line's text copied after it.
    fn from(anchor: &'a str) -> Option<Self> {
        let name = anchor.split('|').next()?.trim();
        let (line, hashes) = name.split_once('#').unwrap_or(("", name));
        let line = if line.is_empty() { None } else { Some(line.parse().ok()?) };
        let hex = |digits: &str| u32::from_str_radix(digits, 16).ok();
        let (content, context) = match hashes.split_once('.') {
            Some((content, context)) => (content, Some(hex(context)?)),
            None => (hashes, None),
        };
        let (short, long) = match (content.len(), hex(content)?) {
            (6, short) => (short, None),
            (8, long) => (long >> 8, Some(long)),
            _ => return None,
        };
        Some(Self { name, line, short, long, context })
    }
}
