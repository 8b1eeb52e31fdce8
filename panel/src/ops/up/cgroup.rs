//! A cgroup for execd to own, in which it makes one group per sandbox.

use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{Pid, Uid};
use serde::{Deserialize, Serialize};

use super::account::Account;

const ROOT: &str = "/sys/fs/cgroup";
const V1_CONTROLLERS: [&str; 5] = ["memory", "pids", "cpu", "cpuacct", "freezer"];
const V2_CONTROLLERS: [&str; 3] = ["memory", "pids", "cpu"];
/// Followed by the pid of the `up` that made the group.
const PREFIX: &str = "bulkhead-up-";
/// Sandboxes die with execd, but a moment after it.
const EMPTYING: Duration = Duration::from_secs(5);

/// Where the launcher puts a daemon.
#[derive(Clone, Deserialize, Serialize)]
pub enum Placement {
    /// Nowhere new. If execd cannot use that, its self-check refuses commands and gives the fix.
    Inherited,
    /// In a delegated scope, which systemd makes and removes.
    Scope,
    /// In groups that the supervisor made, one per hierarchy.
    Groups(Vec<PathBuf>),
}

/// Removes what it made when dropped.
pub struct Cgroup(Placement);

impl Cgroup {
    pub fn obtain(account: Option<Account>) -> Self {
        // On version 2, a group that holds a login shell cannot hand controllers down.
        if is_v2() && systemd_delegates() {
            return Self(Placement::Scope);
        }
        let Some(account) = account else { return Self(Placement::Inherited) };
        beneath_own(account).unwrap_or_else(|error| {
            eprintln!("bulkhead: cannot make a cgroup for execd: {error:#}");
            Self(Placement::Inherited)
        })
    }

