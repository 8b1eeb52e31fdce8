use serde::Deserialize;
use serde_json::json;

use super::arguments;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::text::{self, quoted};
use crate::features::chats::ToolResult;
use crate::features::projects::{self, passages};
use crate::store::fulltext::Query;

const MAX_PASSAGES: usize = 6;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectSearch {
    #[serde(deserialize_with = "arguments::query")]
    query: String,
}

impl Tool for ProjectSearch {
    const NAME: &str = "project_search";
    const GROUP: Group = Group::Project;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "query": { "type": "string" } });
        Spec::new("Search the project's documents by keywords.", &["query"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::ReadProject
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let Self { query } = self;
        let query =
            Query::parse(&query)?.ok_or_else(|| Error::invalid("Give words to search for."))?;
        let (chat, max_chars) = (context.workspace.chat().clone(), context.host.max_chars);
        let count = (max_chars / passages::PASSAGE_CHARS).clamp(1, MAX_PASSAGES);
        let found = context.host.core.db.read(move |db| {
            passages::search(db, &projects::membership_for(db, &chat)?, &query, count)
        });
        let entries = found.await?.into_iter().map(|passages::Passage { document, part, text }| {
            format!(
                "--- {}, part {part} ---\n{}",
                quoted(&document),
                text::clip(text.trim(), max_chars)
            )
        });
        Ok(ToolResult::success(match entries.collect::<Vec<_>>().join("\n\n") {
            none if none.is_empty() => {
                "Nothing was found. Try other words, or project_read.".into()
            }
            entries => entries,
        }))
    }
}
