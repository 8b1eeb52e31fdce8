use serde_json::json;

use super::Context;
use crate::agent::gate::Search;
use crate::base::error::{Error, Result};
use crate::base::text::{self, quoted};
use crate::features::chats::ToolResult;
use crate::features::projects::{self, passages};
use crate::features::providers::ToolSpec;
use crate::store::fulltext::Query;

const MAX_PASSAGES: usize = 6;

pub fn spec() -> ToolSpec {
    let properties = json!({ "query": { "type": "string" } });
    super::spec(
        "project_search",
        "Search the project's documents by keywords.",
        &["query"],
        properties,
    )
}

pub async fn run(context: &Context<'_>, Search { query }: Search) -> Result<ToolResult> {
    let query = Query::parse(&query)?.ok_or_else(|| Error::invalid("Give words to search for."))?;
    let (chat, max_chars) = (context.workspace.chat().clone(), context.host.max_chars);
    let count = (max_chars / passages::PASSAGE_CHARS).clamp(1, MAX_PASSAGES);
    let found =
        context.host.core.db.read(move |db| {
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
        none if none.is_empty() => "Nothing was found. Try other words, or project_read.".into(),
        entries => entries,
    }))
}
