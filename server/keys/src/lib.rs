//! Keys that the user has stored with Cascade. Everything here blocks.
//!
//! `keys.json` says where each key is, so a run that needs none never wakes the keyring.

mod link;
mod seal;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::PathBuf;

use cascade_workspace::disk;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

pub use link::{Found, Usable, found_in_other_tools};
use seal::Sealed;

pub const PASSWORD_VARIABLE: &str = "CASCADE_MASTER_PASSWORD";

#[derive(Clone)]
pub struct Key {
    pub secret: SecretString,
    /// A subscription's token, which is sent in another header than an API key.
    pub is_token: bool,
}

impl Key {
    pub fn new(secret: &str) -> Self {
        Self { secret: secret.trim().into(), is_token: false }
    }
}

/// Each names the cause and the fix, for the user.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "with no system keyring, keys are kept in an encrypted file. Set {PASSWORD_VARIABLE} to its master password, or run this at a terminal."
    )]
    NoPassword,
    #[error(
        "the master password is wrong. If it is lost, take the keys out with `cascade keys remove` and set them again."
    )]
    WrongPassword,
    #[error("the system keyring failed: {0}. Unlock it, and try again.")]
    Keyring(#[from] keyring::Error),
    #[error("Claude Code has no login to use any more. Log in there, or set an API key.")]
    LinkBroken,
    #[error("{file} cannot be used: {cause}. Repair it, or delete it and set the keys again.")]
    File { file: String, cause: String },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "in", rename_all = "camelCase")]
pub enum Place {
    Keyring,
    File(Sealed),
    /// Read at each use, since that tool renews its token every few hours.
    ClaudeCode,
}

type Index = BTreeMap<String, Place>;

/// Asks a person for the master password. It is told whether that is a new one.
pub type AskPassword = fn(bool) -> Option<SecretString>;

pub struct Keys {
    file: PathBuf,
    ask: AskPassword,
    password: Mutex<Option<SecretString>>,
    /// By ciphertext, since opening one is slow on purpose.
    opened: Mutex<HashMap<Sealed, Key>>,
}

impl Keys {
    pub fn new(file: PathBuf, ask: AskPassword) -> Self {
        let password = std::env::var(PASSWORD_VARIABLE).ok().filter(|text| !text.is_empty());
        Self { file, ask, password: Mutex::new(password.map(Into::into)), opened: Mutex::default() }
    }

    /// By the label of their provider.
    pub fn list(&self) -> Result<Index, KeyError> {
        let text = disk::read_text(&self.file).map_err(|error| self.unusable(error))?;
        parse(&text.unwrap_or_default()).map_err(|error| self.unusable(error))
    }

    pub fn get(&self, label: &str, place: &Place) -> Result<Key, KeyError> {
        match place {
            Place::Keyring => Ok(Key::new(&self.entry(label)?.get_password()?)),
            Place::ClaudeCode => link::claude_code_token().ok_or(KeyError::LinkBroken),
            Place::File(sealed) => {
                let mut opened = self.opened.lock();
                if let Some(key) = opened.get(sealed) {
                    return Ok(key.clone());
                }
                let secret = sealed.open(label, &self.password(false)?);
                let key = Key::new(&secret.ok_or(KeyError::WrongPassword)?);
                opened.insert(sealed.clone(), key.clone());
                Ok(key)
            }
        }
    }

    /// Into the keyring, unless there is none or a master password has been set.
    pub fn set(&self, label: &str, key: &Key) -> Result<Place, KeyError> {
        let secret = key.secret.expose_secret();
        let into_keyring = || self.entry(label)?.set_password(secret);
        let place = if key.is_token {
            Place::ClaudeCode
        } else if self.password.lock().is_none() && into_keyring().is_ok() {
            Place::Keyring
        } else {
            let index = self.list()?;
            let earlier = index.iter().find(|(_, place)| matches!(place, Place::File(_)));
            // One password opens them all, so a slip in typing it must not get in.
            earlier.map(|(label, place)| self.get(label, place)).transpose()?;
            let sealed = Sealed::new(label, secret, &self.password(earlier.is_none())?);
            Place::File(sealed.map_err(|error| self.unusable(error))?)
        };
        self.replace(label, Some(place.clone()))?;
        Ok(place)
    }

    /// False if there was none.
    pub fn remove(&self, label: &str) -> Result<bool, KeyError> {
        self.replace(label, None)
    }

    fn replace(&self, label: &str, new: Option<Place>) -> Result<bool, KeyError> {
        let old = self.list()?.remove(label);
        // First, so that a locked keyring does not keep a key that nothing lists.
        if matches!(old, Some(Place::Keyring)) && !matches!(new, Some(Place::Keyring)) {
            match self.entry(label)?.delete_credential() {
                Err(keyring::Error::NoEntry) => {}
                deleted => deleted?,
            }
        }
        let change = |text: &str| {
            let mut index = parse(text)?;
            index.remove(label);
            index.extend(new.map(|place| (label.to_owned(), place)));
            Ok(serde_json::to_string_pretty(&index)?)
        };
        disk::update_text(&self.file, change).map_err(|error| self.unusable(error))?;
        Ok(old.is_some())
    }

    /// Named for the file too, so that two homes do not share a key.
    fn entry(&self, label: &str) -> keyring::Result<keyring::Entry> {
        keyring::Entry::new("cascade", &format!("{label} ({})", self.file.display()))
    }

    fn password(&self, is_new: bool) -> Result<SecretString, KeyError> {
        let mut known = self.password.lock();
        *known = known.take().or_else(|| (self.ask)(is_new));
        known.clone().ok_or(KeyError::NoPassword)
    }

    fn unusable(&self, cause: impl ToString) -> KeyError {
        KeyError::File { file: self.file.display().to_string(), cause: cause.to_string() }
    }
}

fn parse(text: &str) -> io::Result<Index> {
    Ok(if text.is_empty() { Index::new() } else { serde_json::from_str(text)? })
}
