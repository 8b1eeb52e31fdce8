//! What only a server that people run themselves can say of its models.

use serde_json::{Value, json};

use crate::features::providers::ModelSettings;
use crate::features::providers::endpoint::Endpoint;
use crate::features::providers::listing::{includes, token_count};

/// What Ollama and LM Studio load a model with, whatever it was trained for, unless told otherwise.
const USUAL_CONTEXT_TOKENS: u32 = 4096;

#[derive(Clone, Copy)]
pub enum LocalProduct {
    Ollama,
    LlamaCpp,
    LmStudio,
}

impl LocalProduct {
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
        let ask =
            |path| async move { endpoint.outside_api(path, &[], None).await.unwrap_or_default() };
        match self {
            Self::Ollama => {
                let loaded = ask("/api/ps").await;
                for model in models {
                    let body = Some(json!({ "model": model.name }));
                    let shown =
                        endpoint.outside_api("/api/show", &[], body).await.unwrap_or_default();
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
