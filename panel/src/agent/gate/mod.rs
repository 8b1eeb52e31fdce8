//! Allow, ask or deny. Every tool call, from any loop, passes `decide` at the moment of use.
//!
//! `rules.rs` decides, with the targets that `targets.rs` and `prose.rs` find in a call. `sandbox.rs`
//! decides for what is already running. The other files keep what it reads and what it decides.

pub mod approvals;
mod facts;
pub mod grants;
mod origins;
mod permit;
mod proposal;
mod prose;
mod question;
mod request;
pub mod rules;
pub mod sandbox;
mod targets;

use bulkhead_proto::WORKSPACE_CHANGED;
use rusqlite::Connection;

use self::approvals::{Approval, Decision};
pub use self::facts::{Agent, Facts};
use self::grants::Grant;
pub use self::permit::{AllowedBy, Permit, note_unknown_outcome};
pub use self::proposal::Proposal;
use self::question::{Question, Reason, Terms};
use self::rules::Rule;
pub use self::rules::{Action, Group};
use crate::base::error::Result;
use crate::features::accounts::User;
use crate::features::chats::OwnedChat;
use crate::store::settings::Settings;

/// A call whose arguments are parsed, and whose names are yet to be looked up.
pub struct Unresolved<C> {
    pub groups: Vec<Group>,
    pub resolve: Resolver<C>,
}

pub type Resolver<C> = Box<dyn FnOnce(&Connection, &Facts) -> Result<C> + Send>;

/// A call that holds all that it needs to run.
pub trait Resolved {
    fn action(&self) -> Action<'_>;
}

#[must_use]
pub enum Verdict<C> {
    Allow(Box<Permit<C>>),
    /// Decide again once a person has answered. `new` is false if they were already asked.
    Ask {
        approval: Box<Approval>,
        new: bool,
    },
    /// Worded for the model.
    Deny(String),
}

/// Must run in a write transaction: it stores the question, or spends the answer.
pub fn decide<C: Resolved>(
    db: &Connection,
    proposal: &Proposal,
    call: Unresolved<C>,
) -> Result<Verdict<C>> {
    let facts = Facts::load(db, &proposal.chat, proposal.agent)?;
    let call = match resolve(db, &facts, call) {
        Ok(call) => call,
        Err(problem) => return Ok(Verdict::Deny(problem)),
    };
    let ask = |question| {
        Ok(Verdict::Ask { approval: put(db, &facts, proposal, question)?.into(), new: true })
    };
    let asked = approvals::find_unspent(db, proposal)?;
    let allowed_by = match (rules::rule_for(db, &facts, proposal, call.action())?, asked) {
        (Rule::Refuse(why), _) => return Ok(Verdict::Deny(why)),
        (_, Some(Approval { decision: Some(Decision::Deny), note, .. })) => {
            let told = format!("The user denied this call. {note}");
            return Ok(Verdict::Deny(told.trim_end().into()));
        }
        (Rule::Run, _) => AllowedBy::Rule,
        (Rule::RunRationed(ration), _) => ration,
        (Rule::Ask(now), Some(Approval { decision: Some(_), question, .. }))
            if now.terms != question.terms =>
        {
            approvals::spend(db, &proposal.chat, &proposal.call_id)?;
            // A process that keeps writing would have the person asked for ever.
            let without_files = |it| Terms { checkpoint: None, rebuildable: None, ..it };
            if matches!(question.reason, Reason::Changed)
                && without_files(question.terms) == without_files(now.terms.clone())
            {
                return Ok(Verdict::Deny(WORKSPACE_CHANGED.into()));
            }
            return ask(Question { reason: Reason::Changed, ..now });
        }
        (Rule::Ask(_), Some(Approval { decision: Some(_), .. })) => AllowedBy::Approval,
        (Rule::Ask(question), _) if rules::is_granted(db, &proposal.chat, &question)? => {
            AllowedBy::Grant
        }
        (Rule::Ask(_), Some(approval)) if approval.has_expired() => {
            let told = "Nobody answered within 24 hours, so the call was denied.";
            return Ok(Verdict::Deny(told.into()));
        }
        (Rule::Ask(_), Some(approval)) => {
            // What covered it has been withdrawn or outranked, so it is shown again.
            approvals::set_covered(db, &approval.id, false)?;
            return Ok(Verdict::Ask { new: approval.covered, approval: approval.into() });
        }
        (Rule::Ask(question), None) => return ask(question),
    };
    approvals::spend(db, &proposal.chat, &proposal.call_id)?;
    rules::note_reading(db, &proposal.chat, &call.action())?;
    Ok(Verdict::Allow(Box::new(Permit::issue(db, proposal, call, facts, allowed_by)?)))
}

/// Stores the question that `decide` would ask now, so that several can be answered together.
/// It allows nothing.
pub fn ask_ahead<C: Resolved>(
    db: &Connection,
    proposal: &Proposal,
    call: Unresolved<C>,
) -> Result<Option<Approval>> {
    let facts = Facts::load(db, &proposal.chat, proposal.agent)?;
    let Ok(call) = resolve(db, &facts, call) else { return Ok(None) };
    let Rule::Ask(question) = rules::rule_for(db, &facts, proposal, call.action())? else {
        return Ok(None);
    };
    if approvals::find_unspent(db, proposal)?.is_some()
        || rules::is_granted(db, &proposal.chat, &question)?
    {
        return Ok(None);
    }
    put(db, &facts, proposal, question).map(Some)
}

/// Records a person's answer. Returns the ids of the other questions that it settles.
pub fn answer(
    db: &Connection,
    chat: &OwnedChat,
    id: &str,
    decision: Decision,
    note: &str,
) -> Result<Vec<String>> {
    approvals::answer(db, chat, id, decision, note)?;
    let mut settled = Vec::new();
    for Approval { id, question, .. } in approvals::pending(db, chat)? {
        if decision != Decision::Deny && rules::is_granted(db, chat, &question)? {
            approvals::set_covered(db, &id, true)?;
            settled.push(id);
        }
    }
    Ok(settled)
}

/// What a chat no longer asks about.
pub fn granted(db: &Connection, chat: &OwnedChat) -> Result<Vec<Grant>> {
    let (user, settings) = (User::load(db, chat.user_id())?, Settings::load(db)?);
    let mut grants = grants::list(db, chat)?;
    for grant in &mut grants {
        grant.in_force = rules::grants_count(db, &user, &settings, &grant.tool)?;
    }
    Ok(grants)
}

fn put(
    db: &Connection,
    facts: &Facts,
    proposal: &Proposal,
    mut question: Question,
) -> Result<Approval> {
    if question.mcp.is_some() || matches!(question.reason, Reason::UnknownAddress) {
        origins::trace(db, facts, &mut question)?;
    }
    approvals::ask(db, proposal, question)
}

/// Access comes first, so that a refused call learns nothing about what it names.
fn resolve<C>(db: &Connection, facts: &Facts, call: Unresolved<C>) -> Result<C, String> {
    call.groups.iter().try_for_each(|group| rules::may_call(facts, *group))?;
    (call.resolve)(db, facts).map_err(|problem| problem.to_string())
}
