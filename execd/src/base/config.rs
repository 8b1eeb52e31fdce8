//! execd's own file. The panel can narrow what it says and never widen it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use bulkhead_proto::Id;
use bulkhead_proto::wire::Limits;
use serde::Deserialize;

pub const MIB: u64 = 1 << 20;

const DEFAULTS: Limits = Limits { seconds: 60, memory_mib: 512, processes: 64, cpu_percent: 100 };
const CEILINGS: Limits =
    Limits { seconds: 1800, memory_mib: 4096, processes: 512, cpu_percent: 400 };
/// Below these the sandbox itself cannot start.
const FLOORS: Limits = Limits { seconds: 1, memory_mib: 16, processes: 1, cpu_percent: 5 };

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub queue: Queue,
    defaults: LimitsTable,
    ceilings: LimitsTable,
    pub quota: Quota,
    pub sandbox: Sandbox,
    pub audit: Audit,
    pub servers: Servers,
    pub computers: Computers,
    /// By name. No other host folder can be shown to a sandbox.
    pub folders: BTreeMap<String, Folder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Servers {
    pub running: u32,
    pub running_per_user: u32,
    pub data_mib: u32,
    pub data_entries: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Computers {
    pub running: u32,
    pub running_per_user: u32,
    pub background: u32,
    pub background_per_user: u32,
    /// For all of them together. 0 stands for half of the machine's.
    memory_mib: u32,
    pub hours: NonZeroU32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Folder {
    pub path: PathBuf,
    #[serde(default)]
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    pub slots: NonZeroU32,
    pub slots_per_user: NonZeroU32,
    pub helpers: NonZeroU32,
    pub helpers_per_user: NonZeroU32,
    pub waiting: u32,
    pub waiting_per_user: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitsTable {
    seconds: Option<NonZeroU32>,
    memory_mib: Option<NonZeroU32>,
    processes: Option<NonZeroU32>,
    cpu_percent: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    pub file_mib: u32,
    pub workspace_mib: u32,
    pub workspace_entries: u32,
    pub user_mib: u32,
    pub site_mib: u32,
    pub free_disk_mib: u32,
    pub checkpoints: NonZeroU32,
    pub install_mib: u32,
    pub install_entries: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub bubblewrap: PathBuf,
    pub allow_without_cgroup: bool,
    /// Whether symbolic links can be made in a workspace.
    pub links: bool,
    /// Where Node.js is installed, if that is outside `/usr`.
    pub node: Option<PathBuf>,
    /// Shown under their own paths, since installed programs hold those.
    pub toolchains: Vec<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub ptrace: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub file_kib: NonZeroU32,
    pub keep_days: u32,
    pub keep_deleted_hours: u32,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            slots: const { NonZeroU32::new(3).unwrap() },
            slots_per_user: NonZeroU32::MIN,
            helpers: const { NonZeroU32::new(3).unwrap() },
            helpers_per_user: const { NonZeroU32::new(2).unwrap() },
            waiting: 128,
            waiting_per_user: 16,
        }
    }
}

impl Default for Computers {
    fn default() -> Self {
        Self {
            running: 128,
            running_per_user: 4,
            background: 256,
            background_per_user: 32,
            memory_mib: 0,
            hours: const { NonZeroU32::new(12).unwrap() },
        }
    }
}

impl Computers {
    pub fn memory_bytes(&self) -> u64 {
        match self.memory_mib {
            0 => nix::sys::sysinfo::sysinfo().map_or(0, |machine| machine.ram_total() / 2),
            mib => u64::from(mib) * MIB,
        }
    }
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            file_mib: 1024,
            workspace_mib: 4096,
            workspace_entries: 50_000,
            user_mib: 20 * 1024,
            site_mib: 100 * 1024,
            free_disk_mib: 1024,
            checkpoints: const { NonZeroU32::new(1000).unwrap() },
            install_mib: 2048,
            install_entries: 150_000,
        }
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            bubblewrap: "/usr/bin/bwrap".into(),
            allow_without_cgroup: false,
            links: true,
            node: None,
            toolchains: Vec::new(),
            environment: BTreeMap::new(),
            ptrace: false,
        }
    }
}

