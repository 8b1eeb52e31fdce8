//! argon2id, with a bound on how much of the machine hashing may take.

use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::secrets::Secret;

const MIN_CHARS: usize = 8;
const MAX_BYTES: usize = 1024;
const MAX_WAITING: usize = 64;

pub struct PasswordHash(pub(super) String);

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

    /// Without a hash it does the same work, so an unknown name takes as long as a known one.
    pub async fn verify(&self, password: Secret, stored: Option<PasswordHash>) -> Result<bool> {
        self.in_turn(move || {
            let Some(stored) = stored else { return hash(&password).map(|_| false) };
            let stored = phc::PasswordHash::new(&stored.0).map_err(Error::internal)?;
            Ok(Argon2::default().verify_password(password.expose().as_bytes(), &stored).is_ok())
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
    let hash = Argon2::default().hash_password(password.expose().as_bytes());
    Ok(PasswordHash(hash.map_err(Error::internal)?.to_string()))
}
