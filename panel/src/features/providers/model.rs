//! What the panel knows about a model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Usage;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Model {
    /// `provider/model`.
    pub id: String,
    pub provider: String,
    pub name: String,
    pub context_tokens: u32,
    pub max_output_tokens: Option<u32>,
    pub tools: bool,
    pub vision: bool,
    /// Whether it takes a reasoning effort.
    pub effort: bool,
    pub prices: Option<Prices>,
    #[serde(skip)]
    pub(super) effort_as_budget: bool,
    #[serde(skip)]
    pub fallbacks: Vec<String>,
}

impl Model {
    pub fn new(provider: &str, settings: ModelSettings) -> Self {
        Self {
            id: format!("{provider}/{}", settings.name),
            provider: provider.to_owned(),
            name: settings.name,
            context_tokens: settings.context_tokens,
            max_output_tokens: settings.max_output_tokens,
            tools: settings.tools,
            vision: settings.vision,
            effort: settings.effort,
            prices: settings.prices,
            effort_as_budget: settings.effort_as_budget,
            fallbacks: settings.fallbacks,
        }
    }
}

/// Read from the provider where it says, and editable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    /// As the provider knows it.
    pub name: String,
    pub context_tokens: u32,
    pub max_output_tokens: Option<u32>,
    pub tools: bool,
    pub vision: bool,
    /// Whether it takes a reasoning effort.
    pub effort: bool,
    /// Older Claude and Gemini models take the effort as a number of tokens.
    pub effort_as_budget: bool,
    pub prices: Option<Prices>,
    /// Ids of the models to try, in order, when this one fails before any output.
    pub fallbacks: Vec<String>,
}

impl ModelSettings {
    /// A model with tools and vision, and no reasoning.
    pub(super) fn plain(name: &str, context_tokens: u32) -> Self {
        Self {
            name: name.to_owned(),
            context_tokens,
            max_output_tokens: None,
            tools: true,
            vision: true,
            effort: false,
            effort_as_budget: false,
            prices: None,
            fallbacks: Vec::new(),
        }
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// For input read from the provider's cache; the input price if absent.
    pub cache_read: Option<f64>,
    /// For input written to it; the input price if absent.
    pub cache_write: Option<f64>,
}

impl Prices {
    pub(super) fn are_valid(&self) -> bool {
        let all = [Some(self.input), Some(self.output), self.cache_read, self.cache_write];
        all.iter().flatten().all(|price| (0.0..=1e6).contains(price))
    }

    pub fn cost(&self, usage: Usage, cache_write_tokens: u32) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens);
        let written = cache_write_tokens.min(fresh);
        let items = [
            (fresh - written, self.input),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.cached_tokens, self.cache_read.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        items.iter().map(|(tokens, price)| f64::from(*tokens) * price).sum::<f64>() / 1e6
    }
}
