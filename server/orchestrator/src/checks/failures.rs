//! Reading a failed check's output: what matters in it, and what of that is new.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cascade_text::fence;
use cascade_text::lines::clip;
use cascade_workspace::Ran;
use regex::Regex;

const DIGEST_BYTES: usize = 8 * 1024;
const LINE_BYTES: usize = 400;
const LINES_AFTER: usize = 8;
const CLOSING_LINES: usize = 15;
const NEW_LINES_SHOWN: usize = 20;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns in this file are valid")
}

static FAILING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)fail|error|panic|assert|exception|expected|traceback|not ok|fatal|mismatch|^E |^ *(left|right):|(?u:[✗✕✖●])",
    )
});

/// Lines about tests that pass, whatever those are called.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)\.\.\. (ok|ignored)$|^ *(ok |PASS|--- PASS|# Subtest|=== RUN|(?u:[✓✔]))| PASSED|test result: ok",
    )
});

/// What differs from one run to the next: times, addresses, line numbers, ids and temporary names.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)\d+(\.\d+)? ?(ms|s)\b|0x[0-9a-f]+|\.[a-z]+(:\d+)+|line \d+|' \(\d+\)|not ok \d+|/tmp[[:graph:]]*|(mounted|portable)-\d+",
    )
});

/// The totals of tests that did not fail, which change when a test is added.
static OTHER_TOTALS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u),? ?\d+ (passed|ignored|measured|filtered out|skipped|total|warnings?)")
});
static FAILED_TOTAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)(\d+) (?:failed|failing|errors?)\b|(?:failures=|errors=|fail )(\d+)")
});

fn is_failing(line: &str) -> bool {
    FAILING.is_match(line) && !PASSING.is_match(line)
}

/// The output whole if it is short. Otherwise the failures, each with what follows it, and the end.
pub(super) fn digest(ran: &Ran) -> String {
    let output = ran.output.text(usize::MAX);
    if output.len() <= DIGEST_BYTES {
        return output;
    }
    let lines: Vec<_> = output.lines().collect();
    let closing = (lines.len().saturating_sub(CLOSING_LINES)..lines.len()).rev();
    let failures = (0..lines.len())
        .filter(|at| is_failing(lines[*at]))
        .flat_map(|at| at.saturating_sub(2)..(at + LINES_AFTER).min(lines.len()));
    let (mut kept, mut room) = (BTreeSet::new(), DIGEST_BYTES);
    for at in closing.chain(failures) {
        let Some(left) = room.checked_sub(lines[at].len().min(LINE_BYTES) + 1) else { break };
        room = if kept.insert(at) { left } else { room };
    }
    let shown = |at: &usize| {
        format!(
            "{}{}\n",
            if *at > 0 && !kept.contains(&(at - 1)) { "[…]\n" } else { "" },
            clip(lines[*at], LINE_BYTES)
        )
    };
    kept.iter().map(shown).collect()
}

/// The signs of failure in `now` that `before` lacks. In doubt a failure counts as new.
pub(super) fn new_in(now: &Ran, before: &Ran) -> Vec<String> {
    if !now.output.is_whole() {
        return vec!["(the output is too long to compare)".to_owned()];
    }
    let [now_text, before_text] = [now, before].map(|ran| ran.output.text(usize::MAX));
    let mut new = new_lines(&now_text, &before_text);
    new.extend(
        (new.is_empty()
            && now.exit != before.exit
            && failed_total(&now_text) >= failed_total(&before_text))
        .then(|| now.exit.to_string()),
    );
    new
}

