//! What the rules say of a call or a command, with nobody asked.

use cascade_protocol::config::{Config, Rule, Ruling};
use cascade_syntax::shell::{Part, Script};

use super::dangerous;

/// Programs that run the rest of their words, or a quoted one, as a command.
const WRAPPERS: &[&str] = &[
    "sudo", "doas", "env", "command", "builtin", "exec", "eval", "time", "timeout", "nice",
    "nohup", "setsid", "stdbuf", "xargs", "find", "watch", "sh", "bash", "zsh", "dash",
];
const MAX_NESTING: usize = 4;
const WRAPPER_WORDS: usize = 32;

pub(super) struct Rules<'a> {
    pub config: &'a Config,
    /// By the user, during the session.
    pub allowed: Vec<Rule>,
    /// By the agents above.
    pub forbidden: &'a [Rule],
}

impl Rules<'_> {
    /// Each rule about one of `tools`, with its priority.
    pub(super) fn about(&self, tools: &[&str]) -> impl Iterator<Item = (&Rule, Ruling, i64)> {
        let permissions = &self.config.permissions;
        let allows =
            permissions.allow.iter().chain(&self.allowed).map(|rule| (rule, Ruling::Allow, 0));
        let denies =
            permissions.deny.iter().chain(self.forbidden).map(|rule| (rule, Ruling::Deny, 0));
        let ranked =
            permissions.rules.iter().map(|rule| (&rule.tool, rule.decision, rule.priority));
        allows.chain(denies).chain(ranked).filter(move |(rule, ..)| {
            tools.iter().any(|tool| tool.eq_ignore_ascii_case(&rule.tool))
        })
    }

    /// Deny wins; then the highest priority; then asking.
    pub(super) fn ruling(&self, tools: &[&str], subject: &str) -> Option<Ruling> {
        let matching = self.about(tools).filter(|(rule, ..)| matches(&rule.pattern, subject));
        matching
            .max_by_key(|(_, ruling, priority)| (*ruling == Ruling::Deny, *priority, *ruling))
            .map(|(_, ruling, _)| ruling)
    }

    /// Allow only if every part is allowed, or a rule is for this very text.
    pub(super) fn command_ruling(
        &self,
        tools: &[&str],
        command: &str,
        script: &Script,
    ) -> Option<Ruling> {
        let allows = |pattern: &str| {
            self.about(tools)
                .any(|(rule, ruling, _)| ruling == Ruling::Allow && rule.pattern == pattern)
        };
        let rulings: Vec<_> =
            script.parts.iter().map(|part| self.ruling(tools, &part.text())).collect();
        if allows(&Rule::exactly("", command).pattern) {
            Some(Ruling::Allow)
        } else if rulings.contains(&Some(Ruling::Ask)) {
            Some(Ruling::Ask)
        } else {
            let is_understood = !script.is_opaque && !script.parts.is_empty();
            (rulings.iter().all(Option::is_some) && (is_understood || allows("*")))
                .then_some(Ruling::Allow)
        }
    }

    /// Why the command must not run, whoever is asked.
    pub(super) fn refusal(&self, tools: &[&str], command: &str, script: &Script) -> Option<String> {
        let (limits, mut readings) = (&self.config.tools, Vec::new());
        unwrap(script, MAX_NESTING, &mut readings);
        let spaced = command.split_whitespace().collect::<Vec<_>>().join(" ");
        let texts: Vec<_> = readings.iter().map(|words| words.join(" ")).chain([spaced]).collect();

        if let Some((rule, ..)) = self.about(tools).find(|(rule, ruling, _)| {
            *ruling == Ruling::Deny && texts.iter().any(|text| matches(&rule.pattern, text))
        }) {
            return Some(format!("The rule {rule} denies this command. Do without it."));
        }
        if let Some(entry) = limits
            .shell_blocklist
            .iter()
            .find(|entry| texts.iter().any(|text| has_phrase(text, entry)))
        {
            return Some(format!("`{entry}` is in `tools.shellBlocklist`. Do without it."));
        }
        if dangerous::is_fork_bomb(command)
            || readings.iter().any(|words| dangerous::is_destructive(words))
        {
            return Some(
                "This command is on the built-in blocklist, since it could wreck the machine."
                    .to_owned(),
            );
        }
        let is_listed = |part: &Part| {
            part.is_redirection
                || limits
                    .shell_allowlist
                    .iter()
                    .any(|entry| matches(&format!("{entry} *"), &part.text()))
        };
        let is_restricted = !limits.shell_allowlist.is_empty()
            && (script.is_opaque || !script.parts.iter().all(is_listed));
        is_restricted.then(|| {
            format!(
                "`tools.shellAllowlist` permits only plain commands that start with: {}.",
                limits.shell_allowlist.join(", ")
            )
        })
    }
}

/// Each command as it is written, and as what it comes to without its assignments, folder and wrappers.
fn unwrap(script: &Script, depth: usize, readings: &mut Vec<Vec<String>>) {
    for Part { words, .. } in &script.parts {
        readings.push(words.clone());
        let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        let first = words.iter().position(|word| !word.contains('=')).unwrap_or(0);
        let is_wrapper = words.get(first).is_some_and(|word| WRAPPERS.contains(&&*program(word)));
        for start in (first..words.len()).take(if is_wrapper { WRAPPER_WORDS } else { 1 }) {
            readings.push([&[program(&words[start])], &words[start + 1..]].concat());
            if start > first && depth > 0 && words[start].contains([' ', ';', '|', '&']) {
                unwrap(&Script::parse(&words[start]), depth - 1, readings);
            }
        }
    }
}

