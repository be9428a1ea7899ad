//! What is known of models without asking them: prices, limits, abilities and quality.
//!
//! `data/curated.json` is kept by hand. `data/prices.jsonl` is made from LiteLLM's price file, as is
//! a refreshed copy. A line is found by its start, so a run parses only those of its own models.

mod litellm;
mod price;
mod refresh;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use cascade_protocol::Tier;
use cascade_protocol::config::{Config, ModelInfo, ModelInfos, TierModels, Usd};
use cascade_workspace::disk;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::provider::Source;
pub(crate) use price::{Price, per_million};

const PRICES_FILE: &str = "prices.jsonl";
const LISTED_FILE: &str = "listed.jsonl";
const BUNDLED_PRICES: &str = include_str!("../../data/prices.jsonl");

static CURATED: LazyLock<Curated> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/curated.json")).unwrap_or_default()
});

#[derive(Default, Deserialize)]
struct Curated {
    quality: Credit,
    providers: BTreeMap<String, Range>,
}

#[derive(Deserialize)]
struct Range {
    tiers: TierModels,
    models: ModelInfos,
}

/// Where data comes from. It is the first line of a price file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credit {
    pub source: String,
    pub licence: String,
    /// Seconds since 1970.
    #[serde(default)]
    pub fetched_at: u64,
}

/// A model that a provider has.
#[derive(Debug, Serialize)]
pub struct Offering {
    pub provider: String,
    pub id: String,
    #[serde(flatten)]
    pub info: ModelInfo,
}

#[derive(Default)]
pub struct Catalogue {
    /// Empty unless it is newer than the bundled one.
    refreshed: String,
    /// What each provider last listed, by its identity.
    listed: String,
}

impl Catalogue {
    pub(crate) fn open(folder: &Path) -> Self {
        let [refreshed, listed] = [PRICES_FILE, LISTED_FILE]
            .map(|name| disk::read_text(&folder.join(name)).ok().flatten());
        let is_newer =
            |prices: &String| credit(prices).fetched_at >= credit(BUNDLED_PRICES).fetched_at;
        Self {
            refreshed: refreshed.filter(is_newer).unwrap_or_default(),
            listed: listed.unwrap_or_default(),
        }
    }

    pub fn price_credit(&self) -> Credit {
        credit(if self.refreshed.is_empty() { BUNDLED_PRICES } else { &self.refreshed })
    }

    pub fn quality_credit(&self) -> Credit {
        CURATED.quality.clone()
    }

    /// The user's word comes first, then the catalogue's, then the provider's.
    pub(crate) fn info(&self, source: &Source, id: &str, config: &Config) -> ModelInfo {
        let (deployment, model) = source.names_of(id);
        let names = [deployment, model].map(|id| [format!("{}:{id}", source.label), id.to_owned()]);
        let own = names.iter().flatten().filter_map(|name| config.model_info.get(name));
        let listed = find(&self.listed, &source.identity(), id).unwrap_or_default();
        let mut known = self.priced(source, model).unwrap_or_default().or(&listed);
        if let Some(curated) = curated(source, model) {
            known = known.or(curated);
            known.thinking = curated.thinking.or(known.thinking);
            known.thinking_levels = curated.thinking_levels.clone().or(known.thinking_levels);
        }
        // Ollama's `:cloud` and `-cloud` models run elsewhere, at a price.
        if source.is_local && !id.ends_with("cloud") {
            known = ModelInfo {
                input_usd: Some(Usd(0.0)),
                output_usd: Some(Usd(0.0)),
                ..ModelInfo::default()
            }
            .or(&known);
        }
        own.fold(ModelInfo::default(), ModelInfo::or).or(&known)
    }

    fn priced(&self, source: &Source, id: &str) -> Option<ModelInfo> {
        let family = Some(source.preset.catalogue).filter(|family| !family.is_empty())?;
        [&self.refreshed, BUNDLED_PRICES].into_iter().find_map(|prices| find(prices, family, id))
    }

    pub(crate) fn knows(&self, source: &Source, id: &str) -> bool {
        curated(source, id).is_some()
            || self.priced(source, id).is_some()
            || find(&self.listed, &source.identity(), id).is_some()
    }

    /// The ids that the provider last listed.
    pub(crate) fn listed(&self, source: &Source) -> Vec<String> {
        let identity = source.identity();
        let entries =
            self.listed.lines().filter_map(|line| serde_json::from_str::<Entry>(line).ok());
        entries.filter(|entry| entry.0 == identity).map(|entry| entry.1).collect()
    }
}

fn range(source: &Source) -> Option<&'static Range> {
    Some(source.preset.catalogue)
        .filter(|family| !family.is_empty())
        .and_then(|family| CURATED.providers.get(family))
}

fn curated(source: &Source, id: &str) -> Option<&'static ModelInfo> {
    range(source)?.models.get(id)
}

pub(crate) fn default_model(source: &Source, tier: Tier) -> Option<&'static str> {
    range(source)?.tiers.of(tier)
}

/// The provider's models that have a quality score and are not on their way out.
pub(crate) fn rated(source: &Source) -> impl Iterator<Item = &'static str> + use<> {
    let models = range(source).into_iter().flat_map(|range| &range.models);
    models
        .filter(|(_, info)| info.quality.is_some() && info.successor.is_none())
        .map(|(id, _)| id.as_str())
}

/// A dated or numbered release has the successor of its family.
pub(crate) fn successor(source: &Source, id: &str) -> Option<&'static str> {
    let is_release = |part: &str| {
        part.len() > 1 && part.bytes().all(|c| c.is_ascii_digit())
            || matches!(part, "latest" | "preview" | "exp")
    };
    let mut family = id;
    loop {
        if let Some(info) = curated(source, family) {
            return info.successor.as_deref();
        }
        family = family.rsplit_once('-').filter(|(_, last)| is_release(last))?.0;
    }
}

/// Whose model it is, its id, and what is known.
type Entry = (String, String, ModelInfo);

fn find(lines: &str, owner: &str, id: &str) -> Option<ModelInfo> {
    let start = format!("[{},{},", json!(owner), json!(id));
    let line = lines[lines.find(&start)?..].lines().next()?;
    serde_json::from_str::<Entry>(line).ok().map(|entry| entry.2)
}

fn line(owner: &str, id: &str, info: &ModelInfo) -> String {
    let mut info = json!(info);
    info.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    format!("{}\n", json!([owner, id, info]))
}

fn credit(prices: &str) -> Credit {
    serde_json::from_str(prices.lines().next().unwrap_or_default()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_and_successor_is_a_priced_model() {
        assert_eq!(CURATED.providers.len(), 7);
        for (family, range) in &CURATED.providers {
            let successors = range.models.values().filter_map(|info| info.successor.as_deref());
            for id in
                Tier::ALL.map(|tier| range.tiers.of(tier).unwrap()).into_iter().chain(successors)
            {
                let curated = range.models.get(id).cloned().unwrap_or_default();
                let info = find(BUNDLED_PRICES, family, id).unwrap_or_default().or(&curated);
                assert!(
                    info.output_usd.is_some() && info.context_tokens.is_some(),
                    "{family} {id}"
                );
                assert!(info.tools != Some(false) && info.successor.is_none(), "{family} {id}");
            }
        }
    }
}
