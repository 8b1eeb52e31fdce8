//! The gate's yes to exactly one call.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use super::proposal::Proposal;
use crate::base::error::Result;
use crate::store::db::{Queries, stored_as_text};

/// Running a tool consumes one of these, and takes the chat and the call from it alone.
pub struct Permit<C> {
    call: C,
    facts: Facts,
    allowed_by: AllowedBy,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AllowedBy {
    Rule,
    /// Each of these three is a ration of fetches that a turn may make unasked.
    TypedAddress,
    SearchResult,
    #[serde(rename = "ration")]
    Link,
    Grant,
    /// A person saw this very call and said yes.
    Approval,
}
stored_as_text!(AllowedBy);

impl<C> Permit<C> {
    /// The only constructor, for `decide` alone.
    pub(super) fn issue(
        db: &Connection,
        proposal: &Proposal,
        call: C,
        facts: Facts,
        allowed_by: AllowedBy,
    ) -> Result<Self> {
        db.run(
            "REPLACE INTO permits (call_id, chat_id, turn, tool, ground) VALUES (?, ?, ?, ?, ?)",
            params![proposal.call_id, proposal.chat.id(), proposal.turn, proposal.tool, allowed_by],
        )?;
        Ok(Self { call, facts, allowed_by })
    }

    /// The facts are those under which the call was allowed.
    pub fn redeem(self) -> (C, Facts, AllowedBy) {
        (self.call, self.facts, self.allowed_by)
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

/// How much of a ration this turn has used, its subagents included.
pub(super) fn used_this_turn(
    db: &Connection,
    proposal: &Proposal,
    ration: AllowedBy,
) -> Result<usize> {
    let sql = "SELECT count(*) FROM permits WHERE chat_id = ? AND turn = ? AND ground = ?";
    Ok(db.value(sql, params![proposal.chat.id(), proposal.turn, ration])?.unwrap_or(0))
}

pub fn note_unknown_outcome(db: &Connection, call_id: &str) -> Result<()> {
    db.run("UPDATE permits SET outcome_unknown = 1 WHERE call_id = ?", [call_id]).map(drop)
}

/// Whether this turn has made a call to the same tool whose outcome is unknown.
pub(super) fn may_repeat(db: &Connection, proposal: &Proposal) -> Result<bool> {
    let sql =
        "SELECT 1 FROM permits WHERE chat_id = ? AND turn = ? AND tool = ? AND outcome_unknown";
    db.exists(sql, params![proposal.chat.id(), proposal.turn, proposal.tool])
}
