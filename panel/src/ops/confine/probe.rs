//! Evidence that confinement works on this host: the same attempts, before it and after.

use std::fs::{self, File};
use std::net::{TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::Command;
use std::{io, thread};

use anyhow::Result;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::net::egress::{Resolver, SystemResolver};
use crate::ops::config::Config;

/// Maps each attempt to "allowed" or to its error, under `before` and `after`.
pub fn probe(config: &Config, files: &[PathBuf]) -> Result<Value> {
    // Signal 0 to its own process group, which permissions always allow, and which does nothing.
    let own_group = Pid::from_raw(0);
    let attempts = || {
        let mut outcomes = json!({
            "start a program": outcome(Command::new("/bin/true").status()),
            "signal a process": outcome(kill(own_group, None)),
            "listen on a port": outcome(TcpListener::bind("127.0.0.1:0")),
            "look up a name": outcome("localhost:80".to_socket_addrs()),
            "list its addresses": outcome(SystemResolver.own_addresses()),
            "read TLS roots": outcome(fs::read_dir("/etc/ssl/certs")),
            "sort on disk": outcome(spill_to_disk()),
        });
        for file in files {
            outcomes[format!("read {}", file.display())] = outcome(File::open(file));
            let append = File::options().append(true).open(file);
            outcomes[format!("write {}", file.display())] = outcome(append);
        }
        outcomes
    };

    let before = attempts();
    super::apply(config)?;
    // From a new thread, since that is where the panel's work is done.
    let after = thread::scope(|scope| scope.spawn(attempts).join());
    let after = after.map_err(|_| io::Error::other("the confined thread panicked"))?;
    Ok(json!({ "applied": super::applied(), "before": before, "after": after }))
}

fn outcome<T>(result: Result<T, impl ToString>) -> Value {
    result.map_or_else(|error| error.to_string(), |_| "allowed".to_owned()).into()
}

/// Makes SQLite open a temporary file, as a large sort or a VACUUM does.
fn spill_to_disk() -> rusqlite::Result<()> {
    rusqlite::Connection::open("")?.execute_batch(
        "PRAGMA cache_size = 1; CREATE TABLE spill AS SELECT randomblob(1000000) AS bytes",
    )
}
