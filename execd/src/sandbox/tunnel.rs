//! The way out of a sandbox: connections made inside it, each handed to the panel to decide.
//!
//! A granted host gets an address inside the sandbox, so any program reaches it by its usual name.
//! Other hosts meet a proxy and a name server, which exist so that the panel learns what was tried.
//! Nothing here interprets a byte that the sandbox sends.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bulkhead_proto::Id;
use bulkhead_proto::wire::knock::Door;
use bulkhead_proto::wire::{Knock, open_request};
use bytes::Bytes;
use tokio::net::UdpSocket;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::listen::Sockets;
use super::plan::{Mount, Plan};
use crate::base::error::{Error, Result};
use crate::base::scratch::if_found;
use crate::base::threads::locked;

const MAX_HOSTS: usize = 200;
const MAX_NAME_BYTES: usize = 253;
/// At once, for one tunnel. Further ones wait to be accepted.
const MAX_CONNECTIONS: usize = 64;
const MAX_LOOKUP_BYTES: usize = 512;
/// Names that one sandbox can report. Later lookups are still answered.
const MAX_REPORTED_LOOKUPS: usize = 1000;
/// How long the last connections of an ended command get to be announced.
const LAST_KNOCKS: Duration = Duration::from_secs(2);
const PROXY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 66, 1, 1)), 3128);
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

#[derive(Default)]
pub struct Tunnels(Mutex<HashMap<Id, Weak<Tunnel>>>);

pub struct Tunnel {
    hosts: Vec<Host>,
    certificates: Bytes,
    knocks: mpsc::Sender<Knock>,
    room: Arc<Semaphore>,
    last_connection: AtomicU64,
    unclaimed: Mutex<HashMap<u64, (TcpStream, OwnedSemaphorePermit)>>,
}

struct Host {
    name: String,
    inside: SocketAddr,
    is_granted: bool,
}

/// Announces what one sandbox tries.
pub struct Acceptor {
    tasks: JoinSet<Option<()>>,
    sandbox_ended: CancellationToken,
}

impl Tunnels {
    /// The tunnel can be found for as long as the caller keeps it.
    pub fn open(
        &self,
        id: Id,
        hosts: &[open_request::Host],
        certificates: Bytes,
    ) -> Result<(Arc<Tunnel>, mpsc::Receiver<Knock>)> {
        let (knocks, receiver) = mpsc::channel(MAX_CONNECTIONS);
        let tunnel = Arc::new(Tunnel {
            hosts: place(hosts)?,
            certificates,
            knocks,
            room: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            last_connection: AtomicU64::new(0),
            unclaimed: Mutex::default(),
        });
        let mut open = locked(&self.0);
        open.retain(|_, tunnel| tunnel.strong_count() > 0);
        if open.contains_key(&id) {
            return Err(Error::Exists(format!("The tunnel {id} is open. Choose another id.")));
        }
        open.insert(id, Arc::downgrade(&tunnel));
        Ok((tunnel, receiver))
    }

    pub fn get(&self, id: &Id) -> Result<Arc<Tunnel>> {
        let found = locked(&self.0).get(id).and_then(Weak::upgrade);
        found.ok_or_else(|| Error::Refused(format!("The tunnel {id} is not open. Open it first.")))
    }
}

/// Checks each host and picks its address inside. The ports of one name share an address.
fn place(hosts: &[open_request::Host]) -> Result<Vec<Host>> {
    if hosts.len() > MAX_HOSTS {
        return Err(Error::Invalid(format!("A sandbox can be granted {MAX_HOSTS} hosts at most.")));
    }
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_');
    let place = |open_request::Host { name, port, gateway }: &open_request::Host| {
        let address = match name.parse::<IpAddr>() {
            Ok(address) if address.is_unspecified() || address.is_multicast() => return None,
            Ok(address) => address,
            Err(_) if name == "localhost" => Ipv4Addr::LOCALHOST.into(),
            Err(_) if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(allowed) => {
                let first = hosts.iter().position(|host| host.name == *name)?;
                Ipv4Addr::new(127, 66, 0, u8::try_from(first + 1).ok()?).into()
            }
            Err(_) => return None,
        };
        let port = u16::try_from(*port).ok().filter(|port| *port != 0)?;
        Some(Host {
            name: name.clone(),
            inside: SocketAddr::new(address, port),
            is_granted: !gateway,
        })
    };
    hosts.iter().map(place).collect::<Option<_>>().ok_or_else(|| {
        Error::Invalid("A granted host is not valid. Give one name or address, and a port.".into())
    })
}

