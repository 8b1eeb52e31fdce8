//! The `chats` table.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{OwnedChat, search};
use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::{Error, Result};
use crate::base::fields::{MAX_INSTRUCTION_CHARS, check_length, checked_line};
use crate::base::{patch, random};
use crate::features::providers::{Effort, check_temperature};
use crate::store::db::{Json, Queries};
use crate::store::settings::Capability;

/// Of a workspace in which nothing has happened.
pub const EMPTY_CHECKPOINT: u64 = 1;
pub const MAX_TITLE_CHARS: usize = 200;
const TEMPORARY_IDLE_MS: i64 = DAY_MS;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Chat {
    pub id: String,
    /// Empty until the first message.
    pub title: String,
    pub options: ChatOptions,
    pub temporary: bool,
    pub pinned: bool,
    pub archived: bool,
    /// The last message of the branch on show.
    pub leaf: Option<i64>,
    /// The workspace's newest checkpoint.
    pub checkpoint: u64,
    /// Follow events from here to see everything after this state.
    pub last_event: u64,
    pub created_at: i64,
    pub updated_at: i64,
    #[serde(skip)]
    pub title_final: bool,
    /// The model has seen files or tool output, on any branch or in any subagent.
    #[serde(skip)]
    pub read_private: bool,
    /// It has seen words that its user did not type, which may hold planted instructions.
    #[serde(skip)]
    pub read_untrusted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ChatOptions {
    /// `provider/model`.
    pub model: String,
    #[serde(default)]
    pub instructions: String,
    pub effort: Option<Effort>,
    /// From 0 to 2; `null` leaves it to the model's settings.
    pub temperature: Option<f64>,
    /// Tools that this chat does not offer the model, though the site allows them.
    #[serde(default)]
    pub disabled: Vec<Capability>,
    /// The id of the project that it is in. That project may since have gone.
    pub project: Option<String>,
    /// The ids of the MCP servers whose tools it offers.
    #[serde(default)]
    pub mcp_servers: Vec<String>,
}

/// What a merge patch may change.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ChatEdit {
    #[serde(default)]
    title: String,
    #[serde(default)]
    pinned: bool,
    #[serde(default)]
    archived: bool,
    #[serde(flatten)]
    options: ChatOptions,
}

impl Chat {
    /// Whether the user may choose these options is the caller's to check, as in `edit`.
    pub fn create(
        db: &Connection,
        user_id: &str,
        options: &ChatOptions,
        temporary: bool,
    ) -> Result<OwnedChat> {
        check_length("instructions", &options.instructions, MAX_INSTRUCTION_CHARS)?;
        check_temperature(options.temperature)?;
        let id = random::id();
        db.run(
            "INSERT INTO chats (id, user_id, options, temporary, read_untrusted, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, 0, ?5, ?5)",
            params![id, user_id, Json(options), temporary, now_ms()],
        )?;
        OwnedChat::check(db, user_id, &id)
    }

    pub fn load(db: &Connection, chat: &OwnedChat) -> Result<Self> {
        db.first("SELECT * FROM chats WHERE id = ? AND deleted IS NULL", [chat.id()], |row| {
            Ok(Self {
                id: row.get("id")?,
                title: row.get("title")?,
                options: row.get::<_, Json<_>>("options")?.0,
                temporary: row.get("temporary")?,
                pinned: row.get("pinned")?,
                archived: row.get("archived")?,
                leaf: row.get("leaf_id")?,
                checkpoint: row.get("checkpoint")?,
                last_event: row.get("last_event")?,
                created_at: row.get("created_at")?,
                updated_at: row.get("updated_at")?,
                title_final: row.get("title_final")?,
                read_private: row.get("read_private")?,
                read_untrusted: row.get("read_untrusted")?,
            })
        })?
        .ok_or_else(|| Error::no_such("chat"))
    }

    pub fn edit(db: &Connection, chat: &OwnedChat, patch: &Value) -> Result<()> {
        let Self { title, pinned, archived, options, .. } = Self::load(db, chat)?;
        let after = patch::merged(&ChatEdit { title, pinned, archived, options }, patch)?;
        check_length("instructions", &after.options.instructions, MAX_INSTRUCTION_CHARS)?;
        check_temperature(after.options.temperature)?;
        if pinned && !after.pinned {
            super::keeping::renew(db, chat)?;
        }
        if patch.get("title").is_some() {
            set_title(db, chat, &checked_line("title", &after.title, MAX_TITLE_CHARS)?, true)?;
        }
        db.run(
            "UPDATE chats SET pinned = ?, archived = ?, options = ? WHERE id = ?",
            params![after.pinned, after.archived, Json(&after.options), chat.id()],
        )
        .map(drop)
    }
}

