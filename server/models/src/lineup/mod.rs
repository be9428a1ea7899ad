//! One agent's model, and those that take over when it fails.

mod attempt;
mod meter;
mod shown;

use std::collections::VecDeque;
use std::sync::Arc;

use cascade_protocol::{AgentId, CallUsage, EventKind, Tier};

use crate::error::Quirk;
use crate::model::OUTPUT_TOKENS;
use crate::roster::{Candidate, Pick};
use crate::{Fault, Model, ModelError, Reply, Request, Roster};
use attempt::Setback;
use shown::Shown;

/// Each cuts the request by a quarter or more, unless the provider names its limit.
const MAX_OVERFLOWS: u32 = 4;

/// Every model can write this much.
const SMALL_OUTPUT_TOKENS: u64 = 4096;

#[expect(clippy::large_enum_variant, reason = "it is returned once, and never stored")]
pub enum Outcome {
    /// The caller reports the usage, once it has logged the reply.
    Reply(Reply, CallUsage),
    /// The model, or what is known of it, has changed. Fit the request to it and ask again.
    Refit,
    /// Take the native parts out of all replies, and ask again.
    DropReasoning,
}

#[derive(Clone)]
pub struct Lineup {
    roster: Arc<Roster>,
    tier: Tier,
    plan: Arc<[Candidate]>,
    model: Model,
    output_tokens: u64,
    trouble: Trouble,
}

/// What has gone wrong on the way to the present reply.
#[derive(Clone, Default)]
struct Trouble {
    /// `None` until something fails.
    untried: Option<VecDeque<Pick>>,
    tried: Vec<String>,
    failures: Vec<ModelError>,
    /// They were passed over for a failure from before this run, and get a try if nothing else works.
    rested: VecDeque<Model>,
    overflows: u32,
    /// The last refusal for size, with that request's bytes and output limit.
    too_large: Option<(ModelError, usize, u64)>,

    shown: Shown,
}

impl Lineup {
    pub(crate) async fn new(
        roster: Arc<Roster>,
        tier: Tier,
        plan: Vec<Candidate>,
    ) -> Result<Self, ModelError> {
        let mut failure = None::<ModelError>;
        for Candidate { pick, reason } in &plan {
            let model = match roster.resolve(pick, tier).await {
                Ok(Some(model)) => model,
                Ok(None) => continue,
                // Another model would only hide a mistake in the config.
                Err(error) if failure.is_none() && matches!(error.fault, Fault::Setup) => {
                    return Err(error);
                }
                Err(error) => {
                    failure.get_or_insert(error);
                    continue;
                }
            };
            if let Some(error) = failure {
                let message =
                    format!("{} starts on {}, because {error}", tier.name(), model.name());
                roster.tell_once(message.clone(), EventKind::Warning { message });
            }
            let (provider, id) = (model.provider().to_owned(), model.id().to_owned());
            let event = EventKind::Model { tier, provider, model: id, reason: reason.clone() };
            roster.tell_once(format!("{tier} {}", model.name()), event);
            return Ok(Self {
                roster,
                tier,
                plan: plan.into(),
                model,
                output_tokens: OUTPUT_TOKENS,
                trouble: Trouble::default(),
            });
        }
        Err(failure.unwrap_or_else(|| roster.no_model()))
    }

