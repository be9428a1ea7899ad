//! Mistakes that models make in an edit, and that show without a grammar. All text has LF endings.

use std::collections::HashSet;

use ropey::Rope;

use crate::diff::{self, Change};

const COMMENT_STARTS: &[&str] = &["//", "#", "/*", "{/*", "<!--", "--", ";", "%", "*"];

/// With an ellipsis, any of these marks a placeholder.
const ELIDING_WORDS: &[&str] = &[
    "rest",
    "existing",
    "unchanged",
    "remaining",
    "remainder",
    "same",
    "previous",
    "original",
    "other",
    "omitted",
];

/// These mark one even with no ellipsis.
const ELIDING_PHRASES: &[&str] = &[
    "rest unchanged",
    "rest of the code",
    "rest of the file",
    "rest of the function",
    "rest of the class",
    "rest of code",
    "rest of file",
    "remains unchanged",
    "remain unchanged",
    "remains the same",
    "remain the same",
    "code unchanged",
    "unchanged code",
    "existing code here",
    "same as before",
    "omitted for brevity",
];

/// One edit of a text, ready to be examined.
pub struct Edit<'a> {
    before: Vec<&'a str>,
    after: Vec<&'a str>,
    changes: Vec<Change>,
}

/// A line of the edited text, with its number from 1.
#[derive(Debug, PartialEq, Eq)]
pub struct Line<'a>(pub usize, pub &'a str);

impl<'a> Edit<'a> {
    pub fn new(before: &'a str, after: &'a str) -> Self {
        let changes = diff::changes(&Rope::from(before), &Rope::from(after));
        Self { before: before.lines().collect(), after: after.lines().collect(), changes }
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    fn added(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().flat_map(|change| change.new.clone())
    }

    /// A new line such as `// ... rest unchanged`, in an edit that deletes code.
    pub fn placeholder(&self) -> Option<Line<'a>> {
        let removed = || self.changes.iter().flat_map(|change| &self.before[change.old.clone()]);
        let deletes_code =
            removed().any(|line| !line.trim().is_empty() && !is_comment(line.trim()));
        let shrinks = removed().count() >= self.added().count();
        let moved: HashSet<_> = removed().map(|line| line.trim()).collect();
        let stands_in = |index: &usize| {
            let line = self.after[*index].trim();
            !moved.contains(line) && is_placeholder(line, shrinks)
        };
        self.added()
            .filter(|_| deletes_code)
            .find(stands_in)
            .map(|index| Line(index + 1, self.after[index].trim()))
    }

    /// A line that now stands twice in a row, as when a replacement repeats its neighbour.
    pub fn doubled_line(&self) -> Option<Line<'a>> {
        let is_doubled = |index: &usize| {
            let pair = self.after.get(index - 1..=*index);
            pair.is_some_and(|pair| {
                pair[0] == pair[1]
                    && pair[0].chars().any(char::is_alphanumeric)
                    && !self.before.windows(2).any(|old| old == pair)
            })
        };
        let seams = self.changes.iter().filter(|change| !change.new.is_empty());
        let mut seams =
            seams.flat_map(|change| [change.new.start, change.new.end]).filter(|index| *index > 0);
        seams.find(is_doubled).map(|index| Line(index + 1, self.after[index].trim()))
    }

    /// A pair of delimiters that balanced before the edit and does not now.
    pub fn unbalanced(&self) -> Option<[char; 2]> {
        let balances = |lines: &[&str], pair: [char; 2]| {
            let [open, close] = pair.map(|delimiter| {
                lines.iter().map(|line| line.matches(delimiter).count()).sum::<usize>()
            });
            open == close
        };
        [['{', '}'], ['(', ')'], ['[', ']']]
            .into_iter()
            .find(|pair| balances(&self.before, *pair) && !balances(&self.after, *pair))
    }
}

fn is_comment(line: &str) -> bool {
    COMMENT_STARTS.iter().any(|start| line.starts_with(start))
}

fn is_placeholder(line: &str, edit_shrinks: bool) -> bool {
    let line = line.to_lowercase().replace('…', "...");
    // A spread such as `...rest` is code.
    let is_aside =
        is_comment(&line) || line.trim_start_matches(['(', '[', '<']).starts_with("... ");
    if !is_aside || line.len() > 100 {
        return false;
    }
    let mut words =
        line.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).peekable();
    match (line.contains("..."), words.peek()) {
        (true, None) => edit_shrinks,
        (true, Some(_)) => words.any(|word| ELIDING_WORDS.contains(&word)),
        (false, _) => edit_shrinks && ELIDING_PHRASES.iter().any(|phrase| line.contains(phrase)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "a();\nb();\nc();\n";

    #[test]
    fn a_placeholder_for_deleted_code_is_found() {
        for line in [
            "// ... existing code ...",
            "# … rest unchanged",
            "/* Rest of the file */",
            "... (rest unchanged)",
            "// ...",
        ] {
            assert_eq!(
                Edit::new(CODE, &format!("A();\n{line}\n")).placeholder(),
                Some(Line(2, line))
            );
        }
    }

    #[test]
    fn code_and_honest_comments_are_no_placeholders() {
        for after in [
            "a();\n...rest,\n",
            "a();\n...\n",
            "a();\n// Loading...\n",
            "// ... existing code\na();\nb();\nc();\n",
        ] {
            assert_eq!(Edit::new(CODE, after).placeholder(), None, "{after}");
        }
    }

    #[test]
    fn a_doubled_line_is_found_unless_it_was_doubled_before() {
        assert_eq!(
            Edit::new(CODE, "a();\nB();\nc();\nc();\n").doubled_line(),
            Some(Line(4, "c();"))
        );
        assert_eq!(Edit::new("x\nx\n", "x\nx\nx\n").doubled_line(), None);
    }

    #[test]
    fn delimiters_count_only_if_they_balanced_before() {
        assert_eq!(Edit::new("{ a }\n", "{ a\n").unbalanced(), Some(['{', '}']));
        assert_eq!(Edit::new("{ a\n", "{ { a\n").unbalanced(), None);
    }
}
