//! Looks up names, and this machine's addresses. Tests put their own answers in its place.

use std::io;
use std::net::IpAddr;

use futures_util::future::BoxFuture;
use nix::ifaddrs::getifaddrs;

pub trait Resolver: Send + Sync {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
    /// Blocks.
    fn own_addresses(&self) -> io::Result<Vec<IpAddr>>;
}

pub struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move {
            Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
        })
    }

    fn own_addresses(&self) -> io::Result<Vec<IpAddr>> {
        let addresses = getifaddrs()?.filter_map(|interface| {
            let address = interface.address?;
            let v4 = address.as_sockaddr_in().map(|it| it.ip().into());
            v4.or(address.as_sockaddr_in6().map(|it| it.ip().into()))
        });
        Ok(addresses.collect())
    }
}
