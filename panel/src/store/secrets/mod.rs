//! Credentials: a type that cannot leak by accident, and encryption at rest.

mod keys;
mod redact;
pub mod rotation;
mod vault;

use std::fmt;

pub use redact::{RedactingStream, Redactor};
use serde::Deserialize;
pub use vault::{KEY_FILE, Vault, key_credential};
use zeroize::Zeroizing;

/// Never printed and never serialised. Each use is a visible call to `expose`.
#[derive(Clone, utoipa::ToSchema)]
#[schema(value_type = String, format = Password)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    pub fn new(text: String) -> Self {
        Self(Zeroizing::new(text))
    }

    /// A fresh bearer value, such as a login cookie.
    pub fn random() -> Self {
        Self::new(hex::encode(crate::base::random::bytes::<24>()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// What is stored or compared in place of a random token. Not for passwords.
    pub fn digest(&self) -> Vec<u8> {
        crate::base::digest::sha256(self.expose())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::new)
    }
}
