//! Asks SearXNG, Brave or Tavily.

use std::time::Duration;

use hyper::Response;
use hyper::header::ACCEPT;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::engine::{Kind, SearchEngine};
use super::{WebAddress, html};
use crate::base::error::{Error, Result};
use crate::base::text::one_line;
use crate::net::egress::{self, Egress};
use crate::store::secrets::{Redactor, Secret, Vault};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RESPONSE_BYTES: usize = 4 << 20;
const MAX_HITS: usize = 8;
const MAX_TITLE_CHARS: usize = 200;
const MAX_SUMMARY_CHARS: usize = 500;

pub struct Hit {
    pub address: WebAddress,
    pub title: String,
    pub summary: String,
}

pub async fn search(
    egress: &Egress,
    vault: &Vault,
    engine: &SearchEngine,
    query: &str,
) -> Result<Vec<Hit>> {
    let key = engine.key(vault)?;
    let redactor = Redactor::new(&key);
    let request = request(egress, engine, key.as_ref(), query)?;
    let response = request.header(ACCEPT, "application/json").timeout(TIMEOUT).send().await;
    let response = response.map_err(|error| {
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        failed(&format!("could not be reached: {}.", redactor.error(&cause)))
    })?;
    let (head, body) = Response::from(response).into_parts();
    let body = egress::read_body(body, MAX_RESPONSE_BYTES).await?;
    if !head.status.is_success() {
        let said = redactor.error(&String::from_utf8_lossy(&body));
        return Err(refusal(engine.kind, head.status, &said));
    }
    let mut answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    redactor.json(&mut answer);
    hits(engine.kind, &answer)
}

fn request(
    egress: &Egress,
    engine: &SearchEngine,
    key: Option<&Secret>,
    query: &str,
) -> Result<RequestBuilder> {
    let (client, url) = (egress.configured(), engine.endpoint());
    let request = match engine.kind {
        Kind::Searxng => client.get(url).query(&[("q", query), ("format", "json")]),
        Kind::Brave => client.get(url).query(&[("q", query), ("count", &MAX_HITS.to_string())]),
        Kind::Tavily => client.post(url).json(&json!({ "query": query, "max_results": MAX_HITS })),
    };
    Ok(match (engine.kind, key) {
        (_, None) => request,
        (Kind::Brave, Some(key)) => {
            let token = egress::headers::sensitive(key).map_err(Error::internal)?;
            request.header("x-subscription-token", token)
        }
        (_, Some(key)) => request.bearer_auth(key.expose()),
    })
}

fn hits(kind: Kind, answer: &Value) -> Result<Vec<Hit>> {
    let results = match kind {
        // Brave leaves the whole section out when it has found nothing.
        Kind::Brave if answer["type"] == "search" && answer["web"].is_null() => return Ok(vec![]),
        Kind::Brave => answer["web"]["results"].as_array(),
        Kind::Searxng | Kind::Tavily => answer["results"].as_array(),
    };
    let results = results.ok_or_else(|| failed("did not answer with search results."))?;
    if results.is_empty() && !answer["unresponsive_engines"][0].is_null() {
        let silent = one_line(&answer["unresponsive_engines"].to_string(), MAX_TITLE_CHARS);
        return Err(failed(&format!("found nothing, and these sources failed: {silent}.")));
    }
    let hit = |result: &Value| {
        let line = |field: &str, max_chars| {
            let text = result[field].as_str().unwrap_or_default();
            match kind {
                Kind::Brave => one_line(&html::plain(text), max_chars),
                Kind::Searxng | Kind::Tavily => one_line(text, max_chars),
            }
        };
        let summary = if kind == Kind::Brave { "description" } else { "content" };
        Some(Hit {
            address: WebAddress::parse(result["url"].as_str()?).ok()?,
            title: line("title", MAX_TITLE_CHARS),
            summary: line(summary, MAX_SUMMARY_CHARS),
        })
    };
    Ok(results.iter().filter_map(hit).take(MAX_HITS).collect())
}

fn refusal(kind: Kind, status: StatusCode, said: &str) -> Error {
    let meaning = match status.as_u16() {
        403 if kind == Kind::Searxng => "Add json to search.formats in its settings.yml.".into(),
        401 | 403 => "It did not accept the API key.".into(),
        429 => "It is limiting requests; try again shortly.".into(),
        300..=399 => "It redirects elsewhere, and a redirect is not followed.".into(),
        _ => one_line(said, MAX_TITLE_CHARS),
    };
    failed(&format!("answered HTTP {status}. {meaning}"))
}

fn failed(what: &str) -> Error {
    Error::Upstream(format!("The search engine {what} An admin can test it in the web settings."))
}
