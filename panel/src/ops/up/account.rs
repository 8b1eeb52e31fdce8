//! The two system accounts that the daemons run under when root starts them.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::unistd::User;
use serde::{Deserialize, Serialize};

const CREATION_LOCK: &str = "/run/bulkhead-accounts.lock";

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

#[derive(Clone, Copy)]
pub struct Accounts {
    pub panel: Account,
    pub execd: Account,
}

impl Accounts {
    /// Creates whichever is missing.
    pub fn ensure() -> Result<Self> {
        let (panel, execd) = (find_or_create("bulkhead")?, find_or_create("bulkhead-exec")?);
        ensure!(
            panel.uid != execd.uid && ![panel.uid, panel.gid, execd.uid, execd.gid].contains(&0),
            "the accounts bulkhead and bulkhead-exec share an id with each other or with root. \
             Remove them with userdel, and they will be made afresh."
        );
        Ok(Self { panel, execd })
    }
}

fn find(name: &str) -> Result<Option<Account>> {
    let user = User::from_name(name).with_context(|| format!("cannot look up {name}"))?;
    Ok(user.map(|user| Account { uid: user.uid.as_raw(), gid: user.gid.as_raw() }))
}

fn find_or_create(name: &str) -> Result<Account> {
    match find(name)? {
        Some(account) => Ok(account),
        None => create(name).with_context(|| {
            format!("cannot create the account {name}; add it as a system account and start again")
        }),
    }
}

fn create(name: &str) -> Result<Account> {
    let lock = File::options().append(true).create(true).mode(0o600).open(CREATION_LOCK)?;
    lock.lock()?;
    // Another `up` may have made it while this one waited.
    if let Some(account) = find(name)? {
        return Ok(account);
    }
    let useradd = Command::new("useradd")
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
        .args(["--system", "--user-group", "--no-create-home", "--home-dir", "/nonexistent"])
        .args(["--shell", "/usr/sbin/nologin", name])
        .output()
        .context("cannot run useradd")?;
    ensure!(useradd.status.success(), "{}", String::from_utf8_lossy(&useradd.stderr).trim());
    println!("Created the system account {name}");
    find(name)?.context("useradd did not add it")
}