    pub fn placement(&self) -> Placement {
        self.0.clone()
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let Placement::Groups(groups) = &self.0 else { return };
        let deadline = Instant::now() + EMPTYING;
        // Once without waiting, so that the freezer's has been thawed.
        groups.iter().for_each(|group| drop(remove(group)));
        for group in groups {
            while let Err(error) = remove(group) {
                if Instant::now() > deadline {
                    eprintln!("bulkhead: cannot remove {}: {error}", group.display());
                    break;
                }
                thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

impl Placement {
    /// Moves the calling process there.
    pub fn enter(&self, account: Option<Account>) -> Result<()> {
        match (self, account) {
            (Self::Groups(groups), _) => groups.iter().try_for_each(|group| {
                if is_v2() {
                    // An earlier execd handed controllers down, after which nothing may join.
                    children(group)?.iter().try_for_each(|child| remove(child))?;
                    set_controllers(group, '-')?;
                }
                Ok(join(group)?)
            }),
            (Self::Scope, Some(account)) => {
                own_groups()?.iter().try_for_each(|scope| Ok(hand_over(scope, account)?))
            }
            _ => Ok(()),
        }
    }
}

/// A command that becomes `program`, keeping its pid, inside a new scope.
pub fn in_scope(program: &str) -> Command {
    let mut command = Command::new("systemd-run");
    command.arg(if Uid::effective().is_root() { "--system" } else { "--user" });
    command.args(["--scope", "--quiet", "--collect", "--description=Bulkhead execd"]);
    command.args(["--property=Delegate=yes", "--", program]);
    command
}

fn systemd_delegates() -> bool {
    in_scope("true").stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}

fn is_v2() -> bool {
    Path::new(ROOT).join("cgroup.controllers").exists()
}

fn beneath_own(account: Account) -> Result<Cgroup> {
    let parents = own_groups()?;
    let name = format!("{PREFIX}{}", process::id());
    let cgroup = Cgroup(Placement::Groups(parents.iter().map(|own| own.join(&name)).collect()));
    for parent in &parents {
        remove_leftovers(parent)?;
        if is_v2() {
            hand_down(parent)?;
        }
        let group = parent.join(&name);
        fs::create_dir(&group)
            .and_then(|()| hand_over(&group, account))
            .with_context(|| group.display().to_string())?;
    }
    Ok(cgroup)
}

/// Enables the controllers beneath a version 2 group. Unless it is the machine's root, it must then
/// hold no process, so this one steps down into a leaf, which goes when its container or unit does.
fn hand_down(own: &Path) -> Result<()> {
    if set_controllers(own, '+').is_ok() {
        return Ok(());
    }
    let members = fs::read_to_string(own.join("cgroup.procs"))?;
    ensure!(members.lines().count() == 1, "other processes share {}", own.display());
    let leaf = own.join("bulkhead-supervisor");
    fs::create_dir_all(&leaf)?;
    join(&leaf)?;
    Ok(set_controllers(own, '+')?)
}

fn set_controllers(group: &Path, sign: char) -> io::Result<()> {
    let change = V2_CONTROLLERS.map(|controller| format!("{sign}{controller}")).join(" ");
    fs::write(group.join("cgroup.subtree_control"), change)
}

fn join(group: &Path) -> io::Result<()> {
    fs::write(group.join("cgroup.procs"), "0")
}

/// Lets the account make groups beneath this one and move its processes, but not change its limits.
fn hand_over(group: &Path, account: Account) -> io::Result<()> {
    fs::set_permissions(group, fs::Permissions::from_mode(0o755))?;
    [".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads", "tasks"]
        .iter()
        .map(|name| group.join(name))
        .filter(|path| path.exists())
        .try_for_each(|path| chown(path, Some(account.uid), Some(account.gid)))
}

/// This process's group in each hierarchy that execd uses.
fn own_groups() -> Result<Vec<PathBuf>> {
    let groups = parse_groups(&fs::read_to_string("/proc/self/cgroup")?, is_v2());
    ensure!(!groups.is_empty(), "no controller is mounted in {ROOT}");
    Ok(groups)
}

fn parse_groups(table: &str, v2: bool) -> Vec<PathBuf> {
    let group = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let wanted = if v2 {
            controllers.is_empty()
        } else {
            controllers.split(',').any(|controller| V1_CONTROLLERS.contains(&controller))
        };
        wanted.then(|| Path::new(ROOT).join(controllers).join(path.trim_start_matches('/')))
    };
    table.lines().filter_map(group).collect()
}

/// Removes the groups of each `up` that was killed before it could.
fn remove_leftovers(parent: &Path) -> Result<()> {
    for group in children(parent).with_context(|| parent.display().to_string())? {
        let name = group.file_name().and_then(|name| name.to_str());
        let maker =
            name.and_then(|name| name.strip_prefix(PREFIX)?.parse().ok()).map(Pid::from_raw);
        if maker.is_some_and(|pid| pid == Pid::this() || kill(pid, None) == Err(Errno::ESRCH)) {
            // The kernel refuses while a process is inside; a later start tries again.
            let _ = remove(&group);
        }
    }
    Ok(())
}

fn children(group: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(group)?.flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Ok(folders.map(|entry| entry.path()).collect())
}

fn remove(group: &Path) -> io::Result<()> {
    // On version 1, what a killed execd had frozen can die only once it is thawed.
    let _ = fs::write(group.join("freezer.state"), "THAWED");
    let removed = children(group)
        .and_then(|children| children.iter().try_for_each(|child| remove(child)))
        .and_then(|()| fs::remove_dir(group));
    removed.or_else(|error| if group.exists() { Err(error) } else { Ok(()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str =
        "9:name=systemd:/a\n8:pids:/\n4:memory:/a/b:c\n3:cpuset:/\n2:cpu,cpuacct:/a\n0::/d\n";

    #[test]
    fn version_1_has_one_group_per_hierarchy() {
        let expected =
            ["pids", "memory/a/b:c", "cpu,cpuacct/a"].map(|path| Path::new(ROOT).join(path));
        assert_eq!(parse_groups(TABLE, false), expected);
    }

    #[test]
    fn version_2_has_one_group() {
        assert_eq!(parse_groups(TABLE, true), [Path::new("/sys/fs/cgroup/d")]);
    }
}
