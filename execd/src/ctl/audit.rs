//! `bulkheadctl audit`.

use anyhow::Result;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_proto::wire::{AuditChain, AuditRecord, AuditRequest, Empty};
use jiff::{Span, Timestamp, Zoned, civil};
use serde_json::{Value, json};

use crate::Session;
use crate::output::{self, duration, line, time};

const FOLLOW_BACKLOG: u32 = 10;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this user's records
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// Only this workspace's records
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    /// Only from this time on: 2h, 3d, 2027-01-31 or "2027-01-31 14:00"
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only the newest this many [default: all, or 10 with --follow]
    #[arg(short = 'n', long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// Keep printing records as they are written
    #[arg(short, long)]
    follow: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check the hash chain, across all of the log's files
    Verify,
}

pub async fn audit(session: Session, options: Options) -> Result<()> {
    if options.action.is_some() {
        return verify(session).await;
    }
    let backlog = if options.follow && options.since.is_none() { FOLLOW_BACKLOG } else { 0 };
    let request = AuditRequest {
        user: options.user.unwrap_or_default(),
        workspace: options.workspace.unwrap_or_default(),
        since_ms: options.since.map_or(0, Timestamp::as_millisecond),
        last: options.last.unwrap_or(backlog),
        follow: options.follow,
        ..AuditRequest::default()
    };
    let mut records = DaemonClient::new(session.connection).read_audit(request).await?.into_inner();
    while let Some(record) = records.message().await? {
        if session.json {
            output::json(&as_json(record))?
        } else {
            line(as_text(&record).trim_end())?
        }
    }
    Ok(())
}

async fn verify(session: Session) -> Result<()> {
    let chain = OperatorClient::new(session.connection).verify_audit(Empty {}).await?.into_inner();
    let AuditChain { first, last, files, head } = chain;
    Ok(match (session.json, last) {
        (true, _) => output::json(
            &json!({ "ok": true, "first": first, "last": last, "files": files, "head": head }),
        ),
        (false, 0) => line("The audit log is empty."),
        (false, _) => {
            line(&format!("Records {first} to {last} are intact. The last hash is {head}."))
        }
    }?)
}

fn as_text(record: &AuditRecord) -> String {
    let AuditRecord { event, caller, user, workspace, run, ending, status, .. } = record;
    let lead = format!("{}  {event:<6}  {caller:<8}", time(record.time_ms));
    let detail = match event.as_str() {
        "erase" => return format!("{lead}  the commands of {workspace}"),
        _ if *run == 0 => return lead,
        "start" | "input" => {
            let role = Some(&record.role).filter(|role| !role.is_empty());
            let granted = role.into_iter().chain(&record.hosts).chain(&record.folders);
            let erased = if record.online { "(erased; it had network)" } else { "(erased)" };
            let erased = record.argv.is_empty().then(|| erased.to_owned());
            let argv = record.argv.iter().map(|it| quoted(it)).chain(erased);
            granted.map(|it| format!("[{it}]")).chain(argv).collect::<Vec<_>>().join(" ")
        }
        "finish" if record.wall_ms > 0 => {
            format!("{ending}, status {status}, {}", duration(record.wall_ms))
        }
        _ => ending.clone(),
    };
    format!("{lead}  {run:>6}  {user}  {workspace}  {detail}")
}

fn as_json(it: AuditRecord) -> Value {
    json!({
        "number": it.number, "time_ms": it.time_ms, "event": it.event, "caller": it.caller,
        "user": it.user, "workspace": it.workspace, "run": it.run, "argv": it.argv,
        "ending": it.ending, "status": it.status, "wall_ms": it.wall_ms,
        "role": it.role, "hosts": it.hosts, "folders": it.folders,
        "digest": it.digest, "online": it.online,
    })
}

/// Shows where each argument ends.
fn quoted(argument: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./=:,+%@".contains(c);
    if !argument.is_empty() && argument.chars().all(plain) {
        argument.into()
    } else {
        format!("{argument:?}")
    }
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let now = Zoned::now();
    let local = || text.parse::<civil::DateTime>()?.to_zoned(now.time_zone().clone());
    let ago = || now.checked_sub(text.parse::<Span>()?.abs());
    let parsed = text.parse().or_else(|_| local().or_else(|_| ago()).map(|it| it.timestamp()));
    parsed.map_err(
        |_| "give an age such as 2h or 3d, or a date such as 2027-01-31 or \"2027-01-31 14:00\"",
    )
}
