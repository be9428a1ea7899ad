//! The functions, types and other named items of a file.

use std::ops::Range;

use tree_sitter::Node;

use crate::Parsed;

/// The fields under which the grammars keep what names an item, in the order to try them.
const NAME_FIELDS: &[&str] = &["name", "declarator", "left", "key", "field", "method", "type"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub name: String,
    /// Its first line, which is usually its signature.
    pub heading: String,
    /// Counted from 0.
    pub lines: Range<usize>,
    /// How many other items it is in.
    pub depth: usize,
}

impl Parsed<'_> {
    pub fn outline(&self) -> Vec<Item> {
        let mut items = Vec::new();
        let mut open_until: Vec<usize> = Vec::new();
        self.walk(|node| {
            while open_until.pop_if(|end| *end <= node.start_byte()).is_some() {}
            let kind = node.kind();
            let is_item = self.language.items.contains(&kind)
                || (open_until.is_empty() && self.language.globals.contains(&kind));
            // In C, `struct S` with no body only refers to a type.
            let is_reference =
                kind.ends_with("_specifier") && node.child_by_field_name("body").is_none();
            if is_item && !is_reference {
                let end = node.end_position();
                items.push(Item {
                    name: self.name_of(node).to_owned(),
                    heading: self.first_line(node).trim_end_matches(['{', ' ']).to_owned(),
                    lines: node.start_position().row..end.row + usize::from(end.column > 0),
                    depth: open_until.len(),
                });
                open_until.push(node.end_byte());
            }
            true
        });
        items
    }

    /// The smallest item that holds all of `lines`.
    pub fn enclosing(&self, lines: &Range<usize>) -> Option<Item> {
        self.outline()
            .into_iter()
            .rfind(|item| item.lines.start <= lines.start && lines.end <= item.lines.end)
    }

    fn name_of(&self, mut node: Node<'_>) -> &str {
        while let Some(inner) = NAME_FIELDS.iter().find_map(|field| node.child_by_field_name(field))
        {
            node = inner;
        }
        self.first_line(node).trim_matches('"')
    }
}
