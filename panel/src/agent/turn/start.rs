//! The ways a turn begins: send, edit, regenerate, continue, or the next queued message.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{Turns, agent, attachments, title};
use crate::agent::events::{Event, Journal, Recorder, Room};
use crate::agent::gate::rules::{self, Said};
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::shares::Shares;
use crate::features::chats::tree::{self, NewMessage};
use crate::features::chats::{
    self, Chat, FileChange, Message, OwnedChat, Part, Role, queue, text_of,
};
use crate::features::core::Core;
use crate::features::workspaces::{Actor, Untold, Workspace};

const MAX_TEXT_CHARS: usize = 1_000_000;
const LONG_TEXT_BYTES: usize = 64 * 1024;
const MAX_ATTACHMENTS: usize = 50;
const MAX_REQUEST_ID_CHARS: usize = 128;
const MAX_TOLD_CHANGES: usize = 20;
const SETTLE_PATIENCE: Duration = Duration::from_secs(2);

/// A message is stored in one write, so long ones reach the writer one at a time.
static LONG_TEXTS: LazyLock<Shares> = LazyLock::new(|| Shares::new(4, 1));

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Outgoing {
    pub text: String,
    /// Paths of files already in the chat's workspace.
    #[serde(default)]
    pub attachments: Vec<String>,
    /// What a previewed page reported. Unlike `text`, it vouches for no address that it holds.
    pub page_errors: Option<chats::PageErrors>,
    /// Sending again with the same id makes no second message.
    pub request_id: Option<String>,
    /// Makes this a new version of an earlier message of yours, on a branch of its own.
    pub replaces: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct Accepted {
    /// `null` while it is queued behind a running turn.
    pub message: Option<i64>,
}

impl Turns {
    pub async fn send(&self, chat: &OwnedChat, outgoing: Outgoing) -> Result<Accepted> {
        outgoing.check()?;
        let attachments =
            attachments::read(&self.core, chat, &outgoing.attachments, outgoing.replaces).await?;
        let (said, _share) = if outgoing.text.len() > LONG_TEXT_BYTES {
            let (share, text) = (LONG_TEXTS.take(chat.user_id()).await?, outgoing.text.clone());
            (cpu::run(move || Said::in_message(&text)).await?, Some(share))
        } else {
            (Said::in_message(&outgoing.text), None)
        };
        let room = self.room(chat).await?;
        let mut journal = room.journal.lock().await;
        let busy = journal.turn.is_some();
        let untold = if busy { None } else { untold(&self.core, chat, outgoing.replaces).await };
        let stored = journal.commit(move |db, chat, events| {
            let Outgoing { text, page_errors, request_id, replaces, .. } = outgoing;
            let request_id = request_id.as_deref();
            if let Some(sent) =
                request_id.map_or(Ok(None), |id| tree::find_request(db, chat, id))?
            {
                return Ok((Some(sent), None));
            }
            let mut parts = vec![Part::Text { text }];
            parts.extend(attachments.parts);
            parts.extend(page_errors.map(Part::PageErrors));
            let parent = match replaces {
                Some(id) => load_idle(db, chat, id, Role::User)?.parent,
                None if busy => {
                    queue::push(db, chat, request_id, &parts)?;
                    events.record(Event::Queue { items: queue::list(db, chat)? })?;
                    return Ok((None, None));
                }
                None => Chat::load(db, chat)?.leaf,
            };
            parts.extend(tell(untold, &parts, attachments.gone));
            rules::note_message(db, chat, said)?;
            let reply = ask(db, chat, events, parent, request_id, parts)?;
            Ok((reply.parent, Some(reply)))
        });
        let (message, reply) = stored.await?;
        if let Some(reply) = reply {
            agent::start(&self.core, &room, &mut journal, reply);
        }
        Ok(Accepted { message })
    }

    /// For a message that was put in the queue of an idle chat.
    pub async fn start_queued(&self, chat: &OwnedChat) -> Result<()> {
        let room = self.room(chat).await?;
        let mut journal = room.journal.lock().await;
        if journal.turn.is_some() {
            return Ok(());
        }
        next_queued(&self.core, &room, &mut journal).await
    }

    /// Another reply to the same message, on a branch of its own.
    pub async fn regenerate(&self, chat: &OwnedChat, reply: i64) -> Result<Accepted> {
        self.reply_again(chat, reply, |reply| reply.parent).await
    }

    /// A further reply that goes on where this one stopped.
    pub async fn continue_reply(&self, chat: &OwnedChat, reply: i64) -> Result<Accepted> {
        self.reply_again(chat, reply, |reply| Some(reply.id)).await
    }

    async fn reply_again(
        &self,
        chat: &OwnedChat,
        id: i64,
        parent_for: fn(&Message) -> Option<i64>,
    ) -> Result<Accepted> {
        let workspace = Workspace::new(&self.core.db, &self.core.execd, chat, Actor::Person);
        workspace.reconcile_for_turn().await?;
        let room = self.room(chat).await?;
        let mut journal = room.journal.lock().await;
        let reply = journal.commit(move |db, chat, events| {
            let earlier = load_idle(db, chat, id, Role::Assistant)?;
            add(db, chat, events, NewMessage::reply_to(parent_for(&earlier)))
        });
        let reply = reply.await?;
        let message = Some(reply.id);
        agent::start(&self.core, &room, &mut journal, reply);
        Ok(Accepted { message })
    }
}

impl Outgoing {
    fn check(&self) -> Result<()> {
        if self.text.trim().is_empty() && self.attachments.is_empty() {
            return Err(Error::invalid("The message is empty. Write something or attach a file."));
        }
        if self.attachments.len() > MAX_ATTACHMENTS {
            return Err(Error::Invalid(format!(
                "A message can have {MAX_ATTACHMENTS} attachments. Upload the rest to the workspace."
            )));
        }
        self.page_errors.iter().try_for_each(chats::PageErrors::check)?;
        check_length(
            "request id",
            self.request_id.as_deref().unwrap_or_default(),
            MAX_REQUEST_ID_CHARS,
        )?;
        check_length("message", &self.text, MAX_TEXT_CHARS)
    }
}

/// Call when no turn is running.
pub(super) async fn next_queued(
    core: &Arc<Core>,
    room: &Arc<Room>,
    journal: &mut Journal,
) -> Result<()> {
    // The queue changes only under the journal's lock.
    let chat = room.chat.clone();
    let mut items = core.db.read(move |db| queue::list(db, &chat)).await?;
    if items.is_empty() {
        return Ok(());
    }
    let (mut next, untold) = (items.remove(0), untold(core, &room.chat, None).await);
    let text = text_of(&next.parts);
    let said = cpu::run(move || Said::in_message(&text)).await?;
    let reply = journal.commit(move |db, chat, events| {
        next.parts.extend(tell(untold, &next.parts, Vec::new()));
        queue::remove(db, chat, next.id)?;
        events.record(Event::Queue { items })?;
        rules::note_message(db, chat, said)?;
        let leaf = Chat::load(db, chat)?.leaf;
        ask(db, chat, events, leaf, next.request_id.as_deref(), next.parts)
    });
    let reply = reply.await?;
    agent::start(core, room, journal, reply);
    Ok(())
}

pub(super) fn check_idle(db: &Connection, chat: &OwnedChat) -> Result<()> {
    if tree::has_running(db, chat)? {
        return Err(Error::Conflict(
            "A reply is still being written. Wait for it or stop it first.".into(),
        ));
    }
    Ok(())
}

pub(super) fn load_idle(db: &Connection, chat: &OwnedChat, id: i64, role: Role) -> Result<Message> {
    let message = tree::load(db, chat, id)?;
    if message.role != role || message.call.is_some() || message.is_anothers() {
        return Err(Error::invalid(match role {
            Role::User => "Only your own messages can be edited.",
            Role::Assistant => "Only the model's replies can be regenerated or continued.",
        }));
    }
    check_idle(db, chat).map(|()| message)
}

/// Adds the person's message and the reply that is about to be written. Returns the reply.
fn ask(
    db: &Connection,
    chat: &OwnedChat,
    events: &mut Recorder,
    parent: Option<i64>,
    request_id: Option<&str>,
    parts: Vec<Part>,
) -> Result<Message> {
    if parts.iter().any(|part| !matches!(part, Part::Text { .. })) {
        chats::mark_read_private(db, chat)?;
    }
    if Chat::load(db, chat)?.title.is_empty() {
        let title = title::provisional(&text_of(&parts), &parts);
        chats::set_title(db, chat, &title, false)?;
        events.record(Event::Title { title })?;
    }
    let question = add(
        db,
        chat,
        events,
        NewMessage { parent, call: None, request_id, role: Role::User, parts },
    )?;
    add(db, chat, events, NewMessage::reply_to(Some(question.id)))
}

pub(super) fn add(
    db: &Connection,
    chat: &OwnedChat,
    events: &mut Recorder,
    new: NewMessage,
) -> Result<Message> {
    chats::adoption::check_arrived(db, chat)?;
    let message = tree::append(db, chat, new)?;
    events.record(Event::Message { message: Box::new(message.clone()) })?;
    Ok(message)
}

async fn untold(core: &Core, chat: &OwnedChat, replaces: Option<i64>) -> Option<Untold> {
    let workspace = Workspace::new(&core.db, &core.execd, chat, Actor::Person);
    if let Some(computer) = core.computers.find(chat) {
        computer.note_use();
        let _ = timeout(SETTLE_PATIENCE, core.computers.settle(chat)).await;
        let _ = timeout(SETTLE_PATIENCE, workspace.keep_newest()).await;
    }
    workspace.untold(replaces).await.ok()?
}

/// What the model has not heard of: changes other than the attachments, and attachments that are gone.
fn tell(untold: Option<Untold>, parts: &[Part], gone: Vec<FileChange>) -> Option<Part> {
    let (mut files, total, by_others) = untold.map_or_else(Default::default, |untold| {
        (untold.changes.files, untold.changes.total, untold.by_others)
    });
    let unlisted = total - files.len() as u32;
    let is_attached = |file: &str| {
        parts.iter().any(|part| matches!(part, Part::Attachment { path, .. } if path == file))
    };
    files.retain(|file| !is_attached(&file.path));
    files.splice(..0, gone);
    let total = files.len() as u32 + unlisted;
    files.truncate(MAX_TOLD_CHANGES);
    (total > 0).then_some(Part::FilesChanged { files, total, by_others })
}
