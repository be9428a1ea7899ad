//! `auto`: the model that gives the most skill for its price.

use std::collections::HashMap;

use cascade_protocol::Tier;
use cascade_protocol::config::AutoBias;

use super::{Candidate, Pick, Roster};
use crate::catalogue;

/// The catalogue's score counts for as much as this many of the user's own check results.
const PRIOR_TRIALS: f64 = 10.0;

/// Agents read far more than they write.
const INPUT_SHARE: f64 = 0.9;

/// Below this many dollars a million tokens, a lower price no longer matters.
const NEGLIGIBLE_USD: f64 = 0.1;

/// What the task asks of its first model.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub vision: bool,
    pub prompt_bytes: usize,
}

/// By `label:id`: how often a model's first attempt passed the checks, and out of how many.
pub type TrackRecord = HashMap<String, (u32, u32)>;

/// The score from which a local model is able enough, whatever its size.
pub(super) fn able_quality(tier: Tier) -> u8 {
    if tier == Tier::T3 { 35 } else { 60 }
}

/// The points of skill that are worth twice the price.
fn points_per_doubling(tier: Tier, bias: AutoBias) -> f64 {
    let by_tier = [0.5, 2.0, 6.0][tier as usize];
    match bias {
        AutoBias::Cost => by_tier * 4.0,
        AutoBias::Balanced => by_tier,
        AutoBias::Quality => by_tier / 4.0,
    }
}

impl Roster {
    /// Among the models of these sources that have a quality score and a price.
    pub(super) fn best_value(&self, tier: Tier, sources: &[usize]) -> Option<Candidate> {
        let rated = sources
            .iter()
            .flat_map(|index| catalogue::rated(&self.sources.0[*index]).map(|id| (*index, id)));
        let described = self.config.model_info.keys().filter_map(|name| self.locate(name));
        let weigh = |(index, id): (usize, &str)| {
            let (source, info) = (&self.sources.0[index], self.info(index, id));
            let is_fit = sources.contains(&index)
                && source.is_usable()
                && source
                    .config
                    .deployment_name
                    .as_ref()
                    .is_none_or(|_| source.config.model.as_deref() == Some(id))
                && info.tools != Some(false)
                && (!self.needs.vision || info.vision == Some(true))
                && info
                    .context_tokens
                    .is_none_or(|tokens| tokens.get() as usize > self.needs.prompt_bytes / 2);
            let quality = f64::from(info.quality.filter(|_| is_fit)?);
            let usd = INPUT_SHARE * info.input_usd?.0 + (1.0 - INPUT_SHARE) * info.output_usd?.0;
            let (passes, trials) = self
                .track_record
                .get(&format!("{}:{id}", source.label))
                .copied()
                .unwrap_or_default();
            let skill = (quality * PRIOR_TRIALS + 100.0 * f64::from(passes))
                / (PRIOR_TRIALS + f64::from(trials));
            let value = skill
                - points_per_doubling(tier, self.config.auto_bias) * (usd + NEGLIGIBLE_USD).log2();
            let record = if trials == 0 {
                String::new()
            } else {
                format!(", and {passes} of your {trials} checks passed")
            };
            let reason = format!(
                "it is the best value: quality {quality}, about ${usd:.2} a million tokens{record}"
            );
            Some((value, Candidate { pick: Pick::Exact(index, id.to_owned()), reason }))
        };
        // Of equals the first wins, which is the preferred provider's.
        let weighed = rated.chain(described).filter_map(weigh);
        weighed
            .reduce(|best, next| if next.0 > best.0 { next } else { best })
            .map(|(_, candidate)| candidate)
    }
}
