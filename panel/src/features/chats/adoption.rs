//! Storing a chat that was held elsewhere, with its own times and branches.

use rusqlite::{Connection, params};

use super::{Chat, ChatOptions, Message, OwnedChat, Part, set_title, tree};
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::store::db::{Json, Queries};

pub struct Heading {
    pub title: String,
    /// Its model need not exist.
    pub options: ChatOptions,
    pub pinned: bool,
    pub archived: bool,
    pub created_at: i64,
    pub updated_at: i64,
}

/// Nobody knows what its model has read, so it counts as having read private data.
pub fn create(db: &Connection, user_id: &str, heading: &Heading) -> Result<OwnedChat> {
    let (id, Heading { title, options, pinned, archived, created_at, updated_at }) =
        (random::id(), heading);
    db.run(
        "INSERT INTO chats (id, user_id, options, temporary, pinned, archived, read_private,
                            created_at, updated_at, renewed_at)
         VALUES (?, ?, ?, 0, ?, ?, 1, ?, ?, unixepoch() * 1000)",
        params![id, user_id, Json(options), pinned, archived, created_at, updated_at],
    )?;
    let chat = OwnedChat::check(db, user_id, &id)?;
    set_title(db, &chat, title, !title.is_empty()).map(|()| chat)
}

pub fn set_arriving(db: &Connection, chat: &OwnedChat, arriving: bool) -> Result<()> {
    db.run("UPDATE chats SET arriving = ? WHERE id = ?", params![arriving, chat.id()]).map(drop)
}

/// A turn in half a chat would go on from its middle.
pub fn check_arrived(db: &Connection, chat: &OwnedChat) -> Result<()> {
    if db.exists("SELECT 1 FROM chats WHERE id = ? AND arriving", [chat.id()])? {
        return Err(Error::Conflict(
            "This chat is only partly imported. Wait for the import to end or, if it was cut off, repeat it.".into(),
        ));
    }
    Ok(())
}

/// `origin` finds it again, through `tree::find_request`.
pub fn add(db: &Connection, chat: &OwnedChat, message: &mut Message, origin: &str) -> Result<()> {
    tree::insert(db, chat, message, Some(origin))?;
    // A model is to see what was said after a call as coming after its result.
    for (position, pair) in message.parts.windows(2).enumerate() {
        if matches!(pair[0], Part::Tool(_)) && !matches!(pair[1], Part::Tool(_)) {
            db.run(
                "INSERT INTO rounds (message_id, parts_end, replay) VALUES (?, ?, NULL)",
                params![message.id, position + 1],
            )?;
        }
    }
    Ok(())
}

/// Shows the branch that ends at `leaf`, unless the person has gone on here from another.
pub fn settle(
    db: &Connection,
    chat: &OwnedChat,
    leaf: Option<i64>,
    updated_at: i64,
    origin_prefix: &str,
) -> Result<()> {
    let gone_on = db.exists(
        "SELECT 1 FROM messages WHERE id = ?1 AND instr(coalesce(request_id, ''), ?2) != 1",
        params![Chat::load(db, chat)?.leaf, origin_prefix],
    )?;
    if !gone_on {
        let sql = "UPDATE chats SET leaf_id = ifnull(?, leaf_id), updated_at = ? WHERE id = ?";
        db.run(sql, params![leaf, updated_at, chat.id()])?;
    }
    super::keeping::renew(db, chat)?;
    super::mark_read_private(db, chat)
}

pub fn replace_part(
    db: &Connection,
    chat: &OwnedChat,
    message: i64,
    position: usize,
    part: &Part,
) -> Result<()> {
    tree::save_part(db, message, position, part)?;
    tree::index(db, chat, &tree::load(db, chat, message)?)
}

/// Counts the files added since `before` as having come with the adopted messages.
pub fn backdate_files(
    db: &Connection,
    chat: &OwnedChat,
    before: &Chat,
    origin_prefix: &str,
) -> Result<()> {
    db.run(
        "UPDATE messages SET checkpoint = (SELECT checkpoint FROM chats WHERE id = ?1)
         WHERE chat_id = ?1 AND checkpoint = ?2 AND instr(request_id, ?3) = 1",
        params![chat.id(), before.checkpoint, origin_prefix],
    )?;
    super::keeping::renew(db, chat)?;
    db.run("UPDATE chats SET updated_at = ? WHERE id = ?", params![before.updated_at, chat.id()])
        .map(drop)
}
