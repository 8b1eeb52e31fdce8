//! What the panel knows about a model.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Effort, Image, OptionalPart, Prices};

/// What the providers' own SDKs wait. A local server can be silent for minutes while it reads.
pub const USUAL_SILENCE: Duration = Duration::from_secs(600);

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
    /// The levels that it is not known to refuse.
    pub efforts: Vec<Effort>,
    /// False if it is known to refuse a temperature.
    pub takes_temperature: bool,
    pub prices: Option<Prices>,
    #[serde(skip)]
    pub fallbacks: Vec<String>,
    #[serde(skip)]
    pub settings: ModelSettings,
}

impl Model {
    pub fn new(provider: &str, settings: ModelSettings) -> Self {
        let takes = |part| !settings.refused.contains(&part);
        let efforts = Effort::ALL
            .into_iter()
            .filter(|level| settings.effort && takes(OptionalPart::effort(*level)));
        Self {
            id: format!("{provider}/{}", settings.name),
            provider: provider.to_owned(),
            name: settings.name.clone(),
            context_tokens: settings.context_tokens,
            max_output_tokens: settings.max_output_tokens,
            tools: settings.tools,
            vision: settings.vision,
            effort: settings.effort,
            efforts: efforts.collect(),
            takes_temperature: takes(OptionalPart::Temperature),
            prices: settings.prices.clone(),
            fallbacks: settings.fallbacks.clone(),
            settings,
        }
    }

    pub fn can_see(&self, image: &Image) -> bool {
        if image.is_pdf() { self.settings.pdf } else { self.vision }
    }

    pub(super) fn max_silence(&self) -> Duration {
        self.settings
            .max_silence_seconds
            .map_or(USUAL_SILENCE, |seconds| Duration::from_secs(seconds.into()))
    }
}

/// Read from the provider where it says, and editable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    /// As the provider knows it.
    pub name: String,
    /// False for one that people cannot choose for a chat, such as an embedding model.
    #[serde(default = "yes")]
    pub chat: bool,
    pub context_tokens: u32,
    /// Read the context size again from a local server that has loaded the model. Changing the
    /// size by hand switches this off.
    #[serde(default)]
    pub context_from_server: bool,
    pub max_output_tokens: Option<u32>,
    pub tools: bool,
    pub vision: bool,
    /// Whether attached PDFs are sent to it as they are.
    #[serde(default)]
    pub pdf: bool,
    /// Whether it takes a reasoning effort.
    pub effort: bool,
    /// Older Claude and Gemini models take the effort as a number of tokens.
    pub effort_as_budget: bool,
    /// For chats that set none.
    pub temperature: Option<f64>,
    /// A merge patch for the body of each request. It is not kept secret from admins.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub extra_body: Map<String, Value>,
    /// How long it may send nothing; 600 if absent.
    pub max_silence_seconds: Option<u32>,
    /// What the provider has refused, and is no longer sent. Remove one to try it again.
    #[serde(default)]
    pub refused: Vec<OptionalPart>,
    pub prices: Option<Prices>,
    /// Ids of the models to try, in order, when this one fails before any output.
    pub fallbacks: Vec<String>,
}

fn yes() -> bool {
    true
}

impl ModelSettings {
    /// A chat model with tools and vision, and no reasoning.
    pub(super) fn plain(name: &str, context_tokens: u32) -> Self {
        Self {
            name: name.to_owned(),
            chat: true,
            context_tokens,
            context_from_server: false,
            max_output_tokens: None,
            tools: true,
            vision: true,
            pdf: false,
            effort: false,
            effort_as_budget: false,
            temperature: None,
            extra_body: Map::new(),
            max_silence_seconds: None,
            refused: Vec::new(),
            prices: None,
            fallbacks: Vec::new(),
        }
    }
}
