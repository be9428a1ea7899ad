//! The models of one run. A tier that the config or the catalogue names costs no request.

mod plan;
mod value;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cascade_protocol::config::{Api, Config, ModelInfo};
use cascade_protocol::{EventKind, Tier};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use crate::catalogue::{self, Price};
use crate::endpoint::patiently;
use crate::wire::listing::{self, Listed};
use crate::{Budget, Catalogue, Fault, Lineup, Model, ModelError, Offering, Pool, Sources};
pub(crate) use plan::{Candidate, Pick};
pub use value::{Needs, TrackRecord};

/// For a local server that is only an option, and may be a machine that is switched off.
const GLANCE: Duration = Duration::from_millis(1500);

pub type Emit = Arc<dyn Fn(EventKind) + Send + Sync>;

pub struct Roster {
    pub config: Arc<Config>,
    pool: Arc<Pool>,
    sources: Sources,
    catalogue: Catalogue,
    pub budget: Budget,
    pub(crate) emit: Emit,
    /// Where the user would add a provider.
    config_file: String,
    needs: Needs,
    track_record: TrackRecord,
    pub(crate) started: Instant,
    plans: [OnceLock<Vec<Candidate>>; 3],
    lists: Vec<OnceCell<Result<Vec<Listed>, ModelError>>>,
    models: Mutex<HashMap<(usize, String), Model>>,
    t1_price: OnceLock<Option<Price>>,
    told: Mutex<HashSet<String>>,
}

impl Roster {
    pub fn new(
        config: Arc<Config>,
        config_file: String,
        pool: Arc<Pool>,
        (sources, catalogue): (Sources, Catalogue),
        budget: Budget,
        emit: Emit,
    ) -> Self {
        Self {
            lists: sources.0.iter().map(|_| OnceCell::new()).collect(),
            config,
            pool,
            sources,
            catalogue,
            budget,
            emit,
            config_file,
            needs: Needs::default(),
            track_record: TrackRecord::default(),
            started: Instant::now(),
            plans: Default::default(),
            models: Mutex::default(),
            t1_price: OnceLock::new(),
            told: Mutex::default(),
        }
    }

    /// What `auto` weighs beside the catalogue.
    pub fn for_task(self, needs: Needs, track_record: TrackRecord) -> Self {
        Self { needs, track_record, ..self }
    }

    /// For one agent: the tier's model, with those that would take over from it.
    pub async fn lineup(self: &Arc<Self>, tier: Tier) -> Result<Lineup, ModelError> {
        Lineup::new(self.clone(), tier, self.plan(tier).to_vec())
            .await
            .map_err(|error| self.for_newcomer(error))
    }

    /// For a model that the config names for an errand. Nothing takes over from it.
    pub async fn lineup_of(self: &Arc<Self>, name: &str, tier: Tier) -> Result<Lineup, ModelError> {
        let pick = if name.trim() == "auto" {
            return self.lineup(tier).await;
        } else {
            self.pick_named(name, tier)
        };
        Lineup::new(
            self.clone(),
            tier,
            vec![Candidate { pick, reason: "the config names it for an errand".to_owned() }],
        )
        .await
    }

    /// Whether work may go from `model` on `tier` to `next`. From a local model that the user has
    /// named, it goes to a hosted one only if the config has that too.
    pub fn may_move(&self, tier: Tier, model: &Model, next: &Lineup) -> bool {
        let is_named = |tier, model: &Model| {
            self.named(tier).is_some() || model.source().config.model.is_some()
        };
        !(model.source().is_private && is_named(tier, model))
            || next.model().source().is_private
            || is_named(next.tier(), next.model())
            || !self.config.providers.is_empty()
    }

    /// The model that a tier starts with, and why.
    pub async fn first_choice(&self, tier: Tier) -> Result<(Model, String), ModelError> {
        for candidate in self.plan(tier) {
            if let Some(model) = self
                .resolve(&candidate.pick, tier)
                .await
                .map_err(|error| self.for_newcomer(error))?
            {
                return Ok((model, candidate.reason.clone()));
            }
        }
        Err(self.no_model())
    }