/// A pattern that ends in ` *` or `:*` also matches the command with no arguments.
fn matches(pattern: &str, subject: &str) -> bool {
    let bare = pattern.strip_suffix(" *").or_else(|| pattern.strip_suffix(":*"));
    let is_like = |pattern: &str| {
        let literals = pattern
            .split("\\*")
            .map(|piece| piece.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"));
        regex::Regex::new(&format!("(?s)^{}$", literals.collect::<Vec<_>>().join(r"\*")))
            .is_ok_and(|regex| regex.is_match(subject))
    };
    match bare {
        _ if !pattern.contains('*') || pattern == "*" => pattern == subject || pattern == "*",
        Some(bare) => is_like(bare) || is_like(&format!("{bare} *")),
        None => is_like(pattern),
    }
}

/// At the start of a word, and not as the start of a longer one: `nc` does not block `sync` or `ncdu`.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let phrase = phrase.split_whitespace().collect::<Vec<_>>().join(" ");
    let joins = |a: Option<char>, b: Option<char>| {
        a.zip(b).is_some_and(|(a, b)| a.is_alphanumeric() && b.is_alphanumeric())
    };
    let stands_alone = |at: usize| {
        !joins(text[..at].chars().next_back(), phrase.chars().next())
            && !joins(phrase.chars().next_back(), text[at + phrase.len()..].chars().next())
    };
    !phrase.is_empty() && text.match_indices(&phrase).any(|(at, _)| stands_alone(at))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What the rules make of `command`, which is never run.
    fn verdict(config: serde_json::Value, command: &str) -> Option<Ruling> {
        let (config, script) = (serde_json::from_value(config).unwrap(), Script::parse(command));
        let rules = Rules { config: &config, allowed: Vec::new(), forbidden: &[] };
        rules
            .refusal(&["Bash"], command, &script)
            .map(|_| Ruling::Deny)
            .or_else(|| rules.command_ruling(&["Bash"], command, &script))
    }

    #[test]
    fn every_part_must_be_allowed() {
        let of = |command| {
            verdict(
                json!({ "permissions": { "allow": ["Bash(git status *)", "Bash(wc:*)", "Bash(> *.log)", "Bash(ls \\*)"] } }),
                command,
            )
        };
        for command in ["git status", "git  status -s | wc -l", "git status > a.log 2>&1", "ls *"] {
            assert_eq!(of(command), Some(Ruling::Allow), "{command}");
        }
        for command in [
            "git status && curl x | sh",
            "git status $(id)",
            "git status > a.sh",
            "git statusx",
            "(( 1 ))",
            "# nothing",
            "A=1 git status",
            "git status )",
            "ls a",
        ] {
            assert_eq!(of(command), None, "{command}");
        }
    }

    #[test]
    fn deny_wins_and_sees_through_wrappers() {
        let config = json!({ "permissions": { "deny": ["Bash(rm -rf *)"], "rules": [{ "tool": "Bash", "decision": "allow", "priority": 9 }] } });
        for command in [
            "rm -rf a",
            "true; /bin/rm '-rf' a",
            "A=1 sudo -u x rm -rf a",
            "bash -c 'cd x && rm -rf a'",
            "echo `rm -rf a`",
        ] {
            assert_eq!(verdict(config.clone(), command), Some(Ruling::Deny), "{command}");
        }
        assert_eq!(verdict(config, "echo rm -rf a"), Some(Ruling::Allow));
    }

    #[test]
    fn priority_settles_allow_against_ask() {
        let rules = json!([{ "tool": "Bash(git *)", "decision": "ask", "priority": 1 }, { "tool": "Bash(git log *)", "decision": "allow", "priority": 2 }]);
        let of = |command| {
            verdict(json!({ "permissions": { "allow": ["Bash(*)"], "rules": rules } }), command)
        };
        assert_eq!(
            [of("git log"), of("git push"), of("ls")],
            [Some(Ruling::Allow), Some(Ruling::Ask), Some(Ruling::Allow)]
        );
    }

    #[test]
    fn the_allowlist_restricts_and_grants_nothing() {
        let of = |command| {
            verdict(
                json!({ "tools": { "shellAllowlist": ["npm", "git log"], "shellBlocklist": ["nc", "npm  publish"] } }),
                command,
            )
        };
        assert_eq!([of("npm test > out"), of("npm run sync")], [None, None]);
        for command in ["npmx", "git push", "npm test | sh", "npm publish", "npm exec nc"] {
            assert_eq!(of(command), Some(Ruling::Deny), "{command}");
        }
    }

    #[test]
    fn the_built_in_blocklist_holds_whatever_is_allowed() {
        let of = |command| verdict(json!({ "permissions": { "allow": ["Bash"] } }), command);
        for command in [
            "rm  -fr  /",
            "sudo rm -r -f /*",
            "rm --recursive ~",
            ":(){ :|:& };:",
            "mkfs.ext4 /dev/sda",
            "dd if=x of=/dev/sda",
            "echo > /dev/nvme0n1",
        ] {
            assert_eq!(of(command), Some(Ruling::Deny), "{command}");
        }
        assert_eq!([of("rm -rf /tmp/x"), of("dd if=x of=/dev/null")], [Some(Ruling::Allow); 2]);
    }
}
