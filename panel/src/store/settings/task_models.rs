//! Models for tasks other than chatting.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Each is `provider/model`, whether or not it is listed for chat.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskModels {
    /// `null` leaves titles to each chat's own model.
    pub title: Option<String>,
    /// `null` leaves the summaries of long chats to each chat's own model.
    pub summary: Option<String>,
    pub embedding: Option<String>,
    pub image: Option<String>,
    pub transcription: Option<String>,
}

impl TaskModels {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        [&self.title, &self.summary, &self.embedding, &self.image, &self.transcription]
            .into_iter()
            .flatten()
    }
}
