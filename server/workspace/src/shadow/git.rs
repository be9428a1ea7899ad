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
rm -rf .git
git init -q -b main --template=
git config user.name Cascade
git config user.email cascade@localhost
git config gc.auto 0
git config maintenance.auto false
mkdir -p .git/info
printf '%s\n' "$@" > .git/info/exclude
git add -A 2>/dev/null || true
{
  printf 'commit refs/heads/main\ncommitter Cascade <cascade@localhost> 0 +0000\ndata 14\nThe workspace\nM 040000 %s ""\n' "$(git write-tree)"
  cat
} | git fast-import --quiet
git reset -q
"#;

/// The script's arguments: what git is to pass over whatever `.gitignore` says.
pub(super) fn excluded() -> impl Iterator<Item = String> {
    CACHES.iter().chain(&["node_modules", ".venv", "/target"]).map(|name| (*name).to_owned())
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
