//! Memory, process and CPU limits, on cgroup v1 or v2, beneath the group that execd started in.
//!
//! A sandbox has one group. Computers share a parent that caps their memory, and each has a child
//! for its init and one for each process, so that a process is measured and ended alone.

mod group;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use bulkhead_proto::wire::Limits;

pub use self::group::{Group, OWN_PROCESSES, members_of};
use crate::base::scratch::random_name;
use crate::base::threads::locked;

const LAST_PROCESSES: Duration = Duration::from_secs(10);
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
    /// Only computers need it.
    freezer: Option<PathBuf>,
}

/// The group that execd was given.
pub struct Cgroups {
    own: Folders,
    /// Begins the names of this execd's groups, and of those before it on the same state folder.
    prefix: String,
    computers: Mutex<Weak<Group>>,
}

impl Cgroups {
    pub fn adopt(state: &Path) -> anyhow::Result<Self> {
        let membership = fs::read_to_string("/proc/self/cgroup")?;
        let mounts = fs::read("/proc/self/mountinfo")?;
        let mut own = locate(&membership, &String::from_utf8_lossy(&mounts))?;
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
            if let Err(error) = enable_controllers(&own.memory) {
                leave_leaf(&own.memory)?;
                bail!("another process shares execd's cgroup: {error}");
            }
        }
        let owns = |folder: &Path| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK);
        own.freezer.take_if(|folder| owns(folder).is_err());
        own.distinct().into_iter().try_for_each(owns).context("execd does not own its cgroup")?;
        let prefix = format!("sandbox-{:.8}-", blake3::hash(state.as_os_str().as_bytes()).to_hex());
        let cgroups = Self { own, prefix, computers: Mutex::default() };
        cgroups.remove_abandoned();
        Ok(cgroups)
    }

    pub fn version(&self) -> Version {
        self.own.version
    }

    pub fn can_freeze(&self) -> bool {
        self.own.freezer.is_some()
    }

    pub fn create(&self, limits: Limits) -> io::Result<Group> {
        Group::for_sandbox(Folders { freezer: None, ..self.own.child(&self.new_name()) }, limits)
    }

    /// All computers together get `total_bytes` of memory.
    pub fn create_computer(&self, limits: Limits, total_bytes: u64) -> io::Result<Group> {
        let mut shared = locked(&self.computers);
        let parent = match shared.upgrade() {
            Some(parent) => parent,
            None => Arc::new(Group::for_computers(self.own.child(&self.new_name()), total_bytes)?),
        };
        *shared = Arc::downgrade(&parent);
        parent.for_computer(limits)
    }

    pub fn memory_of_computers(&self) -> u64 {
        let parent = locked(&self.computers).upgrade();
        parent.map_or(0, |parent| parent.memory_bytes())
    }

    fn new_name(&self) -> String {
        format!("{}{}", self.prefix, random_name())
    }

    /// Leaves execd's group as it was found.
    pub fn release(&self) {
        self.remove_abandoned();
        if self.own.version == Version::V2 {
            let own = &self.own.memory;
            let _ = set(own, "cgroup.subtree_control", "-io");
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
        for name in entries.filter_map(|entry| entry.file_name().into_string().ok()) {
            if name.starts_with(&self.prefix) {
                let group = Group::abandoned(self.own.child(&name));
                while group.kill_and_thaw() && Instant::now() < deadline {
                    std::thread::sleep(Duration::from_millis(2));
                }
            }
        }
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
            freezer: self.freezer.as_ref().map(|it| it.join(name)),
        }
    }

    fn distinct(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = vec![&self.memory, &self.pids, &self.cpu, &self.cpuacct];
        folders.extend(self.freezer.as_deref());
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
        freezer: folder("freezer").ok(),
    })
}

/// For the groups beneath it. With `io`, which is not required, they get equal shares of a disk
/// whose scheduler goes by weights.
fn enable_controllers(folder: &Path) -> io::Result<()> {
    set(folder, "cgroup.subtree_control", "+memory +pids +cpu +io")
        .or_else(|_| set(folder, "cgroup.subtree_control", "+memory +pids +cpu"))
}

fn leave_leaf(own: &Path) -> io::Result<()> {
    set(own, "cgroup.procs", 0)?;
    fs::remove_dir(own.join(V2_LEAF))
}

fn set(folder: &Path, file: &str, value: impl ToString) -> io::Result<()> {
    File::options().write(true).open(folder.join(file))?.write_all(value.to_string().as_bytes())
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
