//! The one agent loop: call the model, answer its tool calls, repeat. Subagents run it too.
//!
//! All that it needs is in the database, which is why it can go on after a restart.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::recovery;
use crate::agent::events::{Event, Journal, Room};
use crate::agent::gate::Agent;
use crate::base::error::{Error, Result};
use crate::base::{acting, random};
use crate::exec::impatient_after;
use crate::features::chats::tree::{self, NewMessage};
use crate::features::chats::{Message, Outcome, Status};
use crate::features::core::Core;
use crate::features::providers::{Completion, Finish, RawCall};

const MAX_ROUNDS: usize = 50;

/// One reply being written.
#[derive(Clone)]
pub struct Run {
    pub core: Arc<Core>,
    pub room: Arc<Room>,
    pub stop: CancellationToken,
    pub message: i64,
    /// The main reply's id.
    pub turn: i64,
    /// What a subagent was asked to do.
    pub task: Option<String>,
    pub outcome: Outcome,
}

/// Runs the turn of a reply that has just been stored.
pub fn start(core: &Arc<Core>, room: &Arc<Room>, journal: &mut Journal, reply: Message) {
    let run = Run::claim(core, room, journal, reply).fresh().in_current_span();
    tokio::spawn(acting::for_user(room.chat.user_id(), run));
}

impl Run {
    /// Marks the chat as busy until this run has ended.
    pub fn claim(
        core: &Arc<Core>,
        room: &Arc<Room>,
        journal: &mut Journal,
        reply: Message,
    ) -> Self {
        Self {
            core: core.clone(),
            room: room.clone(),
            stop: journal.turn.insert(room.closed.child_token()).clone(),
            message: reply.id,
            turn: reply.id,
            task: None,
            outcome: reply.outcome,
        }
    }

    pub fn agent(&self) -> Agent {
        if self.task.is_some() { Agent::Subagent } else { Agent::Main }
    }

    /// Boxed because a run starts others: its subagents, and the next queued turn.
    fn fresh(mut self) -> BoxFuture<'static, Result<Message>> {
        impatient_after(self.stop.clone(), async move {
            let ending = self.rounds(0).await;
            self.end(ending).await
        })
        .boxed()
    }

    /// Goes on from a stored reply if it was waiting for a person; otherwise ends it.
    pub fn resumed(mut self) -> BoxFuture<'static, Result<Message>> {
        impatient_after(self.stop.clone(), async move {
            let ending = self.resume().await;
            self.end(ending).await
        })
        .boxed()
    }

    async fn resume(&mut self) -> Result<Status> {
        let (chat, message) = (self.room.chat.clone(), self.message);
        let state = self.core.db.read(move |db| {
            Ok((recovery::awaits_a_person(db, &chat, message)?, tree::rounds(db, message)?.len()))
        });
        let (true, rounds) = state.await? else { return Ok(Status::Interrupted) };
        self.answer_calls().await?;
        self.rounds(rounds).await
    }

    async fn rounds(&mut self, done: usize) -> Result<Status> {
        if done == 0 && self.agent() == Agent::Main {
            self.transcribe_attachments().await?;
        }
        for _ in done..MAX_ROUNDS {
            let Some(completion) = self.call_model().await? else { return Ok(Status::Stopped) };
            let (finish, has_calls) = (completion.finish, !completion.calls.is_empty());
            self.record_round(completion).await?;
            match finish {
                Finish::Done if has_calls => self.answer_calls().await?,
                Finish::Done => return Ok(Status::Completed),
                Finish::Length => return Ok(Status::Length),
                Finish::Filtered => {
                    return Err(Error::Upstream(
                        "The provider's content filter stopped this reply. Rephrase, or try another model.".into(),
                    ));
                }
            }
        }
        Ok(if self.stop.is_cancelled() { Status::Stopped } else { Status::RoundLimit })
    }

    async fn record_round(&self, completion: Completion) -> Result<()> {
        let (message, agent, outcome) = (self.message, self.agent(), self.outcome.clone());
        let recorded = self.room.commit(move |db, _, events| {
            for RawCall { tool, arguments } in completion.calls {
                let (call, arguments) = (random::id(), parse_arguments(arguments));
                events
                    .record(said_by(agent, Event::ToolCall { message, call, tool, arguments }))?;
            }
            tree::end_round(db, message, completion.replay.as_ref(), &outcome)
        });
        recorded.await
    }

    /// Runs a subagent for `call`, or picks up the one that the call started before a restart.
    pub async fn delegate(self, call: String, task: String) -> Result<Message> {
        let parent = self.message;
        let found = self.room.commit(move |db, chat, events| {
            let mut earlier = tree::subagents_of(db, chat, parent)?.into_iter();
            if let Some(message) = earlier.find(|message| message.call.as_ref() == Some(&call)) {
                return Ok((message, false));
            }
            let new = NewMessage { call: Some(&call), ..NewMessage::reply_to(Some(parent)) };
            let message = tree::append(db, chat, new)?;
            events.record(said_by(
                Agent::Subagent,
                Event::Message { message: Box::new(message.clone()) },
            ))?;
            Ok((message, true))
        });
        let (message, is_new) = found.await?;
        if message.status != Status::Running {
            return Ok(message);
        }
        let run = Self { message: message.id, task: Some(task), outcome: message.outcome, ..self };
        if is_new { run.fresh().await } else { run.resumed().await }
    }

    pub async fn stream(&self, event: Event) -> Result<()> {
        self.room.stream(said_by(self.agent(), event)).await
    }
}

pub fn said_by(agent: Agent, event: Event) -> Event {
    match agent {
        Agent::Main => event,
        Agent::Subagent => Event::Subagent { event: Box::new(event) },
    }
}

/// Text that is not JSON is kept as a string: the gate refuses it, and the person can see it.
fn parse_arguments(text: String) -> Value {
    if text.trim().is_empty() {
        return Value::Object(Map::new());
    }
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}
