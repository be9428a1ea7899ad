//! What a round of checks comes to.

use std::cmp::Reverse;

use cascade_protocol::{Check, CheckStatus};
use cascade_workspace::Draft;

use super::failures;

#[derive(Clone, Default)]
pub struct Findings {
    /// What an agent should hear of the checks.
    pub(crate) complaints: Vec<String>,
    /// `None` unless the checks say something about the draft itself.
    pub(crate) passed: Option<bool>,
    /// A failure names a file that the draft changes.
    pub(crate) concerns_draft: bool,
    /// Less is better: the checks that fail, whether no test got to run, the tests that pass, and those that fail.
    pub(crate) badness: (usize, bool, Reverse<u64>, u64),
    /// For whoever set a check that could not run.
    pub(crate) caveat: String,
    pub(crate) headline: String,
    /// The headline, and the lines that say most about why.
    pub(crate) root_cause: String,
}

impl Findings {
    /// Something fails, and all of it failed before the draft too.
    pub(crate) fn is_old(&self) -> bool {
        !self.complaints.is_empty() && self.passed != Some(false)
    }

    pub(super) fn of(checks: &[Check], complaints: Vec<String>, draft: &Draft) -> Self {
        let has = |status| checks.iter().any(|check| check.status == status);
        let failing = Vec::from_iter(checks.iter().filter(|check| {
            matches!(check.status, CheckStatus::Failed | CheckStatus::FailedBefore)
        }));
        let (run, failed) = failing
            .iter()
            .map(|check| failures::totals(&check.output))
            .fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        let names = |check: &&Check| {
            let stems = draft
                .changes()
                .into_iter()
                .filter_map(|version| Some(version.path.real().file_stem()?.to_str()?.to_owned()));
            stems.filter(|stem| stem.len() > 2).any(|stem| {
                check
                    .output
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|word| stem.split(['_', '-']).next() == Some(word))
            })
        };
        let worst = failing.iter().min_by_key(|check| check.status != CheckStatus::Failed);
        let headline = worst
            .map(|check| format!("The check `{}` still fails.", check.command))
            .unwrap_or_default();
        Self {
            complaints,
            passed: (has(CheckStatus::Failed) || has(CheckStatus::Passed))
                .then(|| !has(CheckStatus::Failed)),
            concerns_draft: failing.iter().any(names),
            badness: (failing.len(), run == 0, Reverse(run.saturating_sub(failed)), failed),
            caveat: String::new(),
            root_cause: format!(
                "{headline}\n{}",
                worst.map(|check| failures::root_cause(&check.output)).unwrap_or_default()
            ),
            headline,
        }
    }
}
