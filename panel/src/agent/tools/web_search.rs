use serde_json::json;

use super::Context;
use crate::agent::gate::Search;
use crate::base::error::{Error, Result};
use crate::features::chats::{Source, ToolResult};
use crate::features::providers::ToolSpec;
use crate::features::web::engine::SearchEngine;
use crate::features::web::{self, provenance};

pub fn spec() -> ToolSpec {
    let properties = json!({ "query": { "type": "string" } });
    super::spec("web_search", "Search the web.", &["query"], properties)
}

pub async fn run(context: &Context<'_>, Search { query }: Search) -> Result<ToolResult> {
    let core = context.host.core;
    let engine = core.db.read(SearchEngine::load).await?.ok_or_else(|| {
        Error::Unavailable("No search engine is set up. An admin can add one.".into())
    })?;
    let searching = web::search(&core.egress, &core.vault, &engine, &query);
    let hits = context.unless_stopped(searching).await?;
    if hits.is_empty() {
        return Ok(ToolResult::success("Nothing was found. Try other words."));
    }

    let (mut entries, mut sources, mut found) = (Vec::new(), Vec::new(), Vec::new());
    let mut room = context.host.max_chars;
    for web::Hit { address, title, summary } in hits {
        let entry = format!("{title}\n{address}\n{summary}");
        match room.checked_sub(entry.chars().count()) {
            None if !entries.is_empty() => break,
            left => room = left.unwrap_or(0),
        }
        entries.push(entry);
        sources.push(Source { url: address.to_string(), title });
        found.push(address);
    }
    // An engine that repeats an address from the query has not found it: the model wrote it.
    found.retain(|address| !address.is_written_in(&query));
    let chat = context.workspace.chat().clone();
    core.db.write(move |db| provenance::note_found(db, &chat, &found)).await?;
    Ok(ToolResult { sources, ..ToolResult::success(entries.join("\n\n")) })
}
