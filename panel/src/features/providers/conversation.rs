//! What the turn loop and the adapters say to each other, in no provider's dialect.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Clone, Debug)]
pub struct Request {
    pub purpose: Purpose,
    /// The same for every request of one chat, for providers that route their cache by it.
    pub cache_key: String,
    pub system: String,
    /// Starts with a user item. Two items in a row may have the same role.
    pub items: Vec<Item>,
    pub tools: Vec<ToolSpec>,
    pub effort: Option<Effort>,
    /// `None` leaves it to the model's own limit.
    pub max_output_tokens: Option<u32>,
    /// The caller's estimate of all of the above, to tell which fallback models can take it.
    pub estimated_tokens: u32,
}

impl Request {
    pub fn has_images(&self) -> bool {
        self.items.iter().any(|item| match item {
            Item::User { images, .. } => !images.is_empty(),
            Item::Assistant { calls, .. } => calls.iter().any(|call| !call.images.is_empty()),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Reply,
    Title,
    Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    /// Matches `^[A-Za-z_][A-Za-z0-9_-]{0,63}$`.
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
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

#[derive(Clone, Debug)]
pub struct Image {
    /// PNG, JPEG, GIF or WebP.
    pub media_type: String,
    pub data: Bytes,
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
    /// In US dollars, if the model's prices are known.
    pub cost: Option<f64>,
    pub replay: Option<Replay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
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
}
