use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::memory;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    #[serde(deserialize_with = "note")]
    text: String,
}

fn note<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    memory::checked(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

impl Tool for Remember {
    const NAME: &str = "remember";
    const GROUP: Group = Group::Memory;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "text": { "type": "string" } });
        Spec::new(
            "Save one short, lasting fact about the user for later chats.",
            &["text"],
            properties,
        )
    }

    fn action(&self) -> Action<'_> {
        Action::ChangeMemory
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let user = context.facts.user.id.clone();
        let added = context.host.core.db.write(move |db| memory::add(db, &user, &self.text, true));
        Ok(match added.await? {
            (note, true) => ToolResult { note: Some(note.text), ..ToolResult::success("Saved.") },
            (_, false) => ToolResult::success("That was already saved."),
        })
    }
}
