//! An admin reads someone's saved chats. The read is on record before anything is shown.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::agent::gate::approvals;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::features::accounts::{User, Visitor};
use crate::features::chats::branches;
use crate::features::chats::paging::{self, Detail, MessagePage};
use crate::features::chats::{self, Chat, ChatPage, OwnedChat, Part, Place, Shelf, images, tree};
use crate::features::providers::Image;
use crate::store::audit;
use crate::store::db::{Db, Json, Queries, stored_as_text};

const PAGE_SIZE: usize = 50;
/// Paging through the audit log, or reloading it, is one look at a chat's commands for this long.
const ONE_LOOK_MS: i64 = 10 * 60 * 1000;

/// An admin, and the only way to another's chats.
pub struct ReadingAdmin {
    db: Db,
    admin: User,
    visitor: Visitor,
}

#[derive(Serialize, ToSchema)]
pub struct OverseenChat {
    /// The owner's username.
    pub owner: String,
    #[serde(flatten)]
    pub chat: Chat,
    #[serde(flatten)]
    pub page: MessagePage,
}

/// With neither, the newest messages of the branch that the owner has on show.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Position {
    /// `earlier` of the page after.
    pub last: Option<i64>,
    /// The newest messages of the branch through this one.
    pub through: Option<i64>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Titles,
    Messages,
    Image,
    /// In the audit log.
    Commands,
}
stored_as_text!(Seen);

#[derive(Serialize, ToSchema)]
pub struct ChatRead {
    pub id: i64,
    pub at: i64,
    /// The admin's username at the time.
    pub admin: String,
    pub seen: Seen,
    pub chat: Option<String>,
    /// `null` once the chat is deleted.
    pub title: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ChatReads {
    pub items: Vec<ChatRead>,
    /// Pass as `after` for the next page.
    pub next: Option<i64>,
}

impl ReadingAdmin {
    pub fn new(db: &Db, admin: User, visitor: Visitor) -> Self {
        Self { db: db.clone(), admin, visitor }
    }

    pub async fn list(
        self,
        user_id: String,
        shelf: Shelf,
        after: Option<String>,
    ) -> Result<ChatPage> {
        let database = self.db.clone();
        let logged = database.write(move |db| self.log(db, &user_id, Seen::Titles, None));
        let owner = logged.await?;
        database
            .read(move |db| {
                approvals::mark_waiting(db, chats::list(db, &owner.id, shelf, after.as_deref())?)
            })
            .await
    }

    pub async fn open(
        self,
        id: String,
        position: Position,
        detail: Detail,
    ) -> Result<OverseenChat> {
        self.read(id, Seen::Messages, move |db, owned| {
            let chat = Chat::load(db, owned)?;
            let through =
                position.through.map(|message| branches::leaf_through(db, owned, message));
            let last = position.last.or(through.transpose()?).or(chat.leaf);
            let owner = User::load(db, owned.user_id())?.username;
            Ok(OverseenChat { owner, chat, page: paging::page(db, owned, last, detail)? })
        })
        .await
    }

    pub async fn part(self, id: String, place: Place) -> Result<Part> {
        self.read(id, Seen::Messages, move |db, chat| tree::part(db, chat, place)).await
    }

    pub async fn image(self, id: String, image: String) -> Result<Image> {
        self.read(id, Seen::Image, move |db, chat| images::load(db, chat, &image)).await
    }

    /// Tells the owners of these chats that their commands are about to be shown.
    pub async fn note_commands_of(&self, chats: BTreeSet<String>) -> Result<()> {
        if chats.is_empty() {
            return Ok(());
        }
        let (admin_id, admin) = (self.admin.id.clone(), self.admin.username.clone());
        let noted = self.db.write(move |db| {
            db.run(
                "INSERT INTO chat_reads (user_id, at, admin, seen, chat_id)
                 SELECT user_id, ?1, ?2, ?3, id FROM chats
                 WHERE id IN (SELECT value FROM json_each(?4)) AND user_id != ?5 AND NOT EXISTS (
                     SELECT 1 FROM chat_reads
                     WHERE chat_id = chats.id AND at > ?1 - ?6 AND admin = ?2 AND seen = ?3)",
                params![now_ms(), admin, Seen::Commands, Json(chats), admin_id, ONE_LOOK_MS],
            )
        });
        noted.await.map(drop)
    }

    /// The `OwnedChat` never leaves this file, and is lent only beside a connection that cannot write.
    async fn read<T: Send + 'static>(
        self,
        id: String,
        seen: Seen,
        look: impl FnOnce(&Connection, &OwnedChat) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.db.clone();
        let logged = database.write(move |db| {
            let owner = chats::owner_if_saved(db, &id)?.ok_or_else(|| Error::no_such("chat"))?;
            self.log(db, &owner, seen, Some(&id)).map(|_| (owner, id))
        });
        let (owner, id) = logged.await?;
        database.read(move |db| look(db, &OwnedChat::check(db, &owner, &id)?)).await
    }

    /// Returns the owner.
    fn log(&self, db: &Connection, owner: &str, seen: Seen, chat: Option<&str>) -> Result<User> {
        let owner = User::load(db, owner)?;
        db.run(
            "INSERT INTO chat_reads (user_id, at, admin, seen, chat_id) VALUES (?, ?, ?, ?, ?)",
            params![owner.id, now_ms(), self.admin.username, seen, chat],
        )?;
        let actor = self.visitor.acting_as(Some(&self.admin.id));
        let detail = json!({ "owner": owner.username, "seen": seen });
        audit::record(db, actor, "chat_read", chat.unwrap_or_default(), detail).map(|_| owner)
    }
}

/// Who has read this user's chats, newest first.
pub fn reads_of(db: &Connection, user_id: &str, after: Option<i64>) -> Result<ChatReads> {
    let mut items = db.all(
        "SELECT id, at, admin, seen, chat_id, (SELECT title FROM chats WHERE chats.id = chat_id)
         FROM chat_reads WHERE user_id = ? AND id < ? ORDER BY id DESC LIMIT ?",
        params![user_id, after.unwrap_or(i64::MAX), PAGE_SIZE + 1],
        |row| {
            let (id, at, admin, seen, chat, title) = row.try_into()?;
            Ok(ChatRead { id, at, admin, seen, chat, title })
        },
    )?;
    let more = items.len() > PAGE_SIZE;
    items.truncate(PAGE_SIZE);
    Ok(ChatReads { next: items.last().filter(|_| more).map(|last| last.id), items })
}