    pub fn tier(&self) -> Tier {
        self.tier
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Streams the reply to the client as `agent`'s. However often it is asked for, no text is shown twice.
    pub async fn reply(
        &mut self,
        agent: &AgentId,
        request: Request<'_>,
    ) -> Result<Outcome, ModelError> {
        let (bytes, limit) = (
            request.bytes(),
            self.output_tokens.min(self.model.max_output_tokens(request.bytes())),
        );
        let is_no_smaller = self
            .trouble
            .too_large
            .as_ref()
            .is_some_and(|(_, refused, output)| bytes >= *refused && limit >= *output);
        let outcome = match is_no_smaller {
            true => self.outgrow().await.map(|()| Outcome::Refit),
            false => match self.attempts(agent, request).await {
                Ok((reply, usage)) => Ok(Outcome::Reply(reply, usage)),
                Err(setback) => self.recover(setback, request).await,
            },
        };
        if matches!(outcome, Ok(Outcome::Reply(..)) | Err(_)) {
            self.trouble = Trouble::default();
        }
        outcome
    }

    /// For a request that cannot be made small enough for this model: moves on to the next.
    pub async fn outgrow(&mut self) -> Result<(), ModelError> {
        let cause = format!("this is too much text for the context of {}", self.model.id());
        let fix = "Send less, or raise its `contextTokens` in `modelInfo`.";
        let refusal = self.trouble.too_large.take().map(|(error, ..)| error);
        self.fail_over(
            refusal.unwrap_or_else(|| ModelError::new(Fault::Overflow(None), cause, fix)),
            false,
        )
        .await
    }

    async fn recover(
        &mut self,
        setback: Setback,
        request: Request<'_>,
    ) -> Result<Outcome, ModelError> {
        let Setback { error, quirks, output_tokens, is_old } = setback;
        match error.fault {
            Fault::Quirk(quirk) if !quirks.contains(&quirk) => {
                self.model.learn(quirk);
                let lost = match quirk {
                    Quirk::NoImages => Some("images"),
                    Quirk::NoThinking if self.roster.config.thinking_level.is_some() => {
                        Some("a thinking level")
                    }
                    _ => None,
                };
                if let Some(lost) = lost {
                    let message = format!(
                        "{} is asked again without {lost}: {}.",
                        self.model.name(),
                        error.cause
                    );
                    self.roster.tell_once(message.clone(), EventKind::Warning { message });
                }
            }
            Fault::Overflow(named) if self.trouble.overflows < MAX_OVERFLOWS => {
                self.trouble.overflows += 1;
                self.trouble.too_large = Some((error, request.bytes(), output_tokens));
                self.model.shrink_context(named, request.bytes(), output_tokens);
            }
            Fault::OutputLimit if output_tokens > SMALL_OUTPUT_TOKENS => {
                let numbers = error
                    .cause
                    .split(|c: char| !c.is_ascii_digit())
                    .filter_map(|number| number.parse().ok());
                let named = numbers.filter(|tokens| (1024..output_tokens).contains(tokens)).max();
                *self.model.experience.max_output_tokens.lock() =
                    Some(named.unwrap_or(SMALL_OUTPUT_TOKENS));
            }
            Fault::StaleReasoning
                if request.messages.iter().any(|message| message.native().is_some()) =>
            {
                return Ok(Outcome::DropReasoning);
            }
            Fault::Budget(_) | Fault::Refusal | Fault::Setup => return Err(error),
            _ => {
                self.trouble.rested.extend(is_old.then(|| self.model.clone()));
                self.fail_over(error, is_old).await?;
            }
        }
        Ok(Outcome::Refit)
    }

    /// An error that `is_old` is not reported, since its model is asked again before all is given up.
    async fn fail_over(&mut self, error: ModelError, is_old: bool) -> Result<(), ModelError> {
        let (roster, from, trouble) = (&self.roster, self.model.name(), &mut self.trouble);
        let untried = trouble.untried.get_or_insert_with(|| {
            self.plan.iter().map(|candidate| candidate.pick.clone()).collect()
        });
        let successor =
            roster.successor_of(&self.model).filter(|_| matches!(error.fault, Fault::NoSuchModel));
        untried.extend(successor.clone());
        untried.rotate_right(usize::from(successor.is_some()));
        trouble.tried.push(from.clone());
        trouble.failures.extend((!is_old).then(|| error.clone()));
        (trouble.overflows, trouble.too_large) = (0, None);

        while let Some(pick) = untried.pop_front() {
            match roster.resolve(&pick, self.tier).await {
                Ok(Some(model)) if !trouble.tried.contains(&model.name()) => {
                    let to = model.name();
                    if successor == Some(pick) {
                        let message = format!(
                            "{from} is retired, so its successor {to} takes over. Name that in the config."
                        );
                        roster.tell_once(message.clone(), EventKind::Warning { message });
                    }
                    let event = EventKind::Failover {
                        tier: self.tier,
                        from: from.clone(),
                        to: to.clone(),
                        cause: error.to_string(),
                    };
                    roster.tell_once(format!("{} {from} {to}", self.tier), event);
                    self.model = model;
                    return Ok(());
                }
                Ok(_) => {}
                Err(error) => trouble.failures.push(error),
            }
        }
        if let Some(model) = trouble.rested.pop_front() {
            [model.health(), &model.endpoint.health]
                .iter()
                .for_each(|health| health.wake(roster.started));

            self.model = model;
            return Ok(());
        }
        let mut failures = std::mem::take(&mut trouble.failures).into_iter();
        let mut root = failures.next().unwrap_or(error);
        failures.for_each(|next| root.fix += &format!(" The next one failed too: {next}"));
        Err(root)
    }
}
