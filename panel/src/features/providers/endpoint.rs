//! Authenticated requests to one provider.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Client, Request, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::address::Address;
use super::fault::Fault;
use super::model::USUAL_SILENCE;
use super::tokens::TokenSource;
use super::{Kind, Model, Providers, Purpose, store};
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::net::egress::headers::sensitive;
use crate::store::secrets::{Redactor, Secret};

pub const MAX_JSON_BYTES: usize = 8 << 20;
const QUICKLY_SIGNED_BYTES: usize = 256 << 10;
/// Their values are no credentials, and may well occur in a reply.
const PUBLIC_HEADERS: &[&str] = &[
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "content-type",
    "http-referer",
    "origin",
    "referer",
    "user-agent",
    "x-title",
];

/// How to reach a provider, in the clear.
#[derive(Clone)]
pub struct Access {
    pub kind: Kind,
    pub address: Address,
    /// Or whatever else its kind takes as a credential.
    pub api_key: Option<Secret>,
    /// By lower-case name.
    pub headers: BTreeMap<String, Secret>,
}

/// What an adapter makes of an [`Access`].
pub struct Connection {
    /// The paths under which the API may be, likeliest first.
    pub roots: Vec<String>,
    pub credential: Credential,
    pub headers: &'static [(&'static str, &'static str)],
}

impl Connection {
    pub fn new(roots: Vec<String>, credential: Credential) -> Self {
        Self { roots, credential, headers: &[] }
    }
}

pub enum Credential {
    None,
    /// The header's name, what precedes the key in its value, and the key.
    Header(&'static str, &'static str, Secret),
    Token(Box<dyn TokenSource>),
    Signer(Box<dyn Signer>),
}

/// For a credential that signs each request.
pub trait Signer: Send + Sync {
    fn secrets(&self) -> Vec<&Secret>;

    fn sign(&self, request: &mut Request) -> Result<()>;
}

impl Credential {
    pub fn header(name: &'static str, key: &Option<Secret>) -> Self {
        key.clone().map_or(Self::None, |key| Self::Header(name, "", key))
    }

    pub fn bearer(key: &Option<Secret>) -> Self {
        key.clone().map_or(Self::None, |key| Self::Header("authorization", "Bearer ", key))
    }
}

pub struct Post {
    /// Beneath the API's root.
    pub path: String,
    pub query: &'static [(&'static str, &'static str)],
    pub body: Value,
}

impl Post {
    pub fn new(path: impl Into<String>, body: Value) -> Self {
        Self { path: path.into(), query: &[], body }
    }

    pub fn encoded(self) -> Result<Payload> {
        let (Self { path, query, body }, content_type) = (self, "application/json".to_owned());
        Ok(Payload { path, query, content_type, bytes: serde_json::to_vec(&body)?.into() })
    }
}

/// A request that is ready to be sent, as often as it takes.
pub struct Payload {
    pub path: String,
    pub query: &'static [(&'static str, &'static str)],
    pub content_type: String,
    pub bytes: Bytes,
}

pub struct Endpoint {
    pub kind: Kind,
    pub address: Address,
    /// Knows every credential that this provider is given.
    pub redactor: Redactor,
    signer: Option<Box<dyn Signer>>,
    roots: Vec<String>,
    headers: HeaderMap,
    client: Client,
}

impl Providers {
    /// Also gives the provider's id.
    pub(super) async fn access_to(&self, model: &Model) -> Result<(String, Access)> {
        let name = model.provider.clone();
        let sealed = self.db.read(move |db| store::sealed_by_name(db, &name)).await?;
        let sealed = sealed.ok_or_else(|| Error::no_such("provider"))?;
        Ok((sealed.id.clone(), sealed.open(&self.vault)?))
    }

    pub(super) fn note_fault(&self, access: &Access, model: &Model, fault: &Fault) {
        // The provider's words may quote the chat, so the log does without them.
        tracing::warn!(model = model.id, status = fault.status, "{}", fault.summary());
        self.faults.add(1);
        if fault.status == Some(401)
            && let Ok(Connection { credential: Credential::Token(source), .. }) =
                access.kind.adapter().connection(access)
        {
            self.tokens.forget(&source.identity());
        }
    }

