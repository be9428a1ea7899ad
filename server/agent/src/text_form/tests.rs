use proptest::prelude::*;
use serde_json::{Value, json};

use super::parse;

const TOOLS: &[&str] = &["file_read", "file_edit", "file_write", "file_delete", "grep", "glob"];

/// The calls that would run.
fn runnable(reply: &str, is_cut_off: bool) -> Vec<(String, Value)> {
    let calls =
        parse::calls(reply, is_cut_off, TOOLS).into_iter().filter(|call| call.fault.is_none());
    calls.map(|call| (call.name, serde_json::from_str(&call.arguments).unwrap())).collect()
}

#[test]
fn a_write_takes_the_fenced_block_after_it() {
    let expected = json!({ "path": "a b.py", "content": "READ x\n" });
    assert_eq!(
        runnable("Sure.\r\nWRITE `a b.py`\r\n\r\n```py\r\nREAD x\r\n```\r\nDone.", false),
        [("file_write".into(), expected)]
    );
}

#[test]
fn a_write_in_the_same_reply_as_its_read_is_blind_and_does_not_run() {
    assert_eq!(
        runnable("READ a\nWRITE a\n```\nx\n```", false),
        [("file_read".into(), json!({ "path": "a" }))]
    );
}

#[test]
fn a_write_of_markdown_keeps_its_inner_fences() {
    let readme = "# Title\n```\nmake\n```\nMore\n";
    let contents: Vec<_> =
        runnable(&format!("WRITE README.md\n```\n{readme}```\nWRITE b.md\n```\nb\n```"), false)
            .into_iter()
            .map(|(_, call)| call["content"].clone())
            .collect();
    assert_eq!(contents, [readme, "b\n"]);
}

#[test]
fn verbs_in_shown_code_are_no_calls() {
    assert_eq!(runnable("Run this:\n```sql\nDELETE FROM users\n```", false), []);
}

#[test]
fn a_cut_off_path_is_not_acted_on() {
    assert_eq!(runnable("DELETE src/ma", true), []);
}

#[test]
fn a_block_with_two_dividers_is_ambiguous() {
    assert_eq!(
        runnable("a.md\n<<<<<<< SEARCH\nTitle\n=======\n=======\nx\n>>>>>>> REPLACE", false),
        []
    );
}

#[test]
fn a_second_block_in_one_fence_is_for_the_same_file() {
    let block = "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n";
    let paths: Vec<_> = runnable(&format!("```py\nx.py\n{block}\n{block}```"), false)
        .into_iter()
        .map(|(_, call)| call["path"].clone())
        .collect();
    assert_eq!(paths, ["x.py", "x.py"]);
}

/// Replies by real models, from Aider's test fixtures (Apache-2.0). They are not in this repository.
#[test]
#[expect(clippy::disallowed_methods, reason = "test data")]
fn recorded_replies_give_their_blocks() {
    let path =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/aider-edit-blocks/cases.jsonl");
    let Ok(cases) = std::fs::read_to_string(path) else {
        assert!(std::env::var_os("CI").is_none(), "the recorded replies are missing: {path}");
        return eprintln!("skipped: the recorded replies are missing: {path}");
    };
    assert_ne!(cases.lines().count(), 0);
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let call = |block: &Value| {
            (
                "file_edit".to_owned(),
                json!({ "path": block["path"], "old_string": block["search"], "new_string": block["replace"], "whole_lines": true }),
            )
        };
        let expected: Vec<_> = case["blocks"].as_array().unwrap().iter().map(call).collect();
        let (reply, is_cut_off) = (case["reply"].as_str().unwrap(), !case["cut_off_in"].is_null());
        assert_eq!(runnable(reply, is_cut_off), expected, "{}", case["name"]);
        assert_eq!(
            parse::calls(reply, is_cut_off, TOOLS).len(),
            expected.len() + usize::from(is_cut_off),
            "{}",
            case["name"]
        );
    }
}

const PIECES: &[&str] = &[
    "READ ",
    "WRITE ",
    "DELETE ",
    "CALL ",
    "grep ",
    "a.py",
    "```",
    "````",
    "md",
    "<<<<<<< SEARCH",
    "=======",
    ">>>>>>> REPLACE",
    "\n",
    "\n",
    "\n",
    "\r\n",
    "\r",
    " ",
    "\u{3000}",
    "{",
    "}",
    "\"",
    "😀",
    "<source>",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_reply_gives_calls_with_object_arguments(pieces in proptest::collection::vec(proptest::sample::select(PIECES), 0..40), is_cut_off: bool) {
        prop_assert!(runnable(&pieces.concat(), is_cut_off).iter().all(|(_, arguments)| arguments.is_object()));
    }

    #[test]
    fn a_reply_cut_anywhere_gives_only_calls_of_the_whole_reply(length in 0..130usize) {
        let reply = "WRITE a.py\n```py\nx = 1\ny = 2\n```\nb.py\n```\n<<<<<<< SEARCH\nold\n=======\nnew\nnewer\n>>>>>>> REPLACE\n```\nDELETE c.py\n";
        let calls = runnable(&reply[..length.min(reply.len())], true);
        prop_assert_eq!(&calls[..], &runnable(reply, false)[..calls.len()]);
    }
}
