//! The `shares` and `share_readers` tables.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Contents, Included, Reader};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::features::accounts::{User, groups};
use crate::features::chats::{Chat, OwnedChat, keeping};
use crate::store::db::{Json, Queries};

const MAX_PER_CHAT: usize = 20;
const MAX_READERS: usize = 200;
const PAGE_SIZE: usize = 50;

#[derive(Serialize, ToSchema)]
pub struct Share {
    pub id: String,
    /// The chat's, when it was shared or last updated.
    pub title: String,
    /// A username.
    pub owner: String,
    /// The chat's id, if it is yours.
    pub chat: Option<String>,
    /// The names of its people and groups, if it is yours.
    pub with: Vec<String>,
    pub included: Included,
    pub updated_at: i64,
}

#[derive(Serialize, ToSchema)]
pub struct SharePage {
    pub items: Vec<Share>,
    /// Pass as `after` for the next page.
    pub next: Option<i64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShareEdit {
    /// Usernames and groups' names: all who may read it.
    pub with: Option<Vec<String>>,
    /// The last message that they see.
    pub message: Option<i64>,
}

impl Share {
    pub fn load(db: &Connection, reader: &Reader) -> Result<Self> {
        let sql = "SELECT title, updated_at FROM shares WHERE id = ?";
        let found = db.first(sql, [&reader.share], |row| row.try_into())?;
        let (title, updated_at) = found.ok_or_else(|| Error::no_such("shared chat"))?;
        let chat = reader.own_chat().ok().map(|chat| chat.id().to_owned());
        let with = db.all(
            "SELECT ifnull(username, name) FROM share_readers
             LEFT JOIN users ON users.id = user_id LEFT JOIN groups ON groups.id = group_id
             WHERE share_id = ? AND ? ORDER BY share_readers.rowid",
            params![reader.share, chat.is_some()],
            |row| row.get(0),
        )?;
        Ok(Self {
            id: reader.share.clone(),
            owner: User::load(db, reader.chat.user_id())?.username,
            included: reader.contents(db)?.included(),
            title,
            chat,
            with,
            updated_at,
        })
    }
}

pub fn create(
    db: &Connection,
    chat: &OwnedChat,
    with: &[String],
    contents: &Contents,
) -> Result<String> {
    if db.value("SELECT count(*) FROM shares WHERE chat_id = ?", [chat.id()])? >= Some(MAX_PER_CHAT)
    {
        return Err(Error::Conflict(format!(
            "A chat can be shared {MAX_PER_CHAT} times. Update or withdraw an earlier share."
        )));
    }
    keeping::renew(db, chat)?;
    let id = random::id();
    db.run(
        "INSERT INTO shares (id, chat_id, title, updated_at, contents) VALUES (?, ?, ?, ?, ?)",
        params![id, chat.id(), Chat::load(db, chat)?.title, now_ms(), Json(contents)],
    )?;
    set_readers(db, &id, with).map(|()| id)
}

/// What is left out stays as it is.
pub fn edit(
    db: &Connection,
    owner: &Reader,
    with: Option<&[String]>,
    contents: Option<&Contents>,
) -> Result<()> {
    let title = Chat::load(db, owner.own_chat()?)?.title;
    Reader::check(db, &owner.user_id, &owner.share)?;
    if let Some(contents) = contents {
        keeping::renew(db, owner.own_chat()?)?;
        db.run(
            "UPDATE shares SET title = ?, updated_at = ?, contents = ? WHERE id = ?",
            params![title, now_ms(), Json(contents), owner.share],
        )?;
    }
    with.map_or(Ok(()), |with| set_readers(db, &owner.share, with))
}

pub fn delete(db: &Connection, owner: &Reader) -> Result<()> {
    owner.own_chat()?;
    db.run("DELETE FROM shares WHERE id = ?", [&owner.share]).map(drop)
}

fn set_readers(db: &Connection, share: &str, names: &[String]) -> Result<()> {
    if !(1..=MAX_READERS).contains(&names.len()) {
        return Err(Error::Invalid(format!(
            "Name from 1 to {MAX_READERS} people or groups to share the chat with."
        )));
    }
    db.run("DELETE FROM share_readers WHERE share_id = ?", [share])?;
    for name in names {
        let (user, group) = groups::person_or_group(db, name)?;
        db.run(
            "INSERT OR IGNORE INTO share_readers (share_id, user_id, group_id) VALUES (?, ?, ?)",
            params![share, user, group],
        )?;
    }
    Ok(())
}

/// Oldest first.
pub fn of_chat(db: &Connection, chat: &OwnedChat) -> Result<Vec<Share>> {
    let sql = "SELECT id FROM shares WHERE chat_id = ? ORDER BY number";
    load_all(db, chat.user_id(), db.all(sql, [chat.id()], |row| row.get(0))?)
}

/// The user's own, or else those that others have shared with them. Newest first.
pub fn list(db: &Connection, user_id: &str, own: bool, after: Option<i64>) -> Result<SharePage> {
    let rows: Vec<(String, i64)> = db.all(
        "SELECT shares.id, shares.number FROM shares CROSS JOIN chats ON chats.id = chat_id
         WHERE shares.number < ?3 AND (chats.user_id = ?1) = ?2
             AND (?2 OR shares.id IN (SELECT share_id FROM share_access WHERE user_id = ?1))
         ORDER BY shares.number DESC LIMIT ?4",
        params![user_id, own, after.unwrap_or(i64::MAX), PAGE_SIZE + 1],
        |row| row.try_into(),
    )?;
    let next = (rows.len() > PAGE_SIZE).then(|| rows[PAGE_SIZE - 1].1);
    let ids = rows.into_iter().take(PAGE_SIZE).map(|(id, _)| id).collect();
    Ok(SharePage { items: load_all(db, user_id, ids)?, next })
}

fn load_all(db: &Connection, user_id: &str, ids: Vec<String>) -> Result<Vec<Share>> {
    let load = |id: &String| match Reader::check(db, user_id, id) {
        Err(Error::NotFound(_)) => None,
        reader => Some(reader.and_then(|reader| Share::load(db, &reader))),
    };
    ids.iter().filter_map(load).collect()
}