impl Default for Servers {
    fn default() -> Self {
        Self { running: 32, running_per_user: 8, data_mib: 256, data_entries: 20_000 }
    }
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            file_kib: const { NonZeroU32::new(4096).unwrap() },
            keep_days: 365,
            keep_deleted_hours: 24,
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
        toml::from_str(&text).with_context(|| format!("{} is not valid", path.display()))
    }

    /// Refuses host folders that would show a sandbox one of execd's `own`.
    pub fn check_folders(&self, own: [&Path; 2]) -> anyhow::Result<()> {
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
        for name in self.folders.keys() {
            Id::parse(name).with_context(|| format!("rename the folder {name:?}"))?;
        }
        let named =
            self.folders.iter().map(|(name, it)| (format!("the folder {name:?}"), &it.path));
        let toolchains =
            self.sandbox.toolchains.iter().map(|it| (format!("the toolchain {it:?}"), it));
        for (what, path) in named.chain(toolchains) {
            ensure!(path.is_absolute(), "the path of {what} must start with /");
            for own in own {
                let (path, own) = (real(path)?, real(own)?);
                ensure!(
                    !path.starts_with(&own) && !own.starts_with(&path),
                    "{what} overlaps execd's own {}; choose one apart from it",
                    own.display()
                );
            }
        }
        for path in &self.sandbox.toolchains {
            // In a sandbox that is a link.
            ensure!(!path.starts_with("/var/tmp"), "move the toolchain {path:?} out of /var/tmp");
            let is_plain = !path.components().any(|it| it == Component::ParentDir);
            ensure!(
                is_plain && path.read_dir().is_ok(),
                "this account cannot read the toolchain {path:?}; name a folder, without \"..\""
            );
        }
        if let Some(node) = &self.sandbox.node {
            ensure!(
                node.is_absolute() && node.join("bin/node").is_file(),
                "{} has no bin/node that this account can reach; correct `node` under [sandbox]",
                node.display()
            );
        }
        Ok(())
    }

    pub fn ceilings(&self) -> Limits {
        combine(self.ceilings.or(CEILINGS), FLOORS, u32::max)
    }

    /// What a request gets: the default where it says 0, and never more than the ceiling.
    pub fn limits(&self, asked: Limits) -> Limits {
        let wanted = combine(asked, self.defaults.or(DEFAULTS), first_if_set);
        combine(combine(wanted, FLOORS, u32::max), self.ceilings(), u32::min)
    }
}

impl LimitsTable {
    fn or(&self, fallback: Limits) -> Limits {
        Limits {
            seconds: self.seconds.map_or(fallback.seconds, u32::from),
            memory_mib: self.memory_mib.map_or(fallback.memory_mib, u32::from),
            processes: self.processes.map_or(fallback.processes, u32::from),
            cpu_percent: self.cpu_percent.map_or(fallback.cpu_percent, u32::from),
        }
    }
}

fn first_if_set(first: u32, second: u32) -> u32 {
    if first == 0 { second } else { first }
}

fn combine(a: Limits, b: Limits, pick: fn(u32, u32) -> u32) -> Limits {
    Limits {
        seconds: pick(a.seconds, b.seconds),
        memory_mib: pick(a.memory_mib, b.memory_mib),
        processes: pick(a.processes, b.processes),
        cpu_percent: pick(a.cpu_percent, b.cpu_percent),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commented_file_states_the_real_defaults() {
        let text = include_str!("../../../deploy/execd.toml").replace("\n# ", "\n## ");
        let config: Config = toml::from_str(&text.replace("\n#", "\n")).unwrap();
        let unset = Limits::default();
        assert_eq!((config.defaults.or(unset), config.ceilings.or(unset)), (DEFAULTS, CEILINGS));
        assert_eq!((config.queue, config.quota, config.computers), Default::default());
        assert!(config.sandbox.node.is_some() && !config.folders["handbook"].writable);
        let (toolchains, environment) = Default::default();
        let sandbox = Sandbox { node: None, toolchains, environment, ..config.sandbox };
        assert_eq!((sandbox, config.audit, config.servers), Default::default());
    }

    #[test]
    fn a_mistyped_key_is_refused_by_name() {
        let error = toml::from_str::<Config>("[ceilings]\nmemory_mb = 1").unwrap_err().to_string();
        assert!(error.contains("memory_mb") && error.contains("memory_mib"), "{error}");
    }

    #[test]
    fn a_file_from_a_windows_editor_loads() {
        let config: Config = toml::from_str("\u{feff}[queue]\r\nslots = 7\r\n").unwrap();
        assert_eq!(config.queue.slots.get(), 7);
    }

    #[test]
    fn a_ceiling_binds_requests_and_defaults() {
        let config: Config = toml::from_str("[ceilings]\nseconds = 5").unwrap();
        let asked = Limits { memory_mib: u32::MAX, cpu_percent: 1, ..Default::default() };
        let expected = Limits { seconds: 5, memory_mib: 4096, processes: 64, cpu_percent: 5 };
        assert_eq!(config.limits(asked), expected);
    }
}
