//! What the init of a computer does once every layer is in place: it starts processes for execd.
//!
//! Each request is a batch of descriptors. The first is a socket, on which a `Request` follows as a
//! line of JSON, and is answered.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use anyhow::Context;
use nix::sys::signal::SigSet;
use rustix::net::{AddressFamily, SocketType};
use rustix::pty::{self, OpenptFlags};
use serde::{Deserialize, Serialize};

use super::descriptors;
use super::reaper::{Ended, Happening, Watch, complain, report};
use crate::base::sys;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Comes with stdin, stdout, stderr and the files of `Group::joins`. It is answered with a line
    /// once the program is in that group, and with `Ended` when the program itself has ended.
    Start(Start),
    /// Answered with a new terminal's two ends: the outer, then the program's.
    Terminal,
    /// Answered with a TCP socket of the computer's network.
    Socket { ipv6: bool },
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub argv: Vec<String>,
    /// Added to the computer's own.
    pub environment: Vec<(String, String)>,
    /// Its stdin becomes its controlling terminal.
    pub terminal: bool,
}

type Environment = [(String, String)];

/// Returning ends the computer.
pub fn serve(requests: BorrowedFd<'_>, shared: &Environment, watch: Watch) -> anyhow::Result<()> {
    let mut running = HashMap::new();
    loop {
        match watch.next(Some(requests))? {
            Happening::Over => return Ok(()),
            // execd may have given up on a request, which must not cost the computer its life.
            Happening::Request => {
                running.extend(answer(descriptors::receive(requests)?, shared).unwrap_or(None));
            }
            Happening::Reaped { pid, status, signalled } => {
                if let Some(line) = running.remove(&pid) {
                    let _ = report(&line, &Ended { status, signalled, ..Ended::default() });
                }
            }
        }
    }
}

/// Returns the id of a program that it started, and where to report its end.
fn answer(given: Vec<OwnedFd>, shared: &Environment) -> anyhow::Result<Option<(u32, UnixStream)>> {
    let mut given = given.into_iter();
    let mut next = || given.next().context("a descriptor is missing");
    let (line, mut request) = (UnixStream::from(next()?), String::new());
    BufReader::new(&line).read_line(&mut request)?;
    match serde_json::from_str(&request)? {
        Request::Start(start) => {
            let (stdin, stdout, stderr) = (next()?, next()?, File::from(next()?));
            let (program, arguments) = start.argv.split_first().context("the command is empty")?;
            let mut command = Command::new(program);
            command
                .args(arguments)
                .env_clear()
                .envs(shared.iter().cloned())
                .envs(start.environment);
            command.stdin(stdin).stdout(stdout).stderr(stderr.try_clone()?);
            let joins: Vec<_> = given.map(File::from).collect();
            sys::before_exec(&mut command, move || set_apart(&joins, start.terminal));
            let spawned = command.spawn().map_err(|error| complain(&stderr, program, &error));
            report(&line, &())?;
            match spawned {
                Ok(child) => return Ok(Some((child.id(), line))),
                Err(status) => report(&line, &Ended { status, ..Ended::default() })?,
            }
        }
        Request::Terminal => {
            let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
            let outer = pty::openpt(flags)?;
            let inner =
                pty::unlockpt(&outer).and_then(|()| pty::ioctl_tiocgptpeer(&outer, flags))?;
            descriptors::send(line.as_fd(), &[outer.as_fd(), inner.as_fd()])?;
        }
        Request::Socket { ipv6 } => {
            let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
            let socket = rustix::net::socket(family, SocketType::STREAM, None)?;
            descriptors::send(line.as_fd(), &[socket.as_fd()])?;
        }
    }
    Ok(None)
}

/// In the child: a cgroup and a session of its own.
fn set_apart(joins: &[File], terminal: bool) -> io::Result<()> {
    joins.iter().try_for_each(|mut join| join.write_all(b"0"))?;
    rustix::process::setsid()?;
    if terminal {
        rustix::process::ioctl_tiocsctty(io::stdin())?;
    }
    Ok(SigSet::empty().thread_set_mask()?)
}
