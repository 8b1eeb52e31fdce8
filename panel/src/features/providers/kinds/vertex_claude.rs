//! Claude on Vertex AI: Anthropic's protocol at Vertex's addresses.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::anthropic::{Anthropic, cloud_body};
use super::gemini::{model_path, page_query};
use super::vertex::{self, Vertex};
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::ModelSettings;
use crate::features::providers::address::Address;
use crate::features::providers::endpoint::{Access, Connection, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::store::secrets::Secret;

pub struct VertexClaude;

impl Adapter for VertexClaude {
    fn presets(&self) -> Vec<Preset<'static>> {
        let own = |preset| Preset {
            label: "Claude on Vertex AI",
            name: "vertex-claude",
            kind: Kind::VertexClaude,
            ..preset
        };
        Vertex.presets().into_iter().map(own).collect()
    }

    fn checked_key(&self, address: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        Vertex.checked_key(address, key)
    }

    fn connection(&self, access: &Access) -> Result<Connection> {
        vertex::connection(access, "anthropic")
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        let path = "/v1beta1/publishers/anthropic/models";
        async move { endpoint.outside_api(path, &page_query(cursor), None).await }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        Anthropic.assumed(name)
    }

    fn table_prefixes(&self, address: &Address) -> &'static [&'static str] {
        Vertex.table_prefixes(address)
    }

    fn model_name<'a>(&self, listed: &'a str) -> &'a str {
        Vertex.model_name(listed)
    }

    fn request(&self, prompt: &Prompt) -> Post {
        let body = cloud_body(prompt, "vertex-2023-10-16", &["model"]);
        Post::new(model_path(&prompt.model.name, "streamRawPredict"), body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Anthropic.decoder()
    }
}
