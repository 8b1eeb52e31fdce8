//! OpenAI Chat Completions, and the many servers that speak it with an accent.

mod call_fragments;
#[cfg(test)]
mod dialects;
mod entra;
mod local_servers;
mod media;
mod request;
mod stream;
mod think_tags;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use self::entra::Application;
use super::wire::set;
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::address::Address;
use crate::features::providers::embeddings::{Embedder, EmbeddingRequest};
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::media::MediaAdapter;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::features::providers::{ModelSettings, form};
use crate::store::secrets::Secret;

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
                "Ollama sets the context size itself, often to 4,096 tokens. Raise it with \
                 OLLAMA_CONTEXT_LENGTH; it is read again whenever the model is used.",
            ),
            local("llama.cpp", "llama-cpp", "http://127.0.0.1:8080/v1")
                .with_hint("For tools, start llama-server with --jinja."),
            local("LM Studio", "lm-studio", "http://127.0.0.1:1234/v1"),
            local("vLLM", "vllm", "http://127.0.0.1:8000/v1").with_hint(
                "For tools, start vLLM with --enable-auto-tool-choice and --tool-call-parser.",
            ),
        ]
    }

    fn checked_key(&self, address: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        match Application::parse(key.as_ref(), address)? {
            Some(_) => Ok(key),
            None => form::checked_api_key(key),
        }
    }

    fn connection(&self, Access { address, api_key, .. }: &Access) -> Result<Connection> {
        let azure = is_azure(address);
        let version = if azure && address.path().is_empty() { "/openai/v1" } else { "/v1" };
        let credential = match Application::parse(api_key.as_ref(), address)? {
            Some(application) => Credential::Token(Box::new(application)),
            None if azure => Credential::header("api-key", api_key),
            None => Credential::bearer(api_key),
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
        let effort = ["gpt-oss", "qwen3", "magistral"].iter().any(|word| name.contains(word));
        ModelSettings { effort, ..ModelSettings::plain(name, 128_000) }
    }

    fn table_prefixes(&self, address: &Address) -> &'static [&'static str] {
        match address.host() {
            "api.deepseek.com" => &["deepseek/"],
            "api.groq.com" => &["groq/"],
            "api.mistral.ai" => &["mistral/"],
            "api.x.ai" => &["xai/"],
            "api.together.xyz" | "api.together.ai" => &["together_ai/"],
            "api.fireworks.ai" => &["fireworks_ai/"],
            "api.cerebras.ai" => &["cerebras/"],
            "api.deepinfra.com" => &["deepinfra/"],
            _ if is_azure(address) => &["azure/", "azure_ai/"],
            _ => &[""],
        }
    }

    fn refine<'a>(
        &self,
        endpoint: &'a Endpoint,
        entries: &'a [Value],
        models: &'a mut [ModelSettings],
    ) -> BoxFuture<'a, ()> {
        local_servers::refine(endpoint, entries, models).boxed()
    }

    fn loaded_context<'a>(
        &self,
        endpoint: &'a Endpoint,
        model: &'a str,
    ) -> BoxFuture<'a, Option<u32>> {
        local_servers::loaded_context(endpoint, model).boxed()
    }

    fn embedder(&self) -> Option<&'static dyn Embedder> {
        Some(&Self)
    }

    fn media(&self) -> Option<&'static dyn MediaAdapter> {
        Some(&Self)
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post::new("/chat/completions", request::body(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

impl Embedder for OpenaiChat {
    fn embedding_request(&self, model: &str, batch: EmbeddingRequest) -> Post {
        let mut body = json!({ "model": model, "input": batch.texts, "encoding_format": "float" });
        set(&mut body, "dimensions", batch.dimensions);
        Post::new("/embeddings", body)
    }

    fn read_embeddings<'a>(&self, answer: &'a Value) -> (Vec<&'a Value>, Option<u64>) {
        let mut entries: Vec<_> = answer["data"].as_array().into_iter().flatten().collect();
        entries.sort_by_key(|entry| entry["index"].as_u64());
        let vectors = entries.into_iter().map(|entry| &entry["embedding"]);
        (vectors.collect(), answer["usage"]["prompt_tokens"].as_u64())
    }
}

fn is_azure(address: &Address) -> bool {
    [".azure.com", ".azure.us", ".azure-api.net"].iter().any(|end| address.host().ends_with(end))
        || address.path().contains("/openai/deployments/")
}

fn is_openai(address: &Address) -> bool {
    address.host().ends_with(".openai.com") || is_azure(address)
}
