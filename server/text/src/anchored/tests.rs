use proptest::prelude::*;

use super::*;

const CODE: &str = "fn a() {\n    go();\n}\nfn b() {\n    go();\n}\n";

/// The anchor of line `number` of `CODE`, as a model sees it.
fn full(number: usize) -> String {
    Anchors::new(CODE).name(number - 1)
}

/// Only its six digits.
fn short(number: usize) -> String {
    full(number).split_once('#').unwrap().1[..6].to_owned()
}

fn op(op: Op, hash: String, content: &str) -> Operation {
    Operation {
        op,
        hash,
        end_hash: None,
        content: Some(content.into()),
        occurrence: None,
        line: None,
    }
}

fn range(kind: Op, start: String, end: String, content: &str) -> Operation {
    Operation { end_hash: Some(end), ..op(kind, start, content) }
}

fn refusal(operations: &[Operation]) -> String {
    apply(CODE, operations).unwrap_err().to_string()
}

#[test]
fn early_operations_do_not_shift_later_ones() {
    let batch = [
        op(Op::InsertBefore, full(1), "// one\n// two"),
        op(Op::DeleteLine, full(2), ""),
        op(Op::ReplaceLine, full(5), "    stop();"),
        op(Op::InsertAfter, full(4), "    wait();\n"),
    ];
    assert_eq!(
        apply(CODE, &batch).unwrap(),
        "// one\n// two\nfn a() {\n}\nfn b() {\n    wait();\n    stop();\n}\n"
    );
}

#[test]
fn context_occurrence_or_line_settles_equal_lines() {
    let second = "fn a() {\n    go();\n}\nfn b() {\nx\n}\n";
    let plain = op(Op::ReplaceLine, short(2), "x");
    let by_context = op(Op::ReplaceLine, full(5).split_once('#').unwrap().1.into(), "x");
    for operation in [
        by_context,
        Operation { occurrence: Some(2), ..plain.clone() },
        Operation { line: Some(4), ..plain.clone() },
    ] {
        assert_eq!(apply(CODE, &[operation]).unwrap(), second);
    }
    assert!(refusal(&[plain]).ends_with(&format!("{}|    go();\n{}|    go();", full(2), full(5))));
}

#[test]
fn a_hint_halfway_between_two_lines_or_an_outdated_number_is_refused() {
    let hash = Anchors::new("same").name(0).replace("1#", "4#");
    for line in [Some(2), None] {
        let refused = apply(
            "same\nother\nsame\n",
            &[Operation { line, ..op(Op::DeleteLine, hash.clone(), "") }],
        );
        assert!(matches!(refused, Err(BatchError::Anchor(1, AnchorError::Ambiguous { .. }))));
    }
}

#[test]
fn a_longer_hash_settles_different_lines_that_share_a_short_one() {
    let text: String = (0..20_000).map(|n| format!("line {n}\n")).collect();
    let anchors = Anchors::new(&text);
    let hash_of = |index| anchors.name(index).split_once('#').unwrap().1.to_owned();
    let index = (0..20_000).find(|index| hash_of(*index).len() == 8).unwrap();
    assert_eq!(anchors.candidates(&hash_of(index)[..6], Hints::default()).unwrap().len(), 2);
    assert_eq!(anchors.candidates(&hash_of(index), Hints::default()).unwrap(), [index]);
}

#[test]
fn one_sure_end_of_a_range_takes_the_nearest_other_end() {
    assert_eq!(
        apply(CODE, &[range(Op::DeleteRange, short(4), short(3), "")]).unwrap(),
        "fn a() {\n    go();\n}\n"
    );
    assert_eq!(
        apply(CODE, &[range(Op::ReplaceRange, short(2), short(4), "x")]).unwrap(),
        "fn a() {\nx\n    go();\n}\n"
    );
}

#[test]
fn a_lone_brace_is_refused_with_anchors_nearby() {
    let message = refusal(&[op(Op::InsertAfter, full(3), "x")]);
    assert!(
        message.contains("line 3 says too little")
            && message.contains(&format!("{}|fn b() {{", full(4)))
    );
}

#[test]
fn overlaps_and_stale_anchors_refuse_the_whole_batch() {
    let overlap = [op(Op::InsertAfter, full(1), "x"), range(Op::DeleteRange, full(1), full(3), "")];
    assert_eq!(refusal(&overlap), "operations 1 and 2 overlap. Make them one operation.");
    assert!(
        refusal(&[op(Op::DeleteLine, full(1), ""), op(Op::DeleteLine, "000000".into(), "")])
            .contains("Read the file again")
    );
}

#[test]
fn an_anchor_does_not_pass_to_the_twin_of_a_deleted_line() {
    let refused = apply(&CODE.replacen("    go();\n", "", 1), &[op(Op::DeleteLine, full(2), "")]);
    assert!(matches!(refused, Err(BatchError::Anchor(1, AnchorError::Stale(_)))));
}

#[test]
fn the_report_gives_anchors_that_work() {
    let after = apply(CODE, &[op(Op::ReplaceLine, full(5), "    stop();")]).unwrap();
    let report = report(CODE, &after);
    assert!(report.starts_with("anchors_valid_through: 3, must_refresh_from_line: 4."));
    let fresh = report.lines().find_map(|line| line.strip_prefix('+')).unwrap();
    assert_eq!(apply(&after, &[op(Op::ReplaceLine, fresh.into(), "    go();")]).unwrap(), CODE);
}

fn any_operation() -> impl Strategy<Value = Operation> {
    let anchor = || {
        prop_oneof![
            (1..=6usize).prop_map(full),
            (1..=6usize).prop_map(short),
            "[0-9a-f#.|+é ]{0,12}"
        ]
    };
    let kinds = [
        Op::ReplaceLine,
        Op::InsertAfter,
        Op::InsertBefore,
        Op::DeleteLine,
        Op::ReplaceRange,
        Op::DeleteRange,
    ];
    let hint = || proptest::option::of(prop_oneof![0..8usize, Just(usize::MAX)]);
    (
        proptest::sample::select(kinds.to_vec()),
        anchor(),
        proptest::option::of(anchor()),
        "[x😀\r\n]{0,4}",
        hint(),
        hint(),
    )
        .prop_map(|(kind, hash, end_hash, content, occurrence, line)| Operation {
            end_hash,
            occurrence,
            line,
            ..op(kind, hash, &content)
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_batch_is_refused_or_keeps_the_other_lines_in_order(batch in proptest::collection::vec(any_operation(), 1..4)) {
        if let Ok(after) = apply(CODE, &batch) {
            let mut original = CODE.lines();
            let is_inserted = |line: &&str| line.chars().all(|c| matches!(c, 'x' | '😀'));
            prop_assert!(after.lines().filter(|line| !is_inserted(line)).all(|line| original.any(|other| other == line)));
            prop_assert_eq!(report(CODE, &after).is_empty(), after == CODE);
        }
    }
}
