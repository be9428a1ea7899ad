//! What calls cost, and the caps.

use crate::rig::*;
use crate::wires::speaking;

/// A reply's 100 tokens cost $0.10, and its input nothing, so a reservation is its limit in thousandths of a dollar.
fn priced(budget: Value) -> Project {
    let project = Project::new(&[("a.txt", "a\n")]);
    let price = json!({ "inputUsd": 0, "outputUsd": 1000 });
    project.configure(
        json!({ "modelInfo": { "big": price, "mid": price, "small": price }, "budget": budget }),
    );
    project
}

/// Replies with all the output that the call allows.
fn use_up(call: Call, calls: &[(&'static str, Value)]) {
    let mut pieces = call.pieces("Done.", calls, "stop");
    pieces.last_mut().unwrap()["usage"]["completion_tokens"] = call.body["max_tokens"].clone();
    call.stream(&pieces);
}

#[track_caller]
fn assert_usd(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-9, "{value} is not {expected}");
}

#[test]
fn cost_follows_each_providers_way_of_counting_and_its_cache_rates() {
    // 200 fresh, 700 cached and 100 written tokens in, and 100 out. Gemini has no writes.
    let expected = [
        (Wire::Messages, 200.0 * 2.0 + 700.0 * 0.1 + 100.0 * 2.5 + 100.0 * 10.0),
        (Wire::Responses, 200.0 * 2.0 + 700.0 * 0.1 + 100.0 * 2.5 + 100.0 * 10.0),
        (Wire::Gemini, 300.0 * 1.5 + 700.0 * 0.075 + 100.0 * 7.5),
        (Wire::Chat, 1000.0 * 0.3 + 100.0 * 1.2),
        (Wire::Ollama, 0.0),
    ];
    for (wire, millionths) in expected {
        let project = speaking(wire);
        let run = Editor::start(&project).play(json!("Go"), &[]);
        assert_usd(&run.finished["costUsd"], millionths / 1e6);
        assert_eq!(
            (&run.finished["receipt"]["inputTokens"], &run.finished["receipt"]["outputTokens"]),
            (&json!(1000), &json!(100))
        );
    }
}

#[test]
fn a_long_context_has_its_own_rates_and_a_saving_can_be_negative() {
    let project = Project::new(&[]);
    let long = json!({ "aboveTokens": 999, "inputUsd": 20, "outputUsd": 100 });
    let info = json!({ "big": { "inputUsd": 10, "outputUsd": 50 }, "mid": { "inputUsd": 1, "outputUsd": 5, "longContext": long }, "small": { "inputUsd": 1, "outputUsd": 5 } });
    project.set("/modelInfo", info);
    assert_has(
        project.play(&["run", "Go"], &[]).stderr,
        "$0.0300 · estimated saving -$0.0150 (-100%) against all T1",
    );
    assert_has(
        project.play(&["run", "--tier", "t3", "Go"], &[]).stderr,
        "$0.0015 · estimated saving $0.0135 (90%) against all T1",
    );
}

#[test]
fn an_unknown_price_is_never_zero_and_the_token_cap_still_holds() {
    let project = Project::new(&[("a.txt", "a\n")]);
    project.set("/budget", json!({ "maxTokensPerRun": 12_000 }));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    use_up(project.model.next(), &[read("a.txt")]);
    let finished = editor.end(&started).finished;
    assert_eq!(
        (&finished["status"], &finished["costUsd"], &finished["cap"]["key"]),
        (&json!("budget"), &Value::Null, &json!("maxTokensPerRun"))
    );
    assert!(finished["cap"]["spent"].as_f64().unwrap() <= 12_000.0);
    assert_has(editor.command(&started, "/cost").0, "cost unknown");
}

#[test]
fn the_default_cap_ends_a_run_with_its_work_kept_and_an_offer_that_works() {
    let project = priced(json!({}));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Fix a.txt"));
    let call = project.model.next();
    assert_eq!(call.body["max_tokens"], 5000);
    use_up(call, &[edit("a.txt", "a", "A")]);
    let run = editor.end(&started);
    assert_eq!(
        (&run.finished["status"], editor.states(&run).as_str()),
        (&json!("budget"), "pending")
    );
    assert_has(text(&run.finished["error"]), "cap of $5.00, of which $5.00 is spent");
    assert_eq!(run.finished["cap"]["raised"], 38.0);

    let again =
        editor.request("cascade/continue", json!({ "sessionId": run.session, "raiseCap": true }));
    let call = project.model.next();
    assert_eq!(
        (&call.body["max_tokens"], call.results()),
        (&json!(16_384), vec!["Edited a.txt.".to_owned()])
    );
    call.say("Done.");
    assert_eq!(editor.end(&again).finished["proposalId"], run.proposal);
}

#[test]
fn workers_wait_for_each_others_reservations_and_together_stay_under_the_cap() {
    let project = priced(json!({ "maxCostPerRunUsd": 40 }));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!({ "prompt": "Go", "mode": "team" }));
    let workers = Vec::from_iter(
        (0..6).map(|number| json!({ "title": format!("W{number}"), "task": "Work", "files": [] })),
    );
    project.model.next().calls(&[call(
        "delegate",
        json!({ "title": "All", "task": "All", "files": [], "workers": workers }),
    )]);
    let [first, second] = project.model.together();
    first.say("Done.");
    // It has waited for the whole limit, and not taken the scraps.
    let third = project.model.next();
    assert_eq!(third.body["max_tokens"], 16_384);
    [second, third].into_iter().for_each(|call| use_up(call, &[]));
    let last = project.model.next();
    assert!(last.body["max_tokens"].as_u64().unwrap().abs_diff(7032) <= 1);
    use_up(last, &[]);
    let finished = editor.end(&started).finished;
    assert!(
        finished["status"] == "budget" && finished["costUsd"].as_f64().unwrap() <= 40.0 + 1e-9,
        "{finished}"
    );
    assert_eq!((&finished["receipt"]["managers"], project.model.is_idle()), (&json!(1), true));
}

