//! An empty data folder, laid out as `up` would, for a restore to fill.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use nix::unistd::Uid;

use super::account::Accounts;
use super::cgroup::Placement;
use super::data::DataDir;
use super::launch::Plan;
use super::{become_panel, execd_program};

pub struct EmptySite {
    /// The panel's.
    pub state: PathBuf,
    /// `bulkhead-execd restore`, under execd's account, waiting for its input.
    pub execd: Child,
    _data: DataDir,
}

impl EmptySite {
    /// Where, in the panel's folder, a restore keeps what is not in place yet.
    pub const SCRATCH: &str = "restoring";

    /// This process is the panel's account afterwards. Call it before starting a thread.
    pub fn enter(data_dir: Option<PathBuf>) -> Result<Self> {
        let (program, data) = (execd_program()?, DataDir::lock(data_dir)?);
        // A restore that was killed leaves these, and the next one removes them.
        check_empty(&data.path().join("panel"), Self::SCRATCH)?;
        check_empty(&data.path().join("execd"), "tmp")?;

        let accounts = Uid::effective().is_root().then(Accounts::ensure).transpose()?;
        let (panel_account, execd_account) = accounts.map(|both| (both.panel, both.execd)).unzip();
        data.folder("panel", panel_account, 0o700)?;
        let execd_state = data.folder("execd", execd_account, 0o700)?;
        let plan = Plan {
            supervisor: std::process::id(),
            program,
            arguments: vec!["restore".into(), execd_state.clone().into()],
            environment: Vec::new(),
            stdin: None,
            account: execd_account,
            data: data.path().to_owned(),
            folders: vec![execd_state],
            config: None,
            cgroup: Placement::Inherited,
            offline: false,
        };
        let execd = plan.command()?.stdin(Stdio::piped()).spawn().context("cannot start execd")?;
        Ok(Self { state: become_panel(Some(data.path().to_owned()))?, execd, _data: data })
    }
}

fn check_empty(folder: &Path, leftover: &str) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.with_context(|| format!("cannot look into {}", folder.display()))?,
    };
    for entry in entries {
        let name = entry?.file_name();
        ensure!(
            name == leftover || name == "lost+found",
            "{} holds data, which a restore never overwrites. Stop Bulkhead and move the folders \
             panel and execd aside, or name another --data-dir.",
            folder.display()
        );
    }
    Ok(())
}
