//! OpenAI Chat Completions, and the many servers that speak it with an accent.

mod call_fragments;
#[cfg(test)]
mod dialects;
mod local_servers;
mod request;
mod stream;
mod think_tags;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use self::local_servers::LocalProduct;
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::ModelSettings;
use crate::features::providers::address::Address;
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;

pub struct OpenaiChat;

impl Adapter for OpenaiChat {
    fn presets(&self) -> Vec<Preset<'static>> {
        let hosted = |label, name, url| Preset::hosted(label, name, Kind::OpenaiChat, url);
        let local = |label, name, url| Preset { local: true, ..hosted(label, name, url) };
        vec![
            hosted("OpenRouter", "openrouter", "https://openrouter.ai/api/v1"),
            hosted("DeepSeek", "deepseek", "https://api.deepseek.com/v1"),
            hosted("Mistral", "mistral", "https://api.mistral.ai/v1"),
            hosted("Groq", "groq", "https://api.groq.com/openai/v1"),
            hosted("xAI", "xai", "https://api.x.ai/v1"),
            local("Ollama", "ollama", "http://127.0.0.1:11434/v1").with_hint(
                "Ollama sets the context size itself, often to 4,096 tokens. If you raise \
                 OLLAMA_CONTEXT_LENGTH, raise it in the model's settings too.",
            ),
            local("llama.cpp", "llama-cpp", "http://127.0.0.1:8080/v1")
                .with_hint("For tools, start llama-server with --jinja."),
            local("LM Studio", "lm-studio", "http://127.0.0.1:1234/v1")
                .with_hint("Load the model first, so that its context size can be read."),
            local("vLLM", "vllm", "http://127.0.0.1:8000/v1").with_hint(
                "For tools, start vLLM with --enable-auto-tool-choice and --tool-call-parser.",
            ),
        ]
    }

    fn connection(&self, Access { address, api_key, .. }: &Access) -> Result<Connection> {
        let azure = is_azure(address);
        let version = if azure && address.path().is_empty() { "/openai/v1" } else { "/v1" };
        let credential = if azure {
            Credential::header("api-key", api_key)
        } else {
            Credential::bearer(api_key)
        };
        Ok(Connection::new(address.roots(version), credential))
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        let query = Vec::from_iter(cursor.map(|cursor| ("after", cursor)));
        async move { endpoint.get("/models", &query).await }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        ModelSettings::plain(name, 128_000)
    }

    fn refine<'a>(
        &self,
        endpoint: &'a Endpoint,
        entries: &[Value],
        models: &'a mut [ModelSettings],
    ) -> BoxFuture<'a, ()> {
        match entries.iter().find_map(LocalProduct::that_listed) {
            Some(product) => product.refine(endpoint, models).boxed(),
            None => async {}.boxed(),
        }
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post::new("/chat/completions", request::body(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

fn is_azure(address: &Address) -> bool {
    [".azure.com", ".azure.us", ".azure-api.net"].iter().any(|end| address.host().ends_with(end))
        || address.path().contains("/openai/deployments/")
}

fn is_openai(address: &Address) -> bool {
    address.host().ends_with(".openai.com") || is_azure(address)
}
