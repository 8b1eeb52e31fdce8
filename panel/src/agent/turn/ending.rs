//! Ends a reply: every call gets a result, the outcome is saved, and the chat moves on.

use std::time::Duration;

use rusqlite::Connection;
use tokio::time::{sleep, timeout};

use super::agent::{Run, said_by};
use super::calls::{record_result, unknown_outcome};
use super::{counts, start, title};
use crate::agent::events::{Event, Recorder};
use crate::agent::gate::Agent;
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::chats::{
    Changes, Chat, Message, Outcome, OwnedChat, Part, Status, ToolResult, queue, tree,
};
use crate::features::workspaces::{Actor, Workspace};

const SAVE_RETRY: Duration = Duration::from_secs(2);
const EXECD_PATIENCE: Duration = Duration::from_secs(2);
const EXECD_RETRY: Duration = Duration::from_millis(50);

impl Run {
    pub(super) async fn end(mut self, ending: Result<Status>) -> Result<Message> {
        let status = ending.unwrap_or_else(|error| {
            self.outcome.error = Some(error.to_string());
            Status::Failed
        });
        self.outcome.changes = self.total_changes().await.unwrap_or_default();
        let mut told = false;
        // The chat stays busy until its end is on disk; a full disk may take a while to clear.
        loop {
            match self.save_end(status).await {
                Err(error) if !matches!(error, Error::NotFound(_)) => {
                    if !std::mem::replace(&mut told, true) {
                        let part = Part::Retrying {
                            cause: error.to_string(),
                            wait_ms: SAVE_RETRY.as_millis() as u64,
                        };
                        self.stream(Event::Part { message: self.message, part }).await?;
                    }
                    sleep(SAVE_RETRY).await;
                }
                ended => return ended,
            }
        }
    }

    async fn save_end(&self, status: Status) -> Result<Message> {
        let (id, outcome) = (self.message, self.outcome.clone());
        let mut journal = self.room.journal.lock().await;
        let closed = journal.commit(move |db, chat, events| {
            let message = Message { outcome, ..tree::load(db, chat, id)? };
            let message = close(db, chat, events, message, status)?;
            Ok((message, !queue::list(db, chat)?.is_empty(), title::is_due(db, chat)?))
        });
        let (message, has_queue, title_due) = closed.await?;
        if self.agent() == Agent::Main {
            journal.turn = None;
            counts::count(status);
            tracing::info!(chat = self.room.chat.id(), reply = message.id, ?status, "turn ended");
            if title_due && status == Status::Completed {
                tokio::spawn(title::generate(self.core.clone(), self.room.clone(), message.id));
            }
            if has_queue {
                // If this fails the message stays queued, and goes after the next turn.
                let _ = start::next_queued(&self.core, &self.room, &mut journal).await;
            }
        }
        Ok(message)
    }

    /// What its calls changed, those whose results were lost included.
    async fn total_changes(&self) -> Result<Option<Changes>> {
        let (chat, id) = (self.room.chat.clone(), self.message);
        let message = self.core.db.read(move |db| tree::load(db, &chat, id)).await?;
        let workspace =
            Workspace::new(&self.core.db, &self.core.execd, &self.room.chat, Actor::Person);
        let started = || message.calls().filter(|call| call.started);
        if started().any(|call| call.result.is_none()) {
            // After a restart, execd may still be starting, or settling what was cut off.
            let _ = timeout(EXECD_PATIENCE, async {
                while workspace.reconcile_when_settled().await.is_err() {
                    sleep(EXECD_RETRY).await;
                }
            })
            .await;
        } else if started()
            .filter_map(|call| call.result.as_ref())
            .any(|it| !it.ok && it.step.is_none())
        {
            let _ = timeout(EXECD_PATIENCE, workspace.reconcile_when_settled()).await;
        }
        if started().next().is_some() {
            let _ = timeout(EXECD_PATIENCE, self.core.computers.settle(&self.room.chat)).await;
        }
        if self.agent() == Agent::Main && self.core.computers.find(&self.room.chat).is_some() {
            let _ = timeout(EXECD_PATIENCE, workspace.keep_newest()).await;
        }
        match self.agent() {
            _ if started().next().is_none() => Ok(None),
            Agent::Main => workspace.changes_of(id).await,
            Agent::Subagent => {
                let steps = started().filter_map(|call| call.result.as_ref()?.changes.as_ref());
                workspace.changes_in(steps.map(|step| step.before..step.after).collect()).await
            }
        }
    }
}

fn close(
    db: &Connection,
    chat: &OwnedChat,
    events: &mut Recorder,
    mut message: Message,
    status: Status,
) -> Result<Message> {
    let agent = if message.call.is_some() { Agent::Subagent } else { Agent::Main };
    for mut subagent in tree::subagents_of(db, chat, message.id)? {
        if subagent.status == Status::Running {
            subagent = close(db, chat, events, subagent, Status::Interrupted)?;
        }
        add_spending(&mut message.outcome, &subagent.outcome);
    }
    let costs = message.calls().filter_map(|call| call.result.as_ref()?.cost);
    if let Some(cost) = costs.reduce(|sum, cost| sum + cost) {
        message.outcome.stats.get_or_insert_default().spend(Default::default(), Some(cost), false);
    }
    for call in message.open_calls() {
        let result = match (call.started, status) {
            (true, _) => unknown_outcome(db, chat, call)?,
            (false, Status::Stopped) => {
                ToolResult::failure("[cancelled by the user before it ran]")
            }
            (false, _) => ToolResult::failure("[cancelled: the turn ended before this call ran]"),
        };
        record_result(db, chat, events, agent, message.id, call, result)?;
    }
    if status == Status::Stopped && User::find_active(db, chat.user_id())?.is_none() {
        message.outcome.error =
            Some("This reply was stopped when the account was deactivated.".into());
    }
    message.status = status;
    message.checkpoint = Chat::load(db, chat)?.checkpoint;
    tree::finish(db, chat, &message)?;
    let outcome = Box::new(message.outcome.clone());
    let done = Event::Done { message: message.id, status, checkpoint: message.checkpoint, outcome };
    events.record(said_by(agent, done))?;
    Ok(message)
}

fn add_spending(outcome: &mut Outcome, more: &Outcome) {
    if let Some(more) = more.stats {
        outcome.stats.get_or_insert_default().spend(more.usage, more.cost, more.estimated);
    }
}
