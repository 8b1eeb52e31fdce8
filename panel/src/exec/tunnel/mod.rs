//! The panel's end of a sandbox's tunnel: every connection is put to the policy, logged and
//! dialled here.

pub mod connections;
mod requests;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use bulkhead_proto::wire::knock::Door;
use bulkhead_proto::wire::{self, carry_request};
use futures_util::{StreamExt, TryStreamExt, future, stream};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::io::{InspectReader, ReaderStream, StreamReader};
use tokio_util::task::AbortOnDropHandle;
use tonic::Streaming;

use self::connections::{Outcome, Purpose};
use self::requests::{ProxyRequest, looked_up, read_proxy_request};
use super::Sandboxes;
use super::client::Execd;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::base::target::Target;
use crate::store::db::Db;

/// Different hosts that are reported and logged as blocked, for one sandbox.
const MAX_BLOCKED: usize = 100;
const BUFFER_BYTES: usize = 32 * 1024;
/// How often an open connection checks that it is still allowed.
const RECHECK_EVERY: Duration = Duration::from_millis(250);
/// How long a program gets to send a proxy request, or to hang up after a failure.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the last bytes of a finished command get to leave.
const LAST_BYTES: Duration = Duration::from_secs(5);

/// Whether a tunnel may connect to a host now. The gate's rules supply it.
pub type TunnelPolicy = fn(&Connection, &TunnelSpec, &Target) -> Result<Option<Reach>>;

/// On what terms a connection may be made.
pub struct Reach {
    /// The private hosts that the admin listed.
    pub private_hosts: Vec<Target>,
    /// Whether this host may have a private address without being among them.
    pub may_be_private: bool,
    /// Whether the policy is asked again for as long as the connection is open.
    pub revocable: bool,
}

/// Whose tunnel it is, and the hosts that it is opened for.
#[derive(Clone)]
pub struct TunnelSpec {
    pub purpose: Purpose,
    /// The id of the chat or the server.
    pub subject: String,
    pub user_id: String,
    /// An empty list refuses everything, and still reports what was tried.
    pub hosts: Vec<Target>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blocked {
    /// The port is unknown if the program ignored the proxy variables and only looked the name up.
    NotGranted { host: String, port: Option<u16> },
    /// A granted host could not be reached. The sentence says why.
    Failed(String),
}

/// Dropping it ends its connections, and the sandbox that uses it.
pub struct Tunnel {
    id: String,
    /// The tunnel's own connection.
    execd: Execd,
    _relay: AbortOnDropHandle<()>,
}

struct Relay {
    id: String,
    sandboxes: Sandboxes,
    spec: TunnelSpec,
    reported: Mutex<HashSet<Blocked>>,
    blocked: mpsc::Sender<Blocked>,
}

struct Dialled<'a> {
    remote: TcpStream,
    meter: Meter<'a>,
    revocable: bool,
}

/// Logs a connection's size however it ends.
struct Meter<'a> {
    db: &'a Db,
    row: i64,
    sent: u64,
    received: u64,
}

impl Sandboxes {
    /// Each host that was blocked is reported once.
    pub async fn open_tunnel(&self, spec: TunnelSpec) -> Result<(Tunnel, mpsc::Receiver<Blocked>)> {
        // A connection to execd of its own, so that a stalled sandbox stalls no other.
        let execd = self.execd.apart()?;
        let id = random::id();
        let host =
            |it: &Target| wire::open_request::Host { name: it.host(), port: it.port().into() };
        let request = wire::OpenRequest {
            tunnel: id.clone(),
            hosts: spec.hosts.iter().map(host).collect(),
            certificates: self.egress.own_certificates(),
        };
        let knocks = execd.tunnels().open(request).await?.into_inner();
        let (blocked, reports) = mpsc::channel(MAX_BLOCKED);
        let (sandboxes, reported) =
            (Self { execd: execd.clone(), ..self.clone() }, Mutex::default());
        let relay = Arc::new(Relay { id: id.clone(), sandboxes, spec, reported, blocked });
        let relay = AbortOnDropHandle::new(tokio::spawn(relay.accept(knocks)));
        Ok((Tunnel { id, execd, _relay: relay }, reports))
    }
}

impl Tunnel {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn execd(&self) -> &Execd {
        &self.execd
    }

    /// For a command that ended by itself, and may have written just before.
    pub fn linger(self) {
        tokio::spawn(async move {
            sleep(LAST_BYTES).await;
            drop(self);
        });
    }
}

impl Relay {
    async fn accept(self: Arc<Self>, mut knocks: Streaming<wire::Knock>) {
        // execd bounds how many are open at once.
        let mut open = JoinSet::new();
        while let Ok(Some(wire::Knock { connection, door })) = knocks.message().await {
            while open.try_join_next().is_some() {}
            match door {
                Some(Door::Lookup(query)) => {
                    let is_new =
                        |name: &String| self.spec.hosts.iter().all(|it| it.host() != *name);
                    if let Some(host) = looked_up(&query).filter(is_new) {
                        self.report(&host, Blocked::NotGranted { host: host.clone(), port: None });
                    }
                }
                Some(door) => drop(open.spawn(self.clone().carry(connection, door))),
                None => {}
            }
        }
    }

