//! What the turn loop and the adapters say to each other, in no provider's dialect.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::OptionalPart;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub purpose: Purpose,
    /// The same for every request of one chat, for providers that route their cache by it.
    pub cache_key: String,
    pub system: String,
    /// Starts with a user item. Two items in a row may have the same role.
    pub items: Vec<Item>,
    pub tools: Vec<ToolSpec>,
    pub effort: Option<Effort>,
    /// `None` leaves it to the model's settings.
    pub temperature: Option<f64>,
    /// `None` leaves it to the model's own limit.
    pub max_output_tokens: Option<u32>,
    /// The caller's estimate of all of the above, to tell which fallback models can take it.
    pub estimated_tokens: u32,
    pub options: CallerOptions,
}

impl Request {
    /// Oldest first.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.items.iter().flat_map(Item::images)
    }
}

impl Item {
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        let (own, calls) = match self {
            Self::User { images, .. } => (&images[..], &[][..]),
            Self::Assistant { calls, .. } => (&[][..], &calls[..]),
        };
        own.iter().chain(calls.iter().flat_map(|call| &call.images))
    }
}

/// What only a caller of the OpenAI-compatible API sets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallerOptions {
    pub top_p: Option<f64>,
    pub frequency_penalty: Option<f64>,
    pub presence_penalty: Option<f64>,
    pub seed: Option<i64>,
    pub stop: Vec<String>,
    pub tool_choice: ToolChoice,
    pub one_call_at_most: bool,
    /// The tools whose arguments must match their schema exactly.
    pub strict_tools: Vec<String>,
    pub format: Format,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ToolChoice {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Schema {
        name: String,
        schema: Value,
        strict: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Reply,
    Title,
    Summary,
    /// For a caller of the OpenAI-compatible API.
    Api,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    None,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 6] =
        [Self::None, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    /// See `is_valid_name`. Ours also start with a letter or `_`, as Gemini wants.
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

impl ToolSpec {
    pub fn is_valid_name(name: &str) -> bool {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    }
}

#[derive(Clone, Debug)]
pub enum Item {
    User {
        text: String,
        images: Vec<Image>,
    },
    /// One model call. A call cannot be here without its result.
    Assistant {
        text: String,
        calls: Vec<AnsweredCall>,
        replay: Option<Replay>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// PNG, JPEG, GIF or WebP; or PDF, whose pages some models look at.
    pub media_type: String,
    pub data: Bytes,
}

impl Image {
    pub const PDF: &str = "application/pdf";

    pub fn is_pdf(&self) -> bool {
        self.media_type == Self::PDF
    }

    pub fn base64(&self) -> String {
        STANDARD.encode(&self.data)
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64())
    }

    pub fn from_base64(media_type: &str, text: &str) -> Option<Self> {
        Some(Self {
            media_type: media_type.to_lowercase(),
            data: STANDARD.decode(text).ok()?.into(),
        })
    }

    pub fn from_data_url(url: &str) -> Option<Self> {
        let (media_type, text) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Self::from_base64(media_type.split(';').next()?, text)
    }
}

/// In the order of the `Completion` that made them.
#[derive(Clone, Debug)]
pub struct AnsweredCall {
    /// Ours: 20 hex digits. The provider's own id is in the replay.
    pub id: String,
    /// As the model wrote it, so it may name no tool at all.
    pub tool: String,
    /// An object; empty if the model wrote anything else.
    pub arguments: Value,
    pub ok: bool,
    pub output: String,
    pub images: Vec<Image>,
}

/// A model call as its provider sent it, for that provider and model alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub provider_id: String,
    pub model: String,
    pub blocks: Value,
    /// The provider refused the replays before this one, so they are never sent again.
    #[serde(default)]
    pub restarted: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Text(String),
    Reasoning(String),
    /// The text so far has turned out to be reasoning.
    TextWasReasoning,
    /// One that the model made. Its media type is only the provider's word.
    Image(Image),
    /// Only before any text or reasoning, as is `FallingBack`.
    Retrying {
        cause: String,
        wait: Duration,
    },
    FallingBack {
        cause: String,
        model: String,
    },
}

/// A call that ended cleanly.
#[derive(Clone, Debug)]
pub struct Completion {
    /// The `provider/model` that answered.
    pub model: String,
    pub finish: Finish,
    /// Empty unless `finish` is `Done`.
    pub calls: Vec<RawCall>,
    pub usage: Option<Usage>,
    /// In US dollars, if the provider said or the model's prices are known.
    pub cost: Option<f64>,
    pub replay: Option<Replay>,
    /// What the provider had to be spared before it answered.
    pub refused_parts: Vec<OptionalPart>,
    pub refused_images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Done,
    /// Cut off at the output limit.
    Length,
    /// Stopped by the provider's content filter.
    Filtered,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawCall {
    pub tool: String,
    /// As written: possibly empty or invalid JSON.
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Includes the cached ones.
    pub input_tokens: u32,
    pub cached_tokens: u32,
    /// Includes reasoning.
    pub output_tokens: u32,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// For the person in the chat: the cause and the way forward, free of credentials.
    pub message: String,
    /// The provider said that the request exceeds the model's context.
    pub overflow: bool,
    /// Of the provider's answer.
    pub status: Option<u16>,
}
