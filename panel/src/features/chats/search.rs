//! Full-text search over one user's titles and messages.

use std::collections::{BTreeMap, HashSet};

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::listing::{PAGE_SIZE, bad_cursor};
use super::{ChatPage, ChatSummary, OwnedChat, branches, long_messages, text_of, tree};
use crate::base::error::Result;
use crate::store::db::{PIECE_TEXT_BYTES, Queries};
use crate::store::fulltext::{Query, Snippet, separated};

/// Above every message id, so that titles come first in descending order.
const TITLE_ROWS: i64 = 1 << 50;
const SNIPPET_REACH: usize = 120;

#[derive(Serialize, ToSchema)]
pub struct Hit {
    /// On the branch on show, unless only another matches.
    pub message: i64,
    pub snippet: Snippet,
}

pub(super) fn index_message(
    db: &Connection,
    chat: &OwnedChat,
    message: i64,
    text: &str,
) -> Result<()> {
    // Apart, since FTS5 writes out what it has gathered before any `INSERT ... SELECT`.
    if !db.exists("SELECT 1 FROM chats WHERE id = ? AND NOT temporary", [chat.id()])? {
        return Ok(());
    }
    if text.len() > PIECE_TEXT_BYTES {
        return long_messages::index_later(db, message);
    }
    let row = params![message, chat.user_id(), separated(text)];
    db.run("REPLACE INTO search (rowid, owner, words) VALUES (?, ?, ?)", row).map(drop)
}

pub(super) fn index_title(db: &Connection, chat: &OwnedChat, title: &str) -> Result<()> {
    let row =
        db.value("SELECT ? + number FROM chats WHERE id = ?", params![TITLE_ROWS, chat.id()])?;
    row.map_or(Ok(()), |row| index_message(db, chat, row, title))
}

/// Each chat once: matching titles first, then by newest matching message. Archived chats too.
pub fn search(
    db: &Connection,
    user_id: &str,
    query: &Query,
    after: Option<&str>,
) -> Result<ChatPage> {
    let skip: usize = after.map_or(Ok(0), str::parse).map_err(|_| bad_cursor())?;
    let mut matches = db.prepare_cached(
        "SELECT search.rowid, coalesce(chats.number, search.rowid - ?2) FROM search
         LEFT JOIN messages ON messages.id = search.rowid
         LEFT JOIN chats ON chats.id = messages.chat_id
         WHERE search MATCH ?1 ORDER BY search.rowid DESC",
    )?;
    let expression = format!("owner: \"{user_id}\" AND words: ({})", query.expression());
    let long = long_messages::matching(db, user_id, query)?;
    let mut longer = long.iter().rev().map(|(row, number)| Ok((*row, *number))).peekable();
    let mut rows = matches
        .query_map(params![expression, TITLE_ROWS], |row| <(i64, i64)>::try_from(row))?
        .peekable();
    let (mut seen, mut items) = (HashSet::new(), Vec::new());
    while let Some(newest) = longer
        .next_if(|long| rows.peek().and_then(|row| row.as_ref().ok()) < long.as_ref().ok())
        .or_else(|| rows.next())
    {
        let (row, chat_number) = newest?;
        if !seen.insert(chat_number) || seen.len() <= skip {
            continue;
        }
        if items.len() == PAGE_SIZE {
            return Ok(ChatPage { items, next: Some((seen.len() - 1).to_string()) });
        }
        let Some(mut summary) = ChatSummary::load(db, user_id, chat_number)? else { continue };
        if row < TITLE_ROWS {
            let chat = OwnedChat::check(db, user_id, &summary.id)?;
            let row = newest_on_show(db, &chat, &expression, &long, row)?.unwrap_or(row);
            let message = tree::load(db, &chat, row)?;
            let snippet = query.snippet(&text_of(&message.parts), SNIPPET_REACH);
            summary.hit = Some(Hit { message: row, snippet });
        }
        items.push(summary);
    }
    Ok(ChatPage { items, next: None })
}

/// `newest` is the chat's newest match on any branch.
fn newest_on_show(
    db: &Connection,
    chat: &OwnedChat,
    expression: &str,
    long: &BTreeMap<i64, i64>,
    newest: i64,
) -> Result<Option<i64>> {
    if branches::shown_since(db, chat, newest)?.contains(&newest) {
        return Ok(Some(newest));
    }
    let shown = branches::shown_since(db, chat, 0)?;
    let sql = "SELECT rowid FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ?";
    let matches = db.all(sql, params![expression, shown.first(), newest], |row| row.get(0))?;
    Ok(matches.into_iter().chain(long.keys().copied()).filter(|id| shown.contains(id)).max())
}
