//! The part of `bulkhead backup` that runs as the panel's account and writes to standard output.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use bulkhead_proto::wire::backup_part::Part;
use bulkhead_proto::wire::{BackupPart, ExportRequest, Target};
use bytes::{Buf, Bytes};
use rusqlite::{Connection, params};
use serde_json::json;
use tokio::runtime::Runtime;
use tonic::Streaming;

use super::archive::{self, Writer};
use super::progress::Progress;
use super::snapshot::{self, Scratch};
use crate::base::error::Error;
use crate::exec::client::Execd;
use crate::ops::{scratch, up};
use crate::store::audit::{self, Actor};
use crate::store::db::{self, Queries};
use crate::store::secrets::KEY_FILE;

const CHATS_PER_CALL: usize = 500;
const MAX_NOTES: usize = 20;

struct Export {
    runtime: Runtime,
    execd: Execd,
    archive: Writer<File>,
    notes: usize,
}

pub fn write_archive(data_dir: Option<PathBuf>, include_key: bool) -> Result<()> {
    let state = up::become_panel(data_dir)?;
    let _lock = scratch::BACKUP.lock(&state)?;
    let key = state.join(KEY_FILE);
    ensure!(
        !include_key || key.exists(),
        "there is no {}. If the key is a systemd credential, leave out --include-key and keep a \
         copy of the credential.",
        key.display()
    );
    let live = db::connect_beside_panel(&state.join(db::FILE))?;
    // Its one thread receives while this one compresses.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let execd = runtime.block_on(async { up::execd_of(&state) })?;
    runtime.block_on(execd.status()).with_context(|| {
        format!(
            "execd does not answer at {}. Start Bulkhead first; while it is stopped, a copy of the \
             data folder is a backup too",
            up::execd_socket(&state).display()
        )
    })?;

    eprintln!("Copying the database");
    let scratch = Scratch::new(scratch::BACKUP.folder(&state))?;
    let snapshot = snapshot::take(&live, &scratch).context("cannot copy the database")?;
    eprintln!("Packing the database, {} MiB", fs::metadata(&snapshot)?.len().div_ceil(1 << 20));
    let mut archive = Writer::new(File::from(io::stdout().as_fd().try_clone_to_owned()?))?;
    archive.own_file(archive::DATABASE, File::open(&snapshot)?)?;
    // After the snapshot, since a rotation in between keeps the key before it too.
    if include_key {
        archive.own_file(archive::KEY, File::open(key)?)?;
    }

    let mut export = Export { runtime, execd, archive, notes: 0 };
    export.files(&Connection::open(&snapshot)?)?;
    let totals = export.archive.finish()?;
    let detail = json!({ "with_key": include_key, "files": totals.files, "bytes": totals.bytes });
    audit::record(&live, Actor::default(), "backup", "", detail)?;
    eprintln!("Packed the database and {totals}");
    if !include_key {
        eprintln!(
            "The key is not in it. Keep a copy of that apart, or enter secrets again after a restore."
        );
    }
    Ok(())
}

impl Export {
    fn files(&mut self, db: &Connection) -> Result<()> {
        let mut progress = Progress::begin("Packing files");
        let total: u64 = db.value("SELECT count(*) FROM chats", [])?.unwrap_or(0);
        let (mut after, mut done) = (String::new(), 0);
        loop {
            let sql = "SELECT id, user_id, checkpoint FROM chats WHERE id > ? ORDER BY id LIMIT ?";
            let chats: Vec<(String, String, u64)> =
                db.all(sql, params![after, CHATS_PER_CALL], |row| row.try_into())?;
            let Some((last, ..)) = chats.last() else { break };
            after.clone_from(last);
            let known = chats.iter().map(|(id, _, checkpoint)| (id.clone(), *checkpoint)).collect();
            let target = |(workspace, user, _)| Target { workspace, user, author: None };
            let workspaces = chats.into_iter().map(target).collect();
            self.pack(
                ExportRequest { workspaces, servers: Vec::new() },
                &known,
                |is_root, mib| {
                    done += u64::from(is_root);
                    progress.tell(format_args!("{done} of {total} chats, {mib} MiB"));
                },
            )?;
        }
        let sql = "SELECT id FROM mcp_servers WHERE launch ->> 'kind' = 'stdio'";
        let servers = db.all(sql, [], |row| row.get(0))?;
        self.pack(ExportRequest { workspaces: Vec::new(), servers }, &HashMap::new(), |_, mib| {
            progress.tell(format_args!("MCP servers' data, {mib} MiB in all"));
        })?;
        if self.notes > MAX_NOTES {
            eprintln!("- and {} more notes", self.notes - MAX_NOTES);
        }
        Ok(())
    }

    /// `known` has the newest checkpoint that the snapshot knows of in each workspace.
    fn pack(
        &mut self,
        request: ExportRequest,
        known: &HashMap<String, u64>,
        mut moved_on: impl FnMut(bool, u64),
    ) -> Result<()> {
        let Self { runtime, execd, archive, notes } = self;
        let replies = runtime.block_on(execd.backups().export(request)).map_err(Error::from)?;
        let mut parts = Parts {
            runtime,
            replies: replies.into_inner(),
            batch: Vec::new().into_iter(),
            unread: Bytes::new(),
        };
        let mut note = |about: &str, text: &str| {
            *notes += 1;
            if *notes <= MAX_NOTES {
                eprintln!("- {about}: {text}");
            }
        };
        let mut about = String::new();
        loop {
            let part = parts.next()?;
            moved_on(matches!(part, Part::Root(_)), archive.totals.bytes >> 20);
            match part {
                Part::Root(mut root) => {
                    about =
                        format!("{} {}", if root.server { "MCP server" } else { "chat" }, root.id);
                    if let Some(known) = known.get(&root.id).filter(|it| **it > root.checkpoint) {
                        note(&about, "its files are gone; it may have been deleted just now");
                        // Messages name the numbers up to there, which must never mean other files.
                        root.checkpoint = known + 1;
                    }
                    // At checkpoint 1 a workspace has never held anything.
                    if root.checkpoint != 1 {
                        archive.root(&root)?;
                    }
                }
                Part::Item(item) => archive.item(&item, &mut parts)?,
                Part::Note(text) => note(&about, &text),
                Part::Commit(_) => return Ok(()),
                Part::Data(_) => bail!("execd sent more of a file than it announced"),
            }
        }
    }
}

/// execd's replies. Reading it gives the data of the file that was announced last.
struct Parts<'a> {
    runtime: &'a Runtime,
    replies: Streaming<bulkhead_proto::wire::Parts>,
    batch: std::vec::IntoIter<BackupPart>,
    unread: Bytes,
}

impl Parts<'_> {
    fn next(&mut self) -> Result<Part, Error> {
        if self.batch.len() == 0 {
            let reply = self.runtime.block_on(self.replies.message())?;
            self.batch = reply.unwrap_or_default().parts.into_iter();
        }
        self.batch.next().and_then(|it| it.part).ok_or_else(crate::exec::client::cut_off)
    }
}

impl Read for Parts<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty()
            && let Part::Data(data) = self.next().map_err(io::Error::other)?
        {
            self.unread = data;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
