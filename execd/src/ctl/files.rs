//! Subcommands that look into workspaces.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_proto::wire::workspaces_client::WorkspacesClient;
use bulkhead_proto::wire::{Empty, Entry, ListRequest, ReadRequest, WorkspaceSummary, read_reply};
use serde_json::json;
use tokio_stream::StreamExt;

use crate::output::{self, printable_lines, size, time};
use crate::{OPERATOR, Session, target};

pub async fn workspaces(session: Session, user: Option<String>) -> Result<()> {
    let all = summaries(&session).await?.into_iter();
    let shown = all.filter(|it| user.as_ref().is_none_or(|user| *user == it.user));
    if session.json {
        let describe = |it: WorkspaceSummary| {
            json!({
                "workspace": it.workspace, "user": it.user, "bytes": it.bytes, "entries": it.entries,
                "checkpoints": it.checkpoints, "history_bytes": it.history_bytes, "changed_ms": it.changed_ms,
            })
        };
        return Ok(output::json(&shown.map(describe).collect())?);
    }
    let row = |it: WorkspaceSummary| {
        let (entries, checkpoints) = (it.entries.to_string(), it.checkpoints.to_string());
        [
            it.workspace,
            it.user,
            size(it.bytes),
            entries,
            checkpoints,
            size(it.history_bytes),
            time(it.changed_ms),
        ]
    };
    let headings =
        ["WORKSPACE", "USER", ">SIZE", ">ENTRIES", ">CHECKPOINTS", ">HISTORY", "CHANGED"];
    Ok(output::table(headings, shown.map(row))?)
}

pub async fn ls(session: Session, workspace: String, path: String, recursive: bool) -> Result<()> {
    let mut client = WorkspacesClient::new(session.connection.clone());
    let mut request =
        ListRequest { target: target(workspace.clone()), path, recursive, ..Default::default() };
    let mut entries = Vec::new();
    loop {
        let page = client.list(request.clone()).await?.into_inner();
        entries.extend(page.entries);
        request.after = page.next;
        if request.after.is_empty() {
            break;
        }
    }
    // To execd, a mistyped id is just an empty workspace.
    if entries.is_empty() {
        summary(&session, &workspace).await?;
    }
    if session.json {
        let describe = |it: Entry| {
            json!({
                "path": it.path, "folder": it.folder, "size": it.size, "modified_ms": it.modified_ms,
                "link_target": Some(it.link_target).filter(|to| !to.is_empty()),
                "rebuildable": it.rebuildable,
            })
        };
        return Ok(output::json(&entries.into_iter().map(describe).collect())?);
    }
    let row = |it: Entry| {
        let (size, name) = match it.folder {
            true if it.rebuildable => ("-".into(), it.path + "/ (rebuildable, not listed)"),
            true => ("-".into(), it.path + "/"),
            false if it.link_target.is_empty() => (size(it.size), it.path),
            false => ("link".into(), format!("{} -> {}", it.path, it.link_target)),
        };
        [size, time(it.modified_ms), name]
    };
    Ok(output::table([">SIZE", "MODIFIED", "PATH"], entries.into_iter().map(row))?)
}

/// Exact bytes into a pipe or file; on a terminal, control characters are spelled out.
pub async fn cat(
    session: Session,
    workspace: String,
    path: String,
    checkpoint: Option<u64>,
) -> Result<()> {
    let checkpoint = checkpoint.unwrap_or(0);
    let request = ReadRequest { target: target(workspace), path, checkpoint, ..Default::default() };
    let mut replies = WorkspacesClient::new(session.connection).read(request).await?.into_inner();
    let mut stdout = io::stdout();
    while let Some(reply) = replies.message().await? {
        let Some(read_reply::Part::Data(data)) = reply.part else { continue };
        match stdout.is_terminal() {
            true => {
                stdout.write_all(printable_lines(&String::from_utf8_lossy(&data)).as_bytes())?
            }
            false => stdout.write_all(&data)?,
        }
    }
    Ok(stdout.flush()?)
}

pub async fn rm(session: Session, workspace: String) -> Result<()> {
    ensure!(
        summary(&session, &workspace).await?.user == OPERATOR,
        "The workspace {workspace} is a chat's. Delete the chat or its owner in the panel."
    );
    WorkspacesClient::new(session.connection).erase(target(workspace).unwrap_or_default()).await?;
    Ok(())
}

async fn summary(session: &Session, workspace: &str) -> Result<WorkspaceSummary> {
    let found = summaries(session).await?.into_iter().find(|it| it.workspace == workspace);
    found.with_context(|| {
        format!("There is no workspace {workspace}. `bulkheadctl workspaces` lists them.")
    })
}

async fn summaries(session: &Session) -> Result<Vec<WorkspaceSummary>> {
    let stream = OperatorClient::new(session.connection.clone()).list_workspaces(Empty {}).await?;
    Ok(stream.into_inner().collect::<Result<_, _>>().await?)
}
