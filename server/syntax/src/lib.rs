//! What tree-sitter can tell about a file: its items, its identifiers and its parse errors.

mod errors;
mod language;
mod outline;
pub mod shell;

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

pub use errors::SyntaxError;
pub use language::Language;
pub use outline::Item;

/// Past either limit a file counts as having no grammar.
const MAX_BYTES: usize = 8 * 1024 * 1024;
const MAX_TIME: Duration = Duration::from_secs(5);

pub struct Parsed<'a> {
    language: &'static Language,
    text: &'a str,
    tree: Tree,
}

impl<'a> Parsed<'a> {
    /// `None` if no grammar is known for a file of this name.
    pub fn new(file_name: &str, text: &'a str) -> Option<Self> {
        let language = Language::of(file_name).filter(|_| text.len() <= MAX_BYTES)?;
        let mut parser = Parser::new();
        parser.set_language(&language.grammar.into()).ok()?;
        let start = Instant::now();
        let mut in_time = |_: &ParseState| {
            if start.elapsed() < MAX_TIME {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut in_time)),
        )?;
        Some(Self { language, text, tree })
    }

    /// The bytes of each use of `name` as an identifier: not in a string, a comment or a longer name.
    pub fn identifiers(&self, name: &str) -> Vec<Range<usize>> {
        let is_identifier = |node: &Node<'_>| {
            node.kind().ends_with("identifier") || self.language.names.contains(&node.kind())
        };
        let root = self.tree.root_node();
        let matches = self.text.match_indices(name).map(|(at, _)| at..at + name.len());
        matches
            .filter(|bytes| {
                let node = root.named_descendant_for_byte_range(bytes.start, bytes.end);
                node.is_some_and(|node| node.byte_range() == *bytes && is_identifier(&node))
            })
            .collect()
    }

    /// Visits nodes in the order of the text, and the children of those for which `visit` says true.
    /// It does not recurse, since a file can nest deeper than the stack.
    fn walk<'t>(&'t self, mut visit: impl FnMut(Node<'t>) -> bool) {
        let mut cursor = self.tree.walk();
        loop {
            if visit(cursor.node()) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }

    fn text_of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The start of the node's first line, at a length that suits a message.
    fn first_line(&self, node: Node<'_>) -> &'a str {
        let text = self.text_of(node);
        text[..text.floor_char_boundary(160)].lines().next().unwrap_or_default().trim()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each defines `area` and calls it, and names it in a comment and a string.
    const SAMPLES: &[(&str, &str)] = &[
        ("a.rs", "// area\nimpl S {\n    fn area() { area(\"area\"); }\n}\n"),
        ("a.PY", "# area\nclass S:\n    def area(): area('area')\n"),
        ("a.js", "// area\n\nconst area = () => area('area');\n"),
        ("a.ts", "// area\n\nfunction area(): void { area('area'); }\n"),
        ("a.tsx", "// area\n\nfunction area() { return <b title=\"area\">area {area()}</b>; }\n"),
        ("a.go", "package p // area\n\nfunc area() { area(\"area\") }\n"),
        ("A.java", "// area\nclass S {\n    void area() { area(\"area\"); }\n}\n"),
        ("a.c", "// area\n\nint *area(void) { return area(\"area\"); }\n"),
        ("a.cpp", "// area\nnamespace n {\nint S::area() { return area(\"area\"); }\n}\n"),
        ("a.sh", "# area\n\narea() { area 'area'; }\n"),
        ("a.lua", "-- area\n\nfunction M.area() M.area('area') end\n"),
        ("a.json", "{\n\n\"area\": [\"area\"]\n}\n"),
    ];

    #[test]
    fn every_language_finds_items_identifiers_and_errors() {
        assert_eq!(SAMPLES.len(), language::LANGUAGES.len());
        for (name, text) in SAMPLES {
            let parsed = Parsed::new(name, text).unwrap();
            assert_eq!(parsed.errors(), [], "{name}");
            let found = parsed.outline().into_iter().find(|item| item.name == "area");
            assert_eq!(found.map(|item| item.lines), Some(2..3), "{name}");
            assert_eq!(
                parsed.identifiers("area").len(),
                if name.ends_with("json") { 0 } else { 2 },
                "{name}"
            );
            let broken = format!("{text}(]\n");
            assert_ne!(Parsed::new(name, &broken).unwrap().errors(), [], "{name}");
        }
    }

    #[test]
    fn the_enclosing_item_is_the_smallest() {
        let parsed =
            Parsed::new("a.py", "class A:\n    def f():\n        x = 1\n        return x\n")
                .unwrap();
        assert_eq!(
            parsed.enclosing(&(2..3)).map(|item| (item.name, item.lines)),
            Some(("f".into(), 1..4))
        );
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let text = format!("{}{}", "[".repeat(20_000), "]".repeat(20_000));
        assert!(Parsed::new("a.json", &text).unwrap().outline().is_empty());
    }
}
