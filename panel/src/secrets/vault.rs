//! Encrypts secrets under a key that is kept outside the database.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, anyhow};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use zeroize::Zeroizing;

use super::Secret;
use crate::error::{Error, Result};
use crate::random;

const NONCE_BYTES: usize = 24;

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    /// Reads the key file, making it on first start.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        if !path.exists() {
            create_key(path).with_context(|| format!("cannot create {}", path.display()))?;
        }
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
        let mut key = Zeroizing::new([0; 32]);
        hex::decode_to_slice(Zeroizing::new(text?).trim(), &mut *key).map_err(|_| {
            anyhow!("{} must hold 64 hex digits; restore it from a backup", path.display())
        })?;
        Ok(Self(XChaCha20Poly1305::new((&*key).into())))
    }

    /// `place` says what the secret is for; copied to another row, it no longer opens.
    pub fn seal(&self, place: &str, secret: &Secret) -> Result<Vec<u8>> {
        let nonce = random::bytes::<NONCE_BYTES>();
        let payload = Payload { msg: secret.expose().as_bytes(), aad: place.as_bytes() };
        let sealed = self.0.encrypt(&nonce.into(), payload).map_err(Error::internal)?;
        Ok([&nonce[..], &sealed].concat())
    }

    pub fn unseal(&self, place: &str, sealed: &[u8]) -> Result<Secret> {
        sealed
            .split_first_chunk::<NONCE_BYTES>()
            .and_then(|(nonce, msg)| {
                self.0.decrypt(nonce.into(), Payload { msg, aad: place.as_bytes() }).ok()
            })
            .and_then(|plain| String::from_utf8(plain).ok())
            .map(Secret::new)
            .ok_or_else(|| {
                Error::Unavailable(
                    "A stored credential does not open with this server's key. An admin must enter it again."
                        .into(),
                )
            })
    }
}

/// A crash must not leave half a key, nor lose one that has already sealed something.
fn create_key(path: &Path) -> std::io::Result<()> {
    let staged = path.with_extension("new");
    let mut file =
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&staged)?;
    writeln!(file, "{}", hex::encode(random::bytes::<32>()))?;
    file.sync_all()?;
    fs::rename(staged, path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_in_its_place_and_under_its_key() {
        let folder = tempfile::tempdir().unwrap();
        let open = |name| Vault::open(&folder.path().join(name)).unwrap();
        let sealed = open("key").seal("provider 1", &Secret::new("sk-canary".into())).unwrap();
        assert_eq!(open("key").unseal("provider 1", &sealed).unwrap().expose(), "sk-canary");
        assert!(open("key").unseal("provider 2", &sealed).is_err());
        assert!(open("other").unseal("provider 1", &sealed).is_err());
    }
}
