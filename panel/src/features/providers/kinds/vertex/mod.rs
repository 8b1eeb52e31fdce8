//! Gemini on Vertex AI, which has addresses of its own and takes a service account.

mod service_account;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use self::service_account::ServiceAccount;
use super::gemini::{Gemini, model_path, page_query, task_type};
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

pub struct Vertex;

impl Adapter for Vertex {
    fn presets(&self) -> Vec<Preset<'static>> {
        let url = "https://aiplatform.googleapis.com/v1";
        vec![Preset::hosted("Google Vertex AI", "vertex", Kind::Vertex, url).with_hint(
            "Paste a service account's JSON key file. For one region, use \
             https://REGION-aiplatform.googleapis.com.",
        )]
    }

    fn checked_key(&self, address: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        form::check_credential_length("service account", key.as_ref().map_or("", Secret::expose))?;
        ServiceAccount::parse(key.as_ref(), address)?.signing_key()?;
        Ok(key)
    }

    fn connection(&self, access: &Access) -> Result<Connection> {
        connection(access, "google")
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        let path = "/v1beta1/publishers/google/models";
        async move { endpoint.outside_api(path, &page_query(cursor), None).await }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        Gemini.assumed(name)
    }

    fn table_prefixes(&self, _: &Address) -> &'static [&'static str] {
        &["vertex_ai/", ""]
    }

    fn model_name<'a>(&self, listed: &'a str) -> &'a str {
        Gemini.model_name(listed)
    }

    fn embedder(&self) -> Option<&'static dyn Embedder> {
        Some(&Self)
    }

    fn media(&self) -> Option<&'static dyn MediaAdapter> {
        Gemini.media()
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Gemini.request(prompt)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Gemini.decoder()
    }
}

pub fn connection(Access { address, api_key, .. }: &Access, publisher: &str) -> Result<Connection> {
    let account = ServiceAccount::parse(api_key.as_ref(), address)?;
    let location = account.location_path(address, &address.roots("/v1")[0]);
    Ok(Connection::new(
        vec![format!("{location}/publishers/{publisher}")],
        Credential::Token(Box::new(account)),
    ))
}

/// Gemini's embedding models take one text at a time here, and the newer ones another method.
impl Embedder for Vertex {
    fn batch_size(&self, model: &str) -> usize {
        if model.contains("gemini") { 1 } else { 64 }
    }

    fn embedding_request(&self, model: &str, batch: EmbeddingRequest) -> Post {
        let mut config = json!({});
        set(&mut config, "outputDimensionality", batch.dimensions);
        if model.contains("gemini") && model != "gemini-embedding-001" {
            set(&mut config, "taskType", batch.role.map(task_type));
            let content = json!({ "parts": [{ "text": batch.texts.concat() }] });
            return Post::new(
                model_path(model, "embedContent"),
                json!({ "content": content, "embedContentConfig": config }),
            );
        }
        let instances = batch.texts.iter().map(|text| {
            let mut instance = json!({ "content": text });
            set(&mut instance, "task_type", batch.role.map(task_type));
            instance
        });
        Post::new(
            model_path(model, "predict"),
            json!({ "instances": Value::from_iter(instances), "parameters": config }),
        )
    }

    fn read_embeddings<'a>(&self, answer: &'a Value) -> (Vec<&'a Value>, Option<u64>) {
        let Some(predictions) = answer["predictions"].as_array() else {
            return (
                vec![&answer["embedding"]["values"]],
                answer["usageMetadata"]["promptTokenCount"].as_u64(),
            );
        };
        let all = predictions.iter().map(|prediction| &prediction["embeddings"]);
        let tokens: Option<f64> =
            all.clone().map(|one| one["statistics"]["token_count"].as_f64()).sum();
        (all.map(|one| &one["values"]).collect(), tokens.map(|tokens| tokens as u64))
    }
}
