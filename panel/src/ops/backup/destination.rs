//! The part of `bulkhead backup` that keeps the caller's rights: it makes the file and names it.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::civil::DateTime;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::archive;

/// In UTC, so that names sort by age.
const DATED: &str = "bulkhead-%Y-%m-%d-%H%M%S%.3f.tar.gz";
const PARTIAL: &str = ".partial";

/// With `keep`, `place` is a folder, which is left with that many dated archives.
pub fn back_up(
    data_dir: Option<PathBuf>,
    place: &Path,
    keep: Option<NonZeroUsize>,
    include_key: bool,
) -> Result<()> {
    let mut writer = Command::new("/proc/self/exe");
    writer.arg("write-backup").args(include_key.then_some("--include-key"));
    if let Some(folder) = data_dir {
        writer.arg("--data-dir").arg(std::path::absolute(folder)?);
    }
    if keep.is_none() && place == "-" {
        ensure!(!io::stdout().is_terminal(), "a backup is not text; send it to a file or a pipe");
        return run(writer);
    }

    let file = match keep {
        Some(_) => {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(place).with_context(|| {
                format!("cannot use {} as the folder that --keep needs", place.display())
            })?;
            place.join(Timestamp::now().strftime(DATED).to_string())
        }
        None => check_replaceable(place).map(|()| place.to_owned())?,
    };
    let file = std::path::absolute(file)?;
    write_whole(&file, writer)?;
    println!("{}", file.display());
    keep.map_or(Ok(()), |keep| prune(&file, keep).context("cannot remove older backups"))
}

fn check_replaceable(file: &Path) -> Result<()> {
    let Ok(found) = file.symlink_metadata() else { return Ok(()) };
    ensure!(!file.is_dir(), "{} is a folder; name a file, or add --keep N", file.display());
    let is_backup = || found.len() == 0 || File::open(file).is_ok_and(archive::has_label);
    ensure!(
        found.is_file() && is_backup(),
        "{} exists and is not an earlier backup; choose another name",
        file.display()
    );
    Ok(())
}

/// `file` appears only once all of it is on disk.
fn write_whole(file: &Path, mut writer: Command) -> Result<()> {
    let mut partial = file.as_os_str().to_owned();
    partial.push(format!(".{}{PARTIAL}", hex::encode(crate::base::random::bytes::<4>())));
    let output = File::options().write(true).create_new(true).mode(0o600).open(&partial);
    let output = output.with_context(|| format!("cannot write {}", file.display()))?;
    let write = || {
        writer.stdout(output.try_clone()?);
        run(writer)?;
        output.sync_all()?;
        fs::rename(&partial, file)?;
        Ok(File::open(file.with_file_name("."))?.sync_all()?)
    };
    write().inspect_err(|_| drop(fs::remove_file(&partial)))
}

fn run(mut writer: Command) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut writer = writer.stdin(Stdio::null()).kill_on_drop(true).spawn()?;
        tokio::select! {
            status = writer.wait() => if status?.success() { return Ok(()) },
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        bail!("no backup was made")
    })
}

/// Touches only names that `--keep` gives, and never `newest`, though the clock was set back.
fn prune(newest: &Path, keep: NonZeroUsize) -> Result<()> {
    let mut others = Vec::new();
    for entry in fs::read_dir(newest.with_file_name("."))? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { continue };
        let unfinished = name.strip_suffix(PARTIAL).and_then(|rest| rest.rsplit_once('.'));
        let dated = unfinished.map_or(&*name, |(dated, _)| dated);
        if DateTime::strptime(DATED, dated).is_err() || newest.ends_with(&name) {
            continue;
        }
        match unfinished {
            // A run that was killed left it.
            Some(_) if newest.with_file_name(dated) < *newest => fs::remove_file(entry.path())?,
            Some(_) => {}
            None => others.push(entry.path()),
        }
    }
    others.sort();
    Ok(others.iter().rev().skip(keep.get() - 1).try_for_each(fs::remove_file)?)
}
