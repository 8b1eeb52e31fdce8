//! Copies a share into a chat of its reader's, a little at a time. Only what they could read is
//! copied, so no grant, option or trusted address comes along.

use rusqlite::Connection;

use super::contents::Contents;
use super::{Reader, Share, shown};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::exec::client::Execd;
use crate::features::chats::adoption::{self, Heading};
use crate::features::chats::{
    ChatOptions, EMPTY_CHECKPOINT, Message, OwnedChat, Part, Role, branches, images, tree,
};
use crate::features::workspaces::{Actor, Workspace, parse_path};
use crate::store::db::Db;

const ORIGIN: &str = "shared:";

pub fn heading(db: &Connection, reader: &Reader, model: String) -> Result<Heading> {
    Ok(Heading {
        title: Share::load(db, reader)?.title,
        options: ChatOptions { model, ..ChatOptions::default() },
        pinned: false,
        archived: false,
        created_at: now_ms(),
        updated_at: now_ms(),
    })
}

/// `chat` must be new. After a failure it is the caller's to delete.
pub async fn copy_into(db: &Db, execd: &Execd, reader: &Reader, chat: &OwnedChat) -> Result<()> {
    let source = reader.clone();
    let read = db.read(move |db| {
        let contents = source.contents(db)?;
        let ids = branches::ids(db, &source.chat, contents.message)?;
        Ok((Share::load(db, &source)?.owner, ids, contents))
    });
    let (owner, ids, contents) = read.await?;
    let mut copy = Copying {
        from: Workspace::new(db, execd, &reader.chat, Actor::Person),
        to: Workspace::new(db, execd, chat, Actor::Person).in_batch(Some("shared"))?,
        checkpoint: EMPTY_CHECKPOINT,
        db,
        owner,
        contents,
    };
    let (mut rest, mut leaf) = (ids.as_slice(), None);
    while !rest.is_empty() {
        let (source, next) = (reader.clone(), rest[..rest.len().min(100)].to_vec());
        let read = db.read(move |db| {
            // It may have been withdrawn meanwhile.
            let Reader { chat, .. } = Reader::check(db, &source.user_id, &source.share)?;
            shown::batch(db, &chat, next)
        });
        let mut messages = read.await?;
        rest = &rest[messages.len()..];
        for message in &mut messages {
            copy.bring_over(message).await?;
        }
        let chat = chat.clone();
        leaf = db.write_piece(move |db| store(db, &chat, leaf, messages)).await?;
    }
    Ok(())
}

struct Copying<'a> {
    db: &'a Db,
    from: Workspace,
    to: Workspace,
    owner: String,
    contents: Contents,
    /// The newest of `to`.
    checkpoint: u64,
}

impl Copying<'_> {
    /// Copies the files and images that a message names, and makes it name the copies.
    async fn bring_over(&mut self, message: &mut Message) -> Result<()> {
        for file in self.contents.files.iter().filter(|file| file.message == message.id) {
            match file.open(&self.from, (0, None)).await {
                Err(Error::Conflict(_)) => {
                    let text = format!("[File no longer stored: {}]", quoted(&file.path));
                    message.parts.push(Part::Text { text });
                }
                opened => {
                    let path = parse_path(&file.path)?;
                    self.checkpoint = self.to.write(&path, None, opened?.contents).await?.after;
                }
            }
        }
        message.checkpoint = self.checkpoint;
        for part in &mut message.parts {
            match part {
                Part::Image { id } => *id = self.copy_image(id.clone()).await?,
                Part::Attachment { path, .. } if self.contents.file(path, None).is_none() => {
                    *part =
                        Part::Text { text: format!("[Attachment not shared: {}]", quoted(path)) }
                }
                _ => {}
            }
        }
        if message.role == Role::User && !message.is_anothers() {
            message.parts.insert(0, Part::Shared { by: self.owner.clone() });
        }
        Ok(())
    }

    async fn copy_image(&self, id: String) -> Result<String> {
        let (from, to) = (self.from.chat().clone(), self.to.chat().clone());
        let image = self.db.read(move |db| images::load(db, &from, &id)).await?;
        self.db.write_piece(move |db| images::store(db, &to, &image)).await
    }
}

/// Returns the id of the last.
fn store(
    db: &Connection,
    chat: &OwnedChat,
    mut parent: Option<i64>,
    messages: Vec<Message>,
) -> Result<Option<i64>> {
    OwnedChat::check(db, chat.user_id(), chat.id())?;
    for message in messages {
        let (origin, mut message) =
            (format!("{ORIGIN}{}", message.id), Message { parent, ..message });
        adoption::add(db, chat, &mut message, &origin)?;
        tree::index(db, chat, &message)?;
        parent = Some(message.id);
    }
    // After each piece, so that a copy which is cut off shows what it holds.
    adoption::settle(db, chat, parent, now_ms(), ORIGIN)?;
    Ok(parent)
}
