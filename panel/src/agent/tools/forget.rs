use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::features::chats::{NoteOrigin, ToolResult};
use crate::features::memory::{self, Note};

pub struct Forget(Note);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    text: String,
}

impl Resolve for Forget {
    type Arguments = Arguments;
    type Found = ();

    /// Only the whole text names a note, so that a card shows exactly what would go.
    fn resolve(
        arguments: Arguments,
        _: Result<()>,
        db: &Connection,
        facts: &Facts,
    ) -> Result<Self> {
        memory::find(db, &facts.user.id, &arguments.text)?.map(Self).ok_or_else(|| {
            Error::invalid(
                "No note has that text. Give one note whole. The user sees them all in Settings.",
            )
        })
    }
}

impl Tool for Forget {
    const NAME: &str = "forget";
    const GROUP: Group = Group::Notes;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "text": { "type": "string" } });
        Spec::new("Delete a saved note, given whole.", &["text"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::ChangeMemory
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (user, Note { id, text, by_model, created_at }) =
            (context.facts.user.id.clone(), self.0);
        context.host.core.db.write(move |db| memory::delete(db, &user, &id)).await?;
        let note_was = Some(NoteOrigin { by_model, created_at });
        Ok(ToolResult { note: Some(text), note_was, ..ToolResult::success("Deleted.") })
    }
}
