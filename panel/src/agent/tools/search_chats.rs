use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::base::text::{self, quoted};
use crate::features::chats::{
    Chat, ChatSummary, OwnedChat, Role, ToolResult, branches, search, text_of, tree,
};
use crate::store::fulltext::{Query, Snippet};

const MAX_CHATS: usize = 6;
const MAX_EXCERPT_CHARS: usize = 800;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchChats {
    #[serde(deserialize_with = "arguments::query")]
    query: String,
}

impl Tool for SearchChats {
    const NAME: &str = "search_chats";
    const GROUP: Group = Group::Memory;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "query": { "type": "string" } });
        Spec::new("Search the user's earlier chats by a few keywords.", &["query"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::SearchChats
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let chat = context.workspace.chat().clone();
        let chars = (context.host.max_chars / MAX_CHATS / 3).min(MAX_EXCERPT_CHARS);
        let found = context.host.core.db.read(move |db| {
            let Some(query) = Query::parse(&self.query)? else { return Ok(Vec::new()) };
            let mut found = search::search(db, chat.user_id(), &query, None)?.items;
            found.retain(|other| other.id != chat.id());
            let shown = found.iter().take(MAX_CHATS);
            let entries = shown.map(|other| entry(db, chat.user_id(), other, &query, chars));
            let more =
                (found.len() > MAX_CHATS).then(|| Ok("[More chats match. Add a word.]".into()));
            entries.chain(more).collect::<Result<Vec<_>>>()
        });
        Ok(ToolResult::success(match found.await?.as_slice() {
            [] => "Nothing was found. All words must occur in one message, so try fewer.".into(),
            entries => entries.join("\n\n"),
        }))
    }
}

/// The matching message with the other half of its exchange. For a title, the chat's last exchange.
fn entry(
    db: &Connection,
    user_id: &str,
    found: &ChatSummary,
    query: &Query,
    chars: usize,
) -> Result<String> {
    let chat = OwnedChat::check(db, user_id, &found.id)?;
    let last = match &found.hit {
        Some(hit) if tree::load(db, &chat, hit.message)?.role == Role::User => {
            branches::next(db, &chat, hit.message)?.or(Some(hit.message))
        }
        Some(hit) => Some(hit.message),
        None => Chat::load(db, &chat)?.leaf,
    };
    let day = jiff::Timestamp::from_millisecond(found.updated_at).unwrap_or_default();
    let mut entry = format!("--- {}, {} ---", quoted(&found.title), day.strftime("%Y-%m-%d"));
    for message in tree::branch(db, &chat, last, 2)? {
        let Snippet { before, matched, after } = query.snippet(&text_of(&message.parts), chars);
        let who = match message.role {
            Role::User if message.is_anothers() => "Someone else",
            Role::User => "User",
            Role::Assistant => "Assistant",
        };
        let excerpt = text::one_line(&(before + &matched + &after), 2 * MAX_EXCERPT_CHARS);
        entry += &format!("\n{who}: {excerpt}");
    }
    Ok(entry)
}
