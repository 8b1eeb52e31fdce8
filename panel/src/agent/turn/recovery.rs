//! After a restart: a turn that was waiting for a person goes on waiting; any other is ended.

use rusqlite::Connection;

use super::agent::Run;
use super::{Turns, start};
use crate::agent::gate::approvals;
use crate::base::error::Result;
use crate::features::chats::{self, Chat, Message, OwnedChat, tree};

/// Readers may have seen events that never reached the disk. Skipping far ahead keeps those
/// numbers from being used again, and the gap tells such readers to start afresh.
const SKIPPED_EVENTS: u64 = 1_000_000;

impl Turns {
    /// Call before serving any request.
    pub async fn recover(&self) -> Result<()> {
        let unfinished = self.core.db.write(|db| {
            approvals::spend_those_of_sandboxes(db)?;
            let prepare = |chat| Ok((prepare(db, &chat)?, chat));
            chats::unfinished(db)?.into_iter().map(prepare).collect::<Result<Vec<_>>>()
        });
        let mut endings = Vec::new();
        for (cut_off, chat) in unfinished.await? {
            let room = self.room(&chat).await?;
            let mut journal = room.journal.lock().await;
            match cut_off {
                Some((reply, waiting)) => {
                    let turn =
                        tokio::spawn(Run::claim(&self.core, &room, &mut journal, reply).resumed());
                    endings.extend((!waiting).then_some(turn));
                }
                None => start::next_queued(&self.core, &room, &mut journal).await?,
            }
        }
        // So that the first request already sees them ended. Bounded, as ending may ask execd.
        let _ = tokio::time::timeout(
            std::time::Duration::from_secs(2),
            futures_util::future::join_all(endings),
        )
        .await;
        Ok(())
    }
}

/// Returns the reply that was being written, and whether it awaits a person.
fn prepare(db: &Connection, chat: &OwnedChat) -> Result<Option<(Message, bool)>> {
    let Some(reply) = tree::running(db, chat)?.into_iter().next() else { return Ok(None) };
    let waiting = awaits_a_person(db, chat, reply.id)?;
    if !waiting || reply.open_calls().any(|call| call.started) {
        chats::set_last_event(db, chat, Chat::load(db, chat)?.last_event + SKIPPED_EVENTS)?;
    }
    Ok(Some((reply, waiting)))
}

/// Whether a call of this message, or of its subagents, was put to a person and has not started.
pub fn awaits_a_person(db: &Connection, chat: &OwnedChat, message: i64) -> Result<bool> {
    let asked = approvals::unspent(db, chat)?;
    let mut messages = tree::subagents_of(db, chat, message)?;
    messages.push(tree::load(db, chat, message)?);
    let mut open = messages.iter().flat_map(Message::open_calls);
    Ok(open.any(|call| asked.iter().any(|approval| approval.call == call.call)))
}
