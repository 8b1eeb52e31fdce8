//! What the person asked for in the turn that is running, and what the model has done with it.

use rusqlite::Connection;

use super::targets::{self, Argument};
use crate::base::error::Result;
use crate::features::chats::{OwnedChat, Role, text_of, tree};

#[derive(Default)]
pub struct Request {
    pub text: String,
    /// The arguments of the reply's calls that have run, each with its tool.
    pub used: Vec<(String, Argument)>,
}

impl Request {
    /// Empty for a reply that continues another, or answers someone else's message.
    pub fn of_running_turn(db: &Connection, chat: &OwnedChat) -> Result<Self> {
        let Some(reply) = tree::running(db, chat)?.into_iter().next() else {
            return Ok(Self::default());
        };
        let asked = reply.parent.map(|id| tree::load(db, chat, id)).transpose()?;
        let text = asked
            .filter(|it| it.role == Role::User && !it.is_anothers())
            .map(|it| text_of(&it.parts));
        let used = reply.calls().filter(|call| call.started).flat_map(|call| {
            targets::flattened(&call.arguments).into_iter().map(|it| (call.tool.clone(), it))
        });
        Ok(Self { text: text.unwrap_or_default(), used: used.collect() })
    }
}
