//! One cgroup: its limits, its counters, and freezing and killing what is in it.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use bulkhead_proto::wire::{Ending, Limits};
use rustix::process::{Pid, Signal};

use super::{Folders, Version, enable_controllers, set};
use crate::base::config::MIB;
use crate::base::scratch::{if_found, random_name};

/// Short, so that a throttled command is slowed evenly instead of being frozen in bursts.
const CPU_PERIOD_MICROS: u64 = 20_000;
/// The init, which does not count against a command's limit.
pub const OWN_PROCESSES: u64 = 1;
/// In a computer's group.
const INIT: &str = "init";

/// Dropping it removes it.
pub struct Group {
    folders: Folders,
    holds: Holds,
    parent: Option<Arc<Group>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Sandbox,
    Computer,
    /// No init of its own: a process in a computer, or all computers.
    Other,
}

impl Group {
    pub(super) fn for_sandbox(folders: Folders, limits: Limits) -> io::Result<Self> {
        let group = Self::create(folders, Holds::Sandbox, None)?;
        group.limit(limits).map(|()| group)
    }

    pub(super) fn for_computers(folders: Folders, bytes: u64) -> io::Result<Self> {
        let group = Self::create(folders, Holds::Other, None)?;
        group.limit_memory(bytes).and_then(|()| group.admit_children()).map(|()| group)
    }

    pub(super) fn for_computer(self: Arc<Self>, limits: Limits) -> io::Result<Self> {
        let group = Self::create(self.folders.child(&random_name()), Holds::Computer, Some(self))?;
        group.limit(limits).and_then(|()| group.admit_children())?;
        group.init_folders().distinct().into_iter().try_for_each(fs::create_dir).map(|()| group)
    }

    /// It may have what the computer's other processes leave, so that the kernel blames it, and
    /// not one of them, when there are too many.
    pub fn for_process(self: Arc<Self>, limits: Limits) -> io::Result<Self> {
        let left = u64::from(limits.processes).saturating_sub(self.processes());
        let group = Self::create(self.folders.child(&random_name()), Holds::Other, Some(self))?;
        set(&group.folders.pids, "pids.max", left.max(1)).map(|()| group)
    }

    /// Gives a process what the computer's others have given up since it started.
    pub fn regain_processes(&self, limits: Limits) {
        let (most, allowed) =
            (u64::from(limits.processes), get(&self.folders.pids, "pids.max", &[""]));
        let Some(computer) = self.parent.as_ref().filter(|_| allowed < most) else { return };
        let left = most.saturating_sub(computer.processes().saturating_sub(self.processes()));
        // If this fails, it keeps what it has.
        let _ = set(&self.folders.pids, "pids.max", left.max(allowed).max(1));
    }

    pub(super) fn abandoned(folders: Folders) -> Self {
        Self { folders, holds: Holds::Other, parent: None }
    }

    fn create(folders: Folders, holds: Holds, parent: Option<Arc<Self>>) -> io::Result<Self> {
        let group = Self { folders, holds, parent };
        group.folders.distinct().into_iter().try_for_each(fs::create_dir).map(|()| group)
    }

    fn admit_children(&self) -> io::Result<()> {
        match self.folders.version {
            Version::V1 => Ok(()),
            Version::V2 => enable_controllers(&self.folders.memory),
        }
    }

    /// v1 does not let a frozen process die, and this one must when execd does.
    fn init_folders(&self) -> Folders {
        Folders { freezer: None, ..self.folders.child(INIT) }
    }

    fn limit(&self, limits: Limits) -> io::Result<()> {
        let Folders { version, pids, cpu, .. } = &self.folders;
        let cpu_micros = CPU_PERIOD_MICROS * u64::from(limits.cpu_percent) / 100;
        set(pids, "pids.max", u64::from(limits.processes) + OWN_PROCESSES)?;
        self.limit_memory(u64::from(limits.memory_mib) * MIB)?;
        if *version == Version::V2 {
            return set(cpu, "cpu.max", format!("{cpu_micros} {CPU_PERIOD_MICROS}"));
        }
        set(cpu, "cpu.cfs_period_us", CPU_PERIOD_MICROS)?;
        match set(cpu, "cpu.cfs_quota_us", cpu_micros) {
            // v1 refuses a share above an ancestor's, whose tighter one then applies.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            result => result,
        }
    }

    /// The swap files are missing where the kernel does not account for swap.
    fn limit_memory(&self, bytes: u64) -> io::Result<()> {
        let memory = &self.folders.memory;
        if self.folders.version == Version::V2 {
            set(memory, "memory.max", bytes)?;
            return if_found(set(memory, "memory.swap.max", 0)).map(drop);
        }
        set(memory, "memory.limit_in_bytes", bytes)?;
        if_found(set(memory, "memory.memsw.limit_in_bytes", bytes))?;
        set(memory, "memory.swappiness", 0)
    }

    /// Files to which a process with one thread writes "0" to join.
    pub fn joins(&self) -> io::Result<Vec<OwnedFd>> {
        let of_init = (self.holds == Holds::Computer).then(|| self.init_folders());
        // Moving one's own thread spares a kernel-wide lock that can take milliseconds.
        let file = self.pick("tasks", "cgroup.procs");
        let open = |folder: &Path| Ok(File::options().write(true).open(folder.join(file))?.into());
        of_init.as_ref().unwrap_or(&self.folders).distinct().into_iter().map(open).collect()
    }

