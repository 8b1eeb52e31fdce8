//! execd's checkpoints are the truth. This records each as a step, once and in order.

use std::collections::BTreeSet;

use bulkhead_proto::wire;
use rusqlite::Connection;

use super::history::{self, Label, NewStep, Step};
use super::{Workspace, erasure, folded};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::features::chats::{Changes, Chat, OwnedChat, Status, tree};

impl Workspace {
    /// Records a step that execd has just reported, and any before it that were missed.
    pub(super) async fn record(&self, label: Label, step: wire::Step) -> Result<Changes> {
        let (changes, chat) = (Changes::from(step), self.chat.clone());
        if changes.after == changes.before {
            return Ok(changes);
        }
        let step =
            NewStep { label, reply: self.reply(), changes: changes.clone(), created_at: now_ms() };
        let out_of_step = self.db.write(move |db| match Chat::load(db, &chat) {
            Ok(Chat { checkpoint, .. }) if checkpoint == step.changes.before => {
                history::record(db, &chat, &step).map(|()| false)
            }
            Ok(_) => Ok(true),
            // A write that raced the chat's deletion has made its workspace again.
            Err(Error::NotFound(_)) => erasure::doom(db, &chat).map(|()| false),
            Err(error) => Err(error),
        });
        if out_of_step.await? {
            self.reconcile().await?;
        }
        Ok(changes)
    }

    /// Records what a crash, a lost reply or the operator kept from the panel.
    pub async fn reconcile(&self) -> Result<()> {
        self.catch_up(false).await.map(drop)
    }

    /// The same, once whatever is changing the workspace has ended.
    pub async fn reconcile_when_settled(&self) -> Result<()> {
        self.catch_up(true).await.map(drop)
    }

    /// A page of steps older than the one named, newest first.
    pub async fn history(&self, before: Option<i64>) -> Result<Vec<Step>> {
        let (stored, chat) = (self.catch_up(false).await?, self.chat.clone());
        let is_stored = move |number| {
            let run = stored.get(stored.partition_point(|run| run.after < number));
            run.is_some_and(|run| run.before <= number)
        };
        self.db.read(move |db| history::list(db, &chat, before, is_stored)).await
    }

    /// Returns the checkpoints that execd has.
    async fn catch_up(&self, when_settled: bool) -> Result<Vec<wire::Span>> {
        loop {
            let chat = self.chat.clone();
            let after = self.db.read(move |db| Chat::load(db, &chat)).await?.checkpoint;
            let request = wire::HistoryRequest { target: Some(self.target()), after, when_settled };
            let wire::History { stored, steps, more } =
                self.execd.checkpoints().list_steps(request).await?.into_inner();
            let chat = self.chat.clone();
            if stored.last().is_some_and(|newest| newest.after < after) {
                // execd has lost the workspace, and its numbers have begun again.
                self.db.write(move |db| history::forget(db, &chat)).await?;
                continue;
            }
            if !steps.is_empty() {
                self.db.write(move |db| record_missed(db, &chat, steps)).await?;
            }
            if !more {
                return Ok(stored);
            }
        }
    }
}

fn record_missed(db: &Connection, chat: &OwnedChat, steps: Vec<wire::PastStep>) -> Result<()> {
    let mut replies = BTreeSet::new();
    for wire::PastStep { step, author, time_ms } in steps {
        let (mut changes, author) =
            (Changes::from(step.unwrap_or_default()), author.unwrap_or_default());
        let known = Chat::load(db, chat)?.checkpoint;
        if changes.after <= known {
            continue;
        }
        // execd may have evicted the checkpoint that the panel knew last.
        changes.before = known;
        let reply = i64::try_from(author.turn).ok().filter(|turn| *turn > 0);
        // After a restore from a backup, the files may be of a reply that the database never had.
        let reply = reply.filter(|reply| tree::load(db, chat, *reply).is_ok());
        let label: Label = serde_json::from_str(&author.label).unwrap_or_default();
        if let (Some(reply), Some(call)) = (reply, &label.call) {
            correct_result(db, chat, reply, call, &changes)?;
        }
        history::record(db, chat, &NewStep { label, reply, changes, created_at: time_ms })?;
        replies.extend(reply);
    }
    replies.into_iter().try_for_each(|reply| correct_outcome(db, chat, reply))
}

/// A reply that has ended turns out to have changed more than it says.
fn correct_outcome(db: &Connection, chat: &OwnedChat, reply: i64) -> Result<()> {
    let mut message = tree::load(db, chat, reply)?;
    if message.status == Status::Running {
        return Ok(());
    }
    let changes = folded::changes(db, chat, &history::of_reply(db, reply, None)?, false)?;
    message.checkpoint = message.checkpoint.max(changes.after);
    message.outcome.changes = Some(changes);
    tree::finish(db, chat, &message)
}

/// Gives a call that was answered with "outcome unknown" the changes that it made.
fn correct_result(
    db: &Connection,
    chat: &OwnedChat,
    reply: i64,
    call: &str,
    changes: &Changes,
) -> Result<()> {
    let messages = [vec![tree::load(db, chat, reply)?], tree::subagents_of(db, chat, reply)?];
    let has_call = messages.iter().flatten().find(|it| it.calls().any(|it| it.call == call));
    has_call.map_or(Ok(()), |message| {
        tree::update_call(db, message.id, call, |tool| {
            tool.result = tool.result.take().map(|result| result.with_step(Some(changes.clone())));
        })
    })
}
