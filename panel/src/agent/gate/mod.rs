//! Allow, ask or deny. Every tool call, from any loop, passes `decide` at the moment of use.

pub mod approvals;
mod call;
mod facts;
pub mod grants;
mod mcp;
mod permit;
pub mod rules;
mod terms;

use approvals::{Approval, Decision, Question, Reason};
pub use call::*;
pub use facts::{Agent, Facts};
use permit::Ground;
pub use permit::Permit;
use rules::Rule;
use rusqlite::Connection;
use serde_json::Value;
pub use terms::{InstallPackages, Terms};

use crate::base::error::Result;
use crate::features::chats::OwnedChat;

/// A call as a model made it. Nothing in `tool` or `arguments` has been checked.
#[derive(Clone)]
pub struct Proposal {
    pub chat: OwnedChat,
    pub agent: Agent,
    /// The main reply's id, also for its subagents' calls.
    pub turn: i64,
    pub call_id: String,
    pub tool: String,
    pub arguments: Value,
    /// Set by `look_up`.
    pub found: Option<Result<terms::Found>>,
}

#[must_use]
pub enum Verdict {
    Allow(Box<Permit>),
    /// Decide again once a person has answered. `new` is false if they were already asked.
    Ask {
        approval: Box<Approval>,
        new: bool,
    },
    /// Worded for the model.
    Deny(String),
}

/// Must run in a write transaction: it stores the question, or spends the answer.
pub fn decide(db: &Connection, proposal: &Proposal) -> Result<Verdict> {
    let facts = Facts::load(db, &proposal.chat, proposal.agent)?;
    let call = match proposal.call(db, &facts) {
        Ok(call) => call,
        Err(problem) => return Ok(Verdict::Deny(problem)),
    };
    let asked = approvals::find_unspent(db, proposal)?;
    let ground = match (rules::rule_for(db, &facts, proposal, &call)?, asked) {
        (Rule::Refuse(why), _) => return Ok(Verdict::Deny(why)),
        (_, Some(Approval { decision: Some(Decision::Deny), note, .. })) => {
            return Ok(Verdict::Deny(
                format!("The user denied this call. {note}").trim_end().into(),
            ));
        }
        (Rule::Run, _) => Ground::Rule,
        (Rule::RunRationed, _) => Ground::Ration,
        (Rule::Ask(now), Some(Approval { decision: Some(_), question, .. }))
            if now.terms != question.terms =>
        {
            approvals::spend(db, &proposal.chat, &proposal.call_id)?;
            let again = Question { reason: Reason::Changed, ..now };
            return Ok(Verdict::Ask {
                approval: approvals::ask(db, proposal, again)?.into(),
                new: true,
            });
        }
        (Rule::Ask(_), Some(Approval { decision: Some(_), .. })) => Ground::Approval,
        (Rule::Ask(question), _) if grants::covers(db, &proposal.chat, &question)? => Ground::Grant,
        (Rule::Ask(_), Some(approval)) if approval.has_expired() => {
            return Ok(Verdict::Deny(
                "Nobody answered within 24 hours, so the call was denied.".into(),
            ));
        }
        (Rule::Ask(_), Some(approval)) => {
            return Ok(Verdict::Ask { approval: approval.into(), new: false });
        }
        (Rule::Ask(question), None) => {
            return Ok(Verdict::Ask {
                approval: approvals::ask(db, proposal, question)?.into(),
                new: true,
            });
        }
    };
    approvals::spend(db, &proposal.chat, &proposal.call_id)?;
    Ok(Verdict::Allow(Box::new(Permit::issue(db, proposal, call, facts, ground)?)))
}

/// Stores the question that `decide` would ask now, so that several can be answered together.
/// It allows nothing.
pub fn ask_ahead(db: &Connection, proposal: &Proposal) -> Result<Option<Approval>> {
    let facts = Facts::load(db, &proposal.chat, proposal.agent)?;
    let Ok(call) = proposal.call(db, &facts) else { return Ok(None) };
    let Rule::Ask(question) = rules::rule_for(db, &facts, proposal, &call)? else {
        return Ok(None);
    };
    if approvals::find_unspent(db, proposal)?.is_some()
        || grants::covers(db, &proposal.chat, &question)?
    {
        return Ok(None);
    }
    approvals::ask(db, proposal, question).map(Some)
}

impl Proposal {
    /// `scope` is what "don't ask again" would cover; `None` if it is not on offer.
    fn question(&self, reason: Reason, scope: Option<String>) -> Question {
        let (tool, arguments) = (self.tool.clone(), self.arguments.clone());
        Question { tool, arguments, reason, scope, terms: Terms::default() }
    }
}
