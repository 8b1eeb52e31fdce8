//! The panel's audit table and execd's log of runs, as one list, newest first.

use bulkhead_proto::wire::{AuditRecord, AuditRequest};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::reading::ReadingAdmin;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::chats;
use crate::features::core::Core;
use crate::store::db::{Queries, stored_as_text};
use crate::store::names::{self, Names};

/// Longer ones lose their middle, visibly. `bulkheadctl audit` has them whole.
const MAX_COMMAND_CHARS: usize = 10_000;
/// One page of a search looks at this many entries, and `next` goes on from there.
const MAX_SEARCHED: usize = 50_000;
const SEARCH_BATCH: usize = 2000;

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
    /// Words that must all be in an entry, or in the name of something that it refers to.
    pub q: Option<String>,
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
    /// By id, the names of the users, groups and other things in `target` and `detail`, also deleted ones.
    pub names: Names,
}

#[derive(Serialize, ToSchema)]
pub struct AuditPage {
    pub items: Vec<AuditEntry>,
    /// Pass as `after` for the next page.
    pub next: Option<String>,
    /// Why runs are missing from this page, if they are.
    pub runs_missing: Option<String>,
}

/// Goes back through both logs, reading each entry once.
pub struct Reader {
    admin: ReadingAdmin,
    filter: Filter,
    names: Names,
    batch: usize,
    /// How many more entries it may look at.
    allowance: usize,
    panel: Source,
    runs: Source,
}

struct Source {
    /// The time and number of the last entry that was passed on. Runs go by number alone.
    before: (i64, i64),
    /// Oldest first.
    waiting: Vec<AuditEntry>,
    exhausted: bool,
}

pub async fn page(
    core: &Core,
    admin: ReadingAdmin,
    filter: Filter,
    size: usize,
) -> Result<AuditPage> {
    let batch = if filter.q.is_some() { SEARCH_BATCH } else { size + 1 };
    let mut reader =
        Reader { allowance: MAX_SEARCHED, ..Reader::new(core, admin, filter, batch).await? };
    let runs_missing = reader.fetch_runs(core).await.err().map(|error| error.to_string());
    let items = reader.take(core, size).await?;
    let Reader { panel, runs, .. } = reader;
    let more = [&panel, &runs].iter().any(|source| !source.waiting.is_empty() || !source.exhausted);
    let next = more.then(|| format!("{}.{}.{}", panel.before.0, panel.before.1, runs.before.1));
    Ok(AuditPage { items, next, runs_missing })
}

impl Reader {
    /// `batch` is how many entries to fetch from a log at once.
    pub async fn new(
        core: &Core,
        admin: ReadingAdmin,
        filter: Filter,
        batch: usize,
    ) -> Result<Self> {
        let [at, number, run] = chats::parse_cursor(filter.after.as_deref())?;
        let source = |before, exhausted| Source { before, waiting: Vec::new(), exhausted };
        let until = (filter.until.unwrap_or(i64::MAX), 0);
        let only_runs = filter.kind.map(|kind| kind == AuditKind::Run);
        Ok(Self {
            panel: source((at, number).min(until), only_runs == Some(true)),
            runs: source((at, run), only_runs == Some(false)),
            admin,
            filter,
            names: core.db.read(names::all).await?,
            batch,
            allowance: usize::MAX,
        })
    }

    /// Fewer than `count` only at the end. The owners of the commands among them see the look.
    pub async fn take(&mut self, core: &Core, count: usize) -> Result<Vec<AuditEntry>> {
        let mut items = Vec::new();
        let sought = self.filter.q.as_deref().unwrap_or_default().to_lowercase();
        while items.len() < count && self.allowance > 0 {
            self.allowance -= 1;
            self.fetch_runs(core).await?;
            if self.panel.needs_more() {
                let (filter, before, batch) = (self.filter.clone(), self.panel.before, self.batch);
                let found = core.db.read(move |db| entries(db, &filter, before, batch)).await?;
                (self.panel.exhausted, self.panel.waiting) = (found.len() < batch, found);
            }
            // Each log keeps its own order, so a clock that was set back loses no entry.
            let newest = |source: &Source| source.waiting.last().map(|entry| entry.at);
            let is_run = newest(&self.runs) >= newest(&self.panel);
            let source = if is_run { &mut self.runs } else { &mut self.panel };
            let Some(mut entry) = source.waiting.pop() else { break };
            source.before = (entry.at, entry.number);
            entry.name_things(&self.names);
            if entry.has_words(&sought) {
                items.push(entry);
            }
        }
        let with_commands = items.iter().filter(|entry| entry.command.is_some());
        let chats = with_commands.map(|entry| entry.target.clone()).collect();
        self.admin.note_commands_of(chats).await?;
        Ok(items)
    }

