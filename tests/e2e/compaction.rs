//! Making a long conversation fit.

use crate::rig::*;
use crate::wires::speaking;

fn filler(name: &str) -> String {
    (0..250).map(|line| format!("{name} has a line number {line}\n")).collect()
}

#[test]
fn old_output_goes_first_and_the_goal_files_and_failures_stay_with_every_signature_valid() {
    for wire in [Wire::Messages, Wire::Responses, Wire::Gemini, Wire::Chat] {
        let project = speaking(wire);
        project.set("/models/t2", json!("tight"));
        project.set("/modelInfo/tight/contextTokens", json!(10_000));
        project.set("/checks", json!(["echo the-open-failure; grep -q A a.txt || exit 0; exit 1"]));
        let mut editor = Editor::attended(&project);
        let rules = Vec::from_iter((0..60).map(|number| format!("Rule {number} holds."))).join(" ");
        let started =
            editor.begin(json!({ "prompt": format!("Fix a.txt. {rules}"), "tier": "t2" }));
        project.model.next().calls(&[edit("a.txt", "a", "A"), finish()]);
        let mut call = project.model.next();
        editor.request(
            "cascade/steer",
            json!({ "runId": started["runId"], "prompt": "Never touch b.txt" }),
        );
        let (mut saw_dropped, mut saw_digest) = (false, false);
        for number in 0..40 {
            project.write(&format!("{number}.md"), filler(&format!("file {number}")));
            call.reply(
                &format!("Step {number}. {}", "Thinking aloud. ".repeat(40)),
                &[read(&format!("{number}.md"))],
                "tool_calls",
            );
            call = project.model.next();
            [&rules, "Never touch b.txt", "a.txt", "the-open-failure"]
                .iter()
                .for_each(|part| assert_has(&call.raw, part));
            assert!(
                call.raw.len() < 45_000
                    && call.raw.contains(&format!("file {number} has a line number 200")),
                "{wire:?} {}",
                call.raw.len()
            );
            saw_digest |= call.raw.contains("Files changed so far");
            saw_dropped |= call.raw.contains("Dropped to make room") && !saw_digest;
        }
        assert!(saw_dropped && saw_digest, "{wire:?}");
    }
}

#[test]
fn a_conversation_is_fitted_to_a_smaller_fallback_and_again_if_the_provider_refuses() {
    let project =
        Project::new(&[("a.md", &filler("a").repeat(6)), ("b.md", &filler("b").repeat(6))]);
    project.configure(json!({ "fallbacks": { "t2": ["tight"] }, "modelInfo": { "tight": { "contextTokens": 12_000 } } }));
    let child = project.spawn(&["run", "Compare a.md with the other"]);
    project.model.next().calls(&[read("b.md")]);
    let large = project.model.next();
    assert!(large.raw.len() > 70_000);
    large.refuse(500, "Down");
    let fitted = project.model.next();
    assert!(fitted.model() == "tight" && fitted.raw.len() < 30_000, "{}", fitted.raw.len());
    fitted.refuse(400, "This model's maximum context length is 6000 tokens.");
    let smaller = project.model.next();
    assert!(
        smaller.raw.len() < 15_000
            && smaller.raw.contains("Compare a.md with the other")
            && smaller.results()[0].contains("b has a line number 0")
    );
    smaller.say("Done.");
    assert!(Output::of(child).ok);
}

#[test]
fn compact_and_clear_change_what_the_next_run_is_sent() {
    let project = Project::new(&[("a.md", &filler("a"))]);
    let mut editor = Editor::start(&project);
    let session = editor.play(json!("Tidy a.md"), &[write("new.txt", "new\n")]).finished;
    let next_request = |editor: &mut Editor| {
        let started = editor.begin(json!({ "prompt": "More", "sessionId": session["sessionId"] }));
        let call = project.model.next();
        let messages = json!(call.messages()[1..]).to_string();
        call.say("Done.");
        editor.end(&started);
        messages
    };
    assert_has(
        editor.command(&session, "/compact Always use tabs").0,
        "Condensed the conversation from",
    );
    let sent = next_request(&mut editor);
    ["Tidy a.md", "Always use tabs", "new.txt"].iter().for_each(|part| assert_has(&sent, part));
    assert_lacks(sent, "line number");
    assert_eq!(editor.command(&session, "/clear").1["proposalId"], session["proposalId"]);
    assert_eq!(next_request(&mut editor), r#"[{"role":"user","content":"More"}]"#);
}
