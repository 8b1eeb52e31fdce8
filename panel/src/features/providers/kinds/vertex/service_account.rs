//! Google service accounts, which Vertex takes in place of a key.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::json;
use url::Url;
use zeroize::Zeroizing;

use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::features::providers::address::Address;
use crate::features::providers::tokens::{TokenRequest, TokenSource};
use crate::store::secrets::Secret;

const GOOGLE_TOKEN_URIS: [&str; 2] =
    ["https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token"];
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const LIFETIME_SECONDS: u64 = 3600;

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
        let beside_provider =
            Url::parse(&account.token_uri).is_ok_and(|uri| address.has_host_of(&uri));
        if !beside_provider && !GOOGLE_TOKEN_URIS.contains(&account.token_uri.as_str()) {
            return Err(Error::invalid(
                "The service account's token_uri is neither Google's nor on the base URL's host. \
                 Download the key file again.",
            ));
        }
        Ok(account)
    }

    /// Unless the base URL names them, the project is the account's and the location the host's.
    pub fn location_path(&self, address: &Address, root: &str) -> String {
        if root.contains("/projects/") {
            return root.split("/publishers/").next().unwrap_or(root).to_owned();
        }
        let host = address.host();
        let multi_region = || host.strip_prefix("aiplatform.")?.strip_suffix(".rep.googleapis.com");
        let region = host.strip_suffix("-aiplatform.googleapis.com");
        let location = region.or_else(multi_region).unwrap_or("global");
        format!("{root}/projects/{}/locations/{location}", self.project_id)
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
}

impl TokenSource for ServiceAccount {
    fn identity(&self) -> Vec<u8> {
        let names = format!("{} {}", self.client_email, self.token_uri);
        [self.private_key.digest(), names.into_bytes()].concat()
    }

    fn token_request(&self) -> Result<TokenRequest> {
        Ok(TokenRequest {
            url: self.token_uri.clone(),
            fields: vec![("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".into())],
            proof: ("assertion", self.assertion()?),
            if_refused: "The service account could not sign in. An admin should check its key \
                         file and this server's clock.",
        })
    }
}
