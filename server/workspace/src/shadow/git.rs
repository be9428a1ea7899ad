//! A slot's own git repository, with one commit: the files as they are without the draft. The user's
//! `.git` would give protected files away.
//!
//! It is made inside the sandbox, like any command, since the slot's files can configure git.

use std::fmt::Write;

use super::classify::CACHES;
use crate::Draft;

/// With more files than this, the repository is made only for a command that names git.
pub(super) const EAGER_FILES: usize = 5000;

pub(super) const SCRIPT: &str = r#"set -e
if [ "$1" = anew ] || [ ! -d .git ]; then
  rm -rf .git
  git init -q -b main --template=
  printf '[user]\nname = Cascade\nemail = cascade@localhost\n[gc]\nauto = 0\n[maintenance]\nauto = false\n' >> .git/config
  mkdir .git/info
fi
shift
printf '%s\n' "$@" > .git/info/exclude
git add -A 2>/dev/null || true
{
  printf 'commit refs/heads/main\ncommitter Cascade <cascade@localhost> 0 +0000\ndata 14\nThe workspace\nM 040000 %s ""\n' "$(git write-tree)"
  cat
} | git fast-import --quiet --force
git reset -q
git add -A --intent-to-add
"#;

/// The script's arguments: whether to start from nothing, and what git is to pass over whatever
/// `.gitignore` says. `granted` files may be secrets, which must not outlast their grant.
pub(super) fn arguments(anew: bool, granted: &[String]) -> Vec<String> {
    let excluded = CACHES
        .iter()
        .copied()
        .chain(["node_modules", ".venv", "/target"])
        .chain(granted.iter().filter_map(|file| file.rsplit('/').next()));
    [if anew { "anew" } else { "update" }].into_iter().chain(excluded).map(str::to_owned).collect()
}

/// The script's input, in `git fast-import`'s format: the draft's changes, undone.
pub(super) fn undo_draft(draft: &Draft) -> String {
    let quoted = |name: &str| {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut commands = String::new();
    for version in draft.versions() {
        let origin = version.moved_from.as_ref().unwrap_or(&version.path);
        let _ = writeln!(commands, "D {}", quoted(version.path.name()));
        if let Some(base) = &version.base {
            let sight = draft.snapshot().look(origin);
            let (mode, text) = (
                if sight.is_executable { 755 } else { 644 },
                format!("{}{base}", if sight.has_bom { "\u{feff}" } else { "" }),
            );
            let _ = writeln!(
                commands,
                "M {mode} inline {}\ndata {}\n{text}",
                quoted(origin.name()),
                text.len()
            );
        }
    }
    commands
}
