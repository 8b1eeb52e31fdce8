//! Google service accounts, which Vertex takes in place of a key.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use reqwest::Client;
use serde::Deserialize;
use serde_json::json;
use url::Url;
use zeroize::Zeroizing;

use super::address::Address;
use super::endpoint::{read_json, send};
use super::fault::Fault;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::store::secrets::{Redactor, Secret};

const GOOGLE_TOKEN_URIS: [&str; 2] =
    ["https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token"];
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const LIFETIME_SECONDS: u64 = 3600;
const RENEW_EARLY_SECONDS: u64 = 300;

#[derive(Deserialize)]
pub struct ServiceAccount {
    project_id: String,
    client_email: String,
    private_key: Secret,
    token_uri: String,
}

impl ServiceAccount {
    pub fn parse(json: Option<&Secret>, address: &Address) -> Result<Self> {
        let json = json.map_or("", Secret::expose).trim_start_matches('\u{feff}');
        let account: Self = serde_json::from_str(json).map_err(|_| {
            Error::invalid(
                "Vertex needs a service account. Paste the whole JSON key file as the API key.",
            )
        })?;
        // The file may come from anyone, so it cannot choose whom the panel calls.
        let beside_provider = Url::parse(&account.token_uri).is_ok_and(|uri| {
            uri.scheme() == address.scheme() && uri.host_str() == Some(address.host())
        });
        if !beside_provider && !GOOGLE_TOKEN_URIS.contains(&account.token_uri.as_str()) {
            return Err(Error::invalid(
                "The service account's token_uri is neither Google's nor on the base URL's host. \
                 Download the key file again.",
            ));
        }
        Ok(account)
    }

    /// Unless the base URL names them, the project is the account's and the location the host's.
    pub fn publisher_path(&self, address: &Address, root: &str) -> String {
        if root.contains("/projects/") {
            return format!("{}/publishers/google", root.trim_end_matches("/publishers/google"));
        }
        let host = address.host();
        let multi_region = || host.strip_prefix("aiplatform.")?.strip_suffix(".rep.googleapis.com");
        let region = host.strip_suffix("-aiplatform.googleapis.com");
        let location = region.or_else(multi_region).unwrap_or("global");
        format!("{root}/projects/{}/locations/{location}/publishers/google", self.project_id)
    }

    pub fn signing_key(&self) -> Result<RsaKeyPair> {
        let lines = self.private_key.expose().lines().filter(|line| !line.starts_with('-'));
        let der = STANDARD.decode(Zeroizing::new(lines.collect::<String>())).map(Zeroizing::new);
        der.ok().and_then(|der| RsaKeyPair::from_pkcs8(&der).ok()).ok_or_else(|| {
            Error::invalid("The service account's private key is damaged. Download a new key file.")
        })
    }

    fn assertion(&self) -> Result<Secret> {
        let now = now_ms().unsigned_abs() / 1000;
        let claims = json!({
            "iss": self.client_email, "aud": self.token_uri, "scope": SCOPE,
            "iat": now, "exp": now + LIFETIME_SECONDS,
        });
        let header = URL_SAFE_NO_PAD.encode(r#"{"alg":"RS256","typ":"JWT"}"#);
        let signed = format!("{header}.{}", URL_SAFE_NO_PAD.encode(claims.to_string()));
        let key = self.signing_key()?;
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(Error::internal)?;
        Ok(Secret::new(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))))
    }

    fn identity(&self) -> Identity {
        (self.private_key.digest(), self.client_email.clone(), self.token_uri.clone())
    }
}

type Identity = (Vec<u8>, String, String);

/// Access tokens, kept in memory until shortly before they expire.
#[derive(Default)]
pub struct Tokens(Mutex<HashMap<Identity, (Secret, Instant)>>);

impl Tokens {
    pub async fn get(&self, client: &Client, account: &ServiceAccount) -> Result<Secret, Fault> {
        {
            let mut tokens = self.0.lock();
            tokens.retain(|_, (_, renew_at)| *renew_at > Instant::now());
            if let Some((token, _)) = tokens.get(&account.identity()) {
                return Ok(token.clone());
            }
        }
        let assertion = account.assertion()?;
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", assertion.expose()),
        ];
        let answer =
            async { read_json(send(client.post(&account.token_uri).form(&form)).await?).await };
        let answer =
            answer.await.map_err(|fault| fault.in_sign_in(&Redactor::new([&assertion])))?;
        let token = answer["access_token"].as_str().ok_or_else(|| {
            Fault::new("The service account was given no token. Check its token_uri.")
        })?;
        let token = Secret::new(token.to_owned());
        let lifetime = answer["expires_in"].as_u64().unwrap_or(0).min(LIFETIME_SECONDS);
        let usable = Duration::from_secs(lifetime.saturating_sub(RENEW_EARLY_SECONDS));
        self.0.lock().insert(account.identity(), (token.clone(), Instant::now() + usable));
        Ok(token)
    }

    /// After a refusal, so that a revoked token is not used for the rest of its hour.
    pub fn forget(&self) {
        self.0.lock().clear();
    }
}
