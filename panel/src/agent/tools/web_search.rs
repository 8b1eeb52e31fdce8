use serde::Deserialize;
use serde_json::json;

use super::arguments;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group, rules};
use crate::base::error::{Error, Result};
use crate::features::chats::{Source, ToolResult};
use crate::features::web;
use crate::features::web::engine::SearchEngine;
use crate::features::web::provenance::{self, Origin};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebSearch {
    #[serde(deserialize_with = "arguments::query")]
    query: String,
}

impl Tool for WebSearch {
    const NAME: &str = "web_search";
    const GROUP: Group = Group::WebSearch;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "query": { "type": "string" } });
        Spec::new("Search the web.", &["query"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::SearchWeb
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let Self { query } = self;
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
            sources.push(Source { url: address.to_string(), title, read: false });
            found.push(address);
        }
        found.retain(|address| rules::search_vouches_for(address, &query));
        let chat = context.workspace.chat().clone();
        core.db.write(move |db| provenance::note(db, &chat, &found, Origin::SearchResult)).await?;
        Ok(ToolResult { sources, ..ToolResult::success(entries.join("\n\n")) })
    }
}
