//! Anthropic Messages.

mod request;
mod stream;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::wire::text_of;
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::features::providers::{Effort, ModelSettings, OptionalPart, listing};

pub const HEADERS: &[(&str, &str)] = &[("anthropic-version", "2023-06-01")];

pub struct Anthropic;

impl Adapter for Anthropic {
    fn presets(&self) -> Vec<Preset<'static>> {
        vec![Preset::hosted(
            "Anthropic",
            "anthropic",
            Kind::Anthropic,
            "https://api.anthropic.com/v1",
        )]
    }

    fn connection(&self, Access { address, api_key, .. }: &Access) -> Result<Connection> {
        Ok(Connection {
            roots: address.roots("/v1"),
            credential: Credential::header("x-api-key", api_key),
            headers: HEADERS,
        })
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        let mut query = vec![("limit", "1000")];
        query.extend(cursor.map(|cursor| ("after_id", cursor)));
        async move { endpoint.get("/models", &query).await }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        ModelSettings::plain(name, 200_000)
    }

    fn describe(&self, entry: &Value, known: ModelSettings) -> ModelSettings {
        let mut model = listing::describe(entry, known);
        // In other listings, `max_tokens` can mean the whole context.
        model.max_output_tokens = listing::token_count(&entry["max_tokens"]);
        let lacks = |level: &Effort| {
            entry["capabilities"]["effort"][text_of(&json!(level))]["supported"] == false
        };
        let lacking =
            Effort::ALL.into_iter().filter(|level| !model.effort_as_budget && lacks(level));
        model.refused = lacking.map(OptionalPart::effort).collect();
        model
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post::new("/messages", request::body(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

/// For the clouds that take the model in the path, and the protocol's version in the body.
pub fn cloud_body(prompt: &Prompt, version: &str, without: &[&str]) -> Value {
    let mut body = request::body(prompt);
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|field, _| !without.contains(&field.as_str()));
        fields.insert("anthropic_version".into(), version.into());
    }
    body
}
