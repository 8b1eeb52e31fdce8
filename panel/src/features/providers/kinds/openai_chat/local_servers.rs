//! What only a server that people run themselves can say of its models.

use serde_json::{Value, json};

use crate::features::providers::ModelSettings;
use crate::features::providers::endpoint::Endpoint;
use crate::features::providers::listing::{all_pages, includes, token_count};

/// What these servers load a model with, whatever it was trained for, unless told otherwise.
const USUAL_CONTEXT_TOKENS: u32 = 4096;

#[derive(Clone, Copy)]
enum Product {
    Ollama,
    LlamaCpp,
    LmStudio,
}

pub async fn refine(endpoint: &Endpoint, entries: &[Value], models: &mut [ModelSettings]) {
    let Some(product) = entries.iter().find_map(Product::that_listed) else { return };
    // A gateway may list such a model among others.
    let is_mixed = entries.iter().any(|entry| Product::that_listed(entry).is_none());
    if is_mixed && product.state(endpoint).await.is_null() {
        return;
    }
    // This stands if the server is too slow to say more.
    for (entry, model) in entries.iter().zip(&mut *models) {
        model.context_tokens = token_count(&entry["meta"]["n_ctx"]).unwrap_or(USUAL_CONTEXT_TOKENS);
        model.context_from_server = true;
    }
    let state = product.state(endpoint).await;
    for (entry, model) in entries.iter().zip(models) {
        let context = product.read(endpoint, &state, entry, model).await;
        model.context_tokens = context.unwrap_or(model.context_tokens);
    }
}

pub async fn loaded_context(endpoint: &Endpoint, name: &str) -> Option<u32> {
    let listed = all_pages(endpoint).await.ok()?;
    let product = listed.iter().find_map(|(_, entry)| Product::that_listed(entry))?;
    let names = [name.to_owned(), format!("{name}:latest")];
    let (name, entry) = listed.iter().find(|(listed, _)| names.contains(listed))?;
    let mut model = ModelSettings::plain(name, USUAL_CONTEXT_TOKENS);
    product.read(endpoint, &product.state(endpoint).await, entry, &mut model).await
}

impl Product {
    fn that_listed(entry: &Value) -> Option<Self> {
        match entry["owned_by"].as_str()? {
            "library" | "ollama" => Some(Self::Ollama),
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

    async fn state(self, endpoint: &Endpoint) -> Value {
        let path = match self {
            Self::Ollama => "/api/ps",
            Self::LlamaCpp => "/props",
            Self::LmStudio => "/api/v0/models",
        };
        endpoint.outside_api(path, &[], None).await.unwrap_or_default()
    }

    /// Fills in what the model can do. Returns its window, if the server knows that yet.
    async fn read(
        self,
        endpoint: &Endpoint,
        state: &Value,
        entry: &Value,
        model: &mut ModelSettings,
    ) -> Option<u32> {
        match self {
            Self::Ollama => from_ollama(endpoint, state, model).await,
            // A router's `/props` are not those of its models.
            Self::LlamaCpp if entry["status"].is_object() => {
                token_count(&entry["meta"]["n_ctx"]).or_else(|| slot_size(&entry["status"]["args"]))
            }
            Self::LlamaCpp => {
                model.vision = state["modalities"]["vision"].as_bool().unwrap_or(model.vision);
                token_count(&state["default_generation_settings"]["n_ctx"])
                    .or(token_count(&entry["meta"]["n_ctx"]))
            }
            Self::LmStudio => {
                let details = find(&state["data"], "id", &model.name);
                model.vision = details["type"] != "llm";
                model.chat &= details["type"] != "embeddings";
                token_count(&details["loaded_context_length"])
            }
        }
    }
}

fn find<'a>(list: &'a Value, field: &str, name: &str) -> &'a Value {
    list.as_array().into_iter().flatten().find(|entry| entry[field] == name).unwrap_or(&Value::Null)
}

/// From the arguments that llama.cpp's router will start a model with. Slots share the context.
fn slot_size(arguments: &Value) -> Option<u32> {
    let number = |names: [&str; 2]| {
        let pair = arguments
            .as_array()?
            .windows(2)
            .rfind(|pair| names.iter().any(|name| pair[0] == *name))?;
        pair[1].as_str()?.parse::<u64>().ok()
    };
    token_count(
        &(number(["--ctx-size", "-c"])? / number(["--parallel", "-np"]).unwrap_or(1).max(1)).into(),
    )
}

/// Ollama silently cuts a prompt to its window, so only a cloud model gets the size it was trained for.
async fn from_ollama(endpoint: &Endpoint, state: &Value, model: &mut ModelSettings) -> Option<u32> {
    let body = Some(json!({ "model": model.name }));
    let shown = endpoint.outside_api("/api/show", &[], body).await.unwrap_or_default();
    let can = |capability| includes(&shown["capabilities"], capability);
    model.chat &= can("completion") != Some(false);
    model.tools = can("tools").unwrap_or(model.tools);
    model.vision = can("vision").unwrap_or(model.vision);
    model.effort = can("thinking").unwrap_or(model.effort);

    let info = &shown["model_info"];
    let family = info["general.architecture"].as_str().unwrap_or_default();
    let trained = token_count(&info[format!("{family}.context_length")]);
    let in_cloud = shown["remote_host"].is_string()
        || endpoint.address.host() == "ollama.com"
        || ["-cloud", ":cloud"].iter().any(|end| model.name.ends_with(end));
    let parameters = shown["parameters"].as_str().unwrap_or_default();
    let configured = parameters
        .lines()
        .find_map(|line| token_count(&line.strip_prefix("num_ctx")?.trim().parse().ok()?));
    let loaded = token_count(&find(&state["models"], "name", &model.name)["context_length"]);
    let most = trained.unwrap_or(u32::MAX);
    model.context_tokens = model.context_tokens.min(most);
    trained.filter(|_| in_cloud).or(loaded).or(configured).map(|tokens| tokens.min(most))
}
