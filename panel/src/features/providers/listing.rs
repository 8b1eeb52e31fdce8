//! Asks a provider which models it has, and reads what it says of each.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::endpoint::{Access, Endpoint};
use super::fault::Fault;
use super::form::{CONTEXT_TOKENS, MAX_MODELS, checked_model_name};
use super::prices::per_million;
use super::{ModelSettings, Prices, Providers, known};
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
    "gpt-audio",
    "-audio-",
    "davinci",
    "babbage",
    "turbo-instruct",
    "prompt-guard",
    "orpheus",
    "grok-imagine",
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
    /// The chat models.
    pub(super) async fn listing(
        &self,
        access: &Access,
        patience: Duration,
    ) -> Result<Vec<ModelSettings>> {
        let mut models = self.all_listed(access, patience).await?;
        models.retain(|model| model.chat);
        Ok(models)
    }

    /// All that have not been retired.
    pub(super) async fn all_listed(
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
        let (names, entries): (Vec<_>, Vec<_>) = listed
            .map_err(|fault| Error::Upstream(fault.explain(&endpoint.redactor)))?
            .into_iter()
            .unzip();
        let (kind, address) = (access.kind, access.address.clone());
        let known = self.db.read(move |db| {
            names.iter().map(|name| known::starting_settings(db, kind, &address, name)).collect()
        });
        let known: Vec<_> = known.await?;
        let mut models: Vec<_> = entries
            .iter()
            .zip(known)
            .map(|(entry, known)| kind.adapter().describe(entry, known))
            .collect();
        // Whatever it has learnt by the deadline stands.
        let _ = timeout_at(deadline, kind.adapter().refine(&endpoint, &entries, &mut models)).await;
        Ok(models)
    }
}

/// Each model's name and entry.
pub async fn all_pages(endpoint: &Endpoint) -> Result<Vec<(String, Value)>, Fault> {
    let adapter = endpoint.kind.adapter();
    let (mut models, mut names, mut cursor) = (Vec::new(), HashSet::new(), None);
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
        let named = entries.iter().filter(|entry| !is_retired(entry)).filter_map(|entry| {
            let listed = entry["id"].as_str().or(entry["name"].as_str())?;
            Some((checked_model_name(adapter.model_name(listed)).ok()?, entry.clone()))
        });
        models.extend(named.filter(|(name, _)| names.insert(name.clone())));
        if models.len() > MAX_MODELS {
            return Err(Fault::too_large("5,000 models"));
        }
        let after = page["last_id"].as_str().filter(|_| page["has_more"] == true);
        match after.or(page["nextPageToken"].as_str()) {
            Some(next) if !next.is_empty() && cursor.as_deref() != Some(next) => {
                cursor = Some(next.to_owned());
            }
            _ => return Ok(models),
        }
    }
    Err(Fault::too_large("100 pages of models"))
}

fn is_retired(entry: &Value) -> bool {
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    let has_passed = |field: &&str| {
        let day = entry[field].as_str().and_then(|date| date.get(..today.len()));
        day.is_some_and(|day| day < today.as_str())
    };
    entry["lifecycle"] == "retired"
        || entry["active"] == false
        || ["shutdown_date", "deprecation", "expiration_date"].iter().any(has_passed)
}

pub fn is_for_chat(name: &str) -> bool {
    !NOT_FOR_CHAT.iter().any(|word| name.to_lowercase().contains(word))
}

/// Reads the fields that gateways pass on from any provider, over what is `known` of the name.
pub fn describe(entry: &Value, known: ModelSettings) -> ModelSettings {
    let tokens =
        |fields: &[&str]| fields.iter().find_map(|field| token_count(entry.pointer(field)?));
    let flag = |field: &str| entry.pointer(field).and_then(Value::as_bool);
    let takes = |parameter| includes(&entry["supported_parameters"], parameter);
    let reads = |modality| includes(&entry["architecture"]["input_modalities"], modality);
    let adaptive = flag("/capabilities/thinking/types/adaptive/supported");
    let chats = [
        includes(&entry["supportedGenerationMethods"], "generateContent"),
        includes(&entry["architecture"]["output_modalities"], "text"),
        flag("/capabilities/completion_chat"),
        flag("/capabilities/chat_completion"),
    ];
    ModelSettings {
        chat: known.chat && !chats.contains(&Some(false)),
        context_tokens: tokens(CONTEXT_FIELDS).unwrap_or(known.context_tokens),
        max_output_tokens: tokens(OUTPUT_FIELDS),
        tools: takes("tools").or(flag("/capabilities/function_calling")).unwrap_or(known.tools),
        vision: reads("image")
            .or(flag("/capabilities/image_input/supported"))
            .or(flag("/capabilities/vision"))
            .unwrap_or(known.vision),
        pdf: reads("file").or(flag("/capabilities/pdf_input/supported")).unwrap_or(known.pdf),
        effort: takes("reasoning")
            .or(flag("/capabilities/thinking/supported"))
            .or(flag("/capabilities/reasoning"))
            .or(flag("/thinking"))
            .unwrap_or(known.effort),
        effort_as_budget: adaptive.map_or(known.effort_as_budget, |adaptive| !adaptive),
        prices: prices(&entry["pricing"]).or(known.prices),
        ..known
    }
}

/// OpenRouter's are dollars per token, as text.
fn prices(pricing: &Value) -> Option<Prices> {
    let price = |field: &str| pricing[field].as_str()?.parse().ok().map(per_million);
    let prices = Prices {
        input: price("prompt")?,
        output: price("completion")?,
        cache_read: price("input_cache_read"),
        cache_write: price("input_cache_write"),
        long_context: Vec::new(),
        ..Prices::default()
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
