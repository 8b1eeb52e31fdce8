//! OpenAI Responses, with nothing stored at the provider.

mod request;
mod stream;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::openai_chat::OpenaiChat;
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::ModelSettings;
use crate::features::providers::endpoint::{Access, Connection, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;

pub struct OpenaiResponses;

impl Adapter for OpenaiResponses {
    fn presets(&self) -> Vec<Preset<'static>> {
        let hosted = |label, name, url| Preset::hosted(label, name, Kind::OpenaiResponses, url);
        vec![
            hosted("OpenAI", "openai", "https://api.openai.com/v1"),
            hosted("Azure OpenAI", "azure", "https://RESOURCE.openai.azure.com/openai/v1").with_hint("Replace RESOURCE with your resource's name, and enter your deployments as the models."),
        ]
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
        entries: &[Value],
        models: &'a mut [ModelSettings],
    ) -> BoxFuture<'a, ()> {
        OpenaiChat.refine(endpoint, entries, models)
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post::new("/responses", request::body(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}
