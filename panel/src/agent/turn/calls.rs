//! Takes a round's tool calls through the gate and runs them: in order, but subagents side by side.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use rusqlite::Connection;
use tokio::sync::mpsc;

use super::agent::{Run, said_by};
use super::context;
use crate::agent::events::{Event, Recorder};
use crate::agent::gate::{self, Agent, Facts, Permit, Proposal, Verdict, approvals};
use crate::agent::tools::{self, Call, Host, Parsed, Progress};
use crate::base::clock::now_ms;
use crate::base::error::Result;
use crate::features::chats::comparison::running_model;
use crate::features::chats::{Chat, OwnedChat, ToolResult, ToolUse, tree};
use crate::features::providers::{self, Model};
use crate::features::workspaces::{Actor, Workspace, history};

/// Preparing a question can mean a search through much of the chat, for which other writes wait.
const CALLS_A_WRITE: usize = 4;
const SUBAGENT_TOOL: &str = "spawn_subagent";

struct OpenCall {
    call: ToolUse,
    /// The error is for the model.
    parsed: Result<Parsed, String>,
}

/// What the calls of one round share.
struct Round {
    model: Model,
    calls: usize,
}

impl Run {
    /// Returns early on a stop; ending the reply gives the remaining calls their results.
    pub(super) async fn answer_calls(&self) -> Result<()> {
        let (chat, message) = (self.room.chat.clone(), self.message);
        let read = self.core.db.read(move |db| {
            Ok((
                tree::open_calls(db, message)?,
                providers::find_model(db, &running_model(db, &chat)?)?,
            ))
        });
        let ((open, model), mut calls) = (read.await?, Vec::new());
        for some in open.chunks(CALLS_A_WRITE) {
            calls.extend(self.ask_ahead(some.to_vec()).await?);
        }
        let round = Round { model, calls: calls.len() };
        for group in
            calls.chunk_by(|a, b| a.call.tool == SUBAGENT_TOOL && b.call.tool == SUBAGENT_TOOL)
        {
            let answers = join_all(group.iter().map(|call| self.answer_call(call, &round))).await;
            answers.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    /// Puts every question of a round to the person before its first call runs.
    async fn ask_ahead(&self, open: Vec<ToolUse>) -> Result<Vec<OpenCall>> {
        let run = self.clone();
        let opened = self.room.commit(move |db, chat, events| {
            let (mut calls, facts) = (Vec::new(), Facts::load(db, chat, run.agent())?);
            for call in &open {
                // Only after a restart is an open call already started. It never runs again.
                if call.started && call.tool != SUBAGENT_TOOL {
                    let result = unknown_outcome(db, chat, call)?;
                    record_result(db, chat, events, run.agent(), run.message, call, result)?;
                    continue;
                }
                let arguments = tools::fitted(db, &facts, &call.tool, &call.arguments)?;
                let call = ToolUse { arguments, ..call.clone() };
                let parsed = tools::parse(&call.tool, &call.arguments);
                if let Ok(parsed) = &parsed
                    && let Some(approval) =
                        gate::ask_ahead(db, &run.proposal(&call), parsed.as_it_is())?
                {
                    events.record(Event::Approval(approval))?;
                }
                calls.push(OpenCall { call, parsed });
            }
            Ok(calls)
        });
        opened.await
    }

    async fn answer_call(&self, OpenCall { call, parsed }: &OpenCall, round: &Round) -> Result<()> {
        let mut answers = self.room.answers.subscribe();
        let result = loop {
            if self.stop.is_cancelled() {
                return Ok(());
            }
            let parsed = match parsed {
                Ok(parsed) => parsed,
                Err(problem) => break ToolResult::failure(problem),
            };
            match self.pass_gate(call, parsed).await? {
                Verdict::Allow(permit) => break self.run_tool(permit, call, round).await,
                Verdict::Deny(why) => {
                    let computer = self.core.computers.find(&self.room.chat);
                    break ToolResult::failure(tools::with_suspects(why, computer));
                }
                Verdict::Ask { approval, .. } => {
                    let left =
                        Duration::from_millis((approval.expires_at - now_ms()).max(1) as u64);
                    self.stop
                        .run_until_cancelled(tokio::time::timeout(left, answers.changed()))
                        .await;
                }
            }
        };
        let (agent, message, call) = (self.agent(), self.message, call.clone());
        self.room
            .commit(move |db, chat, events| {
                record_result(db, chat, events, agent, message, &call, result)
            })
            .await
    }

    /// A permit is issued in the transaction that marks its call as started.
    async fn pass_gate(&self, call: &ToolUse, parsed: &Parsed) -> Result<Verdict<Call>> {
        let workspace = self.workspace(call);
        let unresolved = parsed.looked_up(&workspace).await;
        let (proposal, message) = (self.proposal(call), self.message);
        let decided = self.room.commit(move |db, _, events| {
            let verdict = gate::decide(db, &proposal, unresolved)?;
            match &verdict {
                Verdict::Allow(_) => {
                    let started = Event::ToolStarted {
                        message,
                        call: proposal.call_id,
                        queue_position: None,
                        waiting_for: None,
                    };
                    events.record(said_by(proposal.agent, started))?;
                }
                Verdict::Ask { approval, new: true } => {
                    events.record(Event::Approval(*approval.clone()))?
                }
                Verdict::Ask { .. } | Verdict::Deny(_) => {}
            }
            Ok(verdict)
        });
        decided.await
    }

    async fn run_tool(
        &self,
        permit: Box<Permit<Call>>,
        call: &ToolUse,
        round: &Round,
    ) -> ToolResult {
        let (progress, mut reports) = mpsc::channel(8);
        let host = Host {
            core: &self.core,
            message: self.message,
            max_chars: context::result_chars(&round.model, round.calls),
            page_chars: context::result_chars(&round.model, 1),
            vision: round.model.vision,
            progress,
            stop: &self.stop,
            delegate: &|task| self.clone().delegate(call.call.clone(), task).boxed(),
        };
        let relay = async {
            while let Some(report) = reports.recv().await {
                let (message, call) = (self.message, call.call.clone());
                let _ = self
                    .stream(match report {
                        Progress::Queued(place) => {
                            let (queue_position, waiting_for) = place.unzip();
                            Event::ToolStarted { message, call, queue_position, waiting_for }
                        }
                        Progress::Output(text) => Event::ToolOutput { message, call, text },
                    })
                    .await;
            }
        };
        tokio::join!(tools::run(permit, host, self.workspace(call)), relay).0
    }

    fn workspace(&self, call: &ToolUse) -> Workspace {
        let model = Actor::Model { reply: self.turn, call: call.call.clone() };
        Workspace::new(&self.core.db, &self.core.execd, &self.room.chat, model)
    }

    fn proposal(&self, call: &ToolUse) -> Proposal {
        Proposal {
            chat: self.room.chat.clone(),
            agent: self.agent(),
            turn: self.turn,
            call_id: call.call.clone(),
            tool: call.tool.clone(),
            arguments: call.arguments.clone(),
        }
    }
}

pub fn record_result(
    db: &Connection,
    chat: &OwnedChat,
    events: &mut Recorder,
    agent: Agent,
    message: i64,
    call: &ToolUse,
    result: ToolResult,
) -> Result<()> {
    approvals::spend(db, chat, &call.call)?;
    if result.outcome_unknown {
        gate::note_unknown_outcome(db, &call.call)?;
    }
    let event =
        Event::ToolResult { message, call: call.call.clone(), tool: call.tool.clone(), result };
    events.record(said_by(agent, event))
}

/// For a call that began and whose result was never saved.
pub fn unknown_outcome(db: &Connection, chat: &OwnedChat, call: &ToolUse) -> Result<ToolResult> {
    let output = format!(
        "{}\n[The server was interrupted while this call ran, so its outcome is unknown. \
         Check what it did before repeating it.]",
        crate::base::text::clip(&call.live_output, 2000)
    );
    let result = ToolResult {
        outcome_unknown: true,
        step: Some(Chat::load(db, chat)?.checkpoint),
        ..ToolResult::failure(output.trim_start())
    };
    Ok(result.with_step(history::of_call(db, chat, &call.call)?))
}