pub fn set_title(db: &Connection, chat: &OwnedChat, title: &str, is_final: bool) -> Result<()> {
    db.run(
        "UPDATE chats SET title = ?, title_final = ? WHERE id = ?",
        params![title, is_final, chat.id()],
    )?;
    search::index_title(db, chat, title)
}

pub fn set_last_event(db: &Connection, chat: &OwnedChat, number: u64) -> Result<()> {
    db.run("UPDATE chats SET last_event = ? WHERE id = ?", params![number, chat.id()]).map(drop)
}

/// Private data, such as a file or a paste, is also untrusted: anyone may have written it.
pub fn mark_read_private(db: &Connection, chat: &OwnedChat) -> Result<()> {
    mark_read_untrusted(db, chat)?;
    mark_read_notes(db, chat)
}

pub fn mark_read_untrusted(db: &Connection, chat: &OwnedChat) -> Result<()> {
    db.run("UPDATE chats SET read_untrusted = 1 WHERE id = ? AND NOT read_untrusted", [chat.id()])
        .map(drop)
}

/// The person's notes are private, but only they or the gate can have let one in.
pub fn mark_read_notes(db: &Connection, chat: &OwnedChat) -> Result<()> {
    db.run("UPDATE chats SET read_private = 1 WHERE id = ? AND NOT read_private", [chat.id()])
        .map(drop)
}

/// Without `updated_at`, for what nobody did just now, the chat keeps its place in its list.
pub fn advance_checkpoint(
    db: &Connection,
    chat: &OwnedChat,
    checkpoint: u64,
    updated_at: Option<i64>,
) -> Result<()> {
    let sql = "UPDATE chats SET checkpoint = ?, updated_at = ifnull(?, updated_at) WHERE id = ?";
    db.run(sql, params![checkpoint, updated_at, chat.id()]).map(drop)
}

/// For a workspace whose history is gone: the chat and its messages then point at the empty one.
pub fn reset_checkpoints(db: &Connection, chat: &OwnedChat) -> Result<()> {
    db.run(
        "UPDATE messages SET checkpoint = ?, outcome = json_remove(outcome, '$.changes')
         WHERE chat_id = ?",
        params![EMPTY_CHECKPOINT, chat.id()],
    )?;
    advance_checkpoint(db, chat, EMPTY_CHECKPOINT, Some(now_ms()))
}

pub fn any_of(db: &Connection, user_id: &str) -> Result<Option<OwnedChat>> {
    let sql = "SELECT user_id, id FROM chats WHERE user_id = ? AND deleted IS NULL LIMIT 1";
    Ok(with_owners(db, sql, [user_id])?.pop())
}

/// None for a temporary chat, as for one that does not exist.
pub fn owner_if_saved(db: &Connection, id: &str) -> Result<Option<String>> {
    db.value("SELECT user_id FROM chats WHERE id = ? AND NOT temporary", [id])
}

pub fn expired_temporary(db: &Connection) -> Result<Vec<OwnedChat>> {
    let sql =
        "SELECT user_id, id FROM chats WHERE temporary AND updated_at < ? AND deleted IS NULL";
    with_owners(db, sql, [now_ms() - TEMPORARY_IDLE_MS])
}

/// Those that were in the middle of a turn, or had one waiting, when the panel last stopped.
pub fn unfinished(db: &Connection) -> Result<Vec<OwnedChat>> {
    let sql = "SELECT user_id, id FROM chats WHERE deleted IS NULL AND id IN (
                   SELECT chat_id FROM messages WHERE status = 'running'
                   UNION SELECT chat_id FROM queued_messages)";
    with_owners(db, sql, [])
}

fn with_owners(
    db: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
) -> Result<Vec<OwnedChat>> {
    let rows: Vec<(String, String)> = db.all(sql, params, |row| row.try_into())?;
    rows.iter().map(|(user_id, id)| OwnedChat::check(db, user_id, id)).collect()
}
