use super::*;

/// Lines are written as words: `a b` is "a\nb\n", and `_` is a blank line.
fn text(words: &str) -> Rope {
    words
        .split_whitespace()
        .map(|word| format!("{}\n", word.replace('_', "")))
        .collect::<String>()
        .into()
}

fn tracking(base: &Rope, agent: &Rope) -> Tracker {
    let mut tracker = Tracker::new(base.clone());
    for (key, splice) in Splice::between(base, agent).into_iter().enumerate() {
        tracker.insert(key, splice);
    }
    tracker
}

fn states(tracker: &Tracker) -> String {
    let state = |hunk: &Hunk| match (hunk.side(), hunk.is_intact()) {
        (Side::Old, true) => "pending",
        (Side::Old, false) => "conflict",
        (Side::New, _) => "applied",
    };
    tracker.hunks.values().map(state).collect::<Vec<_>>().join(" ")
}

fn accept_all(tracker: &Tracker) -> Rope {
    tracker
        .plan(
            tracker.hunks.iter().filter(|(_, hunk)| hunk.side() == Side::Old).map(|(key, _)| *key),
        )
        .result
}

#[track_caller]
fn check(base: &str, agent: &str, user_steps: &[&str], expected_states: &str, accepted: &str) {
    let mut tracker = tracking(&text(base), &text(agent));
    for step in user_steps {
        tracker.follow(&text(step));
    }
    assert_eq!(states(&tracker), expected_states);
    assert_eq!(accept_all(&tracker), text(accepted));
}

#[test]
fn typing_on_the_next_line_merges() {
    check("a b c", "a B c", &["a😀 b c漢"], "pending", "a😀 B c漢");
    check("a b c", "a B c", &["a x b y c"], "pending", "a x B y c");
    check("a b", "a new b", &["A b", "A B"], "pending", "A new B");
    check("a b c", "a c", &["a b C"], "pending", "a C");
}

#[test]
fn typing_on_a_hunk_conflicts_that_hunk_alone() {
    check("a b c d", "a B c D", &["a b! c d"], "conflict pending", "a b! c D");
    check("a b c d", "a X d", &["a b mine c d"], "conflict", "a b mine c d");
    check("a b", "a new b", &["a mine b"], "conflict", "a mine b");
}

#[test]
fn an_insertion_conflicts_once_the_code_beside_it_is_gone() {
    check("f g body h", "f @public g body h", &["f h"], "conflict", "f h");
    check("f _ g", "f new _ g", &["f g"], "pending", "f new g");
}

#[test]
fn a_conflict_heals_when_the_text_comes_back() {
    check("a b c", "a B c", &["a b! c", "a b!! c", "x a b!! c", "x a b c"], "pending", "x a B c");
    check("a b c", "new a B c", &["", "a b c"], "pending pending", "new a B c");
}

#[test]
fn flips_are_seen_in_the_text() {
    check("a b c d", "a B c D", &["a B c d"], "applied pending", "a B c D");
    check("a b c d", "a B c D", &["x a B c d"], "applied pending", "x a B c D");
    check("a b c", "a B c", &["a c", "a B c"], "applied", "a B c");
    check("a b c", "a B c", &["a B c", "a b c"], "pending", "a B c");
}

#[test]
fn a_flip_among_repeated_lines_is_seen_once() {
    check("f } _ g }", "f } _ h } _ g }", &["x f } _ h } _ g }"], "applied", "x f } _ h } _ g }");
    check("a a b c", "a a a b C", &["a a b C"], "pending applied", "a a a b C");
}

#[test]
fn a_flip_that_was_sent_is_seen_amid_typing() {
    let mut tracker = tracking(&text("a b c d"), &text("a B c D"));
    tracker.expect(&tracker.plan([0, 1]));
    tracker.follow(&text("A B C d"));
    assert_eq!(states(&tracker), "applied pending");
}

#[test]
fn typing_that_happens_to_hold_a_hunks_line_does_not_apply_it() {
    check("a b } c", "a b } } c", &["a } } c"], "pending", "a } } } c");
}

#[test]
fn a_dismissed_hunk_is_not_applied_by_typing_it() {
    let mut tracker = tracking(&text("a b"), &text("a B"));
    tracker.dismiss(0);
    tracker.follow(&text("a B"));
    assert_eq!(states(&tracker), "conflict");
}

#[test]
fn hunks_fit_converted_endings_and_final_newlines() {
    let accepted = |base: &str, agent: &str, user: &str| {
        let mut tracker = tracking(&base.into(), &agent.into());
        tracker.follow(&user.into());
        accept_all(&tracker)
    };
    assert_eq!(accepted("a\nb\n", "a\nB\nC\n", "a\r\nb\r\n"), "a\r\nB\r\nC\r\n");
    assert_eq!(accepted("a\nb", "a\nB", "a\nb\n"), "a\nB\n");
    assert_eq!(accepted("a\nb", "a\nB", "a\nb\nmine"), "a\nB\nmine");
    assert_eq!(accepted("a\n", "a\nnew\n", "a"), "a\nnew\n");
}

#[test]
fn a_follow_up_keeps_the_hunks_that_it_leaves_alone() {
    let tracker = tracking(&text("a b c d e"), &text("A A b c d E"));
    let revision = tracker.revise(&[0, 1], &[], &text("A A B c d E2"));
    assert_eq!(revision.withdrawn, [1]);
    assert_eq!(revision.base, text("a b c d e"));
    let splice = |lines, text: &str| Splice { lines, text: text.into() };
    assert_eq!(revision.splices, [splice(1..2, "B\n"), splice(4..5, "E2\n")]);
}

#[test]
fn deletions_that_border_on_each_other_become_one() {
    let revision = tracking(&text("a b c"), &text("b c")).revise(&[0], &[], &text("c"));
    assert_eq!(
        (revision.withdrawn, revision.splices),
        (vec![0], vec![Splice { lines: 0..2, text: String::new() }])
    );
}

#[test]
fn a_follow_up_builds_on_a_hunk_that_was_accepted_meanwhile() {
    let revision = tracking(&text("a b"), &text("a B")).revise(&[], &[0], &text("a B2"));
    assert_eq!(revision.base, text("a B"));
    assert_eq!(revision.splices, [Splice { lines: 1..2, text: "B2\n".into() }]);
}
