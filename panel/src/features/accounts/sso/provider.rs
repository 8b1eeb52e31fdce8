//! Talking to the provider, and checking what it says.

use std::time::Duration;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::{Host, Url, form_urlencoded};

use super::config::Sso;
use crate::base::error::{Error, Result};
use crate::net::egress;
use crate::store::secrets::{Redactor, Secret};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REPLY_BYTES: usize = 1 << 20;
const DISCOVERY: &str = "/.well-known/openid-configuration";

pub type Claims = Map<String, Value>;

#[derive(Serialize, Deserialize)]
pub struct Endpoints {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// What the token endpoint wants, beside the client's credentials.
pub struct CodeExchange<'a> {
    pub code: &'a Secret,
    pub verifier: &'a str,
    pub redirect_uri: &'a str,
    pub nonce: &'a str,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: Secret,
    access_token: Secret,
}

/// Loosely typed, so that a key of an unknown kind does not spoil the others.
#[derive(Deserialize)]
struct Keys {
    keys: Vec<Value>,
}

/// Takes the issuer with or without a final slash, or the address of its discovery document.
pub async fn discover(http: &Client, issuer: &str) -> Result<Endpoints> {
    let issuer = issuer.trim_end_matches(DISCOVERY).trim_end_matches('/');
    let request = http.get(safe_url(&format!("{issuer}{DISCOVERY}"))?);
    let found: Endpoints = fetch(request, "discovery document", None).await?;
    if found.issuer.trim_end_matches('/') != issuer {
        return Err(Error::Invalid(format!(
            "The provider calls itself {:.200}. Enter that as the issuer.",
            found.issuer
        )));
    }
    let required = [&found.authorization_endpoint, &found.token_endpoint, &found.jwks_uri];
    for endpoint in required.into_iter().chain(&found.userinfo_endpoint) {
        safe_url(endpoint)?;
    }
    Ok(found)
}

/// Trades the code for what the provider says about the person.
pub async fn claims(
    http: &Client,
    Sso { options, endpoints, .. }: &Sso,
    client_secret: Option<Secret>,
    grant: CodeExchange<'_>,
) -> Result<Claims> {
    let mut request = http.post(&endpoints.token_endpoint);
    let mut form = vec![
        ("grant_type", "authorization_code"),
        ("code", grant.code.expose()),
        ("code_verifier", grant.verifier),
        ("redirect_uri", grant.redirect_uri),
    ];
    let methods = endpoints.token_endpoint_auth_methods_supported.as_ref();
    let takes_basic = methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
    match client_secret.as_ref().map(Secret::expose) {
        Some(secret) if takes_basic => {
            let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect();
            request = request
                .basic_auth::<String, String>(encode(&options.client_id), Some(encode(secret)));
        }
        Some(secret) => {
            form.extend([("client_id", &*options.client_id), ("client_secret", secret)])
        }
        None => form.push(("client_id", &options.client_id)),
    }
    let tokens: Tokens = fetch(request.form(&form), "token", client_secret.as_ref()).await?;
    let keys: Keys = fetch(http.get(&endpoints.jwks_uri), "keys", None).await?;
    let mut claims =
        verify(&tokens.id_token, keys, &endpoints.issuer, &options.client_id, grant.nonce)?;

    // Many providers give the address and the groups only here.
    if let Some(endpoint) = &endpoints.userinfo_endpoint {
        let request = http.get(endpoint).bearer_auth(tokens.access_token.expose());
        let mut more: Claims = fetch(request, "user info", Some(&tokens.access_token)).await?;
        if more.get("sub") != claims.get("sub") {
            return Err(unsound("user info", "it is about someone else"));
        }
        // A statement that an address is verified holds only for the address that it came with.
        if claims.get("email") != more.get("email") {
            let overruled = if claims.contains_key("email") { &mut more } else { &mut claims };
            overruled.retain(|name, _| name != "email_verified" && name != "xms_edov");
        }
        more.append(&mut claims);
        claims = more;
    }
    Ok(claims)
}

