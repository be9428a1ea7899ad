//! Chooses a run's mode and tier, with no model call.

mod classify;
mod phrases;

use cascade_agent::Stop;
use cascade_protocol::{Mode, Route, Tier, Verdict};

use crate::{Job, Start};
pub use classify::{Judgement, classify};

/// `is_checked` says whether a check would catch a wrong change. It reads the disk, so it is awaited only if it decides.
pub(crate) async fn route(
    job: &Job,
    is_checked: impl Future<Output = Result<bool, Stop>>,
) -> Result<Route, Stop> {
    let Judgement { verdict, complexity, tier: pinned, reason, .. } = job.judgement.clone();
    let (mode, verdict, why_mode) = match (&job.start, job.mode, verdict) {
        (Start::Continue(route), ..) => return Ok(route.clone()),
        (_, Mode::Auto, Verdict::Team) if job.tier.is_none() => (Mode::Team, verdict, reason),
        (_, Mode::Auto, Verdict::Team) => {
            (Mode::Solo, Verdict::Change, "a tier was asked for, so it is one agent's".to_owned())
        }
        // An agent that can also edit makes a wrong guess free.
        (_, Mode::Auto, _) => (Mode::Solo, verdict, reason),
        (_, mode, guess) => {
            let verdict = match (mode, guess) {
                (Mode::Team, _) => Verdict::Team,
                (Mode::Ask, _) | (Mode::Solo, Verdict::Question) => Verdict::Question,
                _ => Verdict::Change,
            };
            let why = if matches!(job.start, Start::Stronger(_)) {
                "a retry is one agent's"
            } else {
                "the mode was asked for"
            };
            (mode, verdict, why.to_owned())
        }
    };
    let (tier, why_tier) = match (verdict, job.tier, pinned) {
        (Verdict::Team, ..) => (Tier::T1, "T1 plans a team's work"),
        (_, Some(tier), _) if matches!(job.start, Start::Stronger(_)) => {
            (tier, "a stronger retry was asked for")
        }
        (_, Some(tier), _) => (tier, "the tier was asked for"),
        (_, _, Some(tier)) => (tier, "a rule of yours sets the tier"),
        (Verdict::Chat, ..) => (Tier::T3, "small talk takes one cheap call"),

        (Verdict::Question, ..) => (Tier::T2, "no check can judge an answer, so it takes T2"),
        _ if job.is_preview => (Tier::T2, "no check can judge a plan, so it takes T2"),
        _ => match job.judgement.verdict != Verdict::Chat && is_checked.await? {
            true => (Tier::T3, "a check would catch a mistake, so work starts on T3"),
            false => (Tier::T2, "with no check to catch a mistake, work starts on T2"),
        },
    };
    Ok(Route {
        mode,
        tier,
        verdict,
        complexity: (mode == Mode::Team).then_some(complexity),
        reasons: vec![why_mode, why_tier.to_owned()],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERDICTS: [&str; 4] = ["chat", "ask", "solo", "team"];

    /// Rows are labels, and columns verdicts. The prompts are model-written and model-labelled.
    fn confusion(prompts: &str, show: bool) -> [[usize; 4]; 4] {
        let mut table = [[0; 4]; 4];
        for line in prompts.lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let judged = classify(case["prompt"].as_str().unwrap(), case["selection"] == true, &[]);
            let label = VERDICTS.iter().position(|label| case["label"] == *label).unwrap();
            table[label][judged.verdict as usize] += 1;
            if show && label != judged.verdict as usize {
                eprintln!(
                    "{} taken as {:?}, since {}: {}",
                    VERDICTS[label], judged.verdict, judged.reason, case["prompt"]
                );
            }
        }
        table
    }

    /// docs/teams.md shows these. The held-out prompts are never shown, so that no rule is fitted to them.
    #[test]
    fn the_confusion_tables_are_those_of_the_manual() {
        let tuning = confusion(include_str!("../../../../tests/routing/tuning.jsonl"), true);
        let held_out = confusion(include_str!("../../../../tests/routing/held-out.jsonl"), false);
        let cells = |row: [usize; 4]| row.map(|count| count.to_string()).join(" | ");
        let rows = (0..4).map(|label| {
            format!(
                "| {} | {} | {} |\n",
                VERDICTS[label],
                cells(held_out[label]),
                cells(tuning[label])
            )
        });
        let table: String = rows.collect();
        assert!(
            include_str!("../../../../docs/teams.md").contains(&table),
            "the table is now:\n{table}"
        );
    }
}
