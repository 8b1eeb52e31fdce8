//! A user's chats, newest first. Temporary chats are never listed.

use std::collections::HashSet;

use rusqlite::{Connection, Row, ToSql, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::store::db::Queries;

pub(super) const PAGE_SIZE: usize = 50;

/// Selects what `ChatSummary::from_row` reads.
macro_rules! select_summaries {
    ($condition:literal) => {
        concat!(
            "SELECT id, title, pinned, archived, updated_at, number,
                EXISTS (SELECT 1 FROM messages WHERE chat_id = chats.id AND status = 'running')
             FROM chats WHERE user_id = ?1 AND NOT temporary AND ",
            $condition
        )
    };
}

#[derive(Serialize, ToSchema)]
pub struct ChatPage {
    pub items: Vec<ChatSummary>,
    /// Pass as `after` for the next page.
    pub next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ChatSummary {
    pub id: String,
    pub title: String,
    pub pinned: bool,
    pub archived: bool,
    pub updated_at: i64,
    pub running: bool,
    /// An approval is waiting.
    pub needs_you: bool,
    /// In search results, unless the title matched.
    pub hit: Option<super::search::Hit>,
    #[serde(skip)]
    number: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shelf {
    #[default]
    Current,
    Archived,
}

/// Pinned chats come first.
pub fn list(db: &Connection, user_id: &str, shelf: Shelf, after: Option<&str>) -> Result<ChatPage> {
    let sql = select_summaries!(
        "archived = ?2 AND (pinned, updated_at, number) < (?3, ?4, ?5)
         ORDER BY pinned DESC, updated_at DESC, number DESC LIMIT ?6"
    );
    page(db, sql, user_id, shelf == Shelf::Archived, after)
}

pub fn list_in_project(
    db: &Connection,
    user_id: &str,
    project: &str,
    after: Option<&str>,
) -> Result<ChatPage> {
    let sql = select_summaries!(
        "options ->> 'project' = ?2 AND NOT archived AND (pinned, updated_at, number) < (?3, ?4, ?5)
         ORDER BY pinned DESC, updated_at DESC, number DESC LIMIT ?6"
    );
    page(db, sql, user_id, project, after)
}

fn page(
    db: &Connection,
    sql: &str,
    user_id: &str,
    filter: impl ToSql,
    after: Option<&str>,
) -> Result<ChatPage> {
    let [pinned, updated_at, number] = parse_cursor(after)?;
    let values = params![user_id, filter, pinned, updated_at, number, PAGE_SIZE + 1];
    let mut items = db.all(sql, values, ChatSummary::from_row)?;
    let more = items.len() > PAGE_SIZE;
    items.truncate(PAGE_SIZE);
    let cursor = |last: &ChatSummary| {
        format!("{}.{}.{}", u8::from(last.pinned), last.updated_at, last.number)
    };
    Ok(ChatPage { next: items.last().filter(|_| more).map(cursor), items })
}

/// For lists that run downwards by three numbers. Without a cursor, they start at the top.
pub fn parse_cursor(after: Option<&str>) -> Result<[i64; 3]> {
    let Some(text) = after else { return Ok([i64::MAX; 3]) };
    let numbers: Option<Vec<i64>> = text.split('.').map(|part| part.parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(bad_cursor)
}

pub fn bad_cursor() -> Error {
    Error::invalid("`after` must be the `next` value of the page before.")
}

impl ChatPage {
    /// Questions are the gate's, so it says which chats wait for their owner.
    pub fn with_waiting(mut self, waiting: &HashSet<String>) -> Self {
        self.items.iter_mut().for_each(|chat| chat.needs_you = waiting.contains(&chat.id));
        self
    }
}

impl ChatSummary {
    pub(super) fn load(db: &Connection, user_id: &str, number: i64) -> Result<Option<Self>> {
        db.first(select_summaries!("number = ?2"), params![user_id, number], Self::from_row)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            title: row.get(1)?,
            pinned: row.get(2)?,
            archived: row.get(3)?,
            updated_at: row.get(4)?,
            number: row.get(5)?,
            running: row.get(6)?,
            needs_you: false,
            hit: None,
        })
    }
}