impl Tunnel {
    /// The granted ones as `host:port`, for the audit log.
    pub fn hosts(&self) -> impl Iterator<Item = String> {
        self.hosts.iter().filter(|it| it.is_granted).map(|Host { name, inside, .. }| match inside {
            SocketAddr::V4(_) => format!("{name}:{}", inside.port()),
            SocketAddr::V6(_) => inside.to_string(),
        })
    }

    /// Tells a sandbox of the hosts, with files that are written to `folder`.
    pub fn equip(&self, plan: &mut Plan, folder: &Path) -> Result<()> {
        let mut hosts = String::from("127.0.0.1 localhost sandbox\n::1 localhost\n");
        let mut direct = String::from("localhost,127.0.0.1,0.0.0.0,::1");
        for Host { name, inside, .. } in &self.hosts {
            hosts += &format!("{} {name}\n", inside.ip());
            direct += &format!(",{name}");
        }
        let mut files = vec![
            ("/etc/hosts", hosts.into_bytes()),
            // With no resolv.conf, lookups go to 127.0.0.1.
            ("/etc/nsswitch.conf", b"passwd: files\ngroup: files\nhosts: files dns\n".to_vec()),
        ];
        if !self.certificates.is_empty()
            && let Some(system) = if_found(fs::read(CERTIFICATES))?
        {
            files.push((CERTIFICATES, [&system[..], b"\n", &self.certificates].concat()));
        }
        for (number, (inside, contents)) in files.into_iter().enumerate() {
            let host = folder.join(number.to_string());
            fs::write(&host, contents)?;
            plan.read_only.push(Mount { host, inside: inside.into() });
        }

        let proxy = format!("http://{PROXY}");
        for (name, value) in
            [("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", &direct)]
        {
            plan.environment
                .extend([name.into(), name.to_lowercase()].map(|it| (it, value.clone())));
        }
        // Node, pip and Python's HTTP libraries otherwise trust only lists of their own.
        for name in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"] {
            plan.environment.push((name.into(), CERTIFICATES.into()));
        }
        plan.listen = self.doors().into_iter().map(|(address, _)| address).collect();
        Ok(())
    }

    /// `sockets` are those that `equip` asked for, in that order.
    pub fn start_accepting(self: &Arc<Self>, sockets: Sockets) -> Acceptor {
        let (mut tasks, sandbox_ended) = (JoinSet::new(), CancellationToken::new());
        for (listener, (_, door)) in sockets.listeners.into_iter().zip(self.doors()) {
            tasks.spawn(self.clone().accept(listener, door, sandbox_ended.clone()));
        }
        tasks.spawn(self.clone().deny_lookups(sockets.lookups, sandbox_ended.clone()));
        Acceptor { tasks, sandbox_ended }
    }

    /// The connection counts against the tunnel's limit until the permit is dropped.
    pub fn claim(&self, connection: u64) -> Result<(tokio::net::TcpStream, OwnedSemaphorePermit)> {
        let found = locked(&self.unclaimed).remove(&connection);
        let (stream, counted) =
            found.ok_or_else(|| Error::NotFound("No such connection is waiting.".into()))?;
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        Ok((tokio::net::TcpStream::from_std(stream)?, counted))
    }

    pub async fn closed(&self) {
        self.knocks.closed().await
    }

    /// Of hosts that share an address and port, such as `localhost` and 127.0.0.1, the first.
    fn doors(&self) -> Vec<(SocketAddr, Door)> {
        let mut doors = vec![(PROXY, Door::Proxy(true))];
        for (index, host) in (0..).zip(&self.hosts) {
            if doors.iter().all(|(address, _)| *address != host.inside) {
                doors.push((host.inside, Door::Host(index)));
            }
        }
        doors
    }

    /// Empties the backlog before it returns, since a command may write and exit at once.
    async fn accept(
        self: Arc<Self>,
        listener: TcpListener,
        door: Door,
        sandbox_ended: CancellationToken,
    ) -> Option<()> {
        let waiting = tokio::net::TcpListener::from_std(listener.try_clone().ok()?).ok()?;
        loop {
            let accepted = match sandbox_ended.run_until_cancelled(waiting.accept()).await {
                Some(accepted) => accepted.and_then(|(stream, _)| stream.into_std()),
                None => listener.accept().map(|(stream, _)| stream),
            };
            match accepted {
                Ok(stream) => {
                    let counted = self.room.clone().acquire_owned().await.ok()?;
                    let connection = self.last_connection.fetch_add(1, Ordering::Relaxed) + 1;
                    locked(&self.unclaimed).insert(connection, (stream, counted));
                    self.knocks.send(Knock { connection, door: Some(door.clone()) }).await.ok()?;
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(_) => return None,
            }
        }
    }

    /// A query becomes "no such name" by two bytes of its header.
    async fn deny_lookups(
        self: Arc<Self>,
        socket: std::net::UdpSocket,
        sandbox_ended: CancellationToken,
    ) -> Option<()> {
        let (socket, mut buffer) = (UdpSocket::from_std(socket).ok()?, [0; MAX_LOOKUP_BYTES]);
        for count in 0.. {
            let received = sandbox_ended.run_until_cancelled(socket.recv_from(&mut buffer)).await?;
            let Ok((length @ 4.., asker)) = received else { continue };
            if count < MAX_REPORTED_LOOKUPS {
                let door = Some(Door::Lookup(Bytes::copy_from_slice(&buffer[..length])));
                self.knocks.send(Knock { connection: 0, door }).await.ok()?;
            }
            buffer[2..4].copy_from_slice(&[0x81, 0x83]);
            let _ = socket.send_to(&buffer[..length], asker).await;
        }
        None
    }
}

