//! What admins send, and its checks. Credentials go in here and never come out.

use std::collections::{BTreeMap, HashSet};

use reqwest::header::HeaderName;
use serde::Deserialize;
use utoipa::ToSchema;

use super::address::Address;
use super::endpoint::Access;
use super::store::SealedAccess;
use super::{Kind, ModelSettings};
use crate::base::error::{Error, Result};
use crate::base::fields::{check_length, checked_line};
use crate::net::egress;
use crate::store::secrets::{Secret, Vault};

pub const MAX_MODELS: usize = 5000;
const MAX_NAME_CHARS: usize = 64;
const MAX_MODEL_NAME_CHARS: usize = 256;
const MAX_CREDENTIAL_CHARS: usize = 16_384;
const MAX_HEADERS: usize = 32;
const MAX_FALLBACKS: usize = 8;
const MAX_EXTRA_CHARS: usize = 16_384;
const SILENCE_SECONDS: std::ops::RangeInclusive<u32> = 1..=7200;
/// With `tools` among the extra fields, a provider would run tools that pass no gate.
const OWN_FIELDS: &[&str] = &[
    "model",
    "stream",
    "messages",
    "input",
    "contents",
    "system",
    "instructions",
    "systemInstruction",
    "tools",
];
pub const CONTEXT_TOKENS: std::ops::RangeInclusive<u32> = 512..=100_000_000;

/// By name. `null` removes a header; one that is not named stays.
type HeaderChanges = BTreeMap<String, Option<Secret>>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProvider {
    /// It starts the id of each model, so it cannot be changed later.
    pub name: String,
    pub kind: Kind,
    pub base_url: String,
    /// For Vertex, the JSON key file of a service account.
    pub api_key: Option<Secret>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, String>)]
    pub headers: HeaderChanges,
    /// If absent, every model that the provider lists.
    pub models: Option<Vec<String>>,
}

/// What is absent stays as it is. A new `base_url` needs the key and the headers again.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderChange {
    pub base_url: Option<String>,
    /// Empty to remove the key.
    pub api_key: Option<Secret>,
    /// `null` removes a header; one that is not named stays.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub headers: HeaderChanges,
    /// Those that the provider has already keep their settings.
    pub models: Option<Vec<String>>,
}

/// A provider as it stands in a form, saved or not.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderDraft {
    /// A saved provider, which supplies what is absent here.
    pub id: Option<String>,
    pub kind: Option<Kind>,
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub headers: HeaderChanges,
    /// The model to test; by default the first one that is saved or listed.
    pub model: Option<String>,
}

pub fn new_access(
    kind: Kind,
    base_url: &str,
    api_key: Option<Secret>,
    headers: HeaderChanges,
) -> Result<Access> {
    let address = Address::parse(base_url)?;
    let api_key = kind.adapter().checked_key(&address, api_key)?;
    Ok(Access { kind, address, api_key, headers: with_changes(BTreeMap::new(), headers)? })
}

/// A stored credential goes only to the address that it was entered for.
pub fn changed_access(
    vault: &Vault,
    stored: &SealedAccess,
    base_url: Option<&str>,
    api_key: Option<Secret>,
    headers: HeaderChanges,
) -> Result<Access> {
    let address = Address::parse(base_url.unwrap_or(&stored.base_url))?;
    let moved = address.as_str() != stored.base_url;
    let api_key = match api_key {
        None if moved && stored.api_key.is_some() => {
            return Err(Error::invalid("The address has changed, so enter the API key again."));
        }
        None => stored.open_key(vault)?,
        entered => stored.kind.adapter().checked_key(&address, entered)?,
    };
    let is_changed =
        |name: &&String| headers.keys().any(|new| new.trim().eq_ignore_ascii_case(name));
    let kept = match stored.header_names.iter().find(|name| !is_changed(name)) {
        Some(name) if moved => {
            return Err(Error::Invalid(format!(
                "The address has changed, so enter the header {name} again or remove it."
            )));
        }
        Some(_) => stored.open_headers(vault)?,
        None => BTreeMap::new(),
    };
    Ok(Access { kind: stored.kind, address, api_key, headers: with_changes(kept, headers)? })
}

