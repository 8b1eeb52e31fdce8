//! What the panel knows about a model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Usage;
use crate::store::db::stored_as_text;

/// The protocol that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ProviderKind)]
pub enum Kind {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Vertex,
}
stored_as_text!(Kind);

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
    /// For a model of which the provider says nothing.
    pub fn assumed(kind: Kind, name: &str) -> Self {
        let named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let (context_tokens, effort, effort_as_budget) = match kind {
            Kind::OpenaiChat => (128_000, false, false),
            Kind::OpenaiResponses => {
                let reasons = named(&["o1", "o3", "o4", "gpt-"]) && !named(&["gpt-3", "gpt-4"]);
                (128_000, reasons && !name.contains("chat"), false)
            }
            Kind::Anthropic => (200_000, false, false),
            Kind::Gemini | Kind::Vertex if named(&["gemini-"]) => {
                (1_000_000, !named(&["gemini-1", "gemini-2.0"]), named(&["gemini-2"]))
            }
            Kind::Gemini | Kind::Vertex => (128_000, false, false),
        };
        Self {
            name: name.to_owned(),
            context_tokens,
            max_output_tokens: None,
            tools: true,
            vision: true,
            effort,
            effort_as_budget,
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
