//! An imported chat in the database: whether it is there, and putting it there.

use std::collections::HashMap;

use rusqlite::Connection;

use super::draft::{Draft, DraftMessage};
use super::origins::Origin;
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::chats::adoption::{self, Heading};
use crate::features::chats::{Chat, Message, OwnedChat, tree};
use crate::features::usage;

/// Starts the request id of every imported message.
pub const MESSAGE_PREFIX: &str = "import:";

pub enum Presence {
    Absent,
    Imported(OwnedChat),
    LeftAlone,
}

/// Each draft comes with its owner's id.
pub fn add_chats(db: &Connection, drafts: Vec<(String, Draft)>) -> Result<()> {
    let mut added = Vec::new();
    for (user_id, Draft { origin, heading, messages, leaf }) in drafts {
        let updated_at = heading.updated_at;
        let chat = create(db, &user_id, &origin, heading)?;
        added.push((insert(db, &chat, messages, leaf, updated_at)?, chat));
    }
    // In one stretch, they make one piece of the index and not one each.
    added.iter().try_for_each(|(messages, chat)| index(db, chat, messages))
}

pub fn add_messages(
    db: &Connection,
    chat: &OwnedChat,
    messages: Vec<DraftMessage>,
    leaf: Option<String>,
    updated_at: i64,
) -> Result<()> {
    index(db, chat, &insert(db, chat, messages, leaf, updated_at)?)
}

/// With `revive`, a chat that was imported and then deleted counts as absent.
pub fn presence(db: &Connection, user_id: &str, origin: &str, revive: bool) -> Result<Presence> {
    let owned = |id: &str| match OwnedChat::check(db, user_id, id) {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    };
    // It was exported from this very account.
    if owned(origin)?.is_some() {
        return Ok(Presence::LeftAlone);
    }
    let Some(id) = Origin::Chat(user_id, origin).find(db)? else { return Ok(Presence::Absent) };
    let deleted = if revive { Presence::Absent } else { Presence::LeftAlone };
    Ok(owned(&id)?.map_or(deleted, Presence::Imported))
}

pub fn find(db: &Connection, chat: &OwnedChat, origin: &str) -> Result<Option<i64>> {
    tree::find_request(db, chat, &format!("{MESSAGE_PREFIX}{origin}"))
}

pub fn drop_known(
    db: &Connection,
    chat: &OwnedChat,
    messages: &mut Vec<DraftMessage>,
) -> Result<()> {
    for message in std::mem::take(messages) {
        if find(db, chat, &message.origin)?.is_none() {
            messages.push(message);
        }
    }
    Ok(())
}

pub fn create(
    db: &Connection,
    user_id: &str,
    origin: &str,
    mut heading: Heading,
) -> Result<OwnedChat> {
    // Another import may have brought it since this one looked.
    if let Presence::Imported(chat) = presence(db, user_id, origin, true)? {
        return Ok(chat);
    }
    let models = usage::models::open_to(db, &User::load(db, user_id)?)?;
    let named = &mut heading.options.model;
    let exact = models.iter().find(|model| model.id == *named);
    if let Some(model) = exact.or(models.iter().find(|model| model.name == *named)) {
        named.clone_from(&model.id);
    }
    let chat = adoption::create(db, user_id, &heading)?;
    if let Some(project) = &heading.options.project {
        Origin::Filing(user_id, origin).record(db, project)?;
    }
    Origin::Chat(user_id, origin).record(db, chat.id()).map(|()| chat)
}

fn insert(
    db: &Connection,
    chat: &OwnedChat,
    mut messages: Vec<DraftMessage>,
    leaf: Option<String>,
    updated_at: i64,
) -> Result<Vec<Message>> {
    drop_known(db, chat, &mut messages)?;
    let Chat { checkpoint, created_at: chat_created_at, .. } = Chat::load(db, chat)?;
    let (mut ids, mut added) = (HashMap::new(), Vec::new());
    for DraftMessage { origin, parent, call, role, status, parts, outcome, created_at, .. } in
        messages
    {
        let parent = match parent {
            Some(parent) => {
                ids.get(&parent).map_or_else(|| find(db, chat, &parent), |id| Ok(Some(*id)))?
            }
            None => None,
        };
        let created_at = if created_at > 0 { created_at } else { chat_created_at };
        let mut message = Message {
            id: 0,
            parent,
            call,
            siblings: Vec::new(),
            role,
            status,
            parts,
            checkpoint,
            outcome,
            created_at,
        };
        adoption::add(db, chat, &mut message, &format!("{MESSAGE_PREFIX}{origin}"))?;
        ids.insert(origin, message.id);
        added.push(message);
    }
    let leaf = leaf.map_or(Ok(None), |origin| find(db, chat, &origin))?;
    adoption::settle(db, chat, leaf, updated_at, MESSAGE_PREFIX).map(|()| added)
}

fn index(db: &Connection, chat: &OwnedChat, messages: &[Message]) -> Result<()> {
    messages.iter().try_for_each(|message| tree::index(db, chat, message))
}