#[test]
fn the_daily_cap_holds_across_processes_and_counts_what_a_killed_one_had_reserved() {
    let project = priced(json!({ "dailyBudgetUsd": 20, "maxCostPerRunUsd": null }));
    let children = [project.spawn(&["run", "Go"]), project.spawn(&["run", "Go"])];
    for _ in &children {
        let call = project.model.next();
        assert!(call.body["max_tokens"] == 16_384 && project.model.is_idle());
        call.say("Done.");
    }
    assert!(children.map(Output::of).iter().all(|output| output.ok));

    let mut killed = project.spawn(&["run", "Go"]);
    let _unanswered = project.model.next();
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let child = project.spawn(&["run", "Go"]);
    let call = project.model.next();
    assert!(call.body["max_tokens"].as_u64().unwrap().abs_diff(3416) <= 1);
    use_up(call, &[]);
    assert!(Output::of(child).ok);
    let output = project.output(&["run", "Go"]);
    assert!(!output.ok);
    ["the day's cap of $20.00", "budget.dailyBudgetUsd", "cascade continue s-"]
        .iter()
        .for_each(|part| assert_has(&output.stderr, part));

    let child = project.spawn(&["continue", "--raise"]);
    project.model.next().say("Done.");
    assert!(Output::of(child).ok);
}