impl Acceptor {
    pub async fn finish(self) {
        self.sandbox_ended.cancel();
        let _ = tokio::time::timeout(LAST_KNOCKS, self.tasks.join_all()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(hosts: &[(&str, u32)]) -> Result<Vec<String>> {
        let host = |(name, port): &(&str, u32)| open_request::Host {
            name: (*name).into(),
            port: *port,
            gateway: false,
        };
        let hosts = place(&hosts.iter().map(host).collect::<Vec<_>>())?;
        Ok(hosts.iter().map(|host| host.inside.to_string()).collect())
    }

    #[test]
    fn a_name_gets_one_loopback_address_and_an_address_stays() {
        let hosts = [("a.test", 80), ("localhost", 1), ("a.test", 443), ("b", 80), ("fd00::1", 5)];
        assert_eq!(
            placed(&hosts).unwrap(),
            ["127.66.0.1:80", "127.0.0.1:1", "127.66.0.1:443", "127.66.0.4:80", "[fd00::1]:5"]
        );
    }

    #[test]
    fn nothing_but_a_host_reaches_the_hosts_file() {
        for name in ["", "a b", "a\nb", "a,b", "*", "A", "0.0.0.0", "::", &"a".repeat(254)] {
            assert!(placed(&[(name, 80)]).is_err(), "{name:?}");
        }
        assert!(placed(&[("a", 0)]).is_err() && placed(&[("a", 65_536)]).is_err());
        assert!(placed(&[("a", 1); MAX_HOSTS + 1]).is_err());
    }
}
