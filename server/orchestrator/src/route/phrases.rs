//! Finding phrases in a prompt, in any script.

use std::ops::Range;

/// Of a long prompt only the start and the end are read: a request is seldom in the middle of a log.
const HEAD_BYTES: usize = 700;
const TAIL_BYTES: usize = 300;

/// Words after which an order can start.
const LEAD_INS: &[&str] = &[
    "please",
    "pls",
    "and",
    "then",
    "now",
    "also",
    "just",
    "so",
    "first",
    "separately",
    "lets",
    "hey",
    "hi",
    "ok",
    "but",
];
const LEAD_IN_PAIRS: &[(&str, &str)] = &[
    ("can", "you"),
    ("could", "you"),
    ("would", "you"),
    ("you", "to"),
    ("need", "to"),
    ("about", "we"),
    ("help", "me"),
    ("should", "we"),
];

/// A prompt in lower case, with one space around each word.
pub(super) struct Reader {
    pub text: String,
    /// Where its clauses start.
    starts: Vec<usize>,
}

fn has_no_spaces(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0e7f}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Marks belong to their word, as in Hindi and Arabic.
fn is_letter(c: char) -> bool {
    c.is_alphanumeric()
        || matches!(c, '_' | '\u{0300}'..='\u{036f}' | '\u{064b}'..='\u{065f}' | '\u{0900}'..='\u{0963}')
}

/// Without fenced code, which says nothing about what is asked.
pub(super) fn read(prompt: &str) -> Reader {
    let (head, rest) = prompt.split_at(prompt.floor_char_boundary(HEAD_BYTES));
    let tail = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(TAIL_BYTES))..];
    let is_cut = tail.len() < rest.len();
    let text = if is_cut {
        format!("{}\n{}", outside_fences(head), tail.rsplit("```").next().unwrap_or(tail))
    } else {
        outside_fences(prompt)
    };
    let text = text.to_lowercase().replace(['\'', '’'], "");

    let mut reader = Reader { text: String::from(" "), starts: Vec::new() };
    for clause in
        text.split(['\n', '.', ',', ';', ':', '!', '?', '(', '。', '，', '、', '！', '？', '：'])
    {
        let (mut starts, mut previous) = (true, "");
        for word in clause.split(|c| !is_letter(c)).filter(|word| !word.is_empty()) {
            reader.starts.extend(starts.then_some(reader.text.len()));
            reader.text.extend([word, " "]);
            starts = LEAD_INS.contains(&word) || LEAD_IN_PAIRS.contains(&(previous, word));
            previous = word;
        }
    }
    reader
}

fn outside_fences(text: &str) -> String {
    Vec::from_iter(text.split("```").step_by(2)).join("\n")
}

impl Reader {
    /// Where `phrase` is, by the rules of `signals.txt`.
    pub(super) fn find<'a>(&'a self, phrase: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let (is_tied, is_open) = (phrase.starts_with('^'), phrase.ends_with('*'));
        let words = phrase.trim_start_matches('^').trim_end_matches('*');
        let is_spaced = !words.starts_with(has_no_spaces);
        let is_edge =
            move |c: Option<char>| !is_spaced || c.is_none_or(|c| c == ' ' || has_no_spaces(c));
        // Most phrases are absent, and `contains` says so much sooner than a search can be set up.
        let places = (!words.is_empty() && self.text.contains(words))
            .then(|| self.text.match_indices(words));
        places.into_iter().flatten().filter_map(move |(start, _)| {
            let rest = &self.text[start + words.len()..];
            let end = start
                + words.len()
                + if is_open { rest.find(' ').unwrap_or(rest.len()) } else { 0 };
            let fits = is_edge(self.text[..start].chars().next_back())
                && is_edge(self.text[end..].chars().next());
            (fits && (!is_tied || self.starts.contains(&start))).then_some(start..end)
        })
    }
}