fn verify(
    token: &Secret,
    keys: Keys,
    issuer: &str,
    client_id: &str,
    nonce: &str,
) -> Result<Claims> {
    let refuse = |cause: &dyn std::fmt::Display| unsound("ID token", cause);
    let header = jsonwebtoken::decode_header(token.expose()).map_err(|cause| refuse(&cause))?;
    let mut rules = Validation::new(header.alg);
    rules.set_issuer(&[issuer]);
    rules.set_audience(&[client_id]);
    rules.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);

    let keys = keys.keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
    let keys = keys
        .filter(|key| header.kid.is_none() || key.common.key_id == header.kid)
        .filter_map(|key| DecodingKey::from_jwk(&key).ok())
        // A published key that can also sign proves nothing.
        .filter(|key| key.family() != AlgorithmFamily::Hmac);
    let claims = keys
        .map(|key| jsonwebtoken::decode::<Claims>(token.expose(), &key, &rules))
        .reduce(Result::or)
        .ok_or_else(|| refuse(&"it is not signed with a published key; have it signed with RS256"))?
        .map_err(|cause| refuse(&cause))?
        .claims;
    if claims.get("nonce").is_none_or(|it| it != nonce) {
        return Err(refuse(&"it was made for another login"));
    }
    if claims.get("azp").is_some_and(|it| it != client_id) {
        return Err(refuse(&"it was made for another client"));
    }
    Ok(claims)
}

async fn fetch<T: DeserializeOwned>(
    request: RequestBuilder,
    what: &str,
    sent: Option<&Secret>,
) -> Result<T> {
    let unreachable = |cause: reqwest::Error| {
        Error::Upstream(format!(
            "The sign-on provider's {what} could not be fetched ({:#}). Try again, or have an admin check its address.",
            anyhow::Error::from(cause.without_url())
        ))
    };
    let response = request.timeout(TIMEOUT).send().await.map_err(unreachable)?;
    let (head, body) = hyper::Response::from(response).into_parts();
    let body = egress::read_body(body, MAX_REPLY_BYTES).await?;
    if !head.status.is_success() {
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let code = Redactor::new(sent).error(reply["error"].as_str().unwrap_or_default());
        let code = code.split_whitespace().next().unwrap_or_default();
        return Err(unsound(what, format!("it answered {} {code:.40}", head.status).trim()));
    }
    // The parser's message could quote a token.
    serde_json::from_slice(&body)
        .map_err(|_| unsound(what, "it is not what OpenID Connect specifies"))
}

fn unsound(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::Upstream(format!(
        "The sign-on provider's {what} cannot be used: {cause}. An admin must check the set-up."
    ))
}

/// Over plain HTTP, anyone on the way could vouch for anyone.
fn safe_url(text: &str) -> Result<Url> {
    let is_local = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "https" || url.scheme() == "http" && is_local(url))
        .filter(|url| url.username().is_empty() && url.password().is_none())
        .ok_or_else(|| {
            Error::invalid(
                "The provider's addresses must start with https:// and hold no password, as in https://id.example.com.",
            )
        })
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::rand::SystemRandom;
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
    use jsonwebtoken::{Algorithm, EncodingKey, Header};
    use serde_json::json;

    use super::*;

    fn new_key() -> EncodingKey {
        let key =
            EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
        EncodingKey::from_ec_der(key.unwrap().as_ref())
    }

    #[test]
    fn an_id_token_must_be_the_providers_and_for_this_login() {
        let key = new_key();
        let published = json!(Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap());
        let accepts = |change: Value, signer: &EncodingKey| {
            let mut claims = json!({
                "iss": "issuer", "aud": "client", "sub": "1", "nonce": "nonce",
                "exp": jsonwebtoken::get_current_timestamp() + 600,
            });
            json_patch::merge(&mut claims, &change);
            let token = jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, signer);
            let keys = Keys { keys: vec![json!({ "kty": "future" }), published.clone()] };
            verify(&Secret::new(token.unwrap()), keys, "issuer", "client", "nonce").is_ok()
        };
        assert!(accepts(json!({}), &key));
        assert!(!accepts(json!({}), &new_key()));
        for claim in ["iss", "aud", "nonce", "exp", "sub"] {
            assert!(!accepts(json!({ claim: null }), &key), "without {claim}");
        }
        for claim in ["iss", "aud", "nonce", "azp"] {
            assert!(!accepts(json!({ claim: "other" }), &key), "with another {claim}");
        }
        assert!(!accepts(json!({ "exp": 1000 }), &key));
    }

    #[test]
    fn plain_http_is_for_this_machine_only() {
        assert!(safe_url("https://id.example.com/a").is_ok() && safe_url("http://[::1]:1").is_ok());
        for url in ["http://id.example.com", "id.example.com", "javascript:1", "https://a:b@c"] {
            assert!(safe_url(url).is_err(), "{url}");
        }
    }
}
