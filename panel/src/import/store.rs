//! Adds what is new in a draft. Files go first, so a run that is cut short can simply be repeated.

use std::collections::HashMap;
use std::time::Instant;

use rusqlite::Connection;

use super::ImportReport;
use super::attachments::{Attacher, Uploads};
use super::draft::{Draft, DraftMessage};
use super::origins::Origin;
use crate::accounts::User;
use crate::chats::adoption::{self, Heading};
use crate::chats::{Chat, Message, OwnedChat, tree};
use crate::db::Db;
use crate::error::{Error, Result};
use crate::execd::Execd;
use crate::usage;
use crate::workspaces::{Actor, Workspace, history};

/// Starts the request id of every imported message.
const MESSAGE_PREFIX: &str = "import:";

pub struct Importer {
    pub db: Db,
    pub execd: Execd,
    pub dry_run: bool,
    /// Whether a chat that was imported and then deleted comes back.
    pub revive: bool,
    pub report: ImportReport,
}

enum Presence {
    Absent,
    Imported(OwnedChat),
    LeftAlone,
}

impl Importer {
    pub async fn add(
        &mut self,
        user_id: &str,
        mut draft: Draft,
        mut uploads: Option<Uploads<'_>>,
    ) -> Result<()> {
        let (user, revive) = (user_id.to_owned(), self.revive);
        let compared = self.db.read(move |db| {
            let presence = presence(db, &user, &draft.origin, revive)?;
            if let Presence::Imported(chat) = &presence {
                drop_known(db, chat, &mut draft.messages)?;
            }
            Ok((presence, draft))
        });
        let (presence, Draft { origin, heading, mut messages, leaf }) = compared.await?;
        let (title, updated_at) = (heading.title.clone(), heading.updated_at);
        let chat = match presence {
            Presence::Absent if self.dry_run => {
                self.report.chats += 1;
                None
            }
            Presence::Absent if messages.iter().all(|message| message.files.is_empty()) => {
                let (user, count) = (user_id.to_owned(), messages.len() as u64);
                self.write(move |db| {
                    insert(db, &create(db, &user, &origin, heading)?, messages, leaf, updated_at)
                })
                .await?;
                self.report.chats += 1;
                self.report.messages += count;
                return Ok(());
            }
            Presence::Absent => {
                let user = user_id.to_owned();
                let chat = self.write(move |db| create(db, &user, &origin, heading)).await?;
                self.report.chats += 1;
                Some(chat)
            }
            Presence::Imported(chat) if !messages.is_empty() => {
                self.report.chats_known += 1;
                Some(chat).filter(|_| !self.dry_run)
            }
            Presence::Imported(_) | Presence::LeftAlone => {
                self.report.chats_known += 1;
                return Ok(());
            }
        };

        let workspace =
            chat.as_ref().map(|chat| Workspace::new(&self.db, &self.execd, chat, Actor::Person));
        let mut attacher = Attacher::new(&self.db, workspace, &title, &mut self.report);
        for message in &mut messages {
            attacher.attach(message, &mut uploads).await?;
        }
        self.report.messages += messages.len() as u64;
        let Some(chat) = chat else { return Ok(()) };
        self.write(move |db| insert(db, &chat, messages, leaf, updated_at)).await
    }

    /// The running panel waits for the same lock, so it is left free for part of the time.
    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let began = Instant::now();
        let written = self.db.write(work).await;
        tokio::time::sleep(began.elapsed() / 2).await;
        written
    }

    pub fn skip(&mut self, chat: &str, cause: impl std::fmt::Display) {
        self.report.chats_failed += 1;
        self.report.note(chat, format_args!("left out. {cause}"));
    }
}

fn presence(db: &Connection, user_id: &str, origin: &str, revive: bool) -> Result<Presence> {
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

fn find(db: &Connection, chat: &OwnedChat, origin: &str) -> Result<Option<i64>> {
    tree::find_request(db, chat, &format!("{MESSAGE_PREFIX}{origin}"))
}

fn drop_known(db: &Connection, chat: &OwnedChat, messages: &mut Vec<DraftMessage>) -> Result<()> {
    for message in std::mem::take(messages) {
        if find(db, chat, &message.origin)?.is_none() {
            messages.push(message);
        }
    }
    Ok(())
}

fn create(db: &Connection, user_id: &str, origin: &str, mut heading: Heading) -> Result<OwnedChat> {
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
    Origin::Chat(user_id, origin).record(db, chat.id()).map(|()| chat)
}

fn insert(
    db: &Connection,
    chat: &OwnedChat,
    mut messages: Vec<DraftMessage>,
    leaf: Option<String>,
    updated_at: i64,
) -> Result<()> {
    drop_known(db, chat, &mut messages)?;
    let Chat { checkpoint, created_at: chat_created_at, leaf: earlier_leaf, .. } =
        Chat::load(db, chat)?;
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
    // In one stretch, they make one piece of the index and not one each.
    added.iter().try_for_each(|message| tree::index(db, chat, message))?;
    if earlier_leaf.is_none() {
        // The messages name their files, so the model needs no other word of them.
        history::take_untold(db, chat)?;
    }
    let leaf = leaf.map_or(Ok(None), |origin| find(db, chat, &origin))?;
    adoption::settle(db, chat, leaf, updated_at, MESSAGE_PREFIX)
}
