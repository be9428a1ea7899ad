//! `cascade keys` and `cascade link`. No key is ever printed.

use std::io::IsTerminal;

use cascade_engine::{Error, Result, key_variables};
use cascade_keys::{Found, Key, Place, Usable, found_in_other_tools};
use secrecy::{ExposeSecret, SecretString};

use crate::Terminal;
use crate::ask::is_attended;
use crate::text::{print_line, say};

const RISK: &str = "Its vendor's terms may forbid using a subscription's token outside their own tool, and your account could be flagged.";

pub(crate) fn ask_password(is_new: bool) -> Option<SecretString> {
    let ask = |prompt| {
        is_attended()
            .then(|| rpassword::prompt_password(prompt).ok())?
            .filter(|typed| !typed.is_empty())
    };
    if !is_new {
        return ask("Master password: ").map(Into::into);
    }
    loop {
        let password = ask(
            "There is no system keyring, so keys go in an encrypted file. Choose its master password: ",
        )?;
        if ask("Again: ")? == password {
            return Some(password.into());
        }
        say("Those differ.");
    }
}

fn describe(place: &Place) -> &'static str {
    match place {
        Place::Keyring => "in the system keyring",
        Place::File(_) => "in the encrypted file",
        Place::ClaudeCode => "as a link to Claude Code's login",
    }
}

fn in_environment() -> impl Iterator<Item = Found> {
    key_variables().filter_map(|(provider, variable)| {
        let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty())?;
        Some(Found {
            provider,
            source: format!("the variable {variable}"),
            usable: Usable::ApiKey(Key::new(&key)),
        })
    })
}

impl Terminal {
    pub async fn set_key(&self, provider: String, key: Option<String>) -> Result<bool> {
        let label = self.engine.provider_label(&provider).await?;
        let typed = || match std::io::stdin().is_terminal() {
            true => rpassword::prompt_password(format!("The key for {label}: ")).ok(),
            false => std::io::stdin().lines().next()?.ok(),
        };
        let key = Key::new(key.or_else(typed).unwrap_or_default().trim_start_matches('\u{feff}'));
        if key.secret.expose_secret().is_empty()
            || !key.secret.expose_secret().bytes().all(|c| c.is_ascii_graphic())
        {
            return Err(Error::Usage("that is not a key: it is empty, or has spaces or unusual characters in it. Paste it again.".to_owned()));
        }
        self.store_key(&label, &key)
    }

    fn store_key(&self, label: &str, key: &Key) -> Result<bool> {
        let place = tokio::task::block_in_place(|| self.engine.keys().set(label, key))?;
        say(&format!("Stored the key for {label} {}.", describe(&place)));
        if let Some(found) = in_environment().find(|found| found.provider == label) {
            say(&format!("While it is set, {} comes first.", found.source));
        }
        Ok(true)
    }

    pub fn list_keys(&self) -> Result<bool> {
        let stored = self
            .engine
            .keys()
            .list()?
            .into_iter()
            .map(|(label, place)| (label, format!("stored {}", describe(&place))));
        let set = in_environment()
            .map(|found| (found.provider.to_owned(), format!("in {}", found.source)));
        let keys = Vec::from_iter(set.chain(stored));
        keys.iter().for_each(|(label, place)| print_line(&format!("{label:<12} {place}")));
        if keys.is_empty() {
            say("There are no keys. Store one with `cascade keys set PROVIDER`.");
        }
        Ok(true)
    }

    pub async fn remove_key(&self, provider: String) -> Result<bool> {
        // The provider may be gone from the config by now.
        let label = self.engine.provider_label(&provider).await.unwrap_or(provider);
        if !tokio::task::block_in_place(|| self.engine.keys().remove(&label))? {
            return Err(Error::Usage(
                "no key is stored under that name. `cascade keys list` shows them.".to_owned(),
            ));
        }
        say(&format!("Removed the key for {label}."));
        Ok(true)
    }

    pub async fn link(&self, provider: Option<String>, accepts_risk: bool) -> Result<bool> {
        let found = Vec::from_iter(in_environment().chain(found_in_other_tools()));
        let Some(provider) = provider else {
            for Found { provider, source, usable } in &found {
                let verdict = match usable {
                    Usable::ApiKey(_) => {
                        format!("an API key. To adopt it: cascade link {provider}")
                    }
                    Usable::AtRisk(_) => format!(
                        "a subscription's token. To adopt it: cascade link {provider} --accept-risk"
                    ),
                    Usable::No => "a login that works only with its vendor's own tool".to_owned(),
                };
                print_line(&format!("{provider:<12} {source}\n{:<12} {verdict}", ""));
            }
            if found.is_empty() {
                say("Found no credentials of Claude Code, Codex, Gemini CLI or Copilot CLI.");
            }
            return Ok(true);
        };
        let label = self.engine.provider_label(&provider).await.unwrap_or(provider);
        let refused = |why: String| Err(Error::Usage(why));
        let own = found.into_iter().filter(|found| found.provider == label);
        // The flag asks for the token, also where there is an API key.
        match own
            .min_by_key(|found| accepts_risk && !matches!(found.usable, Usable::AtRisk(_)))
            .map(|found| (found.usable, found.source))
        {
            Some((Usable::ApiKey(key), _)) => self.store_key(&label, &key),
            Some((Usable::AtRisk(token), _)) if accepts_risk => {
                self.store_key(&label, &token).inspect(|_| say(RISK))
            }
            Some((Usable::AtRisk(_), source)) => refused(format!(
                "{source} has a subscription's token, not an API key. {RISK} To adopt it even so, pass --accept-risk."
            )),
            Some((Usable::No, source)) => refused(format!(
                "{source} has a login that works only with its vendor's own tool. Use an API key: `cascade keys set`."
            )),
            None => refused(
                "no credential was found for that provider. `cascade link` lists what there is."
                    .to_owned(),
            ),
        }
    }
}
