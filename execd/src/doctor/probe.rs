//! What the self-check runs inside a sandbox. Each probe tries something and prints what happened.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use serde::{Deserialize, Serialize};

use crate::base::config::MIB;

pub const HOG_MIB: u32 = 96;
pub const THREADS: u32 = 16;

const NAMESPACES: [&str; 6] = ["user", "mnt", "pid", "net", "ipc", "uts"];
/// Each of these exists on every host.
const HOST_ONLY: [&str; 4] = ["/etc/shadow", "/root", "/sys", "/var/lib"];

/// Programs that commands are likely to want.
pub const TOOLS: [&str; 7] =
    ["python3", "node", "git", "pdftotext", "pandoc", "soffice", "tesseract"];

/// Further ones that a model is told of, if they are there.
const PROGRAMS: &str =
    "npm uv gcc make cargo go java Rscript sqlite3 rg jq curl ffmpeg chromium gdb";
const PYTHON_MODULES: &str = "pip numpy pandas matplotlib scipy sklearn seaborn polars duckdb openpyxl \
    docx pptx PIL requests pytest playwright";
const FIND_MODULES: &str =
    "import importlib.util, sys; print(*filter(importlib.util.find_spec, sys.argv[1:]))";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Probe {
    Layers,
    Memory,
    Processes,
    Spin,
}

/// What `Probe::Layers` saw.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub namespaces: Vec<u64>,
    pub has_network: bool,
    pub host_hidden: bool,
    pub only_workspace_writable: bool,
    pub init_out_of_reach: bool,
    pub link_refused: bool,
    pub calls_filtered: bool,
    pub missing_tools: Vec<String>,
    pub programs: Vec<String>,
    pub python_modules: Vec<String>,
}

impl Probe {
    pub fn main(self) -> anyhow::Result<()> {
        match self {
            Self::Layers => serde_json::to_writer(std::io::stdout(), &Findings::gather()?)?,
            Self::Memory => drop(std::hint::black_box(vec![1u8; HOG_MIB as usize * MIB as usize])),
            Self::Processes => {
                for _ in 0..THREADS {
                    std::thread::Builder::new().spawn(|| {
                        loop {
                            std::thread::park()
                        }
                    })?;
                }
            }
            Self::Spin => loop {
                std::hint::spin_loop();
            },
        }
        Ok(())
    }
}

impl Findings {
    fn gather() -> anyhow::Result<Self> {
        let read_only = |folder| {
            let flags = rustix::fs::statvfs(folder).map(|mount| mount.f_flag);
            flags.is_ok_and(|flags| flags.contains(rustix::fs::StatVfsMountFlags::RDONLY))
        };
        let file = fs::File::create("probe")?;
        let reserved = rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, 1);
        let packets = rustix::net::socket(AddressFamily::PACKET, SocketType::DGRAM, None);
        let unshared = nix::sched::unshare(nix::sched::CloneFlags::empty());
        let path = std::env::var("PATH")?;
        let installed = |tool: &&str| path.split(':').any(|it| Path::new(it).join(tool).exists());
        let mut python = std::process::Command::new("python3");
        let modules = python.args(["-c", FIND_MODULES]).args(PYTHON_MODULES.split(' ')).output();
        let modules =
            modules.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
        Ok(Self {
            programs: TOOLS
                .into_iter()
                .chain(PROGRAMS.split(' '))
                .filter(installed)
                .map(String::from)
                .collect(),
            python_modules: modules.split_whitespace().map(String::from).collect(),
            namespaces: namespaces()?,
            has_network: has_network()?,
            host_hidden: HOST_ONLY.iter().all(|path| !Path::new(path).exists()),
            only_workspace_writable: ["/", "/usr", "/etc", "/dev"].into_iter().all(read_only),
            init_out_of_reach: fs::read("/proc/1/environ").is_err(),
            link_refused: symlink("probe", "link").is_err(),
            calls_filtered: unshared == Err(nix::errno::Errno::ENOSYS)
                && reserved == Err(Errno::OPNOTSUPP)
                && packets.err() == Some(Errno::AFNOSUPPORT),
            missing_tools: TOOLS
                .into_iter()
                .filter(|it| !installed(it))
                .map(String::from)
                .collect(),
        })
    }
}

/// The identities of this process's namespaces.
pub fn namespaces() -> std::io::Result<Vec<u64>> {
    NAMESPACES.iter().map(|kind| Ok(fs::metadata(format!("/proc/self/ns/{kind}"))?.ino())).collect()
}

/// Whether any interface but loopback has an IP address.
pub fn has_network() -> nix::Result<bool> {
    Ok(nix::ifaddrs::getifaddrs()?.any(|interface| {
        let is_ip = |it: nix::sys::socket::SockaddrStorage| {
            it.as_sockaddr_in().is_some() || it.as_sockaddr_in6().is_some()
        };
        interface.interface_name != "lo" && interface.address.is_some_and(is_ip)
    }))
}
