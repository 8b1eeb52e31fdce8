//! A call as a model made it.

use serde_json::Value;

use super::facts::Agent;
use crate::features::chats::OwnedChat;

/// Nothing in `tool` or `arguments` has been checked, though the arguments have been given the
/// names and types of the tool's schema.
#[derive(Clone)]
pub struct Proposal {
    pub chat: OwnedChat,
    pub agent: Agent,
    /// The main reply's id, also for its subagents' calls.
    pub turn: i64,
    pub call_id: String,
    pub tool: String,
    pub arguments: Value,
}
