//! Turns. They belong to the server: a connection only starts them and watches.

mod agent;
mod attachments;
mod calls;
mod compaction;
mod comparing;
mod context;
pub mod counts;
mod ending;
mod history;
mod model;
pub mod options;
mod pdfs;
mod prompt;
mod questions;
mod recordings;
mod recovery;
mod start;
mod title;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use futures_util::Stream;
use rusqlite::Connection;
pub use start::{Accepted, Outgoing};
use tokio::sync::OnceCell;

use crate::agent::events::{self, Event, Room};
use crate::agent::gate;
use crate::agent::gate::approvals::Decision;
use crate::base::error::{Error, Result};
use crate::features::chats::{self, Chat, OwnedChat, branches, queue};
use crate::features::core::Core;
use crate::features::workspaces::erasure;

/// Its methods that change a chat must be polled to their end.
#[derive(Clone)]
pub struct Turns {
    core: Arc<Core>,
    rooms: Arc<parking_lot::Mutex<HashMap<String, Slot>>>,
}

/// An open room, or one that is being opened.
#[derive(Default)]
struct Slot(Arc<OnceCell<Weak<Room>>>);

impl Turns {
    pub fn new(core: Arc<Core>) -> Self {
        Self { core, rooms: Arc::default() }
    }

    pub async fn follow(
        &self,
        chat: &OwnedChat,
        seen: Option<u64>,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        Ok(self.room(chat).await?.follow(seen))
    }

    /// Does nothing if no turn is running.
    pub async fn stop(&self, chat: &OwnedChat) -> Result<()> {
        if let Some(turn) = &self.room(chat).await?.journal.lock().await.turn {
            turn.cancel();
        }
        Ok(())
    }

    /// Stops a deactivated user's turns, and with them their commands and approvals.
    pub async fn stop_all(&self, user_id: &str) {
        for room in self.open_rooms().iter().filter(|room| room.chat.user_id() == user_id) {
            if let Some(turn) = &room.journal.lock().await.turn {
                turn.cancel();
            }
        }
    }

    pub async fn answer(
        &self,
        chat: &OwnedChat,
        id: String,
        decision: Decision,
        note: String,
    ) -> Result<()> {
        let room = self.room(chat).await?;
        room.commit(move |db, chat, events| {
            let settled = gate::answer(db, chat, &id, decision, &note)?;
            for id in [id].into_iter().chain(settled) {
                events.record(Event::ApprovalAnswered { id, decision })?;
            }
            let grants = matches!(decision, Decision::Chat | Decision::ChatAny);
            if grants { events.record(Event::Changed) } else { Ok(()) }
        })
        .await?;
        room.answers.send_replace(());
        Ok(())
    }

    /// Makes a change and tells every tab of it, in one transaction. It may be dropped midway.
    pub async fn change(
        &self,
        chat: &OwnedChat,
        work: impl FnOnce(&Connection, &OwnedChat) -> Result<Event> + Send + 'static,
    ) -> Result<()> {
        self.room(chat).await?.commit_apart(|db, chat, events| events.record(work(db, chat)?)).await
    }

    pub async fn show_branch(&self, chat: &OwnedChat, message: i64) -> Result<()> {
        self.change(chat, move |db, chat| {
            start::check_idle(db, chat)?;
            branches::show(db, chat, message).map(|()| Event::Changed)
        })
        .await
    }

    /// Refuses while a reply is being written.
    pub async fn require_idle(&self, chat: &OwnedChat) -> Result<()> {
        let chat = chat.clone();
        self.core.db.read(move |db| start::check_idle(db, &chat)).await
    }

    pub async fn unqueue(&self, chat: &OwnedChat, id: i64) -> Result<()> {
        self.change(chat, move |db, chat| {
            queue::remove(db, chat, id)?;
            Ok(Event::Queue { items: queue::list(db, chat)? })
        })
        .await
    }

    /// Stops its turn, and erases its rows and its workspace.
    pub async fn delete(&self, chat: &OwnedChat) -> Result<()> {
        self.delete_if(chat, |_, _| Ok(true)).await.map(drop)
    }

    /// `is_due` is asked in the transaction that deletes it. Returns its answer.
    pub async fn delete_if(
        &self,
        chat: &OwnedChat,
        is_due: fn(&Connection, &OwnedChat) -> Result<bool>,
    ) -> Result<bool> {
        let (room, db) = (self.room(chat).await?, &self.core.db);
        let doomed = chat.clone();
        let was_temporary = db.write(move |db| {
            if !is_due(db, &doomed)? {
                return Ok(None);
            }
            let temporary = Chat::load(db, &doomed)?.temporary;
            chats::delete(db, &doomed)?;
            erasure::doom(db, &doomed).map(|()| Some(temporary))
        });
        let Some(was_temporary) = was_temporary.await? else { return Ok(false) };
        room.closed.cancel();
        chats::finish_deletions(db, Some(chat.user_id().into())).await?;
        erasure::erase(db, &self.core.execd, chat.id().into(), chat.user_id().into()).await?;
        if was_temporary { db.scrub().await.map(|()| true) } else { Ok(true) }
    }

    /// Erases what has outlived its use. Call it every minute or so.
    pub async fn tidy(&self) -> Result<()> {
        self.rooms.lock().retain(|_, slot| !slot.is_vacated());
        let db = &self.core.db;
        for chat in db.read(chats::expired_temporary).await? {
            self.delete(&chat).await?;
        }
        chats::finish_deletions(db, None).await?;
        db.write_in_pieces(events::prune).await
    }

    /// Saves all streamed text. The next start deals with the turns that were cut off.
    pub async fn flush(&self) {
        futures_util::future::join_all(self.open_rooms().iter().map(Room::flush)).await;
    }

    fn open_rooms(&self) -> Vec<Arc<Room>> {
        self.rooms.lock().values().filter_map(|slot| slot.0.get()?.upgrade()).collect()
    }

    /// There is never more than one room for a chat, since it numbers the events.
    async fn room(&self, chat: &OwnedChat) -> Result<Arc<Room>> {
        loop {
            let cell = {
                let mut rooms = self.rooms.lock();
                let slot = rooms.entry(chat.id().to_owned()).or_default();
                if slot.is_vacated() {
                    *slot = Slot::default();
                }
                slot.0.clone()
            };
            let mut opened = None;
            let open = async || {
                let (db, owned) = (&self.core.db, chat.clone());
                let last_event = db.read(move |db| Chat::load(db, &owned)).await?.last_event;
                let room = opened.insert(Arc::new(Room::new(chat.clone(), db.clone(), last_event)));
                Ok::<_, Error>(Arc::downgrade(room))
            };
            if let Some(room) = cell.get_or_try_init(open).await?.upgrade() {
                return Ok(room);
            }
        }
    }
}

impl Slot {
    fn is_vacated(&self) -> bool {
        self.0.get().map_or(Arc::strong_count(&self.0) == 1, |room| room.strong_count() == 0)
    }
}
