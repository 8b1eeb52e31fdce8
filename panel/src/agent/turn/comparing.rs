//! Asks another model for the last reply, and keeps one of the two.
//!
//! They share a workspace, so they take turns: it holds the changes of one of them at a time.

use serde_json::json;

use super::start::{self, Accepted};
use super::{Turns, agent, options};
use crate::agent::events::Event;
use crate::base::error::{Error, Result};
use crate::features::chats::comparison::Comparison;
use crate::features::chats::tree::{self, NewMessage};
use crate::features::chats::{Chat, Message, OwnedChat, Role, branches};
use crate::features::computers::Why;
use crate::features::usage;
use crate::features::workspaces::{Actor, Workspace, undone};

impl Turns {
    pub async fn compare(&self, chat: &OwnedChat, first: i64, model: String) -> Result<Accepted> {
        let workspace = Workspace::new(&self.core.db, &self.core.execd, chat, Actor::Person);
        workspace.reconcile_for_turn().await?;
        let room = self.room(chat).await?;
        let mut journal = room.journal.lock().await;
        let (owned, chosen) = (chat.clone(), model.clone());
        let checked = self.core.db.read(move |db| {
            let reply = start::load_idle(db, &owned, first, Role::Assistant)?;
            if Chat::load(db, &owned)?.leaf != Some(first) {
                return Err(Error::Conflict(
                    "Only the last reply on show can be compared. Reload the chat.".into(),
                ));
            }
            let before = reply.parent.map(|id| tree::load(db, &owned, id)).transpose()?;
            if before.is_some_and(|it| it.role == Role::Assistant) {
                return Err(Error::Conflict(
                    "A reply that was continued cannot be compared. Edit your message and choose another model.".into(),
                ));
            }
            usage::models::check_choice(db, owned.user_id(), &chosen).map(|()| reply.parent)
        });
        let parent = checked.await?;
        let set_aside = self.set_aside(&workspace, first).await;
        if set_aside.is_err() {
            // It may have come after the reply was taken back, which the tabs must then show.
            journal.commit(|_, _, events| events.record(Event::Changed)).await?;
        }
        let set_aside = set_aside?;
        let reply = journal.commit(move |db, chat, events| {
            let reply = start::add(db, chat, events, NewMessage::reply_to(parent))?;
            Comparison { first, second: reply.id, model, set_aside }.begin(db, chat)?;
            events.record(Event::Changed).map(|()| reply)
        });
        let reply = reply.await?;
        let message = Some(reply.id);
        agent::start(&self.core, &room, &mut journal, reply);
        Ok(Accepted { message })
    }

    /// Shows that reply's branch, with its files. After the second, its model is the chat's.
    pub async fn keep(&self, chat: &OwnedChat, kept: i64) -> Result<()> {
        let room = self.room(chat).await?;
        let mut journal = room.journal.lock().await;
        let owned = chat.clone();
        let open = self.core.db.read(move |db| {
            start::load_idle(db, &owned, kept, Role::Assistant)?;
            Comparison::open(db, &owned)
        });
        let open = open.await?.filter(|it| [it.first, it.second].contains(&kept));
        let comparison = open.ok_or_else(|| {
            Error::Conflict("That reply is not being compared any more. Reload the chat.".into())
        })?;
        let swapped = self.bring_files_of(chat, &comparison, kept).await;
        let is_kept = swapped.is_ok();
        let stored = journal.commit(move |db, chat, events| {
            if is_kept {
                Comparison::end(db, chat)?;
                branches::show(db, chat, kept)?;
                let Comparison { second, model, .. } = comparison;
                if kept == second && usage::models::check_choice(db, chat.user_id(), &model).is_ok()
                {
                    options::edit_chat(db, chat, &json!({ "model": model }))?;
                }
            }
            // Also after a failure, which may have come between two steps.
            events.record(Event::Changed)
        });
        stored.await.and(swapped)
    }

    async fn bring_files_of(&self, chat: &OwnedChat, both: &Comparison, kept: i64) -> Result<()> {
        let workspace = Workspace::new(&self.core.db, &self.core.execd, chat, Actor::Person);
        let second_set_aside =
            kept == both.first && self.set_aside(&workspace, both.second).await?;
        let (_, is_undone) = self.reply_and_undone(chat, kept).await?;
        if is_undone
            && (kept == both.second || both.set_aside)
            && let Err(refusal) = workspace.revert_reply(kept, true).await
        {
            if second_set_aside {
                workspace.revert_reply(both.second, true).await?;
            }
            return Err(refusal);
        }
        Ok(())
    }

    /// Takes back a reply's changes, and ends the computer that has its processes and variables.
    /// Returns whether it had changes.
    async fn set_aside(&self, workspace: &Workspace, reply: i64) -> Result<bool> {
        let chat = workspace.chat();
        // First, since it may be refused.
        let mut had_changes = self.take_back(workspace, reply).await?;
        let (work, _) = self.reply_and_undone(chat, reply).await?;
        let mut results = work.iter().flat_map(Message::calls).flat_map(|call| &call.result);
        let has_run = results.any(|it| it.command.is_some() || it.process.is_some());
        if let Some(computer) = self.core.computers.find(chat).filter(|_| has_run) {
            computer.end(Why::Compared).await;
            workspace.reconcile_when_settled().await?;
            had_changes |= self.take_back(workspace, reply).await?;
        }
        Ok(had_changes)
    }

    async fn take_back(&self, workspace: &Workspace, reply: i64) -> Result<bool> {
        self.core.computers.settle(workspace.chat()).await;
        let (work, is_undone) = self.reply_and_undone(workspace.chat(), reply).await?;
        let changed = |message: &Message| message.outcome.changes.iter().any(|it| it.total > 0);
        let has_changes = !is_undone && work.iter().any(changed);
        if has_changes {
            workspace.revert_reply(reply, false).await?;
        }
        Ok(has_changes)
    }

    /// The reply with its subagents' work, and whether its changes are taken back.
    async fn reply_and_undone(&self, chat: &OwnedChat, reply: i64) -> Result<(Vec<Message>, bool)> {
        let chat = chat.clone();
        let read = self.core.db.read(move |db| {
            let mut work = tree::subagents_of(db, &chat, reply)?;
            work.push(tree::load(db, &chat, reply)?);
            Ok((work, undone::replies(db, &chat)?.contains(&reply)))
        });
        read.await
    }
}
