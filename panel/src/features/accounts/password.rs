//! argon2id, with a bound on how much of the machine hashing may take.

use std::sync::Arc;

use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use argon2::{Argon2, Params};
use tokio::sync::Semaphore;

use crate::base::error::{Error, Result};
use crate::store::secrets::Secret;

const MIN_CHARS: usize = 8;
const MAX_BYTES: usize = 1024;
const MAX_WAITING: usize = 64;
/// With one pass, the first of OWASP's equivalent settings. glibc always gives a block of over
/// 32 MiB back to the kernel; smaller ones it kept, several to a thread.
const MEMORY_KIB: u32 = 46 * 1024;
/// Each step doubles the work, and 14 already takes about a second.
const MAX_BCRYPT_COST: u32 = 14;

#[derive(Clone, PartialEq)]
pub struct PasswordHash(pub(super) String);

impl PasswordHash {
    /// A bcrypt hash from another product. The first login replaces it with one of ours.
    pub fn imported(bcrypt: &str) -> Result<Self> {
        match bcrypt.parse::<bcrypt::HashParts>() {
            Ok(parts) if (4..=MAX_BCRYPT_COST).contains(&parts.get_cost()) => {
                Ok(Self(bcrypt.to_owned()))
            }
            _ => Err(Error::Invalid(format!(
                "The password is not a bcrypt hash of cost 4 to {MAX_BCRYPT_COST}. An admin must reset it."
            ))),
        }
    }

    fn is_bcrypt(&self) -> bool {
        self.0.starts_with("$2")
    }

    fn matches(&self, password: &Secret) -> Result<bool> {
        let password = password.expose().as_bytes();
        if self.is_bcrypt() {
            return Ok(bcrypt::verify(password, &self.0).unwrap_or(false));
        }
        let stored = phc::PasswordHash::new(&self.0).map_err(Error::internal)?;
        Ok(Argon2::default().verify_password(password, &stored).is_ok())
    }
}

/// Hashes one password at a time, so a flood of logins leaves the other cores to chats.
pub struct Hasher {
    waiting: Semaphore,
    working: Arc<Semaphore>,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { waiting: Semaphore::new(MAX_WAITING), working: Arc::new(Semaphore::new(1)) }
    }
}

impl Hasher {
    pub async fn hash_new(&self, password: Secret) -> Result<PasswordHash> {
        if password.expose().chars().count() < MIN_CHARS || password.expose().len() > MAX_BYTES {
            return Err(Error::Invalid(format!(
                "A password needs at least {MIN_CHARS} characters, and at most {MAX_BYTES} bytes."
            )));
        }
        self.in_turn(move || hash(&password)).await?
    }

    /// If the password is right, returns the hash to keep from now on.
    ///
    /// A wrong one costs the same whether the name is unknown, ours or imported: one argon2, and
    /// one bcrypt for as long as any account has an imported hash to serve as `bcrypt_decoy`.
    pub(super) async fn verify(
        &self,
        password: Secret,
        stored: Option<PasswordHash>,
        bcrypt_decoy: Option<PasswordHash>,
    ) -> Result<Option<PasswordHash>> {
        self.in_turn(move || {
            match stored {
                Some(stored) if stored.is_bcrypt() => {
                    let upgraded = hash(&password)?;
                    return Ok(stored.matches(&password)?.then_some(upgraded));
                }
                Some(stored) if stored.matches(&password)? => return Ok(Some(stored)),
                Some(_) => {}
                None => drop(hash(&password)?),
            }
            std::hint::black_box(bcrypt_decoy.map(|decoy| decoy.matches(&password)));
            Ok(None)
        })
        .await?
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let _place = self.waiting.try_acquire().map_err(|_| {
            Error::TooMany("Too many people are logging in at once. Try again in a moment.".into())
        })?;
        let turn = self.working.clone().acquire_owned().await.map_err(Error::internal)?;
        // The turn moves into the work: hanging up does not stop a hash that has begun.
        Ok(tokio::task::spawn_blocking(move || (work(), turn).0).await?)
    }
}

fn hash(password: &Secret) -> Result<PasswordHash> {
    let cost = Params::new(MEMORY_KIB, 1, 1, None).map_err(Error::internal)?;
    let hash = Argon2::from(cost).hash_password(password.expose().as_bytes());
    Ok(PasswordHash(hash.map_err(Error::internal)?.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_affordable_bcrypt_hash_is_imported() {
        let hash = bcrypt::hash("pässword", 4).unwrap();
        let imported = PasswordHash::imported(&hash).unwrap();
        assert!(imported.matches(&Secret::new("pässword".into())).unwrap());
        for refused in ["", "plain text", &hash[..40], &hash.replace("$04$", "$31$")] {
            assert!(PasswordHash::imported(refused).is_err(), "{refused}");
        }
    }

    #[tokio::test]
    async fn past_the_queue_a_login_is_refused_without_waiting() {
        let hasher = Hasher::default();
        let _queue = hasher.waiting.acquire_many(MAX_WAITING as u32).await.unwrap();
        let refused = hasher.verify(Secret::random(), None, None).await;
        assert!(matches!(refused, Err(Error::TooMany(_))));
    }
}
