//! Access tokens, for providers whose credential is exchanged for one.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::Client;

use super::endpoint::{read_json, send};
use super::fault::Fault;
use crate::base::error::Result;
use crate::store::secrets::{Redactor, Secret};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LIFETIME_SECONDS: u64 = 3600;
const RENEW_EARLY_SECONDS: u64 = 300;

pub trait TokenSource: Send + Sync {
    /// Equal for two sources only if one's token is good for the other.
    fn identity(&self) -> Vec<u8>;

    fn token_request(&self) -> Result<TokenRequest>;
}

/// A form to post to an OAuth token endpoint.
pub struct TokenRequest {
    pub url: String,
    pub fields: Vec<(&'static str, String)>,
    pub proof: (&'static str, Secret),
    /// The cause and the way forward.
    pub if_refused: &'static str,
}

/// Kept in memory until shortly before they expire.
#[derive(Default)]
pub struct Tokens(Mutex<HashMap<Vec<u8>, (Secret, Instant)>>);

impl Tokens {
    pub async fn get(&self, client: &Client, source: &dyn TokenSource) -> Result<Secret, Fault> {
        {
            let mut tokens = self.0.lock();
            tokens.retain(|_, (_, renew_at)| *renew_at > Instant::now());
            if let Some((token, _)) = tokens.get(&source.identity()) {
                return Ok(token.clone());
            }
        }
        let TokenRequest { url, fields, proof: (field, proof), if_refused } =
            source.token_request()?;
        let mut form: Vec<_> = fields.iter().map(|(name, value)| (*name, value.as_str())).collect();
        form.push((field, proof.expose()));
        let answer = async { read_json(send(client.post(url).form(&form), TIMEOUT).await?).await };
        let answer =
            answer.await.map_err(|fault| fault.in_sign_in(if_refused, &Redactor::new([&proof])))?;
        let token = answer["access_token"]
            .as_str()
            .ok_or_else(|| Fault::new(if_refused).quoting("no token in the answer"))?;
        let token = Secret::new(token.to_owned());
        let lifetime = answer["expires_in"].as_u64().unwrap_or(0).min(MAX_LIFETIME_SECONDS);
        let usable = Duration::from_secs(lifetime.saturating_sub(RENEW_EARLY_SECONDS));
        self.0.lock().insert(source.identity(), (token.clone(), Instant::now() + usable));
        Ok(token)
    }

    /// After a refusal, so that a revoked token is not used for the rest of its hour.
    pub fn forget(&self, identity: &[u8]) {
        self.0.lock().remove(identity);
    }
}