    /// After a failure, it goes on without the runs.
    async fn fetch_runs(&mut self, core: &Core) -> Result<()> {
        if self.runs.needs_more() {
            self.runs.exhausted = true;
            let records = runs(core, &self.filter, self.runs.before.1, self.batch).await?;
            let shown = |db: &Connection| -> Result<Vec<_>> {
                records.into_iter().map(|run| as_admins_see_it(db, run)).collect()
            };
            let found = core.db.read(shown).await?;
            (self.runs.exhausted, self.runs.waiting) = (found.len() < self.batch, found);
        }
        Ok(())
    }
}

impl AuditEntry {
    fn name_things(&mut self, names: &Names) {
        if self.username.is_none() {
            self.username = self.user_id.as_ref().and_then(|id| names.get(id).cloned());
        }
        let text = format!("{} {}", self.target, self.detail);
        let known = text.split(['/', ' ', '"']).filter_map(|word| names.get_key_value(word));
        self.names = known.map(|(id, name)| (id.clone(), name.clone())).collect();
    }

    /// `sought` is in lower case. It finds only what the admin would be shown.
    fn has_words(&self, sought: &str) -> bool {
        if sought.is_empty() {
            return true;
        }
        let fields = [&self.username, &self.address, &self.command].into_iter().flatten();
        let fields = fields.chain([&self.action, &self.target]).chain(self.names.values());
        let text =
            fields.fold(self.detail.to_string(), |text, field| text + " " + field).to_lowercase();
        sought.split_whitespace().all(|word| text.contains(word))
    }
}

impl Source {
    fn needs_more(&self) -> bool {
        self.waiting.is_empty() && !self.exhausted
    }
}

/// The newest `count`, oldest first.
fn entries(
    db: &Connection,
    filter: &Filter,
    (at, number): (i64, i64),
    count: usize,
) -> Result<Vec<AuditEntry>> {
    // SQLite picks its index before it sees the values. A user has fewer entries than a kind.
    let chosen = match (&filter.user, filter.kind) {
        (Some(_), _) => "user_id = ?1 AND (?2 IS NULL OR kind = ?2)",
        (None, Some(_)) => "kind = ?2",
        (None, None) => "true",
    };
    let sql = format!(
        "SELECT id, at, kind, action, user_id, username, address, target, detail, NULL FROM audit
         WHERE {chosen} AND at >= ?3 AND (at, id) < (?4, ?5) ORDER BY at DESC, id DESC LIMIT ?6"
    );
    let given = params![filter.user, filter.kind, filter.since.unwrap_or(0), at, number, count];
    let mut entries = db.all(&sql, given, |row| {
        let (number, at, kind, action, user_id, username, address, target, detail, command) =
            row.try_into()?;
        Ok(AuditEntry {
            number,
            at,
            kind,
            action,
            user_id,
            username,
            address,
            target,
            detail,
            command,
            names: Names::new(),
        })
    })?;
    entries.reverse();
    Ok(entries)
}

/// The newest `count`, oldest first, each with its command as one short string.
async fn runs(core: &Core, filter: &Filter, before: i64, count: usize) -> Result<Vec<AuditRecord>> {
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
        && let Some(record) = core.execd.next(&mut stream).await?
    {
        let command = match &record.argv[..] {
            _ if record.role == "computer" => None,
            [] => None,
            [shell, flag, script] if shell == "bash" && flag == "-c" => Some(script.clone()),
            [input] if record.event == "input" => Some(input.clone()),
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
        action: format!(
            "{}_{}",
            if record.role == "computer" { "computer" } else { "run" },
            record.event
        ),
        username: None,
        user_id: Some(record.user).filter(|id| !id.is_empty()),
        address: None,
        target: record.workspace,
        detail,
        command: record.argv.pop().filter(|_| shown),
        names: Names::new(),
    })
}
