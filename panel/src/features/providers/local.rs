//! Model servers that people run themselves: finding them, and what only they can say of a model.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::endpoint::Endpoint;
use super::listing::{includes, token_count};
use super::presets::Preset;
use super::{Kind, ModelSettings, Providers, form};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// What Ollama and LM Studio load a model with, whatever it was trained for, unless told otherwise.
const USUAL_CONTEXT_TOKENS: u32 = 4096;

/// A server that answered, with all that is needed to add it.
#[derive(Debug, Serialize, ToSchema)]
pub struct LocalServer {
    pub label: String,
    pub name: String,
    pub kind: Kind,
    pub base_url: String,
    pub models: Vec<String>,
}

impl Providers {
    /// Asks each candidate for its models, with no credential.
    pub async fn find_local(&self, candidates: &[Preset<'_>]) -> Vec<LocalServer> {
        let probes = candidates.iter().map(|preset| async {
            let access = form::new_access(preset.kind, preset.base_url, None, Default::default());
            let models = self.listing(&access.ok()?, PROBE_TIMEOUT).await.ok()?;
            Some(LocalServer {
                label: preset.label.to_owned(),
                name: preset.name.to_owned(),
                kind: preset.kind,
                base_url: preset.base_url.to_owned(),
                models: models.into_iter().map(|model| model.name).collect(),
            })
        });
        join_all(probes).await.into_iter().flatten().collect()
    }
}

#[derive(Clone, Copy)]
pub enum Product {
    Ollama,
    LlamaCpp,
    LmStudio,
}

impl Product {
    pub fn that_listed(entry: &Value) -> Option<Self> {
        match entry["owned_by"].as_str()? {
            "library" => Some(Self::Ollama),
            "llamacpp" => Some(Self::LlamaCpp),
            "organization_owner" => Some(Self::LmStudio),
            // Ollama names the publisher of a model that is not from its own library.
            owner => {
                let id = entry["id"].as_str()?;
                let (_, tagged) = id.split_once(&format!("{owner}/"))?;
                (tagged.contains(':') && entry["pricing"].is_null()).then_some(Self::Ollama)
            }
        }
    }

    pub async fn refine(self, endpoint: &Endpoint, models: &mut [ModelSettings]) {
        if !matches!(self, Self::LlamaCpp) {
            models.iter_mut().for_each(|model| model.context_tokens = USUAL_CONTEXT_TOKENS);
        }
        let ask = |path| async move { endpoint.beside(path, &[], None).await.unwrap_or_default() };
        match self {
            Self::Ollama => {
                let loaded = ask("/api/ps").await;
                for model in models {
                    let body = Some(json!({ "model": model.name }));
                    let shown = endpoint.beside("/api/show", &[], body).await.unwrap_or_default();
                    from_ollama(entry(&loaded["models"], "name", &model.name), &shown, model);
                }
            }
            Self::LlamaCpp => {
                let server = ask("/props").await;
                let context = token_count(&server["default_generation_settings"]["n_ctx"]);
                for model in models {
                    model.context_tokens = context.unwrap_or(model.context_tokens);
                    model.vision = server["modalities"]["vision"].as_bool().unwrap_or(model.vision);
                }
            }
            Self::LmStudio => {
                let all = ask("/api/v0/models").await;
                for model in models {
                    let details = entry(&all["data"], "id", &model.name);
                    let loaded = token_count(&details["loaded_context_length"]);
                    model.context_tokens = loaded.unwrap_or(USUAL_CONTEXT_TOKENS);
                    model.vision = details["type"] != "llm";
                }
            }
        }
    }
}

fn entry<'a>(list: &'a Value, field: &str, name: &str) -> &'a Value {
    list.as_array().into_iter().flatten().find(|entry| entry[field] == name).unwrap_or(&Value::Null)
}

/// Ollama silently cuts a prompt to its window, so the trained size is only an upper bound.
fn from_ollama(loaded: &Value, shown: &Value, model: &mut ModelSettings) {
    let parameters = shown["parameters"].as_str().unwrap_or_default();
    let configured = parameters
        .lines()
        .find_map(|line| token_count(&line.strip_prefix("num_ctx")?.trim().parse().ok()?));
    let known = token_count(&loaded["context_length"]).or(configured);
    let info = &shown["model_info"];
    let family = info["general.architecture"].as_str().unwrap_or_default();
    let trained = token_count(&info[format!("{family}.context_length")]).unwrap_or(u32::MAX);
    model.context_tokens = known.unwrap_or(USUAL_CONTEXT_TOKENS).min(trained);
    let can = |capability| includes(&shown["capabilities"], capability);
    model.tools = can("tools").unwrap_or(model.tools);
    model.vision = can("vision").unwrap_or(model.vision);
    model.effort = can("thinking").unwrap_or(model.effort);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use axum::routing::get;
    use axum::{Json, Router};
    use tokio::net::TcpListener;

    use super::*;
    use crate::net::egress::{Egress, Outbound, SystemResolver};
    use crate::store::db::Db;
    use crate::store::secrets::Vault;

    #[tokio::test]
    async fn only_a_server_that_lists_models_is_found() {
        let routes = Router::new()
            .route("/llm/v1/models", get(async || Json(json!({ "data": [{ "id": "tiny" }] }))))
            .route("/site/v1/models", get(async || "<html>"));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());

        let folder = tempfile::tempdir().unwrap();
        let vault = Arc::new(Vault::open(&folder.path().join("key")).unwrap());
        let db = Db::open(&folder.path().join("db")).unwrap();
        let egress = Egress::open(&Outbound::default(), Arc::new(SystemResolver)).unwrap();
        let providers = Providers::new(db, vault, egress);
        let urls = ["site", "llm", "nothing"].map(|name| (name, format!("{origin}/{name}/v1")));
        let candidates = urls.each_ref().map(|(name, base_url)| Preset {
            label: name,
            name,
            kind: Kind::OpenaiChat,
            base_url,
            local: true,
            hint: None,
        });
        let found = providers.find_local(&candidates).await;
        let found: Vec<_> =
            found.iter().map(|server| (&*server.name, server.models.join(" "))).collect();
        assert_eq!(found, [("llm", "tiny".to_owned())]);
    }
}
