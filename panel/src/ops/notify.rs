//! Tells systemd when the panel is ready and when it stops.

use std::env;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use anyhow::{Context, Result};

/// Does nothing unless `NOTIFY_SOCKET` is set.
pub struct Notifier(Option<UnixDatagram>);

impl Notifier {
    /// Call before confinement, which puts the socket's name out of reach.
    pub fn connect() -> Result<Self> {
        let Some(name) = env::var_os("NOTIFY_SOCKET") else { return Ok(Self(None)) };
        let address = match name.as_bytes().strip_prefix(b"@") {
            Some(name) => SocketAddr::from_abstract_name(name),
            None => SocketAddr::from_pathname(&name),
        };
        let socket = UnixDatagram::unbound()?;
        address
            .and_then(|address| socket.connect_addr(&address))
            .with_context(|| format!("cannot reach NOTIFY_SOCKET, {}", name.display()))?;
        Ok(Self(Some(socket)))
    }

    pub fn ready(&self) -> Result<()> {
        let Some(socket) = &self.0 else { return Ok(()) };
        socket.send(b"READY=1").map(drop).context("cannot notify systemd")
    }

    /// Also closes the socket. Stopping goes on whether or not systemd hears of it.
    pub fn stopping(self) {
        self.0.inspect(|socket| drop(socket.send(b"STOPPING=1")));
    }
}