#[test]
fn clearing_resets_the_costs_shown_and_never_the_sessions_cap() {
    let project = priced(json!({ "sessionBudgetUsd": 2 }));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    use_up(project.model.next(), &[]);
    editor.end(&started);
    let (markdown, data) = editor.command(&started, "/cost");
    assert_has(markdown, "**The session's cap:** $2.00 of $2.00");
    let agent = data["agents"].as_object().unwrap().values().next().unwrap();
    let sums = [
        &data["session"],
        &data["tiers"]["t2"],
        &data["providers"]["openai-compatible"],
        &data["runs"][text(&started["runId"])],
        agent,
        &data["today"],
    ];
    sums.iter().for_each(|sum| assert_usd(&sum["costUsd"], 2.0));

    editor.command(&started, "/clear");
    assert_usd(&editor.command(&started, "/cost").1["session"]["costUsd"], 0.0);
    let again = editor.begin(json!({ "prompt": "More", "sessionId": started["sessionId"] }));
    assert_eq!(editor.end(&again).finished["cap"]["key"], "sessionBudgetUsd");
}

#[test]
fn a_call_with_no_usage_is_charged_its_reservation_and_a_failed_one_what_it_reported() {
    let project = priced(json!({ "maxCostPerRunUsd": 3 }));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    let _unanswered = project.model.next();
    editor.request("cascade/cancel", json!({ "runId": started["runId"] }));
    let finished = editor.end(&started).finished;
    assert_usd(&finished["costUsd"], 3.0);
    assert_has(text(&finished["receipt"]["summary"]), "at most $3.00");

    let project = speaking(Wire::Messages);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    let call = project.model.next();
    call.stream(&call.pieces("", &[], "stop")[..1]);
    assert_usd(
        &editor.end(&started).finished["costUsd"],
        (200.0 * 2.0 + 700.0 * 0.1 + 100.0 * 2.5 + 10.0) / 1e6,
    );
}

#[test]
fn a_cap_holds_on_what_a_provider_reports_for_a_model_with_no_listed_price() {
    let project = Project::new(&[("a.txt", "a\n")]);
    project.set("/budget", json!({ "maxCostPerRunUsd": 2 }));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    let call = project.model.next();
    let mut pieces = call.pieces("", &[read("a.txt")], "stop");
    pieces.last_mut().unwrap()["usage"]["cost"] = json!(1.1);
    call.stream(&pieces);
    let finished = editor.end(&started).finished;
    assert_eq!((&finished["status"], &finished["costUsd"]), (&json!("budget"), &json!(1.1)));
}

#[test]
fn a_rejection_inside_a_stream_costs_nothing_and_its_wait_is_kept() {
    let project = speaking(Wire::Responses);
    project.set("/retry", json!({ "baseDelayMs": 1 }));
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    project.model.next().stream(&[json!({ "type": "error", "code": "rate_limit_exceeded", "message": "Please try again in 20ms." })]);
    project.model.next().say("Done.");
    let run = editor.end(&started);
    assert_eq!((&run.of_type("retry")[0]["delayMs"], run.of_type("usage").len()), (&json!(20), 1));
}

#[test]
fn a_cut_off_answer_is_kept_if_no_longer_one_can_be_paid_for() {
    let project = priced(json!({}));
    let child = project.spawn(&["run", "--mode", "ask", "Go"]);
    let call = project.model.next();
    let mut pieces = call.pieces("As far as it got", &[], "length");
    pieces.last_mut().unwrap()["usage"]["completion_tokens"] = json!(5000);
    call.stream(&pieces);
    let output = Output::of(child);
    assert!(
        output.stdout == "As far as it got\n"
            && output.stderr.contains("cut off")
            && output.stderr.contains("$5.00"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_reply_that_is_cut_off_at_the_limit_is_asked_for_again_with_a_higher_one() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let started = editor.begin(json!("Go"));
    let call = project.model.next();
    let mut pieces = call.pieces("A long", &[], "length");
    pieces.last_mut().unwrap()["usage"]["completion_tokens"] = json!(16_384);
    call.stream(&pieces);
    let again = project.model.next();
    assert_eq!((&again.body["max_tokens"], again.messages()), (&json!(65_536), call.messages()));
    again.say("A long answer.");
    let run = editor.end(&started);
    assert_eq!(
        (run.streamed("text").as_str(), &run.finished["receipt"]["calls"]),
        ("A long answer.", &json!(2))
    );
}
