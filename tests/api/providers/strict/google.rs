//! A new service account, and a token endpoint that verifies its signature.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};

pub const PROJECT: &str = "some-project";
pub const TOKEN: &str = "ya29.access-0123456789";
const EMAIL: &str = "panel@some-project.example";
const GRANT: &str = "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=";
const MAKE_KEYS: &str = "
    const keys = crypto.generateKeyPairSync('rsa', { modulusLength: 2048 });
    JSON.stringify([
        keys.privateKey.export({ type: 'pkcs8', format: 'pem' }),
        keys.publicKey.export({ type: 'pkcs1', format: 'der' }).toString('base64url'),
    ])";

pub struct Google {
    private_key: String,
    public_key: Vec<u8>,
    pub sign_ins: Arc<AtomicUsize>,
}

impl Google {
    pub fn new() -> Self {
        let made = Command::new("node").args(["--print", MAKE_KEYS]).output().unwrap();
        let [private_key, public]: [String; 2] = serde_json::from_slice(&made.stdout).unwrap();
        Self {
            private_key,
            public_key: URL_SAFE_NO_PAD.decode(public).unwrap(),
            sign_ins: Arc::default(),
        }
    }

    pub fn key_file(&self, token_uri: &str) -> String {
        let file = json!({
            "type": "service_account", "project_id": PROJECT, "client_email": EMAIL,
            "private_key": self.private_key, "token_uri": token_uri,
        });
        format!("{file:#}\n")
    }

    pub fn routes(&self) -> Router {
        let (key, sign_ins) = (self.public_key.clone(), self.sign_ins.clone());
        let token = async move |headers: HeaderMap, form: String| {
            let claims = verified(&key, &form).ok_or(StatusCode::UNAUTHORIZED)?;
            let valid = claims["iss"] == EMAIL
                && claims["aud"] == format!("http://{}/token", headers["host"].to_str().unwrap())
                && claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"
                && claims["exp"].as_u64() <= claims["iat"].as_u64().map(|issued| issued + 3600);
            sign_ins.fetch_add(1, Ordering::Relaxed);
            let token = Json(json!({ "access_token": TOKEN, "expires_in": 3599 }));
            valid.then_some(token).ok_or(StatusCode::BAD_REQUEST)
        };
        Router::new().route("/token", post(token))
    }
}

fn verified(public_key: &[u8], form: &str) -> Option<Value> {
    let (signed, signature) = form.strip_prefix(GRANT)?.rsplit_once('.')?;
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, public_key);
    key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()
}
