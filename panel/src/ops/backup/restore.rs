//! `bulkhead restore`: checks all of an archive, and only then fills an empty data folder.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Child;

use anyhow::{Context, Result, ensure};
use bulkhead_proto::wire::Empty;
use bulkhead_proto::wire::backup_part::Part;
use bulkhead_proto::{MAX_CHUNK_BYTES, write_part};
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use rusqlite::{Connection, params};
use serde_json::json;

use super::archive::{self, Content, Manifest, Totals};
use super::chores;
use super::progress::Progress;
use super::snapshot::Scratch;
use crate::ops::up::EmptySite;
use crate::store::audit::{self, Actor};
use crate::store::db::{self, Queries};
use crate::store::secrets::{KEY_FILE, Vault};

const MAX_KEY_FILE_BYTES: u64 = 64 << 10;

/// `key` is used in place of any in the archive.
pub fn restore(data_dir: Option<PathBuf>, file: &Path, key: Option<&Path>) -> Result<()> {
    let open =
        |path: &Path| File::open(path).with_context(|| format!("cannot open {}", path.display()));
    let (archive, key) = (open(file)?, key.map(open).transpose()?);
    ensure!(
        archive.metadata()?.is_file(),
        "{} is not a file. A backup is read twice, so save it first.",
        file.display()
    );
    let mut site = EmptySite::enter(data_dir)?;
    let outcome = fill(&mut site, &archive, key);
    // Without its last part, execd removes what it was sent.
    drop(site.execd.stdin.take());
    site.execd.wait()?;
    outcome.with_context(|| format!("nothing was restored from {}", file.display()))
}

fn fill(site: &mut EmptySite, mut archive: &File, key: Option<File>) -> Result<()> {
    let scratch = Scratch::new(site.state.join(EmptySite::SCRATCH))?;
    let (manifest, totals) = check(archive, &scratch)?;
    let key_file = scratch.file(KEY_FILE);
    if let Some(key) = key {
        io::copy(&mut key.take(MAX_KEY_FILE_BYTES), &mut File::create(&key_file)?)?;
    }
    let vault = key_file.exists().then(|| Vault::open(&key_file)).transpose();
    let vault = vault.context("the key is not a copy of secret.key")?;
    let mut connection = db::connect_restored(&scratch.file(db::FILE))?;

    let db = connection.transaction()?;
    archive.rewind()?;
    send_files(archive, totals, &db, &mut site.execd)?;
    let chores = chores::prepare(&db, vault.as_ref())?;
    audit::record(&db, Actor::default(), "restore", "", json!({ "created": manifest.created }))?;
    db.commit()?;
    connection.close().map_err(|(_, error)| error)?;

    let mut pipe = site.execd.stdin.take().context("execd has no input")?;
    write_part(&mut pipe, Part::Commit(Empty {}))?;
    ensure!(site.execd.wait()?.success(), "execd could not store the files");
    // The database goes last, since it is what makes the folder a site.
    for name in vault.iter().map(|_| KEY_FILE).chain([db::FILE]) {
        let (from, to) = (scratch.file(name), site.state.join(name));
        File::open(&from)?.sync_all()?;
        renameat2(AT_FDCWD, &from, AT_FDCWD, &to, RenameFlags::RENAME_NOREPLACE)
            .with_context(|| format!("cannot make {}", to.display()))?;
    }
    File::open(&site.state)?.sync_all()?;

    println!(
        "Restored the backup of {}: the database and {totals}",
        manifest.created.escape_debug()
    );
    print!("{chores}");
    Ok(())
}

/// Leaves the database and the key in `scratch`.
fn check(archive: &File, scratch: &Scratch) -> Result<(Manifest, Totals)> {
    let mut progress = Progress::begin("Checking the backup");
    archive::read(archive, |content, contents, so_far| {
        progress.tell(format_args!("{so_far}"));
        let (name, most) = match content {
            Content::Database => (db::FILE, u64::MAX),
            Content::Key => (KEY_FILE, MAX_KEY_FILE_BYTES),
            Content::Root(_) | Content::Item(_) => return Ok(()),
        };
        let mut file =
            BufWriter::with_capacity(MAX_CHUNK_BYTES, File::create_new(scratch.file(name))?);
        io::copy(&mut contents.take(most), &mut file)?;
        Ok(file.flush()?)
    })
    .context("its check failed")
}

fn send_files(archive: &File, totals: Totals, db: &Connection, execd: &mut Child) -> Result<()> {
    let mut progress = Progress::begin("Restoring files");
    let mut pipe = BufWriter::new(execd.stdin.as_mut().context("execd has no input")?);
    let mut send = |part| write_part(&mut pipe, part).context("execd stopped");
    archive::read(archive, |content, contents, so_far| {
        progress.tell(format_args!("{} of {} files", so_far.files, totals.files));
        match content {
            Content::Database | Content::Key => {}
            Content::Root(root) => {
                // The files were read after the database, and may be some steps ahead of it.
                let sql = "UPDATE chats SET checkpoint = ?1 WHERE id = ?2 AND checkpoint < ?1";
                db.run(sql, params![root.checkpoint, root.id])?;
                send(Part::Root(root))?;
            }
            Content::Item(item) => {
                let mut left = item.size;
                send(Part::Item(item))?;
                while left > 0 {
                    let mut chunk = vec![0; left.min(MAX_CHUNK_BYTES as u64) as usize];
                    contents.read_exact(&mut chunk)?;
                    left -= chunk.len() as u64;
                    send(Part::Data(chunk.into()))?;
                }
            }
        }
        Ok(())
    })?;
    Ok(pipe.flush()?)
}
