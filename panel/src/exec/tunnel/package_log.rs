//! The `package_requests` table: who asked for which package. It is also what rations a chat.
//!
//! A name that a model makes up can spell out what it has read, and so can its choice among real
//! ones. So both are counted, and a request is recorded before it leaves.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::TunnelSpec;
use super::connections::Purpose;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::net::gateway::packages::Wanted;
use crate::store::db::{Db, Queries, stored_as_text};
use crate::store::settings::Ecosystem;

/// Different names and files, and repeats that the cache could not answer, for one chat.
const MAX_ASKED: u32 = 10_000;
/// Those of them that the index did not serve, or has yet to.
const MAX_UNKNOWN: u32 = 200;
/// Of the names and versions of Go modules that their own hosts may hear.
const MAX_OVERHEARD_KIB: usize = 32;
const MAX_KEPT: i64 = 500_000;
const PAGE_SIZE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PackageOutcome)]
pub enum Outcome {
    Served,
    /// The index does not have it.
    Unknown,
    Refused,
    /// Also while it is under way.
    Failed,
}
stored_as_text!(Outcome);

#[derive(Serialize, ToSchema)]
pub struct LoggedPackage {
    pub id: i64,
    pub created_at: i64,
    pub purpose: Purpose,
    /// The id of the chat or the MCP server.
    pub subject: String,
    /// `null` for the site's own installs.
    pub username: Option<String>,
    pub ecosystem: Ecosystem,
    pub name: String,
    /// The file or the version. Empty for the list of them.
    pub detail: String,
    pub outcome: Outcome,
}

/// What a request takes from each part of its chat's ration.
struct Cost {
    asked: bool,
    unknown: bool,
    overheard: usize,
}

impl Outcome {
    pub(super) fn of<T>(answer: &Result<T>) -> Self {
        match answer {
            Ok(_) => Self::Served,
            Err(Error::NotFound(_)) => Self::Unknown,
            Err(Error::Forbidden(_)) => Self::Refused,
            Err(_) => Self::Failed,
        }
    }
}

/// Returns its row, and how it last went. A repeat of what was served counts only in [`pay_toll`].
pub(super) async fn admit(db: &Db, spec: TunnelSpec, wanted: Wanted) -> Result<(i64, Outcome)> {
    let (subject, asked) = (spec.subject.clone(), wanted.clone());
    if let Some(served @ (_, Outcome::Served)) =
        db.read(move |db| find(db, &subject, &asked)).await?
    {
        return Ok(served);
    }
    db.write(move |db| {
        let known = find(db, &spec.subject, &wanted)?;
        if spec.purpose == Purpose::Command {
            let cost = Cost { asked: true, unknown: known.is_none(), overheard: 0 };
            take_from_ration(db, &spec.subject, cost)?;
        }
        known.map_or_else(|| add(db, &spec, &wanted), Ok)
    })
    .await
}

/// For a request that is about to reach an index, and that [`admit`] found to have gone as `earlier`.
pub(super) async fn pay_toll(
    db: &Db,
    spec: &TunnelSpec,
    wanted: &Wanted,
    earlier: Outcome,
) -> Result<()> {
    let (asked, overheard) = (earlier == Outcome::Served, wanted.overheard_bytes());
    if spec.purpose != Purpose::Command || (!asked && overheard == 0) {
        return Ok(());
    }
    let (chat_id, cost) = (spec.subject.clone(), Cost { asked, unknown: false, overheard });
    db.write(move |db| take_from_ration(db, &chat_id, cost)).await
}

fn find(db: &Connection, subject: &str, wanted: &Wanted) -> Result<Option<(i64, Outcome)>> {
    db.first(
        "SELECT id, outcome FROM package_requests WHERE subject = ? AND ecosystem = ? AND name = ? AND detail = ?",
        params![subject, wanted.ecosystem, wanted.name, wanted.detail()],
        |row| row.try_into(),
    )
}

fn add(db: &Connection, spec: &TunnelSpec, wanted: &Wanted) -> Result<(i64, Outcome)> {
    let Wanted { ecosystem, name, .. } = wanted;
    db.run(
        "INSERT INTO package_requests (created_at, purpose, subject, user_id, ecosystem, name, detail, outcome)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![now_ms(), spec.purpose, spec.subject, spec.user_id, ecosystem, name, wanted.detail(), Outcome::Failed],
    )?;
    let id = db.last_insert_rowid();
    db.run("DELETE FROM package_requests WHERE id <= ?", [id - MAX_KEPT])?;
    Ok((id, Outcome::Failed))
}

fn take_from_ration(db: &Connection, chat_id: &str, cost: Cost) -> Result<()> {
    let taken: Option<(u32, u32, usize)> = db.first(
        "INSERT INTO package_rations (chat_id, asked, unknown, overheard)
         SELECT id, ?2, ?3, ?4 FROM chats WHERE id = ?1
         ON CONFLICT DO UPDATE SET asked = asked + ?2, unknown = unknown + ?3, overheard = overheard + ?4
         RETURNING asked, unknown, overheard",
        params![chat_id, cost.asked, cost.unknown, cost.overheard],
        |row| row.try_into(),
    )?;
    let used_up = match taken.ok_or_else(|| Error::no_such("chat"))? {
        (asked, ..) if asked > MAX_ASKED => format!("{MAX_ASKED} packages and files"),
        (_, unknown, _) if unknown > MAX_UNKNOWN => {
            format!("{MAX_UNKNOWN} packages that were not there")
        }
        (.., overheard) if overheard > MAX_OVERHEARD_KIB << 10 => {
            format!("{MAX_OVERHEARD_KIB} KiB of names of Go modules outside the well-known hosts")
        }
        _ => return Ok(()),
    };
    Err(Error::Forbidden(format!(
        "This chat has asked for {used_up}, which is its limit. The user can reset the chat's packages, or start a new chat."
    )))
}

/// What was once served stays so, since the chat has it.
pub(super) fn conclude(db: &Connection, row: i64, outcome: Outcome) -> Result<()> {
    let sql = "UPDATE package_requests SET outcome = ? WHERE id = ? AND outcome != 'served' RETURNING subject";
    let subject: Option<String> = db.value(sql, params![outcome, row])?;
    if outcome == Outcome::Served {
        db.run(
            "UPDATE package_rations SET unknown = max(unknown - 1, 0) WHERE chat_id = ?",
            [subject],
        )?;
    }
    Ok(())
}

pub fn renew_ration(db: &Connection, chat_id: &str) -> Result<()> {
    db.run("DELETE FROM package_rations WHERE chat_id = ?", [chat_id]).map(drop)
}

/// A page of those older than the one named, newest first. Lists that were served are left out.
pub fn list(db: &Connection, name: &str, before: Option<i64>) -> Result<Vec<LoggedPackage>> {
    db.all(
        "SELECT request.*, username FROM package_requests request LEFT JOIN users ON users.id = user_id
         WHERE request.id < ? AND (detail != '' OR outcome != 'served') AND detail NOT LIKE '%.metadata'
             AND instr(lower(request.name), lower(?))
         ORDER BY request.id DESC LIMIT ?",
        params![before.unwrap_or(i64::MAX), name.trim(), PAGE_SIZE],
        |row| {
            Ok(LoggedPackage {
                id: row.get("id")?,
                created_at: row.get("created_at")?,
                purpose: row.get("purpose")?,
                subject: row.get("subject")?,
                username: row.get("username")?,
                ecosystem: row.get("ecosystem")?,
                name: row.get("name")?,
                detail: row.get("detail")?,
                outcome: row.get("outcome")?,
            })
        },
    )
}
