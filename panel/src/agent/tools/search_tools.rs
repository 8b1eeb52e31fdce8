use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Spec, Tool};
use super::{arguments, server_tools};
use crate::agent::gate::{Action, Agent, Facts, Group};
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::ToolResult;
use crate::features::mcp::found;
use crate::features::providers::ToolSpec;

const MAX_RESULTS: usize = 8;
const MAX_DESCRIPTION_CHARS: usize = 200;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchTools {
    #[serde(deserialize_with = "arguments::query")]
    query: String,
}

impl Tool for SearchTools {
    const NAME: &str = "search_tools";
    const GROUP: Group = Group::ToolSearch;

    fn spec(_: &Facts) -> Spec {
        let description = "Find more tools by keywords; those found can then be called.";
        Spec::new(description, &["query"], json!({ "query": { "type": "string" } }))
    }

    fn action(&self) -> Action<'_> {
        Action::SearchTools
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (db, chat) = (&context.host.core.db, context.facts.owned.clone());
        let best = db.read(move |db| {
            let offers = server_tools::of_chat(db, &Facts::load(db, &chat, Agent::Main)?)?;
            let tools = offers.into_iter().flat_map(|offer| {
                offer.tools.into_iter().map(move |tool| (offer.server.clone(), tool))
            });
            Ok(best_matches(tools.collect(), &self.query))
        });
        let (best, chat) = (best.await?, context.facts.owned.clone());
        if best.is_empty() {
            return Ok(ToolResult::success("No tool matches. Try other words, also in English."));
        }
        let line = |tool: &ToolSpec| {
            format!("{}: {}", tool.name, text::one_line(&tool.description, MAX_DESCRIPTION_CHARS))
        };
        let lines: Vec<_> = best.iter().map(line).collect();
        db.write(move |db| {
            best.iter().rev().try_for_each(|tool| found::note(db, &chat, &tool.name))
        })
        .await?;
        Ok(ToolResult::success(lines.join("\n")))
    }
}

/// A word counts for more the fewer tools have it, and twice in a name.
fn best_matches(tools: Vec<(String, ToolSpec)>, query: &str) -> Vec<ToolSpec> {
    let lower = |(server, tool): &(String, ToolSpec)| {
        [format!("{server} {}", tool.name).to_lowercase(), tool.description.to_lowercase()]
    };
    let texts: Vec<_> = tools.iter().map(lower).collect();
    let mut scores = vec![0; tools.len()];
    for word in keywords(query) {
        let weigh = |[name, description]: &[String; 2]| {
            2 * usize::from(name.contains(&word)) + usize::from(description.contains(&word))
        };
        let weights: Vec<_> = texts.iter().map(weigh).collect();
        let rarity = tools.len() / weights.iter().filter(|it| **it > 0).count().max(1);
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut scored: Vec<_> =
        scores.into_iter().zip(tools).filter(|(score, _)| *score > 0).collect();
    scored.sort_by_key(|(score, (_, tool))| (Reverse(*score), tool.name.len()));
    scored.into_iter().take(MAX_RESULTS).map(|(_, (_, tool))| tool).collect()
}

/// Without a plural's ending. Chinese has no spaces, so each two characters count as a word.
fn keywords(query: &str) -> Vec<String> {
    let lower = query.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let keywords = words.flat_map(|word| match Vec::from_iter(word.chars()) {
        chars if chars.len() > 2 && chars.iter().any(|c| *c >= '\u{3000}') => {
            chars.windows(2).map(String::from_iter).collect()
        }
        _ => vec![word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word).to_owned()],
    });
    keywords.collect()
}
