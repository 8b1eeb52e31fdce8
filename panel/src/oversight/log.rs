//! The panel's audit table and execd's log of runs, as one list, newest first.

use bulkhead_proto::wire::{AuditRecord, AuditRequest};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::accounts::User;
use crate::core::Core;
use crate::db::{Queries, stored_as_text};
use crate::error::{Error, Result};
use crate::{chats, text};

/// Longer ones lose their middle, visibly. `bulkheadctl audit` has them whole.
const MAX_COMMAND_CHARS: usize = 10_000;

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    pub kind: Option<AuditKind>,
    /// The id of the user who acted.
    pub user: Option<String>,
    /// From this time on, in milliseconds since 1970.
    pub since: Option<i64>,
    /// Up to, and not including, this time.
    pub until: Option<i64>,
    pub after: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    /// Also what people change about their own way in.
    Login,
    Admin,
    Approval,
    Read,
    Run,
}
stored_as_text!(AuditKind);

#[derive(Serialize, ToSchema)]
pub struct AuditEntry {
    /// Rises with time. Runs and the other kinds are numbered apart.
    pub number: i64,
    pub at: i64,
    pub kind: AuditKind,
    pub action: String,
    pub user_id: Option<String>,
    pub username: Option<String>,
    pub address: Option<String>,
    /// For a run, its workspace.
    pub target: String,
    pub detail: Value,
    /// Of a run that starts: `null` unless the operator ran it, or its chat is a saved one.
    pub command: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct AuditPage {
    pub items: Vec<AuditEntry>,
    /// Pass as `after` for the next page.
    pub next: Option<String>,
    /// Why runs are missing from this page, if they are.
    pub runs_missing: Option<String>,
}

pub async fn page(core: &Core, filter: &Filter, size: usize) -> Result<AuditPage> {
    // The number of the last entry shown from each source.
    let (mut panel_before, mut run_before) = match &filter.after {
        None => (i64::MAX, i64::MAX),
        Some(cursor) => parse_cursor(cursor).ok_or_else(chats::bad_cursor)?,
    };
    let (runs, runs_missing) = match runs(core, filter, run_before, size + 1).await {
        Ok(runs) => (runs, None),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    let filter = filter.clone();
    let (mut own, mut runs) = core
        .db
        .read(move |db| {
            let runs = runs.into_iter().map(|run| as_admins_see_it(db, run));
            Ok((entries(db, &filter, panel_before, size + 1)?, runs.collect::<Result<Vec<_>>>()?))
        })
        .await?;

    // Each source keeps its own order, so a clock that was set back loses no entry.
    let mut items = Vec::new();
    while items.len() < size {
        let (source, before) = if own.last().map(|it| it.at) > runs.last().map(|it| it.at) {
            (&mut own, &mut panel_before)
        } else {
            (&mut runs, &mut run_before)
        };
        let Some(entry) = source.pop() else { break };
        *before = entry.number;
        items.push(entry);
    }
    let more = !own.is_empty() || !runs.is_empty();
    Ok(AuditPage {
        items,
        next: more.then(|| format!("{panel_before}.{run_before}")),
        runs_missing,
    })
}

fn parse_cursor(text: &str) -> Option<(i64, i64)> {
    let (panel, run) = text.split_once('.')?;
    Some((panel.parse().ok()?, run.parse().ok()?))
}

/// The newest `count`, oldest first.
fn entries(db: &Connection, filter: &Filter, before: i64, count: usize) -> Result<Vec<AuditEntry>> {
    if filter.kind == Some(AuditKind::Run) {
        return Ok(Vec::new());
    }
    let mut entries = db.all(
        "SELECT id, at, action, user_id, username, address, target, detail,
             CASE WHEN action = 'approval' THEN 'approval'
                  WHEN action = 'chat_read' THEN 'read'
                  WHEN action IN ('admin', 'user_deleted', 'password_reset', 'key_rotated', 'import')
                      THEN 'admin'
                  ELSE 'login' END AS kind
         FROM audit
         WHERE id < ?1 AND (?2 IS NULL OR kind = ?2) AND (?3 IS NULL OR user_id = ?3)
             AND (?4 IS NULL OR at >= ?4) AND (?5 IS NULL OR at < ?5)
         ORDER BY id DESC LIMIT ?6",
        params![before, filter.kind, filter.user, filter.since, filter.until, count],
        |row| {
            let (number, at, action, user_id, username, address, target, detail, kind) =
                row.try_into()?;
            let command = None;
            Ok(AuditEntry { number, at, kind, action, user_id, username, address, target, detail, command })
        },
    )?;
    entries.reverse();
    Ok(entries)
}

/// The newest `count`, oldest first, each with its command as one short string.
async fn runs(core: &Core, filter: &Filter, before: i64, count: usize) -> Result<Vec<AuditRecord>> {
    if filter.kind.is_some_and(|kind| kind != AuditKind::Run) {
        return Ok(Vec::new());
    }
    let request = AuditRequest {
        user: filter.user.clone().unwrap_or_default(),
        since_ms: filter.since.unwrap_or(0),
        until_ms: filter.until,
        before: Some(before.try_into().map_err(|_| chats::bad_cursor())?),
        last: count.try_into().map_err(Error::internal)?,
        ..AuditRequest::default()
    };
    let mut stream = core.execd.daemon().read_audit(request).await?.into_inner();
    let mut records = Vec::new();
    while records.len() < count
        && let Some(record) = stream.message().await?
    {
        let command = match &record.argv[..] {
            [] => None,
            [shell, flag, script] if shell == "bash" && flag == "-c" => Some(script.clone()),
            argv => Some(json!(argv).to_string()),
        };
        let clipped = command.map(|command| text::clip(&command, MAX_COMMAND_CHARS).into_owned());
        records.push(AuditRecord { argv: Vec::from_iter(clipped), ..record });
    }
    Ok(records)
}

/// A deleted chat may have been a temporary one, so only a saved chat's command is shown.
fn as_admins_see_it(db: &Connection, mut record: AuditRecord) -> Result<AuditEntry> {
    let shown =
        record.caller == "operator" || chats::owner_if_saved(db, &record.workspace)?.is_some();
    let mut detail = json!({ "run": record.run, "caller": record.caller });
    if record.event == "finish" {
        detail["ending"] = record.ending.into();
        detail["status"] = record.status.into();
        detail["wall_ms"] = record.wall_ms.into();
    }
    Ok(AuditEntry {
        number: record.number.cast_signed(),
        at: record.time_ms,
        kind: AuditKind::Run,
        action: format!("run_{}", record.event),
        username: User::load(db, &record.user).ok().map(|user| user.username),
        user_id: Some(record.user).filter(|id| !id.is_empty()),
        address: None,
        target: record.workspace,
        detail,
        command: record.argv.pop().filter(|_| shown),
    })
}
