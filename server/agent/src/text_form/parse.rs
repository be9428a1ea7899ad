//! Reading calls out of a plain reply.

use cascade_models::ToolCall;
use cascade_text::fence;
use serde_json::{Value, json};

use super::{CUT_OFF, VERBS, Verb, blocks};

pub(super) fn calls(reply: &str, is_cut_off: bool, tools: &[&str]) -> Vec<ToolCall> {
    let lines: Vec<_> = reply.lines().collect();
    let mut calls: Vec<ToolCall> = Vec::new();
    let mut last_block_path = None;
    let mut at = 0;
    while at < lines.len() {
        let rest = &lines[at..];
        if let Some((block, length)) =
            blocks::read(&lines, at).filter(|_| tools.contains(&"file_edit"))
        {
            last_block_path = block.path.or(last_block_path);
            calls.push(block_call(last_block_path, block.texts));
            at += length;
        } else if let Some((call, length)) = verb_call(rest, tools) {
            let is_partial = is_cut_off && length == 1 && rest.len() == 1;
            calls.push(if is_partial {
                ToolCall { fault: Some(CUT_OFF.to_owned()), ..call }
            } else {
                call
            });
            at += length;
        } else {
            // Code that is only shown may have any of the verbs in it.
            at += fence::read(rest, "")
                .filter(|_| !blocks::starts_soon(rest))
                .map_or(1, |(_, length)| length);
        }
    }

    // What follows a read was written before its result was seen.
    let only_looks =
        |call: &ToolCall| VERBS.iter().any(|verb| verb.tool == call.name && !verb.changes_files);
    if let Some(first_look) = calls.iter().position(only_looks) {
        calls.truncate(
            first_look + calls[first_look..].iter().take_while(|call| only_looks(call)).count(),
        );
    }
    calls
}

fn call(tool: &str, arguments: &Value, fault: Option<&str>) -> ToolCall {
    ToolCall {
        in_text: true,
        fault: fault.map(str::to_owned),
        ..ToolCall::new(String::new(), tool.to_owned(), arguments.to_string())
    }
}

fn block_call(path: Option<&str>, texts: Option<(String, String)>) -> ToolCall {
    match (path, texts) {
        (_, None) => call(
            "file_edit",
            &json!({ "path": path }),
            Some(
                "A SEARCH/REPLACE block was not complete, so it did not run. Send it again, whole.",
            ),
        ),
        (None, _) => call(
            "file_edit",
            &json!({}),
            Some("A SEARCH/REPLACE block needs its file's path on the line before it."),
        ),

        (_, Some((old, new))) => call(
            "file_edit",
            &json!({ "path": path, "old_string": old, "new_string": new, "whole_lines": true }),
            None,
        ),
    }
}

/// The call that starts at the first of `lines`, and its length in lines.
fn verb_call(lines: &[&str], tools: &[&str]) -> Option<(ToolCall, usize)> {
    let (word, value) = lines[0].trim().split_once(' ')?;
    if word == "CALL" {
        let (tool, arguments) = value
            .trim()
            .split_once(' ')
            .filter(|(_, arguments)| arguments.trim().starts_with('{'))?;
        return Some((
            ToolCall {
                in_text: true,
                ..ToolCall::new(String::new(), tool.to_owned(), arguments.to_owned())
            },
            1,
        ));
    }
    let Verb { tool, argument, .. } =
        VERBS.iter().find(|verb| verb.word == word && tools.contains(&verb.tool))?;
    let mut arguments = json!({ *argument: value.trim().trim_matches(['`', '"']) });
    if *tool != "file_write" {
        return Some((call(tool, &arguments, None), 1));
    }

    let gap = 1 + lines[1..].iter().take_while(|line| line.trim().is_empty()).count();
    let is_next_write = |pair: &[&str]| pair[0].starts_with("WRITE ") && pair[1].starts_with("```");
    let end = lines[gap..].windows(2).position(is_next_write).map_or(lines.len(), |at| gap + at);
    Some(match fence::read(&lines[gap..end], value.trim()) {
        Some((block, length)) if block.closed => {
            arguments["content"] = block.code.into();
            (call(tool, &arguments, None), gap + length)
        }
        Some(_) => (call(tool, &arguments, Some(CUT_OFF)), lines.len()),
        None => (
            call(
                tool,
                &arguments,
                Some("WRITE needs the whole new file after it, in a fenced code block."),
            ),
            1,
        ),
    })
}
