//! Makes listening sockets inside a sandbox's network namespace, for execd to accept on.
//!
//! The sandbox has no capability, and execd's threads cannot change user namespace. So the init
//! sends its namespace before the command starts, and a short-lived helper enters it and binds.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Stdio;

use anyhow::{Context, ensure};
use nix::sched::{CloneFlags, setns};
use rustix::net::{AddressFamily, SendFlags, SocketType};
use tokio::io::Interest;
use tokio::net::UnixStream;

use super::descriptors::{receive, send};
use super::plan::OWN_BINARY;
use crate::base::sys;

/// None of them blocks.
pub struct Sockets {
    pub lookups: UdpSocket,
    pub listeners: Vec<TcpListener>,
}

/// In execd. `init` is about to send its namespace.
pub async fn inside(init: &UnixStream, addresses: &[SocketAddr]) -> anyhow::Result<Sockets> {
    let namespace = init.async_io(Interest::READABLE, || receive(init.as_fd())).await?.pop();
    let (near_end, far_end) = std::os::unix::net::UnixStream::pair()?;
    near_end.set_nonblocking(true)?;
    let mut helper = tokio::process::Command::new(OWN_BINARY);
    helper.arg("listen").args(addresses.iter().map(SocketAddr::to_string)).env_clear();
    helper.stdin(namespace.context("the init sent no namespace")?).stdout(OwnedFd::from(far_end));
    let ended =
        helper.stderr(Stdio::piped()).kill_on_drop(true).spawn()?.wait_with_output().await?;
    ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).trim());

    let mut sockets = receive(near_end.as_fd())?;
    let lookups = sockets.pop().context("the helper sent no socket")?.into();
    Ok(Sockets { lookups, listeners: sockets.into_iter().map(TcpListener::from).collect() })
}

/// In the init.
pub fn send_own_namespace(control: BorrowedFd<'_>) -> io::Result<()> {
    send(control, &[std::fs::File::open("/proc/self/ns/net")?.as_fd()])
}

/// The helper: stdin is the namespace, and stdout a socket that takes the results.
pub fn main(addresses: &[SocketAddr]) -> anyhow::Result<()> {
    let namespace = io::stdin();
    setns(sys::owner_of_namespace(namespace.as_fd())?, CloneFlags::CLONE_NEWUSER)
        .and_then(|()| setns(namespace.as_fd(), CloneFlags::CLONE_NEWNET))
        .context("cannot enter the sandbox's network namespace")?;
    let mut sockets = Vec::new();
    for address in addresses {
        let cannot = || format!("cannot listen on {address} inside the sandbox");
        if !address.ip().is_loopback() {
            add_to_loopback(address.ip()).with_context(cannot)?;
        }
        sockets.push(OwnedFd::from(TcpListener::bind(address).with_context(cannot)?));
    }
    sockets.push(UdpSocket::bind((Ipv4Addr::LOCALHOST, 53))?.into());
    sockets.iter().try_for_each(|socket| rustix::io::ioctl_fionbio(socket, true))?;
    Ok(send(io::stdout().as_fd(), &sockets.iter().map(AsFd::as_fd).collect::<Vec<_>>())?)
}

/// What `ip address replace ADDRESS dev lo` asks for. If the kernel refuses, binding fails.
fn add_to_loopback(address: IpAddr) -> io::Result<()> {
    const LOOPBACK_INDEX: u32 = 1;
    const IFA_F_NODAD: u8 = 2;
    let (family, octets) = match address {
        IpAddr::V4(address) => (libc::AF_INET, address.octets().to_vec()),
        IpAddr::V6(address) => (libc::AF_INET6, address.octets().to_vec()),
    };
    let size = octets.len() as u8;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_CREATE | libc::NLM_F_REPLACE) as u16;
    let message = [
        // nlmsghdr
        &(28 + u32::from(size)).to_ne_bytes()[..],
        &libc::RTM_NEWADDR.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        // ifaddrmsg
        &[family as u8, size * 8, IFA_F_NODAD, libc::RT_SCOPE_UNIVERSE],
        &LOOPBACK_INDEX.to_ne_bytes(),
        // rtattr
        &(4 + u16::from(size)).to_ne_bytes(),
        &libc::IFA_LOCAL.to_ne_bytes(),
        &octets,
    ];
    let kernel = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    Ok(rustix::net::send(kernel, &message.concat(), SendFlags::empty()).map(drop)?)
}
