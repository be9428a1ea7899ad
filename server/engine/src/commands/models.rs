//! The commands on models.

use cascade_models::Offering;
use cascade_protocol::config::{ModelInfo, Thinking};
use cascade_protocol::{CommandResult, Tier};
use serde_json::{Value, json};

use super::{Call, reply, table_or};
use crate::Result;
use crate::markdown::{code, local_time, table};

const FACTS: [&str; 4] = ["$ in / out", "Context", "Quality", "Can"];

fn facts(info: &ModelInfo) -> [String; 4] {
    let price = info
        .input_usd
        .zip(info.output_usd)
        .map(|(input, output)| format!("{} / {}", input.0, output.0));
    let context = info.context_tokens.map(|tokens| format!("{}k", tokens.get() / 1000));
    let quality = info
        .quality
        .map(|score| format!("{score}{}", if info.quality_source.is_some() { "*" } else { "" }));
    let thinks = info.thinking.is_some_and(|style| style != Thinking::None);
    let abilities = [
        ("tools", info.tools == Some(true)),
        ("vision", info.vision == Some(true)),
        ("thinking", thinks),
    ];
    let abilities =
        Vec::from_iter(abilities.into_iter().filter(|(_, has)| *has).map(|(name, _)| name))
            .join(", ");
    [
        price.unwrap_or_else(|| "unknown".to_owned()),
        context.unwrap_or_default(),
        quality.unwrap_or_default(),
        abilities,
    ]
}

pub(super) async fn info(call: &mut Call) -> Result<CommandResult> {
    let (roster, mut rows, mut reasons, mut data) =
        (call.roster().await?, Vec::new(), Vec::new(), json!({}));
    for tier in Tier::ALL {
        let (model, reason) = roster.first_choice(tier).await?;
        let [price, context, quality, abilities] = facts(&model.info);
        rows.push([
            tier.name().to_owned(),
            code(&model.name()),
            price,
            context,
            quality,
            abilities,
        ]);
        let fallbacks =
            Vec::from_iter(roster.config.fallbacks.of(tier).iter().map(|name| code(name)))
                .join(", ");
        let fallbacks = if fallbacks.is_empty() {
            fallbacks
        } else {
            format!(" It falls back to {fallbacks}.")
        };
        reasons.push(format!("- {}: {reason}.{fallbacks}", tier.name()));
        data[tier.to_string()] = json!({ "provider": model.provider(), "model": model.id(), "reason": reason, "info": *model.info });
    }
    let [price, context, quality, abilities] = FACTS;
    reply(
        format!(
            "{}\n\n{}",
            table(["Tier", "Model", price, context, quality, abilities], rows),
            reasons.join("\n")
        ),
        data,
    )
}

pub(super) async fn list(call: &mut Call) -> Result<CommandResult> {
    let faults = match call.words()[..] {
        [] => Vec::new(),
        ["refresh"] => call.roster().await?.refresh().await,
        _ => return Err(call.misused()),
    };
    let roster = call.roster().await?;
    let offerings = roster.offerings().await;
    let row = |Offering { provider, id, info }: &Offering| {
        let [price, context, quality, abilities] = facts(info);
        [code(&format!("{provider}:{id}")), price, context, quality, abilities]
    };
    let [price, context, quality, abilities] = FACTS;
    let none = "No provider has a model. Set a key such as `ANTHROPIC_API_KEY`, run `cascade keys set`, or start Ollama.";
    let mut parts = vec![table_or(
        none,
        ["Model", price, context, quality, abilities],
        offerings.iter().map(row).collect(),
    )];
    let (prices, scores) = (roster.catalogue().price_credit(), roster.catalogue().quality_credit());
    if offerings.iter().any(|offering| offering.info.quality.is_some()) {
        let date = local_time(prices.fetched_at as i64 * 1000);
        parts.push(format!(
            "Prices are for a million tokens, from {} ({}), as of {date}.",
            prices.source, prices.licence
        ));
        parts.push(format!("Quality: {} Licence: {}. A star marks a score with a source of its own, such as an estimate.", scores.source, scores.licence));
    }
    parts.extend(faults.iter().map(|fault| format!("**Not refreshed:** {}", code(fault))));
    reply(
        parts.join("\n\n"),
        json!({ "models": offerings, "prices": prices, "quality": scores, "faults": faults }),
    )
}

pub(super) async fn choose(call: &mut Call) -> Result<CommandResult> {
    let tier_named =
        |word: &str| Tier::ALL.into_iter().find(|tier| tier.name().eq_ignore_ascii_case(word));
    let (tiers, name) = match call.words()[..] {
        [] => return info(call).await,
        [name] if tier_named(name).is_none() => (Tier::ALL.to_vec(), name.to_owned()),
        [tier, name] => (vec![tier_named(tier).ok_or_else(|| call.misused())?], name.to_owned()),
        _ => return Err(call.misused()),
    };
    let mut before = Value::Null;
    let change = |settings: &mut Value| {
        before = settings.clone();
        let mut models = settings["models"].as_object().cloned().unwrap_or_default();
        for tier in tiers.iter().map(Tier::to_string) {
            models.shift_remove(&tier);
            models.extend((name != "default").then(|| (tier, json!(name))));
        }
        settings["models"] = models.into();
    };
    call.engine.clone().choose(call.session.as_mut(), change).await?;
    let shown = info(call).await;
    if shown.is_err() {
        call.engine.clone().choose(call.session.as_mut(), |settings| *settings = before).await?;
    }
    shown
}

pub(super) async fn choices(call: &Call) -> Result<Vec<String>> {
    let offerings = call.roster().await?.offerings().await;
    let names = offerings.iter().map(|offering| format!("{}:{}", offering.provider, offering.id));
    let names = Vec::from_iter(["auto", "default"].map(str::to_owned).into_iter().chain(names));
    let for_tier = Tier::ALL
        .into_iter()
        .flat_map(|tier| names.iter().map(move |name| format!("{tier} {name}")));
    Ok(for_tier.chain(names.iter().cloned()).collect())
}
