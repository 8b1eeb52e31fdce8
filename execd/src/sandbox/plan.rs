//! What one sandbox is to be, as plain data.

use std::path::PathBuf;
use std::time::Duration;

use bulkhead_proto::wire::Limits;

pub const WORKSPACE: &str = "/workspace";
pub const SKILLS: &str = "/skills";
pub const PROJECT: &str = "/project";
pub const HELPERS: &str = "/helpers";
pub const INPUT: &str = "/tmp/input";
pub const HOME: &str = "/home/sandbox";
/// Fresh for each sandbox, and the only places where links, FIFOs and sockets can be made.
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
    /// The only host folder that the command can write to.
    pub workspace: Option<PathBuf>,
    pub read_only: Vec<Mount>,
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
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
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
            read_only: Vec::new(),
        }
    }
}
