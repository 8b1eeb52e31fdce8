//! What one sandbox is to be, as plain data.

use std::fs::File;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bulkhead_proto::wire::Limits;

use crate::base::config;

pub const WORKSPACE: &str = "/workspace";
pub const SKILLS: &str = "/skills";
pub const PROJECT: &str = "/project";
pub const HELPERS: &str = "/helpers";
pub const INPUT: &str = "/tmp/input";
pub const VENV: &str = "/opt/venv";
pub const PACKAGES: &str = "/opt/packages";
pub const NODE: &str = "/opt/node";
pub const DATA: &str = "/data";
pub const FOLDERS: &str = "/mnt";
/// They may hold an index's token, so each is an empty file unless a job is to read them.
pub const INSTALLER_SETTINGS: [&str; 2] = ["/etc/pip.conf", "/etc/npmrc"];
/// The same, beneath the folder that holds Node.js.
const NODE_SETTINGS: &str = "etc/npmrc";
/// For names that people expect and hosts often lack.
pub const STAND_INS: &str = "/opt/stand-ins";
const SYSTEM_PROGRAMS: &str = "/usr/local/bin:/usr/bin:/bin";
/// Where mounts keep their programs, in the order of the search.
const PROGRAMS: [(&str, &str); 4] =
    [(PACKAGES, "bin"), (PACKAGES, "node_modules/.bin"), (VENV, "bin"), (NODE, "bin")];
pub const HOME: &str = "/home/sandbox";
/// Fresh for each sandbox, and the only places where FIFOs and sockets can be made.
pub const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/home", "/dev/shm"];
/// As a plan's program, runs one of this binary's own subcommands.
pub const OWN_BINARY: &str = "/proc/self/exe";

pub struct Plan {
    pub argv: Vec<String>,
    /// For the command only: neither bubblewrap nor the init has it.
    pub environment: Vec<(String, String)>,
    pub limits: Limits,
    pub timeout: Duration,
    pub max_file_bytes: u64,
    /// With `writable`, the only host folders that the command can write to.
    pub workspace: Option<PathBuf>,
    /// Whether symbolic links can be made in the workspace.
    pub links: bool,
    pub writable: Vec<Writable>,
    /// One of those is a folder that the host's other accounts may use.
    pub writes_to_host: bool,
    pub read_only: Vec<Mount>,
    /// Files within those mounts or `/usr` that are covered with an empty one.
    pub hidden: Vec<String>,
    /// The working folder, unless there is a workspace.
    pub start_in: &'static str,
    pub stdin: Option<OwnedFd>,
    /// Addresses inside the sandbox that execd accepts connections on.
    pub listen: Vec<SocketAddr>,
    /// Makes it a computer, one of all that share this many bytes of memory. `argv` does not run.
    pub computer: Option<u64>,
}

pub struct Writable {
    pub mount: Mount,
    /// Whether symbolic links can be made there.
    pub links: bool,
}

pub struct Mount {
    pub host: PathBuf,
    pub inside: String,
}

impl Plan {
    /// A command with the usual environment that sees nothing but the system's programs.
    pub fn new(argv: Vec<String>, limits: Limits, max_file_bytes: u64) -> Self {
        // Left alone, these libraries start a thread for each of the host's CPUs.
        let cpus = limits.cpu_percent.div_ceil(100).to_string();
        let environment = [
            ("PATH", SYSTEM_PROGRAMS),
            ("HOME", HOME),
            ("USER", "sandbox"),
            ("LOGNAME", "sandbox"),
            ("LANG", "C.UTF-8"),
            ("TERM", "dumb"),
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("MPLBACKEND", "Agg"),
            ("MATPLOTLIBRC", "/etc/bulkhead/matplotlibrc"),
            ("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
            ("OMP_NUM_THREADS", &cpus),
            ("OPENBLAS_NUM_THREADS", &cpus),
            ("RAYON_NUM_THREADS", &cpus),
            ("GOMAXPROCS", &cpus),
            ("PYTHON_CPU_COUNT", &cpus),
        ];
        Self {
            argv,
            environment: environment.map(|(name, value)| (name.into(), value.into())).into(),
            limits,
            timeout: Duration::from_secs(limits.seconds.into()),
            max_file_bytes,
            workspace: None,
            links: false,
            writable: Vec::new(),
            writes_to_host: false,
            read_only: Vec::new(),
            hidden: Vec::new(),
            start_in: HOME,
            stdin: None,
            listen: Vec::new(),
            computer: None,
        }
    }

    pub fn show_installer_settings(&mut self) {
        let readable = INSTALLER_SETTINGS.into_iter().filter(|file| File::open(file).is_ok());
        self.read_only.extend(readable.map(|it| Mount { host: it.into(), inside: it.into() }));
    }

    pub fn hide_installer_settings(&mut self, config: &config::Sandbox) {
        let system = ["/usr", "/usr/local"].map(|top| (Path::new(top), top));
        let toolchains = config.toolchains.iter().filter_map(|it| Some((&**it, it.to_str()?)));
        let own_node = config.node.as_deref().map(|host| (host, NODE));
        for (host, inside) in system.into_iter().chain(toolchains).chain(own_node) {
            if host.join(NODE_SETTINGS).symlink_metadata().is_ok_and(|it| it.is_file()) {
                self.hidden.push(format!("{inside}/{NODE_SETTINGS}"));
            }
        }
    }

    /// Adds the operator's programs, and puts those of what is mounted before the system's.
    pub fn show_programs(&mut self, config: &config::Sandbox) {
        self.read_only.extend(config.node.clone().map(|host| Mount { host, inside: NODE.into() }));
        // An install fills its folder with the system's programs, not with those that it brings.
        let lasting = self.writable.iter().map(|it| &it.mount).filter(|_| self.workspace.is_some());
        let mounts = self.read_only.iter().chain(lasting);
        let mounted = |top: &str| mounts.clone().any(|mount| mount.inside == top);
        let folders = PROGRAMS.iter().filter(|(top, _)| mounted(top));
        let mut path: String =
            folders.map(|(top, programs)| format!("{top}/{programs}:")).collect();
        for host in config.toolchains.iter().cloned() {
            let inside = host.display().to_string();
            path += &format!("{inside}/bin:");
            self.read_only.push(Mount { host, inside });
        }
        self.environment.push(("PATH".into(), format!("{path}{SYSTEM_PROGRAMS}:{STAND_INS}")));
        self.environment.extend(config.environment.clone());
    }
}
