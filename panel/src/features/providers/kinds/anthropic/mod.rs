//! Anthropic Messages.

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
            headers: &[("anthropic-version", "2023-06-01")],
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

    fn describe(&self, entry: &Value) -> Option<ModelSettings> {
        let model = listing::describe(entry, self.assumed(listing::name_of(entry)?))?;
        // In other listings, `max_tokens` can mean the whole context.
        Some(ModelSettings {
            max_output_tokens: listing::token_count(&entry["max_tokens"]),
            ..model
        })
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post::new("/messages", request::body(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}
