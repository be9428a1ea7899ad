//! Times `classify` for the `routing` group of `scripts/bench`, and prints seconds as JSON.

use std::error::Error;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use cascade_orchestrator::classify;
use serde::Deserialize;
use serde_json::json;

const TUNING: &str = include_str!("../../../tests/routing/tuning.jsonl");
const ROUNDS: usize = 101;
const LOG_BYTES: usize = 1_000_000;

#[derive(Deserialize)]
struct Case {
    prompt: String,
    #[serde(default)]
    selection: bool,
}

impl Case {
    /// It both asks and orders, so no early rule settles it.
    fn around_a_log() -> Self {
        let line = "12:00:01 WARN worker 7: no answer from db.internal, trying again in 0.5 s\n";
        let log = line.repeat(LOG_BYTES / line.len());
        let prompt = format!("Why does the import hang? Fix it.\n\n{log}\nIs it the pool?");
        Self { prompt, selection: false }
    }

    fn time(&self) -> Duration {
        let started = Instant::now();
        black_box(classify(black_box(&self.prompt), black_box(self.selection), &[]));
        started.elapsed()
    }
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times = Vec::from_iter(times);
    times.sort_unstable();
    times[times.len() / 2]
}

/// The cases take turns, so that the processor cannot learn the branches of one.
fn median_of_each(cases: &[Case]) -> Vec<Duration> {
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| Vec::from_iter(cases.iter().map(Case::time))));
    (0..cases.len()).map(|case| median(rounds.iter().map(|round| round[case]))).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut cases = TUNING.lines().map(serde_json::from_str).collect::<Result<Vec<Case>, _>>()?;
    cases.push(Case::around_a_log());
    let times = median_of_each(&cases);
    let (long, usual) = times.split_last().ok_or("nothing was timed")?;
    let figures = json!({
        "median": median(usual.iter().copied()).as_secs_f64(),
        "slowest": usual.iter().max().map(Duration::as_secs_f64),
        "long": long.as_secs_f64(),
    });
    Ok(writeln!(stdout(), "{figures}")?)
}
