//! Encrypts secrets under a key that is kept outside the database.
//!
//! A sealed value is `MARK`, the hash of its place, a nonce and the ciphertext. The mark lets a
//! rotation find it in any column, and the hash lets it be sealed anew without knowing its place.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::ensure;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use zeroize::Zeroizing;

use super::Secret;
use super::keys::{self, Key};
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::base::random;

pub const KEY_FILE: &str = "secret.key";
pub(super) const MARK: &[u8] = b"\0sealed1";
const PLACE_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;

/// It reads the key for each use, so that a rotation holds at once in a running panel.
pub struct Vault {
    pub(super) path: PathBuf,
}

/// The key that systemd passed to this service, if it did.
pub fn key_credential() -> Option<PathBuf> {
    Some(Path::new(&env::var_os("CREDENTIALS_DIRECTORY")?).join(KEY_FILE)).filter(|it| it.exists())
}

impl Vault {
    pub fn of_panel(state_dir: &Path) -> anyhow::Result<Self> {
        let file = state_dir.join(KEY_FILE);
        let Some(path) = key_credential() else { return Self::open(&file) };
        ensure!(
            !file.exists(),
            "there is a key both in a systemd credential and in {}; once the credential holds \
             that file's lines, remove the file",
            file.display()
        );
        keys::read(&path).map(|_| Self { path })
    }

    /// Checks the key file, making it on first start.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        if !path.exists() {
            keys::write(path, &[keys::generate()])?;
        }
        ensure!(
            fs::metadata(path)?.permissions().mode() & 0o077 == 0,
            "other accounts may read or change the key; close it with: chmod 600 '{}'",
            path.display()
        );
        keys::read(path).map(|_| Self { path: path.to_owned() })
    }

    /// `place` says what the secret is for; copied to another row, it no longer opens.
    /// Store the result as the whole of a BLOB column, which is where a rotation looks.
    pub fn seal(&self, place: &str, secret: &Secret) -> Result<Vec<u8>> {
        encrypt(&self.keys()?, &sha256(place), secret.expose().as_bytes())
    }

    pub fn unseal(&self, place: &str, sealed: &[u8]) -> Result<Secret> {
        decrypt(&self.keys()?, sealed)
            .filter(|(sealed_for, _)| *sealed_for == sha256(place))
            .and_then(|(_, plain)| str::from_utf8(&plain).ok().map(|text| Secret::new(text.into())))
            .ok_or_else(|| {
                Error::Unavailable(
                    "A stored credential does not open with this server's key. An admin must enter it again."
                        .into(),
                )
            })
    }

    pub fn can_open(&self, sealed: &[u8]) -> bool {
        self.keys().is_ok_and(|keys| decrypt(&keys, sealed).is_some())
    }

    /// The same secret for the same place, under the newest key. `None` if no key opens it.
    pub(super) fn reseal(&self, sealed: &[u8]) -> Result<Option<Vec<u8>>> {
        let keys = self.keys()?;
        decrypt(&keys, sealed).map(|(place, plain)| encrypt(&keys, place, &plain)).transpose()
    }

    pub(super) fn keys(&self) -> Result<Vec<Key>> {
        keys::read(&self.path).map_err(Error::internal)
    }
}

fn encrypt(keys: &[Key], place: &[u8], plain: &[u8]) -> Result<Vec<u8>> {
    let (key, nonce) = (keys.first().ok_or(Error::Internal)?, random::bytes::<NONCE_BYTES>());
    let sealed = cipher(key).encrypt(&nonce.into(), Payload { msg: plain, aad: place });
    Ok([MARK, place, &nonce, &sealed.map_err(Error::internal)?].concat())
}

/// Returns the hash of the place, and the secret.
fn decrypt<'a>(keys: &[Key], sealed: &'a [u8]) -> Option<(&'a [u8], Zeroizing<Vec<u8>>)> {
    let (place, rest) = sealed.strip_prefix(MARK)?.split_at_checked(PLACE_BYTES)?;
    let (nonce, msg) = rest.split_first_chunk::<NONCE_BYTES>()?;
    let open = |key| cipher(key).decrypt(nonce.into(), Payload { msg, aad: place }).ok();
    Some((place, Zeroizing::new(keys.iter().find_map(open)?)))
}

fn cipher(key: &Key) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new((&**key).into())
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

    #[test]
    fn a_key_that_others_can_read_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = Vault::open(&folder.path().join("key")).unwrap().path;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
        assert!(Vault::open(&path).err().unwrap().to_string().contains("chmod 600"));
    }
}
