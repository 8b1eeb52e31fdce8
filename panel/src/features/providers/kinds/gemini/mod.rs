//! Gemini's `generateContent`.

mod request;
mod stream;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::features::providers::{ModelSettings, listing};

pub struct Gemini;

impl Adapter for Gemini {
    fn presets(&self) -> Vec<Preset<'static>> {
        let url = "https://generativelanguage.googleapis.com/v1beta";
        vec![Preset::hosted("Google Gemini", "gemini", Kind::Gemini, url)]
    }

    fn connection(&self, Access { address, api_key, .. }: &Access) -> Result<Connection> {
        Ok(Connection::new(address.roots("/v1beta"), Credential::header("x-goog-api-key", api_key)))
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        async move { endpoint.get("/models", &page_query(cursor)).await }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        let named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if !named(&["gemini-"]) {
            return ModelSettings::plain(name, 128_000);
        }
        ModelSettings {
            effort: !named(&["gemini-1", "gemini-2.0"]),
            effort_as_budget: named(&["gemini-2"]),
            ..ModelSettings::plain(name, 1_000_000)
        }
    }

    fn describe(&self, entry: &Value) -> Option<ModelSettings> {
        listing::describe(entry, self.assumed(listing::name_of(entry)?.rsplit('/').next()?))
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post { path: request::path(prompt), query: &[("alt", "sse")], body: request::body(prompt) }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

pub fn page_query(cursor: Option<&str>) -> Vec<(&str, &str)> {
    [("pageSize", "100")].into_iter().chain(cursor.map(|cursor| ("pageToken", cursor))).collect()
}
