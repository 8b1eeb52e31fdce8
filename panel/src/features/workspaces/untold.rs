//! What has changed in a workspace that the model, on one branch, does not know of.

use std::time::Duration;

use rusqlite::Connection;

use super::Workspace;
use super::history::{self, Span};
use crate::base::error::Result;
use crate::features::chats::{Changes, Chat, EMPTY_CHECKPOINT, OwnedChat, Role, tree};

const EXECD_PATIENCE: Duration = Duration::from_secs(1);

pub struct Untold {
    pub changes: Changes,
    /// Some of it is not the person's doing, but another branch's or the operator's.
    pub by_others: bool,
}

impl Workspace {
    /// Returns false, without waiting for execd, for a chat that has never had a file or a tool.
    /// A chat goes on without execd, so it is no failure if that is down or slow.
    pub async fn reconcile_for_turn(&self) -> Result<bool> {
        let chat = self.chat.clone();
        let chat = self.db.read(move |db| Chat::load(db, &chat)).await?;
        let may_have_files = chat.checkpoint != EMPTY_CHECKPOINT || chat.read_private;
        if may_have_files {
            let _ = tokio::time::timeout(EXECD_PATIENCE, self.reconcile()).await;
        }
        Ok(may_have_files)
    }

    /// For a message that replaces another, or else one that follows the branch on show.
    pub async fn untold(&self, replaces: Option<i64>) -> Result<Option<Untold>> {
        if !self.reconcile_for_turn().await? {
            return Ok(None);
        }
        let chat = self.chat.clone();
        let found = self.db.read(move |db| {
            let leaf = Chat::load(db, &chat)?.leaf;
            let parent =
                replaces.map_or(Ok(leaf), |id| tree::load(db, &chat, id).map(|it| it.parent));
            let spans = untold_spans(db, &chat, parent?)?;
            Ok((!history::are_a_persons(db, &chat, &spans)?, spans))
        });
        let (by_others, spans) = found.await?;
        if spans.iter().all(Span::is_empty) {
            return Ok(None);
        }
        Ok(Some(Untold { changes: self.summarise(spans, true).await?, by_others }))
    }
}

/// Every step since the person's last message on this branch, but for those of the replies to it.
fn untold_spans(db: &Connection, chat: &OwnedChat, mut parent: Option<i64>) -> Result<Vec<Span>> {
    let (mut told, mut own) = (EMPTY_CHECKPOINT, Vec::new());
    while let Some(id) = parent {
        let message = tree::load(db, chat, id)?;
        if message.role == Role::User {
            told = message.checkpoint;
            break;
        }
        own.extend(history::of_reply(db, id, None)?);
        parent = message.parent;
    }
    own.sort_by_key(|span| span.start);
    let starts = std::iter::once(told).chain(own.iter().map(|span| span.end));
    let ends = own.iter().map(|span| span.start).chain([Chat::load(db, chat)?.checkpoint]);
    Ok(starts
        .zip(ends)
        .map(|(start, end)| start..end)
        .filter(|span| span.start <= span.end)
        .collect())
}
