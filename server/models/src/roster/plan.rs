//! The models that a tier would use, in order. Working that out takes no request.

use cascade_protocol::Tier;
use cascade_protocol::config::ProviderKind;

use super::Roster;
use crate::catalogue;
use crate::provider::Source;

#[derive(Clone)]
pub(crate) struct Candidate {
    pub pick: Pick,
    pub reason: String,
}

/// A number is an index into the run's sources.
#[derive(Clone, PartialEq)]
pub(crate) enum Pick {
    Exact(usize, String),
    /// Whichever provider lists this id.
    Sought(String),
    /// One from the provider's list. With a size, it is only an option, and must be that able.
    Listed {
        source: usize,
        min_billions: Option<f64>,
    },
    Unknown(String),
}

/// Where a hosted model is at hand, a local one is chosen from this many billion parameters on.
/// Nominal sizes are rounded, hence the margins.
fn able_billions(tier: Tier) -> f64 {
    if tier == Tier::T3 { 6.5 } else { 65.0 }
}

impl Roster {
    pub(super) fn plan(&self, tier: Tier) -> &[Candidate] {
        self.plans[tier as usize].get_or_init(|| {
            let named = self.named(tier).map(|name| Candidate {
                pick: self.pick_named(name, tier),
                reason: format!("`models.{tier}` names it"),
            });
            let fallbacks = self.config.fallbacks.of(tier).iter().map(|name| Candidate {
                pick: self.pick_named(name, tier),
                reason: format!("`fallbacks.{tier}` names it"),
            });
            let mut open = self.open_choices(tier, named.as_ref());
            // An option may come to nothing, and then the one after it is the tier's model.
            let own = if named.is_some() {
                0
            } else {
                1 + open.iter().take_while(|candidate| candidate.pick.is_option()).count()
            };
            let others = open.split_off(own.min(open.len()));
            named.into_iter().chain(open).chain(fallbacks).chain(others).collect()
        })
    }

    pub(super) fn named(&self, tier: Tier) -> Option<&str> {
        self.config.models.of(tier).filter(|name| !matches!(name.trim(), "auto" | ""))
    }

    fn named_elsewhere(&self) -> impl Iterator<Item = &str> {
        [Tier::T2, Tier::T1, Tier::T3].into_iter().filter_map(|tier| self.named(tier))
    }

    /// One model of each provider, best first.
    fn open_choices(&self, tier: Tier, named: Option<&Candidate>) -> Vec<Candidate> {
        let main = self
            .config
            .provider
            .as_ref()
            .map(|label| self.sources.find(label).ok_or(label))
            .transpose();
        let main = match main {
            Ok(main) => main,
            Err(label) => {
                return vec![Candidate {
                    pick: Pick::Unknown(label.clone()),
                    reason: String::new(),
                }];
            }
        };
        let sources = self.sources.0.iter().enumerate();
        let mut sources = Vec::from_iter(
            sources.filter(|(index, source)| source.is_offered || main == Some(*index)),
        );
        let is_set = |index: usize, source: &Source| {
            main == Some(index) || source.config.model.is_some() || self.named_on(index).is_some()
        };
        sources.sort_by_key(|&(index, source)| {
            let is_preferred = tier == Tier::T3 && (source.is_local || is_set(index, source));
            let place = if !source.is_private {
                1
            } else if is_preferred {
                0
            } else {
                2
            };
            let rank =
                catalogue::default_model(source, tier).map_or(usize::MAX, |_| source.preset.rank());
            (
                main != Some(index),
                !source.is_usable() && source.config.model.is_none(),
                place,
                source.config.model.is_none(),
                rank,
            )
        });

        // What the user has set decides how far their code may go.
        let set = match named.map(|named| &named.pick) {
            Some(Pick::Exact(source, _) | Pick::Listed { source, .. }) => {
                Some(&self.sources.0[*source])
            }
            // Whose it is shows only later, so it may be a local one.
            Some(_) => sources.iter().map(|(_, source)| *source).find(|source| source.is_private),
            None => sources
                .first()
                .filter(|(index, source)| is_set(*index, source))
                .map(|(_, source)| *source),
        };
        sources.retain(|(_, source)| {
            set.is_none_or(|set| {
                source.is_private >= set.is_private && source.is_near >= set.is_near
            })
        });
        let has_hosted = sources.iter().any(|(_, source)| !source.is_private && source.is_usable());
        sources.retain(|(_, source)| !(has_hosted && source.is_local && tier == Tier::T1));
        if let Some(Pick::Exact(own, _)) = named.map(|named| &named.pick) {
            sources.retain(|(index, _)| index != own);
        }

        let choice = |&(index, source): &(usize, &Source)| match self.default_of(index, tier) {
            Candidate { pick: Pick::Listed { .. }, .. } if has_hosted && source.is_local => {
                Candidate {
                    pick: Pick::Listed { source: index, min_billions: Some(able_billions(tier)) },
                    reason: "it is local, free and able enough".to_owned(),
                }
            }
            candidate => candidate,
        };
        let mut choices = Vec::from_iter(sources.iter().map(choice));
        if named.is_some() {
            return choices;
        }
        let first = choices.iter().take_while(|candidate| candidate.pick.is_option()).count();
        let is_guess =
            matches!(choices.get(first), Some(Candidate { pick: Pick::Listed { .. }, .. }));
        let borrowed =
            self.named_elsewhere().next().filter(|_| is_guess && main.is_none()).map(|name| {
                Candidate {
                    pick: self.pick_named(name, tier),
                    reason: "another tier names it".to_owned(),
                }
            });
        let is_auto = self
            .config
            .models
            .of(tier)
            .map_or(self.config.cascade_auto, |name| name.trim() == "auto");
        let pool = Vec::from_iter(
            sources
                .iter()
                .map(|(index, _)| *index)
                .filter(|index| main.is_none_or(|main| main == *index)),
        );
        let by_value = is_auto.then(|| self.best_value(tier, &pool)).flatten();
        choices.splice(first..first, by_value.or(borrowed));
        choices
    }