fn new_lines(now: &str, before: &str) -> Vec<String> {
    // With no word of failure in it, any line may be the one that says so.
    let has_signs = now.lines().any(is_failing);
    let has_more_failures = failed_total(now) > failed_total(before);
    let essence = |line: &str| {
        let line = OTHER_TOTALS
            .replace_all(&NOISE.replace_all(line.trim_matches([' ', '=', '_', '-']), ""), "")
            .into_owned();
        if has_more_failures { line } else { FAILED_TOTAL.replace_all(&line, "").into_owned() }
    };
    let mut known: BTreeMap<String, usize> = BTreeMap::new();
    before.lines().for_each(|line| *known.entry(essence(line)).or_default() += 1);
    let is_new = |line: &&str| {
        known
            .get_mut(&essence(line))
            .and_then(|count| count.checked_sub(1).map(|left| *count = left))
            .is_none()
    };
    now.lines()
        .filter(|line| !has_signs || is_failing(line))
        .filter(is_new)
        .take(NEW_LINES_SHOWN)
        .map(|line| clip(line, LINE_BYTES).to_owned())
        .collect()
}

/// How many tests ran, and how many failed, as far as the output says.
pub(super) fn totals(output: &str) -> (u64, u64) {
    static RAN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\d{1,9}) (?:passed|failed)|(?:Ran|[#ℹ] tests) (\d{1,9})"));
    let ran = RAN
        .captures_iter(output)
        .filter_map(|found| found.get(1).or(found.get(2))?.as_str().parse::<u64>().ok());
    let failed = Some(failed_total(output)).filter(|total| *total > 0);
    (
        ran.sum(),
        failed.unwrap_or_else(|| output.lines().filter(|line| is_failing(line)).count() as u64),
    )
}

/// What an agent is told of a check that failed.
pub(super) fn complaint(command: &str, ran: &Ran, output: &str) -> String {
    format!("The check `{command}` failed ({}):\n{}", ran.exit, fence::wrap("", output))
}

/// The first lines that speak of a failure or, with none, the last lines.
pub(super) fn root_cause(output: &str) -> String {
    const LINES: usize = 4;
    let said = Vec::from_iter(output.lines().filter(|line| is_failing(line)).take(LINES));
    let last = || output.lines().skip(output.lines().count().saturating_sub(LINES)).collect();
    if said.is_empty() { last() } else { said }.join("\n")
}

fn failed_total(output: &str) -> u64 {
    let totals = FAILED_TOTAL
        .captures_iter(output)
        .filter_map(|found| found.get(1).or(found.get(2))?.as_str().parse().ok());
    totals.fold(0, u64::saturating_add)
}

/// Whether it ended for want of a program, a package or a file, and so before any test.
pub(super) fn lacks_something(ran: &Ran) -> bool {
    static LACKS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)no module named|cannot find (module|package)|failed to (load manifest|get `)|command not found|no matching package",
        )
    });
    LACKS.is_match(&ran.output.text(usize::MAX))
}

/// Whether no assertion fails in it. One that does may be what the user asked to fix, whatever it says of the network.
pub(super) fn is_only_blocked(ran: &Ran) -> bool {
    !ran.output.text(usize::MAX).to_lowercase().contains("assert")
}

#[cfg(test)]
mod tests {
    use super::new_lines;

    const BEFORE: &str = "test a ... FAILED\nthread 'a' (41) panicked at src/lib.rs:9:5:\ntest b ... ok\ntest result: FAILED. 1 passed; 1 failed; finished in 0.01s\n";

    #[test]
    fn the_same_failure_with_other_times_lines_and_passing_tests_is_not_new() {
        let now = "test a ... FAILED\nthread 'a' (77) panicked at src/lib.rs:12:5:\ntest error_path ... ok\ntest result: FAILED. 2 passed; 1 failed; finished in 0.35s\n";
        assert_eq!(new_lines(now, BEFORE), [""; 0]);
    }

    #[test]
    fn another_name_a_higher_total_or_any_change_in_silent_output_is_new() {
        assert_eq!(
            new_lines(&BEFORE.replace("a ... FAILED", "b ... FAILED"), BEFORE),
            ["test b ... FAILED"]
        );
        assert_eq!(new_lines("2 failed, 3 passed in 1s", "1 failed, 4 passed in 2s").len(), 1);
        assert_eq!(new_lines("1 failed, 4 passed in 1s", "2 failed, 3 passed in 2s").len(), 0);
        assert_eq!(new_lines("got 3\n", "got 2\n"), ["got 3"]);
    }
}
