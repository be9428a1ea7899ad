//! A shell command taken apart, so that each thing that it does can be permitted by itself.

use tree_sitter::Node;

use crate::Parsed;

#[derive(Debug, Default)]
pub struct Script {
    /// Every simple command, in substitutions too; every assignment; every redirection to a file.
    pub parts: Vec<Part>,
    /// Some of it could not be parsed, so `parts` may lack something.
    pub is_opaque: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    /// Without their quotes. Leading assignments are words too.
    pub words: Vec<String>,
    pub is_redirection: bool,
}

impl Part {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }
}

impl Script {
    pub fn parse(command: &str) -> Self {
        let Some(parsed) = Parsed::new("command.sh", command) else {
            return Self { parts: Vec::new(), is_opaque: true };
        };
        let mut script = Self { parts: Vec::new(), is_opaque: parsed.tree.root_node().has_error() };
        parsed.walk(|node| {
            let has_parent =
                |kinds: &[&str]| node.parent().is_some_and(|parent| kinds.contains(&parent.kind()));
            match node.kind() {
                "command" | "declaration_command" | "unset_command" | "test_command" => {
                    script.parts.push(parsed.words_of(node))
                }
                "variable_assignment" if !has_parent(&["command", "declaration_command"]) => script
                    .parts
                    .push(Part { words: vec![parsed.word(node)], is_redirection: false }),
                "file_redirect" => script.parts.extend(parsed.redirection(node)),
                // These can change what a later, permitted name means, or run text as code.
                "function_definition"
                | "for_statement"
                | "arithmetic_expansion"
                | "c_style_for_statement"
                | "subscript" => script.is_opaque = true,
                "expansion" => {
                    script.is_opaque |= parsed.text_of(node).contains(['@', '=', '!', '`', ':'])
                }
                // The grammar does not look for backticks in these.
                "heredoc_body" | "heredoc_content" | "word" | "regex" => {
                    script.is_opaque |=
                        ["`", "$("].iter().any(|opener| parsed.text_of(node).contains(opener))
                }
                _ => {}
            }
            true
        });
        script
    }
}

impl Parsed<'_> {
    fn words_of(&self, node: Node<'_>) -> Part {
        let mut cursor = node.walk();
        Part {
            words: node
                .children(&mut cursor)
                .filter(|child| !child.kind().ends_with("_redirect"))
                .map(|child| self.word(child))
                .collect(),
            is_redirection: false,
        }
    }

    fn word(&self, node: Node<'_>) -> String {
        let text = self.text_of(node);
        shlex::split(text)
            .filter(|words| words.len() == 1)
            .map_or_else(|| text.to_owned(), |words| words.concat())
    }

    /// `None` for one that touches no file, such as `2>&1` or `>/dev/null`.
    fn redirection(&self, node: Node<'_>) -> Option<Part> {
        let mut words = self.words_of(node).words;
        words.retain(|word| !word.chars().all(|c| c.is_ascii_digit()));
        let is_harmless = matches!(&words[..], [_])
            || matches!(&words[..], [_, target] if target == "/dev/null" || target == "-");
        let is_plain_number = words.len() == 1 && !words[0].contains('&');
        (!is_harmless || is_plain_number).then_some(Part { words, is_redirection: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(command: &str) -> Vec<String> {
        let script = Script::parse(command);
        assert!(!script.is_opaque, "{command}");
        script.parts.iter().map(Part::text).collect()
    }

    #[test]
    fn every_command_substitution_and_redirection_is_a_part() {
        assert_eq!(parts("git  status && curl x | 'sh'"), ["git status", "curl x", "sh"]);
        assert_eq!(
            parts("echo \"$(id)\" `w` <(ls)\npwd &"),
            ["echo $(id) `w` <(ls)", "id", "w", "ls", "pwd"]
        );
        assert_eq!(
            parts("A=1 make >out 2>&1 2>/dev/null; PATH=x; export B=2"),
            ["A=1 make", "> out", "PATH=x", "export B=2"]
        );
        assert_eq!(parts("ls > 7").len(), 2);
    }

    #[test]
    fn what_hides_a_command_is_opaque() {
        for command in [
            "git status )(",
            "git() { rm x; }; git status",
            "cat <<E\n`id`\nE",
            "echo ${x@P}",
            "for PATH in x; do git; done",
        ] {
            assert!(Script::parse(command).is_opaque, "{command}");
        }
    }
}