    fn default_of(&self, index: usize, tier: Tier) -> Candidate {
        let source = &self.sources.0[index];
        let label = &source.label;
        let choices = [
            (source.config.model.clone(), format!("it is the `model` of provider {label}")),
            (
                catalogue::default_model(source, tier).map(str::to_owned),
                format!("it is the usual {} model of {label}", tier.name()),
            ),
            (self.named_on(index), "another tier names it".to_owned()),
        ];
        let known = choices
            .into_iter()
            .find_map(|(id, reason)| Some(Candidate { pick: Pick::Exact(index, id?), reason }));
        known.unwrap_or_else(|| Candidate {
            pick: Pick::Listed { source: index, min_billions: None },
            reason: format!("provider {label} lists it"),
        })
    }

    /// A model of this provider that some tier names.
    fn named_on(&self, index: usize) -> Option<String> {
        let on_it =
            |name| self.locate(name).filter(|(source, id)| *source == index && *id != "auto");
        self.named_elsewhere().find_map(on_it).map(|(_, id)| id.to_owned())
    }

    pub(super) fn pick_named(&self, name: &str, tier: Tier) -> Pick {
        match (self.locate(name), &self.config.provider) {
            (Some((source, "auto")), _) => self.default_of(source, tier).pick,
            (Some((source, id)), _) => Pick::Exact(source, id.to_owned()),
            (None, Some(label)) => Pick::Unknown(label.clone()),
            (None, None) if let Some(label) = self.stray_label(name) => {
                Pick::Unknown(label.to_owned())
            }
            (None, None) => Pick::Sought(name.trim().to_owned()),
        }
    }

    /// The provider of `label:id` or of a bare id, where the config and the catalogue settle that.
    pub(super) fn locate<'a>(&self, name: &'a str) -> Option<(usize, &'a str)> {
        let name = name.trim();
        if let Some(found) = self.sources.split(name) {
            return Some(found);
        }
        if let Some(label) = &self.config.provider {
            return Some((self.sources.find(label)?, name));
        }
        let offered = || self.sources.offered();
        // Open models have the same ids on the user's own servers, which are then asked first.
        let has_own_server = offered().any(|(_, source)| source.is_private);
        let knows = |(_, source): &(usize, &Source)| match source.preset.kind {
            ProviderKind::Anthropic
            | ProviderKind::Openai
            | ProviderKind::Azure
            | ProviderKind::Gemini => {
                self.catalogue.knows(source, name) && !(has_own_server && name.starts_with("gemma"))
            }
            _ => !has_own_server && self.catalogue.knows(source, name),
        };
        // With no key for it, naming the provider leads to the message that says which key.
        let implied = || {
            self.sources
                .0
                .iter()
                .enumerate()
                .filter(|_| self.config.providers.is_empty())
                .find(knows)
        };
        let (index, _) = (offered()
            .find(|(_, source)| source.config.model.as_deref() == Some(name)))
        .or_else(|| offered().find(knows))
        .or_else(implied)
        .or_else(|| {
            offered().next().filter(|_| offered().count() == 1 && self.stray_label(name).is_none())
        })?;
        Some((index, name))
    }

    /// What stands before a colon, where no provider has ids like that: it must be meant as a label.
    fn stray_label<'a>(&self, name: &'a str) -> Option<&'a str> {
        let has_colons = self
            .sources
            .offered()
            .any(|(_, source)| source.preset.catalogue.is_empty() || source.is_private);
        name.trim()
            .split_once(':')
            .map(|(label, _)| label)
            .filter(|label| !has_colons && !label.contains('/') && *label != "ft")
    }
}

impl Pick {
    fn is_option(&self) -> bool {
        matches!(self, Self::Listed { min_billions: Some(_), .. })
    }
}
