//! A key under AES-256-GCM, with its cipher key derived from the master password by Argon2id.

use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use argon2::{Algorithm, Argon2, Params, Version};
use base64::prelude::*;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

const SALT_BYTES: usize = 16;
const NONCE_BYTES: usize = 12;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sealed {
    /// Base64 of the salt, the nonce and the ciphertext.
    sealed: String,
}

impl Sealed {
    /// `label` is authenticated too, so a key cannot be moved to another provider.
    pub(crate) fn new(label: &str, secret: &str, password: &SecretString) -> Result<Self, String> {
        let (mut salt, mut nonce) = ([0; SALT_BYTES], [0; NONCE_BYTES]);
        getrandom::fill(&mut salt)
            .and_then(|()| getrandom::fill(&mut nonce))
            .map_err(|error| error.to_string())?;
        let payload = Payload { msg: secret.as_bytes(), aad: label.as_bytes() };
        let ciphertext = cipher(password, &salt)
            .and_then(|cipher| cipher.encrypt(&nonce.into(), payload).ok())
            .ok_or("the key could not be encrypted")?;
        Ok(Self { sealed: BASE64_STANDARD.encode([&salt[..], &nonce, &ciphertext].concat()) })
    }

    pub(crate) fn open(&self, label: &str, password: &SecretString) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(&self.sealed).ok()?;
        let (salt, rest) = bytes.split_first_chunk::<SALT_BYTES>()?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload { msg: ciphertext, aad: label.as_bytes() };
        String::from_utf8(cipher(password, salt)?.decrypt(nonce.into(), payload).ok()?).ok()
    }
}

fn cipher(password: &SecretString, salt: &[u8]) -> Option<Aes256Gcm> {
    // Spelled out, since stored keys would not survive a change of the library's defaults.
    let params = Params::new(19 * 1024, 2, 1, None).ok()?;
    let mut key = [0; 32];
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
        .hash_password_into(password.expose_secret().as_bytes(), salt, &mut key)
        .ok()?;
    Some(Aes256Gcm::new(&key.into()))
}