    /// Each usable provider's models, as far as the catalogue and the config know them.
    pub async fn offerings(&self) -> Vec<Offering> {
        let mut offerings = Vec::new();
        for (index, source) in self.sources.offered().filter(|(_, source)| source.is_usable()) {
            let mut ids = Vec::from_iter(
                catalogue::rated(source).map(str::to_owned).chain(source.config.model.clone()),
            );
            // A server of the user's own changes often, and answers at once.
            let live = match source.is_private {
                true => timeout(GLANCE, self.list(index)).await.ok().and_then(Result::ok),
                false => None,
            };
            ids.extend(live.map_or_else(
                || self.catalogue.listed(source),
                |live| live.iter().map(|model| model.id.clone()).collect(),
            ));
            let mut seen = HashSet::new();
            ids.retain(|id| seen.insert(id.clone()));
            offerings.extend(ids.into_iter().map(|id| Offering {
                provider: source.label.clone(),
                info: self.info(index, &id),
                id,
            }));
        }
        offerings
    }

    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// Returns what could not be refreshed.
    pub async fn refresh(&self) -> Vec<String> {
        self.pool.refresh(&self.config, &self.sources).await
    }

    /// Emits `event` unless one has been under the same `subject`. Twenty workers have one piece of news.
    pub(crate) fn tell_once(&self, subject: String, event: EventKind) {
        if self.told.lock().insert(subject) {
            (self.emit)(event);
        }
    }

    /// `None` if that would take a request to find out.
    pub(crate) fn t1_price(&self) -> Option<Price> {
        *self.t1_price.get_or_init(|| match &self.plan(Tier::T1).first()?.pick {
            Pick::Exact(source, id) => {
                Price::of(&self.info(*source, id), self.sources.0[*source].api)
            }
            _ => None,
        })
    }

    pub(crate) fn successor_of(&self, model: &Model) -> Option<Pick> {
        let id = model
            .info
            .successor
            .as_deref()
            .or_else(|| catalogue::successor(model.source(), model.id()))?;
        // An Azure deployment's name is the user's own.
        model.source().config.deployment_name.is_none().then_some(())?;
        Some(Pick::Exact(self.sources.find(model.provider())?, id.to_owned()))
    }

    pub(crate) fn no_model(&self) -> ModelError {
        ModelError::setup(
            "no provider has a model that is able enough",
            "Name one under `models` in the config.",
        )
    }

    fn for_newcomer(&self, error: ModelError) -> ModelError {
        let is_bare = self.config.providers.is_empty() && self.sources.offered().count() == 1;
        match (is_bare, error.fault) {
            (true, Fault::Unreachable) => ModelError::setup(
                format!("no model provider is set up ({})", error.cause),
                format!(
                    "Set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_API_KEY, store one with `cascade keys set`, \
                     start Ollama and pull a model, or add a provider to {}: \
                     {{\"providers\": [{{\"type\": \"openai-compatible\", \"baseUrl\": \"https://HOST/v1\", \"apiKey\": \"KEY\", \"model\": \"ID\"}}]}}",
                    self.config_file
                ),
            ),
            _ => error,
        }
    }

    fn info(&self, source: usize, id: &str) -> ModelInfo {
        let listed = self.lists[source]
            .get()
            .and_then(|list| list.as_ref().ok()?.iter().find(|model| model.id == id));
        let info = self.catalogue.info(&self.sources.0[source], id, &self.config);
        // Ollama's context is settled when the model is opened.
        listed
            .filter(|_| self.sources.0[source].api != Api::Ollama)
            .into_iter()
            .fold(info, |info, listed| info.or(&listed.info))
    }

    async fn list(&self, source: usize) -> Result<&[Listed], ModelError> {
        let ask = || async {
            let endpoint =
                self.pool.endpoint(&self.sources.0[source], &self.config.network).await?;
            patiently(self.config.retry, || listing::list(&endpoint)).await
        };
        self.lists[source].get_or_init(ask).await.as_deref().map_err(Clone::clone)
    }

