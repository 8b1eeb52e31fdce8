//! Memory, process and CPU limits, on cgroup v1 or v2, beneath the group that execd started in.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use bulkhead_proto::wire::{Ending, Limits};
use rustix::process::{Pid, Signal};

use crate::base::config::MIB;
use crate::base::scratch::if_found;

/// Short, so that a throttled command is slowed evenly instead of being frozen in bursts.
const CPU_PERIOD_MICROS: u64 = 20_000;
/// The init, which does not count against a command's limit.
pub const OWN_PROCESSES: u64 = 1;
const LAST_PROCESSES: Duration = Duration::from_secs(10);
const GROUP_PREFIX: &str = "sandbox-";
/// In v2 a group that limits its children cannot hold a process, so execd moves here.
const V2_LEAF: &str = "execd";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    V1,
    V2,
}

/// One group's folder for each controller. They are all the same in v2.
#[derive(Debug, PartialEq)]
struct Folders {
    version: Version,
    memory: PathBuf,
    pids: PathBuf,
    cpu: PathBuf,
    cpuacct: PathBuf,
}

/// The group that execd was given.
pub struct Cgroups {
    own: Folders,
    next: AtomicU64,
}

/// One sandbox's group. Dropping it removes it.
pub struct Group(Folders);

#[derive(Clone, Copy, Default)]
pub struct Use {
    pub cpu_ms: u64,
    pub memory_bytes: u64,
    pub processes: u64,
}

impl Cgroups {
    pub fn adopt() -> anyhow::Result<Self> {
        let membership = fs::read_to_string("/proc/self/cgroup")?;
        let mounts = fs::read("/proc/self/mountinfo")?;
        let own = locate(&membership, &String::from_utf8_lossy(&mounts))?;
        if own.version == Version::V2 {
            let offered = fs::read_to_string(own.memory.join("cgroup.controllers"))?;
            for controller in ["memory", "pids", "cpu"] {
                if !offered.split_whitespace().any(|name| name == controller) {
                    bail!("the {controller} controller is not delegated to execd's cgroup");
                }
            }
            let leaf = own.memory.join(V2_LEAF);
            fs::create_dir_all(&leaf).context("execd does not own its cgroup")?;
            set(&leaf, "cgroup.procs", 0).context("cannot move execd within its cgroup")?;
            if let Err(error) = set(&own.memory, "cgroup.subtree_control", "+memory +pids +cpu") {
                leave_leaf(&own.memory)?;
                bail!("another process shares execd's cgroup: {error}");
            }
        }
        for folder in own.distinct() {
            rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)
                .context("execd does not own its cgroup")?;
        }
        let cgroups = Self { own, next: AtomicU64::new(1) };
        cgroups.remove_abandoned();
        Ok(cgroups)
    }

    pub fn version(&self) -> Version {
        self.own.version
    }

    pub fn create(&self, limits: Limits) -> io::Result<Group> {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let group =
            Group(self.own.child(&format!("{GROUP_PREFIX}{}-{number}", std::process::id())));
        let Folders { version, memory, pids, cpu, .. } = &group.0;
        group.0.distinct().into_iter().try_for_each(fs::create_dir)?;

        let bytes = u64::from(limits.memory_mib) * MIB;
        let cpu_micros = CPU_PERIOD_MICROS * u64::from(limits.cpu_percent) / 100;
        set(pids, "pids.max", u64::from(limits.processes) + OWN_PROCESSES)?;
        // The swap files are missing where the kernel does not account for swap.
        match version {
            Version::V2 => {
                set(memory, "memory.max", bytes)?;
                if_found(set(memory, "memory.swap.max", 0))?;
                set(cpu, "cpu.max", format!("{cpu_micros} {CPU_PERIOD_MICROS}"))?;
            }
            Version::V1 => {
                set(memory, "memory.limit_in_bytes", bytes)?;
                if_found(set(memory, "memory.memsw.limit_in_bytes", bytes))?;
                set(memory, "memory.swappiness", 0)?;
                set(cpu, "cpu.cfs_period_us", CPU_PERIOD_MICROS)?;
                match set(cpu, "cpu.cfs_quota_us", cpu_micros) {
                    // v1 refuses a share above an ancestor's, whose tighter one then applies.
                    Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
                    result => result?,
                }
            }
        }
        Ok(group)
    }

    /// Leaves execd's group as it was found.
    pub fn release(&self) {
        self.remove_abandoned();
        if self.own.version == Version::V2 {
            let own = &self.own.memory;
            let released = set(own, "cgroup.subtree_control", "-memory -pids -cpu")
                .and_then(|()| leave_leaf(own));
            if let Err(error) = released {
                tracing::warn!("cannot tidy execd's cgroup: {error}");
            }
        }
    }

    /// Removes the groups of an execd that was killed. Their processes die with it, though not at
    /// once, and no workspace may be settled while one is left.
    fn remove_abandoned(&self) {
        let deadline = Instant::now() + LAST_PROCESSES;
        let entries = self.own.distinct().into_iter().flat_map(fs::read_dir).flatten().flatten();
        for entry in entries {
            let name = entry.file_name();
            let owner = name.to_str().and_then(|name| name.strip_prefix(GROUP_PREFIX));
            let owner = owner.and_then(|rest| Pid::from_raw(rest.split('-').next()?.parse().ok()?));
            let gone = |pid| rustix::process::test_kill_process(pid).is_err();
            if owner.is_some_and(|pid| pid == rustix::process::getpid() || gone(pid)) {
                while kill_members(&entry.path()) && Instant::now() < deadline {
                    std::thread::sleep(Duration::from_millis(2));
                }
                remove(&entry.path());
            }
        }
    }
}

