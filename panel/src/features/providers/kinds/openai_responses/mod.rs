//! OpenAI Responses, with nothing stored at the provider.

mod request;
mod stream;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::openai_chat::OpenaiChat;
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::ModelSettings;
use crate::features::providers::address::Address;
use crate::features::providers::embeddings::Embedder;
use crate::features::providers::endpoint::{Access, Connection, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::media::MediaAdapter;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::store::secrets::Secret;

pub struct OpenaiResponses;

impl Adapter for OpenaiResponses {
    fn presets(&self) -> Vec<Preset<'static>> {
        let hosted = |label, name, url| Preset::hosted(label, name, Kind::OpenaiResponses, url);
        vec![
            hosted("OpenAI", "openai", "https://api.openai.com/v1"),
            hosted("Azure OpenAI", "azure", "https://RESOURCE.openai.azure.com/openai/v1").with_hint("Replace RESOURCE with your resource's name, and enter your deployments as the models. \
                 For Entra ID, paste the JSON from `az ad sp create-for-rbac` as the key."),
        ]
    }

    fn checked_key(&self, address: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        OpenaiChat.checked_key(address, key)
    }

    fn connection(&self, access: &Access) -> Result<Connection> {
        OpenaiChat.connection(access)
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        OpenaiChat.list(endpoint, cursor)
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        let named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let reasons = named(&["o1", "o3", "o4", "gpt-"]) && !named(&["gpt-3", "gpt-4"]);
        ModelSettings { effort: reasons && !name.contains("chat"), ..OpenaiChat.assumed(name) }
    }

    fn refine<'a>(
        &self,
        endpoint: &'a Endpoint,
        entries: &'a [Value],
        models: &'a mut [ModelSettings],
    ) -> BoxFuture<'a, ()> {
        OpenaiChat.refine(endpoint, entries, models)
    }

    fn table_prefixes(&self, address: &Address) -> &'static [&'static str] {
        OpenaiChat.table_prefixes(address)
    }

    fn loaded_context<'a>(
        &self,
        endpoint: &'a Endpoint,
        model: &'a str,
    ) -> BoxFuture<'a, Option<u32>> {
        OpenaiChat.loaded_context(endpoint, model)
    }

    fn embedder(&self) -> Option<&'static dyn Embedder> {
        OpenaiChat.embedder()
    }

    fn media(&self) -> Option<&'static dyn MediaAdapter> {
        OpenaiChat.media()
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post::new("/responses", request::body(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}