    async fn carry(self: Arc<Self>, connection: u64, door: Door) -> Result<()> {
        use carry_request::{Claim, Part};
        let (mut inward, queued) = tokio::io::duplex(BUFFER_BYTES);
        let data = ReaderStream::with_capacity(queued, BUFFER_BYTES);
        let requests = stream::iter([Part::Claim(Claim { tunnel: self.id.clone(), connection })])
            .chain(data.filter_map(|data| future::ready(data.ok().map(Part::Data))))
            .map(|part| wire::CarryRequest { part: Some(part) });
        let mut replies = self.sandboxes.execd.tunnels().carry(requests).await?.into_inner();
        let outward = (&mut replies).map_ok(|it| it.data).map_err(io::Error::other);
        let outward = outward.try_take_while(|data| future::ready(Ok(!data.is_empty())));

        let whole = self.serve(door, StreamReader::new(outward), &mut inward).await.is_some();
        // Dropping the call now would discard what the sandbox has yet to read.
        drop(inward);
        let read_by_the_sandbox = replies.try_for_each(|_| future::ready(Ok(())));
        let _ = timeout(if whole { Duration::MAX } else { PATIENCE }, read_by_the_sandbox).await;
        Ok(())
    }

    /// `None` unless both sides closed the connection themselves.
    async fn serve(
        &self,
        door: Door,
        mut outward: impl AsyncBufRead + Unpin,
        mut inward: impl AsyncWrite + Unpin,
    ) -> Option<()> {
        if let Door::Host(index) = door {
            let target = self.spec.hosts.get(index as usize)?;
            return self.copy(target, self.dial(target).await.ok()?, outward, inward).await;
        }
        let (target, dialled) =
            match timeout(PATIENCE, read_proxy_request(&mut outward)).await.ok()?? {
                // Later requests on such a connection could be meant for other hosts.
                ProxyRequest::Plain(target) if self.spec.hosts.contains(&target) => {
                    let advice = format!("Connect to {target} directly, or with CONNECT.");
                    (target, Err(Error::Forbidden(advice)))
                }
                ProxyRequest::Plain(target) | ProxyRequest::Connect(target) => {
                    let dialled = self.dial(&target).await;
                    (target, dialled)
                }
            };
        let answer = match &dialled {
            Ok(_) => "200 OK\r\n\r\n".into(),
            Err(Error::Forbidden(why)) => {
                format!("403 Forbidden\r\nConnection: close\r\n\r\n{why}\n")
            }
            Err(why) => format!("502 Bad Gateway\r\nConnection: close\r\n\r\n{why}\n"),
        };
        inward.write_all(format!("HTTP/1.1 {answer}").as_bytes()).await.ok()?;
        self.copy(&target, dialled.ok()?, outward, inward).await
    }

    /// The connection is in the log before a byte passes.
    async fn dial(&self, target: &Target) -> Result<Dialled<'_>> {
        let Sandboxes { db, egress, .. } = &self.sandboxes;
        let name = target.to_string();
        let Some(reach) = self.reach(target).await else {
            let blocked = Blocked::NotGranted { host: target.host(), port: Some(target.port()) };
            self.report(&name, blocked.clone());
            return Err(Error::Forbidden(blocked.to_string()));
        };
        let dial = async |private_hosts| {
            egress.guarded(private_hosts).dial(&target.host(), target.port()).await
        };
        let stream = match dial(reach.private_hosts).await {
            Err(Error::Forbidden(_)) if reach.may_be_private => dial(vec![target.clone()]).await,
            dialled => dialled,
        };
        let stream =
            stream.inspect_err(|why| self.report(&name, Blocked::Failed(why.to_string())))?;
        let spec = self.spec.clone();
        let row = db.write(move |db| connections::record(db, &spec, &name, Outcome::Connected));
        let meter = Meter { db, row: row.await?, sent: 0, received: 0 };
        Ok(Dialled { remote: stream, meter, revocable: reach.revocable })
    }

    async fn copy(
        &self,
        target: &Target,
        Dialled { mut remote, mut meter, revocable }: Dialled<'_>,
        outward: impl AsyncRead + Unpin,
        inward: impl AsyncWrite + Unpin,
    ) -> Option<()> {
        let (from_remote, to_remote) = remote.split();
        let outward = InspectReader::new(outward, |data| meter.sent += data.len() as u64);
        let from_remote =
            InspectReader::new(from_remote, |data| meter.received += data.len() as u64);
        let mut sandbox = tokio::io::join(outward, inward);
        let mut remote = tokio::io::join(from_remote, to_remote);
        let revoked = async {
            while self.reach(target).await.is_some() {
                sleep(RECHECK_EVERY).await;
            }
        };
        tokio::select! {
            copied = tokio::io::copy_bidirectional_with_sizes(&mut sandbox, &mut remote, BUFFER_BYTES, BUFFER_BYTES) => copied.ok().map(drop),
            () = revoked, if revocable => None,
        }
    }

    /// A policy that cannot be read refuses.
    async fn reach(&self, target: &Target) -> Option<Reach> {
        let (policy, spec, target) = (self.sandboxes.policy, self.spec.clone(), target.clone());
        self.sandboxes.db.read(move |db| policy(db, &spec, &target)).await.ok().flatten()
    }

    fn report(&self, host: &str, blocked: Blocked) {
        let mut reported = self.reported.lock();
        if reported.len() < MAX_BLOCKED && reported.insert(blocked.clone()) {
            let outcome = match blocked {
                Blocked::NotGranted { .. } => Outcome::Refused,
                Blocked::Failed(_) => Outcome::Failed,
            };
            let (spec, host) = (self.spec.clone(), host.to_owned());
            drop(self.sandboxes.db.write(move |db| connections::record(db, &spec, &host, outcome)));
            let _ = self.blocked.try_send(blocked);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        let Self { row, sent, received, .. } = *self;
        drop(self.db.write(move |db| connections::record_bytes(db, row, sent, received)));
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotGranted { host, port } => {
                let port = port.map(|port| format!(":{port}")).unwrap_or_default();
                write!(
                    formatter,
                    "{host}{port} was refused: this sandbox is not granted that host."
                )
            }
            Self::Failed(why) => formatter.write_str(why),
        }
    }
}
