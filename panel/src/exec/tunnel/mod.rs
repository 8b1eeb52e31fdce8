//! The panel's end of a sandbox's tunnel. Every connection is put to the policy here, and then
//! either dialled and logged, or read by the gateway.

pub mod connections;
mod credentials;
mod dial;
pub mod package_log;
mod packages;
pub(super) mod questions;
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
use tokio::io::{AsyncBufRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::task::AbortOnDropHandle;
use tonic::Streaming;

use self::connections::{Outcome, Purpose};
pub use self::credentials::hosts as hosts_with_credentials;
use self::dial::Dialled;
use self::questions::{Questions, Ruling, Want};
use self::requests::{ProxyRequest, looked_up, read_proxy_request};
use super::client::Execd;
use super::{Sandboxes, indexes};
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::base::target::Target;
use crate::net::gateway::credentials::Credential;
use crate::store::settings::Settings;

/// Different hosts that are reported and logged as blocked, for one sandbox.
const MAX_BLOCKED: usize = 100;
/// execd's limit. Hosts past it are still reached through the proxy.
const MAX_DOORS: usize = 200;
const BUFFER_BYTES: usize = 32 * 1024;
/// How long a program gets to send a proxy request, or to hang up after a failure.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the last bytes of a finished command get to leave.
const LAST_BYTES: Duration = Duration::from_secs(5);

/// The gate's rules supply it.
#[derive(Clone, Copy)]
pub struct TunnelPolicy {
    /// Whether a tunnel may connect to a host now.
    pub reach: fn(&Connection, &TunnelSpec, &Target) -> Result<Option<Reach>>,
    /// What a request that the gateway has read needs.
    pub ruling: fn(&Connection, &TunnelSpec, &Want) -> Result<Ruling>,
}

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
    /// An empty list refuses everything but the gateway, and still reports what was tried.
    pub hosts: Vec<Target>,
    /// A server's. Those of a command are looked up for each request.
    pub credentials: Vec<Credential>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blocked {
    /// The port is unknown if the program ignored the proxy variables and only looked the name up.
    NotGranted { host: String, port: Option<u16> },
    /// A host could not be reached, or the gateway refused a request. The sentence says why.
    Failed(String),
}

/// Dropping it ends its connections, and the sandbox that uses it.
pub struct Tunnel {
    id: String,
    /// The tunnel's own connection.
    execd: Execd,
    questions: Arc<Questions>,
    _relay: AbortOnDropHandle<()>,
}

struct Relay {
    id: String,
    sandboxes: Sandboxes,
    spec: TunnelSpec,
    /// The hosts that answer under their own names inside: the granted ones, and the gateway's.
    doors: Vec<Target>,
    logged: Mutex<HashSet<Blocked>>,
    questions: Arc<Questions>,
}

/// What becomes of a connection.
enum Route {
    Plain(Dialled),
    Packages,
    WithCredentials,
}

impl TunnelSpec {
    pub fn new(purpose: Purpose, subject: &str, user_id: &str) -> Self {
        let (subject, user_id) = (subject.into(), user_id.into());
        Self { purpose, subject, user_id, hosts: Vec::new(), credentials: Vec::new() }
    }
}

impl Sandboxes {
    /// Whatever is blocked is reported once for each command.
    pub async fn open_tunnel(&self, spec: TunnelSpec) -> Result<(Tunnel, mpsc::Receiver<Blocked>)> {
        // A connection to execd of its own, so that a stalled sandbox stalls no other.
        let execd = self.execd.apart()?;
        let (id, for_doors) = (random::id(), spec.clone());
        let doors = self.db.read(move |db| doors(db, &for_doors)).await?;
        let host = |it: &Target| wire::open_request::Host {
            name: it.host(),
            port: it.port().into(),
            gateway: !spec.hosts.contains(it),
        };
        let request = wire::OpenRequest {
            tunnel: id.clone(),
            hosts: doors.iter().map(host).collect(),
            certificates: [&self.egress.own_certificates(), self.gateway.certificate().as_bytes()]
                .concat()
                .into(),
        };
        let knocks = execd.tunnels().open(request).await?.into_inner();
        let (blocked, reports) = mpsc::channel(MAX_BLOCKED);
        let questions = Arc::new(Questions::new(blocked));
        let relay = Arc::new(Relay {
            id: id.clone(),
            sandboxes: Self { execd: execd.clone(), ..self.clone() },
            spec,
            doors,
            logged: Mutex::default(),
            questions: questions.clone(),
        });
        let relay = AbortOnDropHandle::new(tokio::spawn(relay.accept(knocks)));
        Ok((Tunnel { id, execd, questions, _relay: relay }, reports))
    }
}

fn doors(db: &Connection, spec: &TunnelSpec) -> Result<Vec<Target>> {
    let mut doors = spec.hosts.clone();
    if spec.purpose != Purpose::Server {
        let settings = Settings::load(db)?;
        let for_git = hosts_with_credentials(db, &spec.user_id, &settings.commands.network_hosts)?;
        for host in indexes::named_hosts(&settings.packages).into_iter().chain(for_git) {
            if !doors.contains(&host) && doors.len() < MAX_DOORS {
                doors.push(host);
            }
        }
    }
    Ok(doors)
}

impl Tunnel {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn execd(&self) -> &Execd {
        &self.execd
    }

    pub fn questions(&self) -> &Arc<Questions> {
        &self.questions
    }

    /// For a command that ended by itself, and may have written just before.
    pub fn linger(self) {
        self.questions.withdraw();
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
                    let is_new = |name: &String| self.doors.iter().all(|it| it.host() != *name);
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
        self: &Arc<Self>,
        door: Door,
        mut outward: impl AsyncBufRead + Unpin + Send,
        mut inward: impl AsyncWrite + Unpin + Send,
    ) -> Option<()> {
        let (target, route) = match door {
            Door::Host(index) => {
                let target = self.doors.get(index as usize)?;
                (target.clone(), self.route(target).await.ok()?)
            }
            _ => self.play_proxy(&mut outward, &mut inward).await?,
        };
        match route {
            Route::Plain(dialled) => self.copy(&target, dialled, outward, inward).await,
            Route::Packages => self.serve_packages(&target, outward, inward).await,
            Route::WithCredentials => self.serve_with_credentials(&target, outward, inward).await,
        }
    }

    async fn play_proxy(
        &self,
        outward: impl AsyncBufRead + Unpin,
        mut inward: impl AsyncWrite + Unpin,
    ) -> Option<(Target, Route)> {
        let (target, route) = match timeout(PATIENCE, read_proxy_request(outward)).await.ok()?? {
            // Later requests on such a connection could be meant for other hosts.
            ProxyRequest::Plain(target) if self.doors.contains(&target) => {
                let advice = format!("Connect to {target} directly, or with CONNECT.");
                (target, Err(Error::Forbidden(advice)))
            }
            ProxyRequest::Plain(target) => (target.clone(), Err(self.refuse(&target))),
            ProxyRequest::Connect(target) => (target.clone(), self.route(&target).await),
        };
        let answer = match &route {
            Ok(_) => "200 OK\r\n\r\n".into(),
            Err(Error::Forbidden(why)) => {
                format!("403 Forbidden\r\nConnection: close\r\n\r\n{why}\n")
            }
            Err(why) => format!("502 Bad Gateway\r\nConnection: close\r\n\r\n{why}\n"),
        };
        inward.write_all(format!("HTTP/1.1 {answer}").as_bytes()).await.ok()?;
        Some((target, route.ok()?))
    }

    async fn route(&self, target: &Target) -> Result<Route> {
        let failed = |why: &Error| self.questions.tell(Blocked::Failed(why.to_string()));
        if !self.credentials_for(target).await.inspect_err(failed)?.is_empty() {
            return Ok(Route::WithCredentials);
        }
        if self.spec.hosts.contains(target) || self.spec.purpose == Purpose::Server {
            return self.dial(&self.spec, target).await.map(Route::Plain);
        }
        match self.sandboxes.sources().await.inspect_err(failed)?.0.has_host(target) {
            true => Ok(Route::Packages),
            false => Err(self.refuse(target)),
        }
    }

    fn refuse(&self, target: &Target) -> Error {
        let blocked = Blocked::NotGranted { host: target.host(), port: Some(target.port()) };
        self.report(&target.to_string(), blocked.clone());
        Error::Forbidden(blocked.to_string())
    }

    /// Tells whoever runs the sandbox, and the admin's log.
    fn report(&self, host: &str, blocked: Blocked) {
        let mut logged = self.logged.lock();
        if logged.len() < MAX_BLOCKED && logged.insert(blocked.clone()) {
            let outcome = match blocked {
                Blocked::NotGranted { .. } => Outcome::Refused,
                Blocked::Failed(_) => Outcome::Failed,
            };
            let (spec, host) = (self.spec.clone(), host.to_owned());
            drop(self.sandboxes.db.write(move |db| connections::record(db, &spec, &host, outcome)));
        }
        self.questions.tell(blocked);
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
