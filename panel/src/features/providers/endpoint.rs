//! Authenticated requests to one provider.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::address::Address;
use super::fault::Fault;
use super::service_account::ServiceAccount;
use super::{Kind, Providers, Purpose};
use crate::base::error::{Error, Result};
use crate::net::egress::headers::sensitive;
use crate::store::secrets::{Redactor, Secret};

pub const MAX_SILENCE: Duration = Duration::from_secs(120);
const MAX_JSON_BYTES: usize = 8 << 20;
const ANTHROPIC_VERSION: &str = "2023-06-01";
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
    /// For Vertex, the JSON of a service account.
    pub api_key: Option<Secret>,
    /// By lower-case name.
    pub headers: BTreeMap<String, Secret>,
}

pub struct Endpoint {
    pub kind: Kind,
    pub address: Address,
    /// Knows every credential that this provider is given.
    pub redactor: Redactor,
    roots: Vec<String>,
    headers: HeaderMap,
    client: Client,
}

impl Providers {
    pub(super) async fn endpoint(&self, access: &Access) -> Result<Endpoint, Fault> {
        let Access { kind, address, api_key, headers: custom } = access;
        let client = self.egress.configured().clone();
        let mut roots = address.roots(*kind);
        let mut key = api_key.clone();
        if *kind == Kind::Vertex {
            let account = ServiceAccount::parse(api_key.as_ref(), address)?;
            roots = vec![account.publisher_path(address, &roots[0])];
            key = Some(self.tokens.get(&client, &account).await?);
        }

        let mut headers = HeaderMap::new();
        if *kind == Kind::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        if let Some(key) = &key {
            let (name, scheme) = match kind {
                Kind::Anthropic => ("x-api-key", ""),
                Kind::Gemini => ("x-goog-api-key", ""),
                _ if address.is_azure() => ("api-key", ""),
                _ => ("authorization", "Bearer "),
            };
            headers.insert(
                name,
                sensitive(&Secret::new(format!("{scheme}{}", key.expose())))
                    .map_err(Error::internal)?,
            );
        }
        for (name, value) in custom {
            headers.insert(
                HeaderName::try_from(name).map_err(Error::internal)?,
                sensitive(value).map_err(Error::internal)?,
            );
        }
        let private = custom.iter().filter(|(name, _)| !PUBLIC_HEADERS.contains(&name.as_str()));
        let redactor = Redactor::new(key.iter().chain(private.map(|(_, value)| value)));
        Ok(Endpoint { kind: *kind, address: address.clone(), redactor, roots, headers, client })
    }
}

impl Endpoint {
    pub async fn post(&self, path: &str, body: Bytes, purpose: Purpose) -> Result<Response, Fault> {
        self.under_a_root(path, |url| {
            let mut request =
                self.client.post(url).header(CONTENT_TYPE, "application/json").body(body.clone());
            if matches!(self.kind, Kind::Gemini | Kind::Vertex) {
                request = request.query(&[("alt", "sse")]);
            }
            match purpose {
                Purpose::Reply => request,
                Purpose::Title => request.header("x-bulkhead-purpose", "title"),
                Purpose::Summary => request.header("x-bulkhead-purpose", "summary"),
            }
        })
        .await
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, Fault> {
        read_json(self.under_a_root(path, |url| self.client.get(url).query(query)).await?).await
    }

    /// For what a server offers beside the API, such as Ollama's `/api/show`. A body makes it a POST.
    pub async fn beside(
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
        read_json(send(request.query(query).headers(self.headers.clone())).await?).await
    }

    async fn under_a_root(
        &self,
        path: &str,
        request: impl Fn(Url) -> RequestBuilder,
    ) -> Result<Response, Fault> {
        let under = |root: &str| {
            let url = self.address.with_path(&format!("{root}{path}"));
            send(request(url).headers(self.headers.clone()))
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

pub async fn send(request: RequestBuilder) -> Result<Response, Fault> {
    let response = unless_silent(request.send()).await?.map_err(Fault::unreachable)?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(Fault::from_response(response).await)
    }
}

pub async fn next_chunk(response: &mut Response) -> Result<Option<Bytes>, Fault> {
    unless_silent(response.chunk()).await?.map_err(|_| Fault::ended_early())
}

async fn unless_silent<T>(work: impl Future<Output = T>) -> Result<T, Fault> {
    tokio::time::timeout(MAX_SILENCE, work).await.map_err(|_| {
        Fault::new(format!(
            "The provider sent nothing for {} seconds. Try again or choose another model.",
            MAX_SILENCE.as_secs()
        ))
    })
}

/// Stops as soon as it has more than `limit` bytes.
pub async fn read_up_to(mut response: Response, limit: usize) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = next_chunk(&mut response).await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub async fn read_json(response: Response) -> Result<Value, Fault> {
    let body = read_up_to(response, MAX_JSON_BYTES).await?;
    if body.len() > MAX_JSON_BYTES {
        return Err(Fault::too_large("8 MiB"));
    }
    serde_json::from_slice(&body).map_err(Fault::unreadable)
}
