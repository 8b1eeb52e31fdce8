//! A whole Bulkhead, started by the real `bulkhead up` in a folder and on a port of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid};
use serde_json::json;
use tempfile::TempDir;

use crate::{Client, PASSWORD, Process, binary, eventually};

/// What the panel prints before its address.
pub const READY: &str = "Bulkhead is ready at http://";

/// A temporary folder that every account may enter.
pub fn open_folder() -> TempDir {
    let folder = tempfile::Builder::new().prefix("bulkhead-").tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Daemon {
    Panel,
    Execd,
}

#[derive(Default)]
pub struct Options {
    pub execd_toml: Option<String>,
    pub panel_toml: Option<String>,
}

pub struct Instance {
    // Before the folder, so that it stops before its data is removed.
    up: Process,
    address: String,
    options: Options,
    folder: TempDir,
}

impl Instance {
    pub async fn start() -> Self {
        Self::start_with(Options::default()).await
    }

    pub async fn start_with(options: Options) -> Self {
        Self::start_in(open_folder(), options).await
    }

    pub async fn start_in(folder: TempDir, options: Options) -> Self {
        assert!(Uid::effective().is_root(), "these tests need root; tests/run sees to that");
        write_config(&folder.path().join("execd.toml"), &options.execd_toml);
        write_config(&folder.path().join("panel.toml"), &options.panel_toml);
        let (up, address) = run_up(folder.path(), "127.0.0.1:0").await;
        Self { up, address, options, folder }
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn data_dir(&self) -> &Path {
        self.folder.path()
    }

    pub fn exec_socket(&self) -> PathBuf {
        self.data_dir().join("run/exec.sock")
    }

    pub fn operator_socket(&self) -> PathBuf {
        self.data_dir().join("run/operator.sock")
    }

    /// What `up` and both daemons have printed since the last restart.
    pub fn log(&self) -> String {
        self.up.log()
    }

    /// The `bulkhead up` process.
    pub fn supervisor(&mut self) -> &mut Process {
        &mut self.up
    }

    /// Someone who has not logged in.
    pub fn visitor(&self) -> Client {
        Client::new(&self.url())
    }

    /// The token in the newest set-up link.
    pub async fn setup_token(&self) -> String {
        eventually("the set-up link", async || {
            let log = self.log();
            let (token, _) = log.rsplit_once("/setup#")?.1.split_once(char::is_whitespace)?;
            Some(token.to_owned())
        })
        .await
    }

    /// Makes the first account, `admin`, and returns it logged in.
    pub async fn set_up(&self) -> Client {
        let (admin, token) = (self.visitor(), self.setup_token().await);
        let body = json!({ "token": token, "username": "admin", "password": PASSWORD });
        admin.post("/setup", body).await.ok();
        admin
    }

    /// Waits for the daemon to be running.
    pub async fn pid(&self, daemon: Daemon) -> Pid {
        let name = match daemon {
            Daemon::Panel => "bulkhead",
            Daemon::Execd => "bulkhead-execd",
        };
        eventually(&format!("{name} to run"), async || self.up.child(name)).await
    }

    /// Stops everything cleanly and starts it on the same data and address, so clients still work.
    pub async fn restart(&mut self) {
        self.stop().await;
        self.start_again().await;
    }

    pub async fn start_again(&mut self) {
        (self.up, _) = run_up(self.folder.path(), &self.address).await;
    }

    pub async fn stop(&mut self) {
        self.up.signal(Signal::SIGTERM);
        self.up.exit().await;
    }

    /// Kills the daemon with SIGKILL and waits until its replacement answers.
    pub async fn crash(&self, daemon: Daemon) {
        self.kill(daemon).await;
        self.answering(daemon).await;
    }

    /// Kills execd and spoils its configuration, so that it stays down until [`Self::revive_execd`].
    pub async fn keep_execd_down(&self) {
        fs::write(self.data_dir().join("execd.toml"), "kept down by a test").unwrap();
        self.kill(Daemon::Execd).await;
    }

    pub async fn revive_execd(&self) {
        write_config(&self.data_dir().join("execd.toml"), &self.options.execd_toml);
        self.answering(Daemon::Execd).await;
    }

    async fn kill(&self, daemon: Daemon) {
        let pid = self.pid(daemon).await;
        kill(pid, Signal::SIGKILL).unwrap();
        eventually("the daemon to die", async || kill(pid, None).err()).await;
    }

    async fn answering(&self, daemon: Daemon) {
        if daemon == Daemon::Panel {
            // `up` holds the port, so this waits in its queue.
            self.visitor().get("/health").await.ok();
        } else {
            let connect =
                async || tokio::net::UnixStream::connect(self.operator_socket()).await.ok();
            eventually("execd to listen", connect).await;
        }
    }
}

/// Always a file, since `up` looks for one only when it starts.
fn write_config(path: &Path, text: &Option<String>) {
    fs::write(path, text.as_deref().unwrap_or_default()).unwrap();
}

async fn run_up(data: &Path, listen: &str) -> (Process, String) {
    let mut command = Command::new(binary("bulkhead"));
    command.args(["up", "--listen", listen, "--data-dir"]).arg(data);
    let mut up = Process::spawn(&mut command);
    let address = up.rest_of_line(READY).await;
    (up, address)
}