impl Group {
    /// Files to which a process with one thread writes "0" to join.
    pub fn joins(&self) -> io::Result<Vec<OwnedFd>> {
        // Moving one's own thread spares a kernel-wide lock that can take milliseconds.
        let file = self.pick("tasks", "cgroup.procs");
        let open = |folder: &Path| Ok(File::options().write(true).open(folder.join(file))?.into());
        self.0.distinct().into_iter().map(open).collect()
    }

    /// The limit that has cost the command a process, if any.
    pub fn limit_hit(&self) -> Option<Ending> {
        if get(&self.0.memory, self.pick("memory.oom_control", "memory.events"), "oom_kill ") > 0 {
            Some(Ending::MemoryLimit)
        } else {
            (get(&self.0.pids, "pids.events", "max ") > 0).then_some(Ending::ProcessLimit)
        }
    }

    pub fn cpu_ms(&self) -> u64 {
        match self.0.version {
            Version::V1 => get(&self.0.cpuacct, "cpuacct.usage", "") / 1_000_000,
            Version::V2 => get(&self.0.cpu, "cpu.stat", "usage_usec ") / 1000,
        }
    }

    /// 0 on v2 before Linux 5.19.
    pub fn peak_memory_bytes(&self) -> u64 {
        get(&self.0.memory, self.pick("memory.max_usage_in_bytes", "memory.peak"), "")
    }

    pub fn current_use(&self) -> Use {
        let memory_file = self.pick("memory.usage_in_bytes", "memory.current");
        Use {
            cpu_ms: self.cpu_ms(),
            memory_bytes: get(&self.0.memory, memory_file, ""),
            processes: self.processes(),
        }
    }

    pub fn processes(&self) -> u64 {
        get(&self.0.pids, "pids.current", "").saturating_sub(OWN_PROCESSES)
    }

    pub fn members(&self) -> Vec<i32> {
        members(&self.0.pids)
    }

    /// Kills every process, and tells whether there was any.
    pub fn kill(&self) -> bool {
        kill_members(&self.0.pids)
    }

    fn pick(&self, v1: &'static str, v2: &'static str) -> &'static str {
        if self.0.version == Version::V1 { v1 } else { v2 }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.0.distinct().into_iter().for_each(remove);
    }
}

impl Folders {
    fn child(&self, name: &str) -> Self {
        Self {
            version: self.version,
            memory: self.memory.join(name),
            pids: self.pids.join(name),
            cpu: self.cpu.join(name),
            cpuacct: self.cpuacct.join(name),
        }
    }

    fn distinct(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = vec![&self.memory, &self.pids, &self.cpu, &self.cpuacct];
        folders.sort();
        folders.dedup();
        folders
    }
}

