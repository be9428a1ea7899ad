//! A shell command taken apart, so that each thing that it does can be permitted by itself.

use tree_sitter::Node;

use crate::Parsed;

/// Nodes that do nothing beyond what their parts do. Any other can run text as code, as arithmetic
/// does, or change what a permitted name means, as a function or a loop variable does.
const PLAIN_KINDS: &str = "program list pipeline subshell negated_command redirected_statement command_name comment if_statement elif_clause \
                           else_clause while_statement do_group string string_content raw_string concatenation number brace_expression \
                           command_substitution process_substitution simple_expansion variable_name special_variable_name variable_assignment \
                           file_descriptor herestring_redirect heredoc_redirect heredoc_start heredoc_end";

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
                "file_redirect" => script.add_redirection(parsed.words_of(node).words),
                "expansion" => {
                    script.is_opaque |= parsed.text_of(node).contains(['@', '=', '!', '`', ':'])
                }
                // The grammar does not look for backticks in these.
                "heredoc_body" | "heredoc_content" | "word" | "regex" => {
                    script.is_opaque |=
                        ["`", "$("].iter().any(|opener| parsed.text_of(node).contains(opener))
                }
                kind => {
                    script.is_opaque |= node.is_named()
                        && !PLAIN_KINDS.split_whitespace().any(|plain| plain == kind)
                }
            }
            true
        });
        script
    }

    /// `words` are a descriptor perhaps, an operator, its target, and any further words of the command before.
    fn add_redirection(&mut self, mut words: Vec<String>) {
        let operator = words.iter().position(|word| word.contains(['<', '>'])).unwrap_or(0);
        let target_count =
            usize::from(!words.get(operator).is_some_and(|word| word.ends_with("&-")));
        let further = words.split_off((operator + 1 + target_count).min(words.len()));
        if let Some(command) = self.parts.iter_mut().rfind(|part| !part.is_redirection) {
            command.words.extend(further);
        }
        words.drain(..operator.min(words.len()));
        let touches_no_file = match &words[..] {
            [operator, target] => {
                target == "/dev/null"
                    || (matches!(&**operator, ">&" | "<&") && target.parse::<u8>().is_ok())
            }
            _ => target_count == 0,
        };
        self.parts.extend((!touches_no_file).then_some(Part { words, is_redirection: true }));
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
        assert_eq!(parts("ls &> 7 > - >&-"), ["ls", "&> 7", "> -"]);
        assert_eq!(parts("touch 2>/dev/null x"), ["touch x"]);
    }

    #[test]
    fn what_hides_a_command_is_opaque() {
        for command in [
            "git status )(",
            "git status; (( 'a[$(id)]' ))",
            "[[ 'a[$(id)]' -eq 1 ]]",
            "git() { rm x; }; git status",
            "cat <<E\n`id`\nE",
            "echo ${x@P}",
            "for PATH in x; do git; done",
        ] {
            assert!(Script::parse(command).is_opaque, "{command}");
        }
    }
}