    /// The limit that has cost the command a process, if any. A computer's are its processes'.
    pub fn limit_hit(&self) -> Option<Ending> {
        let Folders { memory, pids, .. } = &self.folders;
        if self.holds == Holds::Computer {
            None
        } else if get(memory, self.pick("memory.oom_control", "memory.events"), &["oom_kill "]) > 0
        {
            Some(Ending::MemoryLimit)
        } else {
            (get(pids, "pids.events", &["max "]) > 0).then_some(Ending::ProcessLimit)
        }
    }

    pub fn cpu_ms(&self) -> u64 {
        match self.folders.version {
            Version::V1 => get(&self.folders.cpuacct, "cpuacct.usage", &[""]) / 1_000_000,
            Version::V2 => get(&self.folders.cpu, "cpu.stat", &["usage_usec "]) / 1000,
        }
    }

    /// 0 on v2 before Linux 5.19.
    pub fn peak_memory_bytes(&self) -> u64 {
        get(&self.folders.memory, self.pick("memory.max_usage_in_bytes", "memory.peak"), &[""])
    }

    /// Without the cache of files on disk, which the kernel gives up when it must.
    pub fn memory_bytes(&self) -> u64 {
        let keys = [self.pick("total_rss ", "anon "), self.pick("total_shmem ", "shmem ")];
        get(&self.folders.memory, "memory.stat", &keys)
    }

    pub fn processes(&self) -> u64 {
        self.count().unwrap_or(0)
    }

    /// False if the kernel's count cannot be read.
    pub fn is_empty(&self) -> bool {
        self.count() == Some(0)
    }

    fn count(&self) -> Option<u64> {
        let own = if self.holds == Holds::Other { 0 } else { OWN_PROCESSES };
        let text = fs::read_to_string(self.folders.pids.join("pids.current")).ok()?;
        Some(text.trim().parse::<u64>().ok()?.saturating_sub(own))
    }

    /// The ids of its processes, and of those in the groups beneath it.
    pub fn members(&self) -> Vec<i32> {
        let listed = |folder: PathBuf| fs::read_to_string(folder.join("cgroup.procs"));
        let lists: String =
            with_descendants(&self.folders.pids).into_iter().flat_map(listed).collect();
        lists.lines().filter_map(|pid| pid.parse().ok()).collect()
    }

    /// Kills every process, and tells whether there was any. On v1, frozen ones stay until thawed.
    pub fn kill(&self) -> bool {
        let members = self.members();
        for pid in members.iter().copied().filter_map(Pid::from_raw) {
            // It may have ended by itself since it was listed.
            let _ = rustix::process::kill_process(pid, Signal::KILL);
        }
        !members.is_empty()
    }

    /// In this order, so that nothing frozen runs again.
    pub fn kill_and_thaw(&self) -> bool {
        let any = self.kill();
        for folder in self.folders.freezer.iter().flat_map(|it| with_descendants(it)) {
            let _ =
                set(&folder, self.pick("freezer.state", "cgroup.freeze"), self.pick("THAWED", "0"));
        }
        any
    }

    /// Returns whether it is now as asked. Freezing takes a moment, so ask until it is.
    pub fn set_frozen(&self, frozen: bool) -> io::Result<bool> {
        let folder = self.folders.freezer.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let state = if frozen { self.pick("FROZEN", "1") } else { self.pick("THAWED", "0") };
        set(folder, self.pick("freezer.state", "cgroup.freeze"), state)?;
        let report =
            || fs::read_to_string(folder.join(self.pick("freezer.state", "cgroup.events")));
        Ok(!frozen || report()?.contains(self.pick("FROZEN", "frozen 1")))
    }

    fn pick(&self, v1: &'static str, v2: &'static str) -> &'static str {
        if self.folders.version == Version::V1 { v1 } else { v2 }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        for folder in self.folders.distinct().into_iter().flat_map(with_descendants).rev() {
            if let Err(error) = if_found(fs::remove_dir(&folder)) {
                tracing::warn!("cannot remove the cgroup {}: {error}", folder.display());
            }
        }
    }
}

/// Lists a group's processes for as long as it exists.
pub fn members_of(group: Weak<Group>) -> impl Fn() -> Vec<i32> {
    move || group.upgrade().map(|group| group.members()).unwrap_or_default()
}

/// A group comes before those beneath it.
fn with_descendants(group: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(group).into_iter().flatten().flatten();
    let children = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let descendants = children.flat_map(|child| with_descendants(&child.path()));
    [group.to_owned()].into_iter().chain(descendants).collect()
}

/// The sum of the numbers after `keys` in a file of counters.
fn get(folder: &Path, file: &str, keys: &[&str]) -> u64 {
    let text = fs::read_to_string(folder.join(file)).unwrap_or_default();
    let find = |key| text.lines().find_map(|line| line.strip_prefix(key)?.parse::<u64>().ok());
    keys.iter().copied().filter_map(find).sum()
}