    /// `None` if the pick was only an option, and has nothing.
    pub(crate) async fn resolve(
        &self,
        pick: &Pick,
        tier: Tier,
    ) -> Result<Option<Model>, ModelError> {
        let chosen = match pick {
            Pick::Exact(source, id) => Some((*source, id.clone())),
            Pick::Sought(id) => Some((self.who_lists(id).await?, id.clone())),
            Pick::Listed { source, min_billions: None } => {
                let id = self.best_listed(*source, tier, self.list(*source).await?, None).ok_or_else(|| {
                    ModelError::setup(
                        format!("provider {} has no model to chat with", self.sources.0[*source].label),
                        "Add one (`ollama pull MODEL` for Ollama), or name one under `models` in the config.",
                    )
                })?;
                Some((*source, id))
            }
            Pick::Listed { source, min_billions } => {
                let listed = timeout(GLANCE, self.list(*source)).await.ok().and_then(Result::ok);
                self.best_listed(*source, tier, listed.unwrap_or_default(), *min_billions)
                    .map(|id| (*source, id))
            }
            Pick::Unknown(label) => {
                return Err(ModelError::setup(
                    format!("there is no provider {label}"),
                    "Use a `label` or a type of provider.",
                ));
            }
        };
        let Some((source, id)) = chosen else { return Ok(None) };
        let key = (source, id.clone());
        if let Some(model) = self.models.lock().get(&key) {
            return Ok(Some(model.clone()));
        }
        let endpoint = self.pool.endpoint(&self.sources.0[source], &self.config.network).await?;
        let info = self.info(source, &id);
        let model = Model::new(endpoint, id, info, self.config.retry).await?;
        self.models.lock().insert(key, model.clone());
        Ok(Some(model))
    }

    /// The user's own servers are asked first. While one of theirs cannot say, no hosted one gets the name.
    async fn who_lists(&self, id: &str) -> Result<usize, ModelError> {
        let (mut failure, mut sources) = (None, Vec::from_iter(self.sources.offered()));
        sources.sort_by_key(|(_, source)| !source.is_private);
        let mut is_in_doubt = false;
        for (index, source) in sources {
            if is_in_doubt && !source.is_private {
                break;
            }
            if !source.is_private && self.catalogue.knows(source, id) {
                return Ok(index);
            }
            match self.list(index).await {
                Ok(listed)
                    if listed.iter().any(|model| {
                        model.id == id || model.id.strip_suffix(":latest") == Some(id)
                    }) =>
                {
                    return Ok(index);
                }
                Ok(_) => {}
                Err(error) => {
                    // Most people have no Ollama.
                    let is_absent = index >= self.config.providers.len()
                        && matches!(error.fault, Fault::Unreachable);
                    is_in_doubt |= source.is_private && !is_absent;
                    failure = failure.or(Some(error));
                }
            }
        }
        let fix = format!("Write it as \"label:{id}\" under `models` in the config.");
        Err(failure
            .unwrap_or_else(|| ModelError::setup(format!("no provider lists the model {id}"), fix)))
    }

    /// Of those that take tools, if any does: the first or, on Ollama above T3, the largest.
    fn best_listed(
        &self,
        source: usize,
        tier: Tier,
        listed: &[Listed],
        min_billions: Option<f64>,
    ) -> Option<String> {
        let takes_tools = |model: &&Listed| model.info.tools != Some(false);
        let is_able = |model: &&Listed| {
            let by_size = |min| model.billions.is_none_or(|billions| billions >= min);
            let by_quality = self
                .info(source, &model.id)
                .quality
                .map(|quality| quality >= value::able_quality(tier));
            min_billions.is_none_or(|min| takes_tools(model) && by_quality.unwrap_or(by_size(min)))
        };
        let has_tools = listed.iter().any(|model| takes_tools(&model));
        let mut able =
            listed.iter().filter(is_able).filter(|model| !has_tools || takes_tools(model));
        let is_by_size = self.sources.0[source].api == Api::Ollama && tier != Tier::T3;
        if is_by_size { able.next_back() } else { able.next() }.map(|model| model.id.clone())
    }
}
