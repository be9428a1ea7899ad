//! The three-way merge of forks. It is the rebase of hunks over typing, done in one step.

use std::ops::Range;

use ropey::Rope;

use crate::diff;
use crate::tracker::{Side, Splice, Tracker};

#[derive(Debug)]
pub struct Merge {
    /// Where the sides conflict, this has ours.
    pub text: Rope,
    pub conflicts: Vec<Conflict>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Conflict {
    /// In the merged text.
    pub lines: Range<usize>,
    pub base: String,
    pub ours: String,
    pub theirs: String,
}

pub fn merge(base: &Rope, ours: &Rope, theirs: &Rope) -> Merge {
    let mut tracker = Tracker::new(base.clone());
    let changes = diff::changes(base, theirs);
    let keys = 0..changes.len();
    for (key, change) in changes.into_iter().enumerate() {
        tracker.insert(key, Splice::of(change, theirs));
    }
    tracker.follow(ours);

    let missing = |tracker: &Tracker| -> Vec<_> {
        keys.clone()
            .filter(|key| tracker.hunk(*key).is_some_and(|hunk| hunk.side() == Side::Old))
            .collect()
    };
    tracker.flip(missing(&tracker));
    let conflicts =
        missing(&tracker).into_iter().filter_map(|key| tracker.hunk(key)).map(|hunk| Conflict {
            lines: hunk.lines(),
            base: hunk.text(Side::Old).to_owned(),
            ours: tracker.current(hunk).into_owned(),
            theirs: hunk.text(Side::New).to_owned(),
        });
    Merge { conflicts: conflicts.collect(), text: tracker.text().clone() }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "git is the reference")]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Like code: most lines are unique, and blank lines and braces repeat.
    fn line(name: char, number: usize, kind: u8) -> String {
        match kind {
            0 => "\n".into(),
            1 => "}\n".into(),
            _ => format!("{name}{number} 漢😀\n"),
        }
    }

    /// Each edit is a place, a number of lines to delete and the kinds of the lines to insert.
    fn edited(base: &[String], name: char, edits: &[(usize, usize, Vec<u8>)]) -> String {
        let mut lines = base.to_vec();
        for (number, (at, deleted, inserted)) in edits.iter().enumerate() {
            let start = at % (lines.len() + 1);
            let inserted = inserted
                .iter()
                .enumerate()
                .map(|(index, kind)| line(name, number * 10 + index, *kind));
            lines.splice(start..(start + deleted).min(lines.len()), inserted);
        }
        lines.concat()
    }

    fn git_merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("base", base), ("ours", ours), ("theirs", theirs)] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let mut git = std::process::Command::new("git");
        git.args(["merge-file", "-p", "ours", "base", "theirs"])
            .current_dir(&folder)
            .env("HOME", folder.path());
        let output = git.output().expect("this test needs git");
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    fn edits() -> impl Strategy<Value = Vec<(usize, usize, Vec<u8>)>> {
        proptest::collection::vec(
            (0..100usize, 0..3usize, proptest::collection::vec(0..8u8, 0..4)),
            1..4,
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_git_wherever_git_merges_cleanly(
            kinds in proptest::collection::vec(0..8u8, 5..40), ours in edits(), theirs in edits(), shared in edits(), share: bool,
        ) {
            let base: Vec<_> = kinds.iter().enumerate().map(|(number, kind)| line('b', number, *kind)).collect();
            let start: Vec<_> = edited(&base, 's', &shared[..usize::from(share)]).split_inclusive('\n').map(String::from).collect();
            let (base, ours, theirs) = (base.concat(), edited(&start, 'o', &ours), edited(&start, 't', &theirs));
            if let Some(expected) = git_merge(&base, &ours, &theirs) {
                let merged = merge(&base.as_str().into(), &ours.as_str().into(), &theirs.as_str().into());
                prop_assert_eq!((merged.text.to_string(), merged.conflicts), (expected, vec![]), "{:?} {:?} {:?}", base, ours, theirs);
            }
        }
    }

    #[test]
    fn a_conflict_keeps_ours_and_reports_all_three() {
        let merged =
            merge(&"a\nb\nc\n".into(), &"a\nours\nc\n".into(), &"a\ntheirs\nc\nd\n".into());
        assert_eq!(merged.text, "a\nours\nc\nd\n");
        let conflict = Conflict {
            lines: 1..2,
            base: "b\n".into(),
            ours: "ours\n".into(),
            theirs: "theirs\n".into(),
        };
        assert_eq!(merged.conflicts, [conflict]);
    }
}