/// Finds a process's group from its `cgroup` and `mountinfo` files in `/proc`.
fn locate(membership: &str, mounts: &str) -> anyhow::Result<Folders> {
    let lists = |list: &str, name: &str| list.split(',').any(|item| item == name);
    // v2's line names no controller.
    let group = |controller: &str| {
        let mut lines =
            membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        lines.find(|(controllers, _)| lists(controllers, controller)).map(|(_, path)| path)
    };
    let version = if group("memory").is_some() { Version::V1 } else { Version::V2 };
    let folder = |controller: &str| {
        let found = mounts.lines().find_map(|line| {
            let (mount, source) = line.split_once(" - ")?;
            let (mut mount, mut source) = (mount.split(' ').skip(3), source.split(' '));
            let (root, point) = (mount.next()?, mount.next()?);
            let path = match (version, source.next()?) {
                (Version::V1, "cgroup") if lists(source.nth(1)?, controller) => group(controller)?,
                (Version::V2, "cgroup2") => group("")?,
                _ => return None,
            };
            Some(Path::new(point).join(Path::new(path).strip_prefix(root).ok()?))
        });
        found.with_context(|| format!("no cgroup with the {controller} controller is mounted"))
    };
    Ok(Folders {
        version,
        memory: folder("memory")?,
        pids: folder("pids")?,
        cpu: folder("cpu")?,
        cpuacct: folder("cpuacct")?,
    })
}

fn members(group: &Path) -> Vec<i32> {
    let listed = fs::read_to_string(group.join("cgroup.procs")).unwrap_or_default();
    listed.lines().filter_map(|pid| pid.parse().ok()).collect()
}

fn kill_members(group: &Path) -> bool {
    let pids: Vec<_> = members(group).into_iter().filter_map(Pid::from_raw).collect();
    for &pid in &pids {
        // It may have ended by itself since it was listed.
        let _ = rustix::process::kill_process(pid, Signal::KILL);
    }
    !pids.is_empty()
}

fn leave_leaf(own: &Path) -> io::Result<()> {
    set(own, "cgroup.procs", 0)?;
    fs::remove_dir(own.join(V2_LEAF))
}

fn set(folder: &Path, file: &str, value: impl ToString) -> io::Result<()> {
    File::options().write(true).open(folder.join(file))?.write_all(value.to_string().as_bytes())
}

/// The number after `key` in a file of counters, or 0.
fn get(folder: &Path, file: &str, key: &str) -> u64 {
    let text = fs::read_to_string(folder.join(file)).unwrap_or_default();
    text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).unwrap_or(0)
}

fn remove(folder: &Path) {
    if let Err(error) = if_found(fs::remove_dir(folder)) {
        tracing::warn!("cannot remove the cgroup {}: {error}", folder.display());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delegated_v2_group_is_one_folder() {
        let mounts = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";
        let own = locate("0::/system.slice/a:b.service\n", mounts).unwrap();
        assert_eq!(own.version, Version::V2);
        assert_eq!(own.distinct(), [Path::new("/sys/fs/cgroup/system.slice/a:b.service")]);
    }

    #[test]
    fn v1_controllers_may_share_a_mount_or_be_mounted_from_below() {
        let membership = "4:memory:/box/a\n3:cpu,cpuacct:/a\n2:pids:/a\n1:cpuset:/\n0::/\n";
        let mounts = "1 0 0:1 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n\
            2 0 0:2 /box /cg/memory rw - cgroup cgroup rw,memory\n\
            3 0 0:3 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n\
            4 0 0:4 / /cg/pids rw - cgroup cgroup rw,pids\n\
            5 0 0:5 / /cg/unified rw - cgroup2 cgroup2 rw\n";
        let own = locate(membership, mounts).unwrap();
        assert_eq!(own.version, Version::V1);
        let expected = ["/cg/cpu,cpuacct/a", "/cg/memory/a", "/cg/pids/a"].map(Path::new);
        assert_eq!(own.distinct(), expected);
    }

    #[test]
    fn a_missing_controller_is_named() {
        let mounts = "2 0 0:2 / /cg/memory rw - cgroup cgroup rw,memory";
        assert!(locate("4:memory:/\n", mounts).unwrap_err().to_string().contains("pids"));
    }
}
