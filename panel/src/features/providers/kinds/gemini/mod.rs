//! Gemini's `generateContent`.

mod media;
mod request;
mod stream;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::wire::{segment, set};
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::address::Address;
use crate::features::providers::embeddings::{Embedder, EmbeddingRequest};
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::media::MediaAdapter;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::features::providers::{ModelSettings, TextRole};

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
            pdf: true,
            ..ModelSettings::plain(name, 1_000_000)
        }
    }

    fn table_prefixes(&self, _: &Address) -> &'static [&'static str] {
        &["gemini/"]
    }

    fn model_name<'a>(&self, listed: &'a str) -> &'a str {
        listed.rsplit('/').next().unwrap_or(listed)
    }

    fn embedder(&self) -> Option<&'static dyn Embedder> {
        Some(&Self)
    }

    fn media(&self) -> Option<&'static dyn MediaAdapter> {
        Some(&Self)
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Post {
            path: model_path(&prompt.model.name, "streamGenerateContent"),
            query: &[("alt", "sse")],
            body: request::body(prompt),
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

impl Embedder for Gemini {
    fn embedding_request(&self, model: &str, batch: EmbeddingRequest) -> Post {
        let name = format!("models/{}", model.trim_start_matches("models/"));
        let requests = batch.texts.iter().map(|text| {
            let mut request = json!({ "model": name, "content": { "parts": [{ "text": text }] } });
            set(&mut request, "taskType", batch.role.map(task_type));
            set(&mut request, "outputDimensionality", batch.dimensions);
            request
        });
        Post::new(
            model_path(model, "batchEmbedContents"),
            json!({ "requests": Value::from_iter(requests) }),
        )
    }

    fn read_embeddings<'a>(&self, answer: &'a Value) -> (Vec<&'a Value>, Option<u64>) {
        let vectors =
            answer["embeddings"].as_array().into_iter().flatten().map(|entry| &entry["values"]);
        (vectors.collect(), answer["usageMetadata"]["promptTokenCount"].as_u64())
    }
}

pub fn task_type(role: TextRole) -> &'static str {
    match role {
        TextRole::Query => "RETRIEVAL_QUERY",
        TextRole::Document => "RETRIEVAL_DOCUMENT",
    }
}

pub fn model_path(model: &str, method: &str) -> String {
    format!("/models/{}:{method}", segment(model.trim_start_matches("models/")))
}

pub fn page_query(cursor: Option<&str>) -> Vec<(&str, &str)> {
    [("pageSize", "100")].into_iter().chain(cursor.map(|cursor| ("pageToken", cursor))).collect()
}
