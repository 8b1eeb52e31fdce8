//! Decides whether a host may be reached, and connects to the very addresses that were judged.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use url::Host;

use super::address::non_public;
use super::{CONNECT_TIMEOUT, Guarded, Target, proxy};
use crate::base::error::{Error, Result};

const MAX_ADDRESSES: usize = 8;
/// An address that has not answered by then is raced against the next.
const HEAD_START: Duration = Duration::from_millis(300);

pub(super) enum Route {
    Direct(SocketAddr),
    /// With what the proxy is asked to connect to.
    Proxied(Intercept, String),
}

impl Guarded {
    /// A refusal is `Error::Forbidden`, and nothing was sent; a failure is `Error::Upstream`.
    pub async fn dial(&self, host: &str, port: u16) -> Result<TcpStream> {
        self.connect(&Target::new(host, port)?).await
    }

    /// Whether an admin listed exactly this host. Another name for its address does not count.
    pub fn lists(&self, target: &Target) -> bool {
        self.private_hosts.contains(target)
    }

    pub(super) async fn connect(&self, target: &Target) -> Result<TcpStream> {
        let connecting = async {
            let routes = self.routes(target).await?;
            first_to_answer(routes).await.map_err(|error| unreachable(target, error))
        };
        let stream = timeout(CONNECT_TIMEOUT, connecting).await;
        let stream = stream.map_err(|_| unreachable(target, "it did not answer in time"))??;
        let _ = stream.set_nodelay(true);
        Ok(stream)
    }

    pub(super) async fn routes(&self, target: &Target) -> Result<Vec<Route>> {
        let company = self.egress.proxy.as_deref().filter(|_| !self.lists(target));
        let via = company.and_then(|company| company.intercept(target));
        let by_name = company.is_some_and(|company| company.resolves);
        Ok(match (self.judge(target).await, via) {
            (Ok(_) | Err(Error::Upstream(_)), Some(via)) if by_name => {
                vec![Route::Proxied(via, target.to_string())]
            }
            (addresses, Some(via)) => {
                addresses?.iter().map(|to| Route::Proxied(via.clone(), to.to_string())).collect()
            }
            (addresses, None) => addresses?.into_iter().map(Route::Direct).collect(),
        })
    }

    /// The only lookup that is made, so a name cannot change its answer between check and use.
    pub(super) async fn judge(&self, target: &Target) -> Result<Vec<SocketAddr>> {
        let addresses: Vec<IpAddr> = match target.parsed_host() {
            Host::Ipv4(address) => vec![(*address).into()],
            Host::Ipv6(address) => vec![(*address).into()],
            Host::Domain(name) => (self.egress.resolver.resolve(name).await)
                .map_err(|_| unreachable(target, "its name could not be looked up"))?,
        };
        if !self.lists(target)
            && let Some(kind) = self.non_public(&addresses).await?
        {
            return Err(Error::Forbidden(format!(
                "{target} was refused: it leads to {kind}, not a public one. An admin can allow it \
                 under private hosts in the web settings."
            )));
        }
        let addresses = addresses.into_iter().take(MAX_ADDRESSES);
        Ok(addresses.map(|address| SocketAddr::new(address, target.port())).collect())
    }

    /// The machine's own addresses are read each time, since they can change while it runs.
    async fn non_public(&self, addresses: &[IpAddr]) -> Result<Option<&'static str>> {
        let resolver = self.egress.resolver.clone();
        let own = spawn_blocking(move || resolver.own_addresses()).await?;
        let own = own.context("cannot list this machine's addresses").map_err(Error::internal)?;
        Ok(addresses.iter().find_map(|address| non_public(*address, &own)))
    }
}

async fn first_to_answer(routes: Vec<Route>) -> io::Result<TcpStream> {
    let attempts = routes.into_iter().zip(0..).map(|(route, place)| async move {
        sleep(HEAD_START * place).await;
        match route {
            Route::Direct(address) => TcpStream::connect(address).await,
            Route::Proxied(via, to) => proxy::tunnel(&via, &to).await,
        }
    });
    let mut attempts: FuturesUnordered<_> = attempts.collect();
    let mut failure = io::Error::other("its name has no address");
    while let Some(attempt) = attempts.next().await {
        match attempt {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

pub(super) fn unreachable(target: &Target, cause: impl std::fmt::Display) -> Error {
    Error::Upstream(format!("Could not reach {target}: {cause}."))
}