    pub(super) async fn endpoint(&self, access: &Access) -> Result<Endpoint, Fault> {
        let Access { kind, address, headers: custom, .. } = access;
        let client = self.egress.configured().clone();
        let Connection { roots, credential, headers: fixed } = kind.adapter().connection(access)?;
        let mut signer = None;
        let key = match credential {
            Credential::None => None,
            Credential::Signer(own) => {
                signer = Some(own);
                None
            }
            Credential::Header(name, scheme, key) => Some((name, scheme, key)),
            Credential::Token(source) => {
                Some(("authorization", "Bearer ", self.tokens.get(&client, &*source).await?))
            }
        };

        let mut headers = HeaderMap::new();
        for (name, value) in fixed {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        if let Some((name, scheme, key)) = &key {
            let value = Secret::new(format!("{scheme}{}", key.expose()));
            headers.insert(*name, sensitive(&value).map_err(Error::internal)?);
        }
        for (name, value) in custom {
            headers.insert(
                HeaderName::try_from(name).map_err(Error::internal)?,
                sensitive(value).map_err(Error::internal)?,
            );
        }
        let private = custom.iter().filter(|(name, _)| !PUBLIC_HEADERS.contains(&name.as_str()));
        let signing = signer.iter().flat_map(|signer| signer.secrets());
        let redactor = Redactor::new(
            key.iter().map(|(.., key)| key).chain(signing).chain(private.map(|(_, value)| value)),
        );
        Ok(Endpoint {
            kind: *kind,
            address: address.clone(),
            redactor,
            signer,
            roots,
            headers,
            client,
        })
    }
}

impl Endpoint {
    pub async fn post(
        &self,
        Payload { path, query, content_type, bytes }: &Payload,
        purpose: Purpose,
        silence: Duration,
    ) -> Result<Response, Fault> {
        self.under_a_root(path, silence, |url| {
            let request = self.client.post(url).query(query);
            let request = request.header(CONTENT_TYPE, content_type).body(bytes.clone());
            match purpose {
                Purpose::Reply | Purpose::Api => request,
                Purpose::Title => request.header("x-bulkhead-purpose", "title"),
                Purpose::Summary => request.header("x-bulkhead-purpose", "summary"),
            }
        })
        .await
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, Fault> {
        read_json(
            self.under_a_root(path, USUAL_SILENCE, |url| self.client.get(url).query(query)).await?,
        )
        .await
    }

    /// For what a server offers beside the API, such as Ollama's `/api/show`. A body makes it a POST.
    pub async fn outside_api(
        &self,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value, Fault> {
        let prefix = self.roots[0].rsplit_once("/v1").unwrap_or_default().0;
        let url = self.address.with_path(&format!("{prefix}{path}"));
        let request = match body {
            Some(body) => self.client.post(url).json(&body),
            None => self.client.get(url),
        };
        read_json(self.send(request.query(query), USUAL_SILENCE).await?).await
    }

    async fn send(&self, request: RequestBuilder, silence: Duration) -> Result<Response, Fault> {
        let mut request =
            request.headers(self.headers.clone()).build().map_err(Fault::unreachable)?;
        if let Some(signer) = &self.signer {
            let bytes = request.body().and_then(Body::as_bytes).map_or(0, <[u8]>::len);
            cpu::run_in_place(bytes > QUICKLY_SIGNED_BYTES, || signer.sign(&mut request)).await??;
        }
        send(RequestBuilder::from_parts(self.client.clone(), request), silence).await
    }

    async fn under_a_root(
        &self,
        path: &str,
        silence: Duration,
        request: impl Fn(Url) -> RequestBuilder,
    ) -> Result<Response, Fault> {
        let under = |root: &str| {
            let url = self.address.with_path(&format!("{root}{path}"));
            self.send(request(url), silence)
        };
        let is_missing = |fault: &Fault| matches!(fault.status, Some(404 | 405));
        match (under(&self.roots[0]).await, self.roots.get(1)) {
            (Err(first), Some(other)) if is_missing(&first) => under(other)
                .await
                .map_err(|second| if is_missing(&second) { first } else { second }),
            (result, _) => result,
        }
    }
}

pub async fn send(request: RequestBuilder, silence: Duration) -> Result<Response, Fault> {
    let response = unless_silent(silence, request.send()).await?.map_err(Fault::unreachable)?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(Fault::from_response(response).await)
    }
}

pub async fn next_chunk(
    response: &mut Response,
    silence: Duration,
) -> Result<Option<Bytes>, Fault> {
    unless_silent(silence, response.chunk()).await?.map_err(|_| Fault::ended_early())
}

async fn unless_silent<T>(silence: Duration, work: impl Future<Output = T>) -> Result<T, Fault> {
    tokio::time::timeout(silence, work).await.map_err(|_| {
        Fault::new(format!(
            "The provider sent nothing for {} seconds. Try again, or have an admin allow this model a longer silence.",
            silence.as_secs()
        ))
    })
}

/// Stops as soon as it has more than `limit` bytes.
pub async fn read_up_to(mut response: Response, limit: usize) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = next_chunk(&mut response, USUAL_SILENCE).await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub async fn read_json(response: Response) -> Result<Value, Fault> {
    read_json_up_to(response, MAX_JSON_BYTES).await
}

pub async fn read_json_up_to(response: Response, limit: usize) -> Result<Value, Fault> {
    let body = read_up_to(response, limit).await?;
    if body.len() > limit {
        return Err(Fault::too_large(&format!("{} MiB", limit >> 20)));
    }
    cpu::run(move || serde_json::from_slice(&body)).await?.map_err(Fault::unreadable)
}
