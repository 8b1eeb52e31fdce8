//! Subcommands about the daemon as a whole.

use anyhow::Result;
use bulkhead_advice::Finding;
use bulkhead_proto::wire::check::Outcome;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_proto::wire::{
    DoctorRequest, Empty, KillRequest, Lane, Limits, PauseRequest, RunState,
};
use serde_json::json;
use tonic::Code;

use crate::output::{self, duration, limits_json, line, size};
use crate::{FAILED, Session};

const MAX_COMMAND_CHARS: usize = 100;

pub async fn status(session: Session) -> Result<()> {
    let mut daemon = DaemonClient::new(session.connection);
    let status = daemon.status(Empty {}).await?.into_inner();
    let report = daemon.doctor(DoctorRequest { fresh: false }).await?.into_inner();
    if session.json {
        return Ok(output::json(&json!({
            "version": status.version, "uid": status.uid, "paused": status.paused, "ok": report.ok,
            "running": status.running, "queued": status.queued, "slots": status.slots,
            "defaults": limits_json(status.defaults), "ceilings": limits_json(status.ceilings),
        }))?);
    }
    let describe = |limits: Option<Limits>| {
        let Limits { seconds, memory_mib, processes, cpu_percent } = limits.unwrap_or_default();
        format!("{seconds} s, {memory_mib} MiB, {processes} processes, {cpu_percent}% CPU")
    };
    let self_check = match report.checks.iter().any(|check| check.outcome() == Outcome::Warning) {
        _ if !report.ok => "FAILED, so commands are refused; see `bulkheadctl doctor`",
        true => "passed with warnings; see `bulkheadctl doctor`",
        false => "passed",
    };
    line(&format!("bulkhead-execd {} (uid {})", status.version, status.uid))?;
    for (label, value) in [
        ("State", if status.paused { "paused" } else { "active" }),
        ("Self-check", self_check),
        (
            "Commands",
            &format!("{} of {} running, {} waiting", status.running, status.slots, status.queued),
        ),
        ("Defaults", &describe(status.defaults)),
        ("Ceilings", &describe(status.ceilings)),
    ] {
        line(&format!("{label:>12}: {value}"))?;
    }
    Ok(())
}

pub async fn doctor(session: Session) -> Result<u8> {
    let request = DoctorRequest { fresh: true };
    let report = DaemonClient::new(session.connection).doctor(request).await?.into_inner();
    let findings: Vec<_> = report.checks.iter().map(Finding::from).collect();
    let outcome = |check: &Finding| check.outcome.as_str_name().to_lowercase();
    if session.json {
        let describe = |it: &Finding| json!({ "id": it.id, "title": it.title, "outcome": outcome(it), "detail": it.detail, "fix": it.fix });
        let checks: Vec<_> = findings.iter().map(describe).collect();
        output::json(&json!({ "ok": report.ok, "checks": checks }))?;
    } else {
        let rows = findings.iter().flat_map(|check| {
            let fix = [String::new(), String::new(), format!("Fix: {}", check.fix)];
            let row = [outcome(check), check.title.clone(), check.detail.clone()];
            std::iter::once(row).chain((!check.fix.is_empty()).then_some(fix))
        });
        output::table(["RESULT", "CHECK", "DETAIL"], rows)?;
        line("")?;
        line(if report.ok {
            "The sandbox holds."
        } else {
            "Commands are refused until this is fixed."
        })?;
    }
    Ok(if report.ok { 0 } else { FAILED })
}

pub async fn ps(session: Session) -> Result<()> {
    let runs = OperatorClient::new(session.connection).list_runs(Empty {}).await?.into_inner().runs;
    if session.json {
        let describe = |it: RunState| {
            json!({
                "run": it.run, "user": it.user, "workspace": it.workspace, "command": it.command,
                "queued": it.queued, "limits": limits_json(it.limits), "wall_ms": it.wall_ms,
                "cpu_ms": it.cpu_ms, "memory_bytes": it.memory_bytes, "processes": it.processes,
                "server": it.lane() == Lane::Server, "lane": it.lane().as_str_name().to_lowercase(),
            })
        };
        return Ok(output::json(&runs.into_iter().map(describe).collect())?);
    }
    let row = |it: RunState| {
        let state = match (it.queued, it.lane()) {
            (0, Lane::Server) => "serving".into(),
            (0, Lane::Computer) => "computer".into(),
            (0, Lane::Background) => "background".into(),
            (0, Lane::Command | Lane::Helper) => "running".into(),
            (place, _) => format!("waiting ({place})"),
        };
        let mut command = it.command;
        if let Some((end, _)) = command.char_indices().nth(MAX_COMMAND_CHARS) {
            command.replace_range(end.., "...");
        }
        let (time, cpu, memory) =
            (duration(it.wall_ms), duration(it.cpu_ms), size(it.memory_bytes));
        [
            it.run.to_string(),
            it.user,
            it.workspace,
            state,
            time,
            cpu,
            memory,
            it.processes.to_string(),
            command,
        ]
    };
    let headings =
        [">RUN", "USER", "WORKSPACE", "STATE", ">TIME", ">CPU", ">MEMORY", ">TASKS", "COMMAND"];
    Ok(output::table(headings, runs.into_iter().map(row))?)
}

pub async fn kill(session: Session, mut runs: Vec<u64>, all: bool) -> Result<()> {
    let mut operator = OperatorClient::new(session.connection);
    if all {
        // The queue first, or its commands would start as the slots fall free.
        let listed = operator.list_runs(Empty {}).await?.into_inner().runs;
        runs = listed.iter().rev().map(|it| it.run).collect();
    }
    let (mut killed, mut missing) = (Vec::new(), None);
    for run in runs {
        match operator.kill(KillRequest { run }).await {
            Ok(_) => killed.push(run),
            Err(status) if status.code() == Code::NotFound => missing = (!all).then_some(status),
            Err(status) => return Err(status.into()),
        }
    }
    match session.json {
        true => output::json(&json!({ "killed": killed }))?,
        false => killed.iter().try_for_each(|run| line(&format!("Killed {run}.")))?,
    }
    missing.map_or(Ok(()), |status| Err(status.into()))
}

pub async fn set_paused(session: Session, paused: bool) -> Result<()> {
    OperatorClient::new(session.connection).set_paused(PauseRequest { paused }).await?;
    Ok(match (session.json, paused) {
        (true, _) => output::json(&json!({ "paused": paused })),
        (false, true) => line(
            "Paused. MCP servers stop, and so do chats' computers with every command in them. A job with a sandbox of its own goes on; `bulkheadctl kill --all` ends those.",
        ),
        (false, false) => line("Resumed."),
    }?)
}
