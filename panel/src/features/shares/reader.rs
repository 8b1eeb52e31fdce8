//! Reading a share. Being an admin counts for nothing here.

use rusqlite::Connection;

use super::contents::Contents;
use super::shown::{self, SharedMessages};
use crate::base::error::{Error, Result};
use crate::exec::client::Execd;
use crate::features::chats::{OwnedChat, branches, images};
use crate::features::providers::Image;
use crate::features::workspaces::{Actor, OpenedFile, Workspace};
use crate::store::db::{Db, Json, Queries};

/// Proof that a user may read a share, or owns it. The owner's chat never leaves this module.
#[derive(Clone)]
pub struct Reader {
    pub(super) share: String,
    pub(super) user_id: String,
    pub(super) chat: OwnedChat,
}

impl Reader {
    /// The only constructor. What is not shared with the user looks like no share.
    pub fn check(db: &Connection, user_id: &str, id: &str) -> Result<Self> {
        let found: Option<(String, String)> = db.first(
            "SELECT chats.user_id, chat_id FROM shares JOIN chats ON chats.id = chat_id
             WHERE shares.id = ?1 AND (chats.user_id = ?2
                 OR EXISTS (SELECT 1 FROM share_access WHERE share_id = ?1 AND user_id = ?2))",
            [id, user_id],
            |row| row.try_into(),
        )?;
        let (owner, chat) = found.ok_or_else(|| Error::no_such("shared chat"))?;
        let chat = OwnedChat::check(db, &owner, &chat)?;
        Ok(Self { share: id.to_owned(), user_id: user_id.to_owned(), chat })
    }

    pub fn user_id(&self) -> &str {
        &self.user_id
    }

    /// The chat that was shared, for its owner alone.
    pub fn own_chat(&self) -> Result<&OwnedChat> {
        if self.chat.user_id() != self.user_id {
            return Err(Error::Forbidden(
                "Only the person who shared this chat can do this.".into(),
            ));
        }
        Ok(&self.chat)
    }

    /// The newest messages, or those up to `last`, which must be one of the share's.
    pub fn page(&self, db: &Connection, last: Option<i64>) -> Result<SharedMessages> {
        let ids = branches::ids(db, &self.chat, self.contents(db)?.message)?;
        let end = last.map_or(Ok(ids.len()), |last| ids.binary_search(&last).map(|at| at + 1));
        let end = end.map_err(|_| Error::no_such("message"))?;
        let mut messages = shown::batch(db, &self.chat, ids[..end].iter().rev().copied())?;
        messages.reverse();
        Ok(SharedMessages { earlier: messages.first().and_then(|first| first.parent), messages })
    }

    pub fn image(&self, db: &Connection, id: &str) -> Result<Image> {
        if !self.contents(db)?.images.contains(id) {
            return Err(Error::no_such("image"));
        }
        images::load(db, &self.chat, id)
    }

    /// A range of the version that a reply links to, or else of the newest that is shared.
    pub async fn open(
        &self,
        db: &Db,
        execd: &Execd,
        (path, reply): (&str, Option<i64>),
        range: (u64, Option<u64>),
    ) -> Result<OpenedFile> {
        let reader = self.clone();
        let contents = db.read(move |db| reader.contents(db)).await?;
        let file = contents.file(path, reply).ok_or_else(|| Error::no_such("shared file"))?;
        file.open(&Workspace::new(db, execd, &self.chat, Actor::Person), range).await
    }

    pub(super) fn contents(&self, db: &Connection) -> Result<Contents> {
        let stored = db.value("SELECT contents FROM shares WHERE id = ?", [&self.share])?;
        stored.map(|Json(contents)| contents).ok_or_else(|| Error::no_such("shared chat"))
    }
}
