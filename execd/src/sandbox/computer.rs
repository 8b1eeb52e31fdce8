//! A sandbox that lasts, seen from outside: asking its init for things, and freezing it.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use bulkhead_proto::wire::Limits;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::{TcpSocket, TcpStream, UnixStream};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::timeout;
use tonic::codegen::BoxFuture;

use super::cgroup::Group;
use super::descriptors;
use super::spawner::Request;
use crate::base::config::MIB;
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::storage::workspace::{Resident, Stillness};

/// A computer that takes longer to answer, or to freeze, is ended.
pub const PATIENCE: Duration = Duration::from_secs(30);
const FREEZE_POLL: Duration = Duration::from_micros(100);
/// In `/proc/net/tcp` and `tcp6`: every address and loopback, in each of their forms.
const REACHABLE: [&str; 5] = [
    "00000000",
    "0100007F",
    "00000000000000000000000000000000",
    "00000000000000000000000001000000",
    "0000000000000000FFFF00000100007F",
];

pub struct Computer {
    pub group: Arc<Group>,
    pub limits: Limits,
    requests: UnixStream,
    /// Where execd itself listens on its loopback, for the tunnel.
    own_ports: Vec<u32>,
    /// Held to start a process, and for as long as the computer must keep still.
    pub(super) gate: Arc<Mutex<()>>,
    /// Whether anything may have run since it last kept still.
    pub(super) stirred: AtomicBool,
}

/// Thaws the computer when it is dropped, and only then lets processes start.
struct Frozen {
    group: Option<Arc<Group>>,
    _gate: OwnedMutexGuard<()>,
}

impl Computer {
    /// `requests` is the other end of its plan's `stdin`.
    pub fn new(
        group: Arc<Group>,
        limits: Limits,
        requests: UnixStream,
        own_ports: Vec<u32>,
    ) -> Self {
        Self {
            group,
            limits,
            requests,
            own_ports,
            gate: Arc::default(),
            stirred: AtomicBool::new(false),
        }
    }

    /// Returns the socket that the answer comes on.
    pub(super) async fn ask(
        &self,
        request: &Request,
        with: &[OwnedFd],
    ) -> anyhow::Result<UnixStream> {
        let (near_end, far_end) = std::os::unix::net::UnixStream::pair()?;
        near_end.set_nonblocking(true)?;
        let all = Vec::from_iter([far_end.as_fd()].into_iter().chain(with.iter().map(AsFd::as_fd)));
        let send = || descriptors::send(self.requests.as_fd(), &all);
        self.requests.async_io(Interest::WRITABLE, send).await?;
        let mut line = UnixStream::from_std(near_end)?;
        drop(far_end);
        line.write_all((serde_json::to_string(request)? + "\n").as_bytes()).await?;
        Ok(line)
    }

    pub(super) async fn open<const N: usize>(&self, what: Request) -> anyhow::Result<[OwnedFd; N]> {
        let line = self.ask(&what, &[]).await?;
        let opened =
            line.async_io(Interest::READABLE, || descriptors::receive(line.as_fd())).await?;
        opened.try_into().ok().context("the computer's init sent other descriptors")
    }

    pub async fn connect(&self, port: u16) -> Result<TcpStream> {
        for address in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
            let attempt = async {
                let [socket] = self.open(Request::Socket { ipv6: address.is_ipv6() }).await?;
                rustix::io::ioctl_fionbio(&socket, true)?;
                let socket = TcpSocket::from_std_stream(socket.into());
                socket.set_nodelay(true)?;
                anyhow::Ok(socket.connect((address, port).into()).await?)
            };
            if let Ok(Ok(stream)) = timeout(PATIENCE, attempt).await {
                return Ok(stream);
            }
        }
        Err(Error::NotFound(format!("Nothing in the computer answers on port {port}.")))
    }

    /// Those that `connect` can reach.
    pub fn listening_ports(&self) -> Vec<u32> {
        let table = |name| {
            let mut members = self.group.members().into_iter();
            members.find_map(|pid| fs::read_to_string(format!("/proc/{pid}/net/{name}")).ok())
        };
        // Each listing walks the whole host's table, which takes milliseconds. Counting does not.
        let count = |name| {
            let counts = table(name)?;
            let line = counts.lines().find(|line| line.starts_with("TCP"))?;
            line.split_whitespace().nth(2)?.parse::<usize>().ok()
        };
        let [v4, v6] = ["sockstat", "sockstat6"].map(count);
        if v4.zip(v6).is_some_and(|(v4, v6)| v4 + v6 <= self.own_ports.len()) {
            return Vec::new();
        }
        let in_use = [("tcp", v4), ("tcp6", v6)].into_iter().filter(|(_, count)| *count != Some(0));
        let tables: String = in_use.filter_map(|(name, _)| table(name)).collect();
        let port = |line: &str| {
            let mut fields = line.split_whitespace();
            let ((address, port), state) = (fields.nth(1)?.split_once(':')?, fields.nth(1)?);
            u32::from_str_radix(port, 16)
                .ok()
                .filter(|_| state == "0A" && REACHABLE.contains(&address))
        };
        let of_programs = tables.lines().filter_map(port).filter(|it| !self.own_ports.contains(it));
        of_programs.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// False if the kernel does not say.
    pub fn never_filled_memory(&self) -> bool {
        let nearly_all = u64::from(self.limits.memory_mib) * MIB / 10 * 9;
        (1..nearly_all).contains(&self.group.peak_memory_bytes())
    }

    /// Ends the computer if it will not freeze.
    fn freeze(&self) -> io::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !self.group.set_frozen(true)? {
            if Instant::now() > deadline {
                self.group.kill_and_thaw();
                return Err(io::Error::other("a computer did not freeze, and was ended"));
            }
            std::thread::sleep(FREEZE_POLL);
        }
        Ok(())
    }

    /// The inodes that a process can write to without a system call.
    fn mapped_files(&self) -> HashSet<u64> {
        // A process whose first thread has ended shows its mappings only in the others.
        let maps = |pid| {
            let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
            threads.flat_map(|it| fs::read(it.path().join("maps"))).find(|it| !it.is_empty())
        };
        let inode = |line: &str| {
            let mut fields = line.split_whitespace();
            fields.nth(1).filter(|it| it.contains('w') && it.ends_with('s'))?;
            fields.nth(2)?.parse::<u64>().ok()
        };
        let inodes = |maps: Vec<u8>| {
            Vec::from_iter(String::from_utf8_lossy(&maps).lines().filter_map(inode))
        };
        self.group.members().into_iter().filter_map(maps).flat_map(inodes).collect()
    }
}

impl Resident for Computer {
    fn keep_still(self: Arc<Self>) -> BoxFuture<Stillness, Error> {
        Box::pin(async move {
            let gate = self.gate.clone().lock_owned().await;
            let is_busy = !self.group.is_empty();
            let stirred = self.stirred.swap(is_busy, Ordering::Relaxed);
            let frozen = Frozen { group: is_busy.then(|| self.group.clone()), _gate: gate };
            let still = move |mapped| Stillness { stirred, mapped, _frozen: Box::new(frozen) };
            if !is_busy {
                return Ok(still(HashSet::new()));
            }
            blocking(move || Ok(self.freeze().map(|()| still(self.mapped_files()))?)).await
        })
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.group.as_ref().map(|group| group.set_frozen(false)) {
            tracing::error!("cannot thaw a computer: {error}");
        }
    }
}
