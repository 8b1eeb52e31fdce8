use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::base::text::{self, quoted};
use crate::features::chats::{Citation, ToolResult};
use crate::features::projects;
use crate::features::projects::passages::{PASSAGE_CHARS, Passage};
use crate::features::projects::search::{self, Found};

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
        Spec::new(
            "Search the project's documents, by a question or keywords.",
            &["query"],
            properties,
        )
    }

    fn action(&self) -> Action<'_> {
        Action::ReadProject
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (core, max_chars) = (context.host.core, context.host.max_chars);
        let chat = context.workspace.chat().clone();
        let member = core.db.read(move |db| projects::membership_for(db, &chat)).await?;
        let count = (max_chars / PASSAGE_CHARS).clamp(1, MAX_PASSAGES);
        let searching = search::search(&core.db, &core.providers, member, self.query, count);
        let Found { passages, shortfall } = context.unless_stopped(searching).await?;

        let mut entries: Vec<_> = passages.iter().map(|it| entry(it, max_chars)).collect();
        if entries.is_empty() {
            entries.push("Nothing was found. Try other words, or project_read.".into());
        }
        entries.extend(shortfall.map(|shortfall| format!("[{shortfall}]")));
        let citations = passages.into_iter().map(|passage| passage.citation).collect();
        Ok(ToolResult { citations, ..ToolResult::success(entries.join("\n\n")) })
    }
}

fn entry(Passage { citation, text, .. }: &Passage, max_chars: usize) -> String {
    let Citation { document, part, page, .. } = citation;
    let name = document.rsplit('/').next().unwrap_or_default();
    let label = name.replace(['[', ']', '\\', '`', '*', '<'], " ");
    let page = page.map(|page| format!(", p. {page}")).unwrap_or_default();
    let escaped = |c: char| match c {
        _ if c.is_whitespace() || "%#?()<>\\".contains(c) => {
            utf8_percent_encode(&c.to_string(), NON_ALPHANUMERIC).to_string()
        }
        _ => c.to_string(),
    };
    let path: String = document.chars().map(escaped).collect();
    format!(
        "--- {}, part {part} ---\n{}\nCite as: [{label}{page}](/project/{path}#part={part})",
        quoted(document),
        text::clip(text.trim(), max_chars)
    )
}
