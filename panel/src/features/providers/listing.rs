//! Asks a provider which models it has, and reads what it says of each.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::endpoint::{Access, Endpoint};
use super::fault::Fault;
use super::form::{CONTEXT_TOKENS, MAX_MODELS, checked_model_name};
use super::{ModelSettings, Prices, Providers};
use crate::base::error::{Error, Result};

const MAX_PAGES: usize = 100;
/// Few listings say what a model is for, but these words in a name do.
const NOT_FOR_CHAT: &[&str] = &[
    "embed",
    "rerank",
    "whisper",
    "tts",
    "transcribe",
    "dall-e",
    "gpt-image",
    "imagen",
    "veo-",
    "sora",
    "moderation",
    "realtime",
];
const CONTEXT_FIELDS: &[&str] = &[
    "/meta/n_ctx",
    "/max_model_len",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
    "/inputTokenLimit",
];
const OUTPUT_FIELDS: &[&str] = &[
    "/top_provider/max_completion_tokens",
    "/max_completion_tokens",
    "/max_output_tokens",
    "/outputTokenLimit",
];

impl Providers {
    pub(super) async fn listing(
        &self,
        access: &Access,
        patience: Duration,
    ) -> Result<Vec<ModelSettings>> {
        let deadline = Instant::now() + patience;
        let too_slow = |_| {
            Error::Upstream(
                "The provider did not list its models in time. Check its base URL, or enter their names."
                    .into(),
            )
        };
        let endpoint = timeout_at(deadline, self.endpoint(access)).await.map_err(too_slow)?;
        let endpoint = endpoint.map_err(Fault::into_error)?;
        let listed = timeout_at(deadline, all_pages(&endpoint)).await.map_err(too_slow)?;
        let (mut models, entries) =
            listed.map_err(|fault| Error::Upstream(fault.explain(&endpoint.redactor)))?;
        // Whatever it has learnt by the deadline stands.
        let refined = access.kind.adapter().refine(&endpoint, &entries, &mut models);
        let _ = timeout_at(deadline, refined).await;
        Ok(models)
    }
}

/// Also gives the entries of the first page.
async fn all_pages(endpoint: &Endpoint) -> Result<(Vec<ModelSettings>, Vec<Value>), Fault> {
    let mut models = Vec::new();
    let mut names = HashSet::new();
    let mut first_entries = None;
    let adapter = endpoint.kind.adapter();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let mut page = adapter.list(endpoint, cursor.as_deref()).await?;
        endpoint.redactor.json(&mut page);
        let lists = [&page["data"], &page["models"], &page["publisherModels"], &page];
        let entries = match lists.into_iter().find_map(Value::as_array) {
            Some(entries) => entries.as_slice(),
            // Google leaves an empty list out, and Ollama makes it null.
            None if page == serde_json::json!({}) || page["object"] == "list" => &[],
            None => return Err(Fault::unreadable("no list of models")),
        };
        first_entries.get_or_insert_with(|| entries.to_vec());
        let described = entries.iter().filter_map(|entry| adapter.describe(entry));
        models.extend(described.filter(|model| names.insert(model.name.clone())));
        if models.len() > MAX_MODELS {
            return Err(Fault::too_large("5,000 models"));
        }
        let after = page["last_id"].as_str().filter(|_| page["has_more"] == true);
        match after.or(page["nextPageToken"].as_str()) {
            Some(next) if !next.is_empty() && cursor.as_deref() != Some(next) => {
                cursor = Some(next.to_owned());
            }
            _ => return Ok((models, first_entries.unwrap_or_default())),
        }
    }
    Err(Fault::too_large("100 pages of models"))
}

pub fn name_of(entry: &Value) -> Option<&str> {
    entry["id"].as_str().or(entry["name"].as_str())
}

/// Reads the fields that gateways pass on from any provider, over what is `assumed`.
pub fn describe(entry: &Value, mut assumed: ModelSettings) -> Option<ModelSettings> {
    assumed.name = checked_model_name(&assumed.name).ok()?;
    if NOT_FOR_CHAT.iter().any(|word| assumed.name.to_lowercase().contains(word))
        || includes(&entry["supportedGenerationMethods"], "generateContent") == Some(false)
        || entry["lifecycle"] == "retired"
    {
        return None;
    }
    let tokens =
        |fields: &[&str]| fields.iter().find_map(|field| token_count(entry.pointer(field)?));
    let flag = |field: &str| entry.pointer(field).and_then(Value::as_bool);
    let takes = |parameter| includes(&entry["supported_parameters"], parameter);
    let adaptive = flag("/capabilities/thinking/types/adaptive/supported");
    Some(ModelSettings {
        context_tokens: tokens(CONTEXT_FIELDS).unwrap_or(assumed.context_tokens),
        max_output_tokens: tokens(OUTPUT_FIELDS),
        tools: takes("tools").or(flag("/capabilities/function_calling")).unwrap_or(assumed.tools),
        vision: includes(&entry["architecture"]["input_modalities"], "image")
            .or(flag("/capabilities/image_input/supported"))
            .or(flag("/capabilities/vision"))
            .unwrap_or(assumed.vision),
        effort: takes("reasoning")
            .or(flag("/capabilities/thinking/supported"))
            .or(flag("/thinking"))
            .unwrap_or(assumed.effort),
        effort_as_budget: adaptive.map_or(assumed.effort_as_budget, |adaptive| !adaptive),
        prices: prices(&entry["pricing"]),
        ..assumed
    })
}

/// OpenRouter's are dollars per token, as text.
fn prices(pricing: &Value) -> Option<Prices> {
    let price = |field: &str| {
        let per_token: f64 = pricing[field].as_str()?.parse().ok()?;
        Some((per_token * 1e12).round() / 1e6)
    };
    let prices = Prices {
        input: price("prompt")?,
        output: price("completion")?,
        cache_read: price("input_cache_read"),
        cache_write: price("input_cache_write"),
    };
    prices.are_valid().then_some(prices)
}

pub fn token_count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok().filter(|tokens| CONTEXT_TOKENS.contains(tokens))
}

/// `None` if there is no list.
pub fn includes(list: &Value, word: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == word))
}
