//! What happens in a chat, in order. Clients fold these onto `GET /chats/{id}`.

use bytes::Bytes;
use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::agent::gate::approvals::{Approval, Decision};
use crate::base::error::Result;
use crate::exec::WaitingFor;
use crate::features::chats::queue::QueuedMessage;
use crate::features::chats::{Message, Outcome, OwnedChat, Part, Status, ToolResult};
use crate::features::workspaces::undone;

/// The SSE event's name is `type`, and its id is the event's number in the chat.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A new message, which now ends the branch on show: what followed its parent is replaced.
    Message {
        message: Box<Message>,
    },
    /// Extends the message's last part if that is text too; otherwise starts a part.
    Text {
        message: i64,
        text: String,
    },
    /// As `text`.
    Reasoning {
        message: i64,
        text: String,
    },
    /// The message's last part, if it is text, has turned out to be reasoning.
    TextWasReasoning {
        message: i64,
    },
    /// Appends a notice, a summary or an image.
    Part {
        message: i64,
        part: Part,
    },
    ToolCall {
        message: i64,
        call: String,
        tool: String,
        arguments: Value,
    },
    Approval(Approval),
    ApprovalAnswered {
        id: String,
        decision: Decision,
    },
    /// Sent again whenever its place in the command queue changes.
    ToolStarted {
        message: i64,
        call: String,
        queue_position: Option<u32>,
        waiting_for: Option<WaitingFor>,
    },
    ToolOutput {
        message: i64,
        call: String,
        text: String,
    },
    ToolResult {
        message: i64,
        call: String,
        tool: String,
        #[serde(flatten)]
        result: ToolResult,
    },
    Done {
        message: i64,
        status: Status,
        checkpoint: u64,
        #[serde(flatten)]
        outcome: Box<Outcome>,
    },
    /// An event of a subagent's message, wrapped so that it is not taken for the reply's own.
    Subagent {
        #[schema(no_recursion)]
        event: Box<Event>,
    },
    Queue {
        items: Vec<QueuedMessage>,
    },
    Title {
        title: String,
    },
    /// A person, or something in the background, changed the workspace.
    Files {
        checkpoint: u64,
        /// Every reply whose changes are now taken back.
        undone: Vec<i64>,
    },
    /// The chat's options, branch or grants changed: fetch it again.
    Changed,
    /// Some events are no longer available: fetch the chat again.
    Reset,
}

impl Event {
    pub fn files(db: &Connection, chat: &OwnedChat, checkpoint: u64) -> Result<Self> {
        Ok(Self::Files { checkpoint, undone: undone::replies(db, chat)? })
    }

    /// The event in SSE form. JSON has no raw line ends, so only a frame's end is a blank line.
    pub(super) fn frame(&self, number: u64) -> Result<Bytes> {
        let data = serde_json::to_string(self)?;
        // serde writes the tag first: {"type":"name",...
        let name = data.split('"').nth(3).unwrap_or_default();
        Ok(format!("id: {number}\nevent: {name}\ndata: {data}\n\n").into())
    }

    pub(super) fn unwrapped(self) -> Self {
        match self {
            Self::Subagent { event } => *event,
            other => other,
        }
    }

    /// Takes in `next` if it only continues this event's text.
    pub(super) fn absorb(&mut self, next: &Self) -> bool {
        let (text, more) = match (self, next) {
            (Self::Text { message: a, text }, Self::Text { message: b, text: more })
            | (Self::Reasoning { message: a, text }, Self::Reasoning { message: b, text: more })
                if a == b =>
            {
                (text, more)
            }
            (
                Self::ToolOutput { call: a, text, .. },
                Self::ToolOutput { call: b, text: more, .. },
            ) if a == b => (text, more),
            _ => return false,
        };
        text.push_str(more);
        true
    }
}
