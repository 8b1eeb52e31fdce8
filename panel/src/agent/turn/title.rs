//! Titles: the first line at once, then one from the model after the first reply.

use std::sync::Arc;

use rusqlite::Connection;

use super::{context, model};
use crate::agent::events::{Event, Room};
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::{self, Chat, OwnedChat, Part, Role, text_of, tree};
use crate::features::core::Core;
use crate::features::providers::{self, Purpose};
use crate::store::settings::Settings;

const MAX_CHARS: usize = 60;
const EXCERPT_CHARS: usize = 500;
const MAX_OUTPUT_TOKENS: u32 = 500;
/// Thoughts count against the limit, and the lowest effort may take 2,048 tokens.
const MAX_THOUGHT_TOKENS: u32 = 2048;
const INSTRUCTIONS: &str = "Write a title of at most six words for this conversation, in its \
    language. Reply with the title alone.";

pub fn provisional(text: &str, parts: &[Part]) -> String {
    let attachment = parts.iter().find_map(|part| match part {
        Part::Attachment { path, .. } => first_line(path),
        _ => None,
    });
    first_line(text).or(attachment).unwrap_or_else(|| "…".into())
}

pub fn is_due(db: &Connection, chat: &OwnedChat) -> Result<bool> {
    let chat = Chat::load(db, chat)?;
    Ok(!chat.title_final && !chat.temporary && Settings::load(db)?.chats.titles)
}

/// Tried once. If the model fails, the first line stays.
pub async fn generate(core: Arc<Core>, room: Arc<Room>, reply: i64) -> Result<()> {
    let claimed = room.commit(move |db, chat, _| {
        let Chat { title, title_final: false, options, .. } = Chat::load(db, chat)? else {
            return Ok(None);
        };
        chats::set_title(db, chat, &title, true)?;
        let model = match providers::task_model(db, |models| models.title)? {
            Some(model) => model,
            None => providers::find_model(db, &options.model)?,
        };
        Ok(Some((title, model, excerpt(db, chat, reply)?)))
    });
    let Some((provisional, model, excerpt)) = claimed.await? else { return Ok(()) };

    let thoughts = if model.effort { MAX_THOUGHT_TOKENS } else { 0 };
    let limit = (MAX_OUTPUT_TOKENS + thoughts).min(context::output_room(&model));
    let request = context::side_request(Purpose::Title, &room.chat, INSTRUCTIONS, excerpt, limit);
    let answer = room
        .closed
        .run_until_cancelled(model::ask_quietly(&core, &room.chat, &model, request))
        .await;
    let Some(title) = answer.and_then(Result::ok).and_then(|(answer, _)| undecorated(&answer))
    else {
        return Ok(());
    };
    room.commit(move |db, chat, events| {
        // The person may have renamed it meanwhile.
        if Chat::load(db, chat)?.title != provisional {
            return Ok(());
        }
        chats::set_title(db, chat, &title, true)?;
        events.record(Event::Title { title })
    })
    .await
}

/// The start of the question and of its answer, which is several replies if it was continued.
fn excerpt(db: &Connection, chat: &OwnedChat, reply: i64) -> Result<String> {
    let (mut message, mut answer) = (tree::load(db, chat, reply)?, String::new());
    while let (Role::Assistant, Some(parent)) = (message.role, message.parent) {
        answer.insert_str(0, text::head(&text_of(&message.parts), EXCERPT_CHARS));
        message = tree::load(db, chat, parent)?;
    }
    let question = text_of(&message.parts);
    let [question, answer] = [&question, &answer].map(|said| text::head(said, EXCERPT_CHARS));
    Ok(format!("User: {question}\n\nAssistant: {answer}"))
}

fn undecorated(answer: &str) -> Option<String> {
    let decoration = |c: char| c.is_whitespace() || "\"*`“”「」《》.。".contains(c);
    let line = answer.trim_start().lines().next()?.trim_start_matches('#').trim_matches(decoration);
    first_line(line.strip_prefix("Title:").unwrap_or(line).trim_matches(decoration))
}

fn first_line(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    let start = text::head(line, MAX_CHARS);
    let ellipsis = if start.len() < line.len() { "…" } else { "" };
    Some(start.trim_end().replace(char::is_control, " ") + ellipsis)
}
