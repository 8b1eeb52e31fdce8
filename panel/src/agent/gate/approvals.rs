//! Questions put to a person. An answer is bound to one call's exact arguments and spent once.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::grants;
use super::proposal::Proposal;
use super::question::Question;
use crate::base::clock::{DAY_MS, MINUTE_MS, now_ms};
use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::random;
use crate::features::chats::{ChatPage, OwnedChat};
use crate::store::audit;
use crate::store::db::{Json, Queries, stored_as_text};

const LIFETIME_MS: i64 = DAY_MS;
/// A program waits for such an answer, with its connection open.
const SANDBOX_LIFETIME_MS: i64 = 10 * MINUTE_MS;
/// Begins the `call` of a question that a running sandbox raised.
const OF_SANDBOX: &str = "sandbox-";
const MAX_NOTE_CHARS: usize = 2000;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Approval {
    pub id: String,
    /// It is moot once this call starts or has a result. One that a running program raised begins
    /// with `sandbox-`, and ends with an `approval_answered` event.
    pub call: String,
    #[serde(flatten)]
    pub question: Question,
    /// Unanswered, it is denied then.
    pub expires_at: i64,
    #[serde(skip)]
    pub(super) decision: Option<Decision>,
    #[serde(skip)]
    pub(super) note: String,
    /// A later answer covers it, so it is no longer shown.
    #[serde(skip)]
    pub(super) covered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Once,
    /// Also stop asking in this chat: about this host, or about an MCP tool with these targets.
    Chat,
    /// As `chat`, but for an MCP tool with any arguments.
    ChatAny,
    Deny,
}
stored_as_text!(Decision);

impl Approval {
    pub(super) fn has_expired(&self) -> bool {
        self.expires_at <= now_ms()
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let call: String = row.get("call_id")?;
        let lifetime = if call.starts_with(OF_SANDBOX) { SANDBOX_LIFETIME_MS } else { LIFETIME_MS };
        Ok(Self {
            id: row.get("id")?,
            call,
            question: row.get::<_, Json<_>>("question")?.0,
            expires_at: row.get::<_, i64>("created_at")? + lifetime,
            decision: row.get("decision")?,
            note: row.get("note")?,
            covered: row.get("covered")?,
        })
    }
}

pub(super) fn ask(db: &Connection, proposal: &Proposal, question: Question) -> Result<Approval> {
    insert(db, &proposal.chat, &proposal.call_id, question)
}

pub(super) fn ask_for_sandbox(
    db: &Connection,
    chat: &OwnedChat,
    question: Question,
) -> Result<Approval> {
    insert(db, chat, &format!("{OF_SANDBOX}{}", random::id()), question)
}

/// No sandbox outlasts the panel.
pub fn spend_those_of_sandboxes(db: &Connection) -> Result<()> {
    let sql = "UPDATE approvals SET spent = 1 WHERE NOT spent AND call_id LIKE ? || '%'";
    db.run(sql, [OF_SANDBOX]).map(drop)
}

/// With its note. One that a later answer covers counts as that answer.
pub fn answer_to(db: &Connection, id: &str) -> Result<Option<(Decision, String)>> {
    let found = db.first("SELECT * FROM approvals WHERE id = ?", [id], Approval::from_row)?;
    let Approval { decision, covered, note, question, .. } =
        found.ok_or_else(|| Error::no_such("approval"))?;
    let decision = decision.or(covered.then_some(Decision::Chat));
    let counts_as =
        |it| if it != Decision::Deny && question.scope.is_none() { Decision::Once } else { it };
    Ok(decision.map(|it| (counts_as(it), note)))
}

fn insert(
    db: &Connection,
    chat: &OwnedChat,
    call_id: &str,
    question: Question,
) -> Result<Approval> {
    db.first(
        "INSERT INTO approvals (id, chat_id, call_id, question, created_at) VALUES (?, ?, ?, ?, ?)
         RETURNING *",
        params![random::id(), chat.id(), call_id, Json(question), now_ms()],
        Approval::from_row,
    )?
    .ok_or(Error::Internal)
}

pub(super) fn find_unspent(db: &Connection, proposal: &Proposal) -> Result<Option<Approval>> {
    Ok(unspent(db, &proposal.chat)?.into_iter().find(|Approval { call, question, .. }| {
        *call == proposal.call_id
            && question.tool == proposal.tool
            && question.arguments == proposal.arguments
    }))
}

/// Answered or not, their calls have not started.
pub fn unspent(db: &Connection, chat: &OwnedChat) -> Result<Vec<Approval>> {
    let sql = "SELECT * FROM approvals WHERE chat_id = ? AND NOT spent ORDER BY rowid";
    db.all(sql, [chat.id()], Approval::from_row)
}

pub fn pending(db: &Connection, chat: &OwnedChat) -> Result<Vec<Approval>> {
    let is_waiting = |approval: &Approval| approval.decision.is_none() && !approval.covered;
    Ok(unspent(db, chat)?.into_iter().filter(is_waiting).collect())
}

pub(super) fn set_covered(db: &Connection, id: &str, covered: bool) -> Result<()> {
    db.run("UPDATE approvals SET covered = ? WHERE id = ?", params![covered, id]).map(drop)
}

/// Sets `needs_you` on the chats that have a question open.
pub fn mark_waiting(db: &Connection, page: ChatPage) -> Result<ChatPage> {
    let sql = "SELECT chat_id FROM approvals WHERE NOT spent AND decision IS NULL AND NOT covered";
    Ok(page.with_waiting(&db.all(sql, [], |row| row.get(0))?.into_iter().collect()))
}

/// After this, no answer can make the call run.
pub fn spend(db: &Connection, chat: &OwnedChat, call_id: &str) -> Result<()> {
    let sql = "UPDATE approvals SET spent = 1 WHERE chat_id = ? AND call_id = ? AND NOT spent";
    db.run(sql, [chat.id(), call_id]).map(drop)
}

/// Another user's approval looks like no approval.
pub fn chat_of(db: &Connection, user_id: &str, id: &str) -> Result<OwnedChat> {
    let chat: Option<String> = db.value("SELECT chat_id FROM approvals WHERE id = ?", [id])?;
    match OwnedChat::check(db, user_id, &chat.unwrap_or_default()) {
        Err(Error::NotFound(_)) => Err(Error::no_such("approval")),
        other => other,
    }
}

pub(super) fn answer(
    db: &Connection,
    chat: &OwnedChat,
    id: &str,
    decision: Decision,
    note: &str,
) -> Result<()> {
    check_length("note", note, MAX_NOTE_CHARS)?;
    let approval = db.first(
        "UPDATE approvals SET decision = ?1, note = ?2
         WHERE id = ?3 AND chat_id = ?4 AND decision IS NULL AND NOT spent AND created_at > ?5
         RETURNING *",
        params![decision, note.trim(), id, chat.id(), now_ms() - LIFETIME_MS],
        Approval::from_row,
    )?;
    let approval = approval.ok_or_else(|| {
        Error::Conflict(
            "This request is no longer waiting: it was answered, stopped or has expired.".into(),
        )
    })?;
    // Neither the arguments nor the note: they are the chat's content.
    let detail = json!({ "chat": chat.id(), "tool": approval.question.tool, "decision": decision });
    audit::record(db, audit::Actor::user(chat.user_id()), "approval", id, detail)?;
    match decision {
        Decision::Chat => grants::add(db, chat, &approval.question, false),
        Decision::ChatAny => grants::add(db, chat, &approval.question, true),
        Decision::Once | Decision::Deny => Ok(()),
    }
}
