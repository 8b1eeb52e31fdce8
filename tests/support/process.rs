//! A program that a test started.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::{PATIENCE, eventually};

/// One of the workspace's binaries, from the folder that the running test or benchmark was built into.
pub fn binary(name: &str) -> PathBuf {
    let test = env::current_exe().unwrap();
    let path =
        test.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).unwrap().join(name);
    assert!(path.is_file(), "{} is missing: run `cargo build --workspace --bins`", path.display());
    path
}

/// Stopped when dropped. Its output is printed if the test is failing.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let log = tempfile::Builder::new().append(true).tempfile().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")), log }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// Its stdout and stderr so far, and those of its children.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Waits for a whole line that holds `marker`, and returns what follows the marker.
    pub async fn rest_of_line(&mut self, marker: &str) -> String {
        eventually(&format!("a line with {marker:?}"), async || {
            let ended = self.child.try_wait().unwrap();
            let log = self.log();
            let rest = log.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || ended.is_none(), "it ended without printing {marker:?}");
            rest.map(|(rest, _)| rest.to_owned())
        })
        .await
    }

    /// The child whose program is called `name`.
    pub fn child(&self, name: &str) -> Option<Pid> {
        let parent = format!("\nPPid:\t{}\n", self.pid());
        fs::read_dir("/proc").unwrap().flatten().find_map(|process| {
            let pid = process.file_name().to_str()?.parse().ok()?;
            let read = |file| fs::read_to_string(process.path().join(file)).ok();
            let found = read("status")?.contains(&parent)
                && read("cmdline")?.split('\0').next() == Some(name);
            found.then(|| Pid::from_raw(pid))
        })
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.child.try_wait().unwrap().is_none() {
            kill(self.pid(), signal).unwrap();
        }
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to end", async || self.child.try_wait().unwrap()).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGTERM);
        let deadline = Instant::now() + PATIENCE;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if thread::panicking() {
            eprintln!("---- output of process {} ----\n{}", self.pid(), self.log());
        }
    }
}
