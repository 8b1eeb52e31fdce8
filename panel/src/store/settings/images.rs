//! Whether models may make images, with the model in `task_models.image`.

use std::num::NonZeroU8;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Audience;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImageSettings {
    pub enabled: bool,
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
    /// The most calls in one turn, its subagents' included.
    #[schema(value_type = u8, minimum = 1)]
    pub per_turn: NonZeroU8,
}

impl Default for ImageSettings {
    fn default() -> Self {
        Self { enabled: false, only: None, per_turn: const { NonZeroU8::new(4).unwrap() } }
    }
}
