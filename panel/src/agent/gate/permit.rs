//! The gate's yes to exactly one call.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Call, Facts, Proposal};
use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::features::skills::ChatSkills;
use crate::store::db::{Queries, stored_as_text};
use crate::store::settings::Settings;

/// Running a tool consumes one of these, and takes the chat and arguments from it alone.
pub struct Permit {
    chat: OwnedChat,
    call: Call,
    settings: Settings,
    ground: Ground,
    skills: ChatSkills,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ground {
    Rule,
    Ration,
    Grant,
    Approval,
}
stored_as_text!(Ground);

impl Permit {
    /// The only constructor, for `decide` alone.
    pub(super) fn issue(
        db: &Connection,
        proposal: &Proposal,
        call: Call,
        facts: Facts,
        ground: Ground,
    ) -> Result<Self> {
        db.run(
            "REPLACE INTO permits (call_id, chat_id, turn, tool, ground) VALUES (?, ?, ?, ?, ?)",
            params![proposal.call_id, proposal.chat.id(), proposal.turn, proposal.tool, ground],
        )?;
        Ok(Self {
            chat: proposal.chat.clone(),
            call,
            settings: facts.settings,
            ground,
            skills: facts.skills,
        })
    }

    pub fn call(&self) -> &Call {
        &self.call
    }

    /// Whether a person saw this very call and said yes.
    pub fn was_approved(&self) -> bool {
        matches!(self.ground, Ground::Approval)
    }

    /// As they stood when the call was allowed.
    pub fn skills(&self) -> &ChatSkills {
        &self.skills
    }

    /// The settings are those under which the call was allowed.
    pub fn redeem(self) -> (OwnedChat, Call, Settings) {
        (self.chat, self.call, self.settings)
    }
}

/// How many other calls to the same tool this turn has been allowed.
pub(super) fn issued_this_turn(db: &Connection, proposal: &Proposal) -> Result<usize> {
    let count = db.value(
        "SELECT count(*) FROM permits WHERE chat_id = ? AND turn = ? AND tool = ? AND call_id != ?",
        params![proposal.chat.id(), proposal.turn, proposal.tool, proposal.call_id],
    )?;
    Ok(count.unwrap_or(0))
}

/// How much of its ration this turn has used, its subagents included.
pub(super) fn rationed_this_turn(db: &Connection, proposal: &Proposal) -> Result<usize> {
    let sql = "SELECT count(*) FROM permits WHERE chat_id = ? AND turn = ? AND ground = ?";
    Ok(db.value(sql, params![proposal.chat.id(), proposal.turn, Ground::Ration])?.unwrap_or(0))
}