pub fn check_credential_length(field: &str, text: &str) -> Result<()> {
    check_length(field, text, MAX_CREDENTIAL_CHARS)
}

pub fn checked_api_key(key: Option<Secret>) -> Result<Option<Secret>> {
    let key = key.map(|key| checked_credential("API key", &key)).transpose()?;
    Ok(key.filter(|key| !key.expose().is_empty()))
}

fn checked_credential(field: &str, credential: &Secret) -> Result<Secret> {
    let text = credential.expose().trim();
    check_credential_length(field, text)?;
    let credential = Secret::new(text.to_owned());
    egress::headers::check_value(field, &credential).map(|()| credential)
}

fn with_changes(
    mut headers: BTreeMap<String, Secret>,
    changes: HeaderChanges,
) -> Result<BTreeMap<String, Secret>> {
    for (name, value) in changes {
        let name = checked_line("header name", &name, MAX_MODEL_NAME_CHARS)?.to_lowercase();
        if HeaderName::try_from(&name).is_err() {
            // It is not repeated, as it may be a whole header line with its value.
            return Err(Error::invalid(
                "A header's name cannot hold spaces or colons. Enter the name and the value apart.",
            ));
        }
        egress::headers::check_settable(&name)?;
        match value {
            Some(value) => {
                let value = checked_credential(&format!("header {name}"), &value)?;
                headers.insert(name, value)
            }
            None => headers.remove(&name),
        };
    }
    if headers.len() > MAX_HEADERS {
        return Err(Error::Invalid(format!("A provider can have at most {MAX_HEADERS} headers.")));
    }
    Ok(headers)
}

pub fn checked_name(name: &str) -> Result<String> {
    let name = checked_line("provider's name", name, MAX_NAME_CHARS)?;
    if name.contains('/') {
        return Err(Error::invalid(
            "A provider's name cannot hold a slash, which separates it from a model's name.",
        ));
    }
    Ok(name)
}

pub fn checked_model_name(name: &str) -> Result<String> {
    checked_line("model's name", name, MAX_MODEL_NAME_CHARS)
}

pub fn checked_model_names(names: &[String]) -> Result<Vec<String>> {
    if names.len() > MAX_MODELS {
        return Err(Error::Invalid(format!("A provider can have at most {MAX_MODELS} models.")));
    }
    let mut names: Vec<_> =
        names.iter().map(|name| checked_model_name(name)).collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    Ok(names)
}

pub fn check_temperature(temperature: Option<f64>) -> Result<()> {
    match temperature {
        Some(value) if !(0.0..=2.0).contains(&value) => {
            Err(Error::invalid("The temperature must be between 0 and 2, or be left empty."))
        }
        _ => Ok(()),
    }
}

pub fn check_settings(model: &ModelSettings) -> Result<()> {
    check_temperature(model.temperature)?;
    check_length("extra fields", &serde_json::to_string(&model.extra_body)?, MAX_EXTRA_CHARS)?;
    let problem = if !CONTEXT_TOKENS.contains(&model.context_tokens) {
        let (min, max) = CONTEXT_TOKENS.into_inner();
        format!("The context size must be between {min} and {max} tokens.")
    } else if model.max_output_tokens == Some(0) {
        "The output limit must be at least 1 token, or be left empty.".into()
    } else if model.prices.as_ref().is_some_and(|prices| !prices.are_valid()) {
        "A price is in US dollars per million tokens, between 0 and 1,000,000, in at most 8 tiers."
            .into()
    } else if model.max_silence_seconds.is_some_and(|seconds| !SILENCE_SECONDS.contains(&seconds)) {
        "The longest silence must be between 1 and 7,200 seconds, or be left empty.".into()
    } else if let Some(field) =
        OWN_FIELDS.iter().find(|field| model.extra_body.contains_key(**field))
    {
        format!("Bulkhead fills in the field {field} itself. Remove it from the extra fields.")
    } else if model.fallbacks.len() > MAX_FALLBACKS {
        format!("A model can have at most {MAX_FALLBACKS} fallbacks.")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(problem))
}
