//! execd and bulkheadctl, through their real sockets and real sandboxes.

mod audit;
mod boundary;
mod bundles;
mod checkpoints;
mod commands;
mod computer_bounds;
mod computer_steps;
mod computers;
mod ctl;
mod files;
mod format;
mod hosts;
mod layers;
mod lifetime;
mod limits;
mod links;
mod ordinary;
mod queue;
mod quota;
mod servers;
mod settling;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::Output;

use bulkhead_proto::Connection;
use bulkhead_proto::wire::Step;
use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_tests::execd::{Execd, Workspace};
use bulkhead_tests::{Instance, Options, binary};
use tonic::{Code, Status};

const MIB: usize = 1 << 20;

struct Site {
    instance: Instance,
    execd: Execd,
}

impl Site {
    async fn start() -> Self {
        Self::with("").await
    }

    async fn with(execd_toml: &str) -> Self {
        let options = Options { execd_toml: Some(execd_toml.into()), ..Options::default() };
        let instance = Instance::start_with(options).await;
        Self { execd: Execd::connect(&instance).await, instance }
    }

    async fn restart(&mut self) {
        self.instance.restart().await;
        self.execd.answering().await;
    }

    /// Alice's workspace, "chat".
    fn chat(&self) -> Workspace {
        self.execd.workspace("alice", "chat")
    }

    fn state(&self, path: &str) -> PathBuf {
        self.instance.data_dir().join("execd").join(path)
    }

    fn operator(&self) -> OperatorClient<Connection> {
        OperatorClient::new(bulkhead_proto::connect(&self.instance.operator_socket()).unwrap())
    }

    async fn ctl(&self, arguments: &[&str]) -> Printed {
        ctl(&self.instance.operator_socket(), arguments).output().await.unwrap().into()
    }
}

fn ctl(socket: &Path, arguments: &[&str]) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(binary("bulkheadctl"));
    command.arg("--socket").arg(socket).args(arguments).kill_on_drop(true);
    command
}

#[derive(Debug)]
struct Printed {
    status: i32,
    stdout: String,
    stderr: String,
}

impl From<Output> for Printed {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Printed {
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }
}

#[track_caller]
fn assert_refused(result: Result<impl Debug, Status>, code: Code, words: &str) {
    let status = result.unwrap_err();
    assert_eq!(status.code(), code, "{status:?}");
    assert_says(status.message(), words);
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

/// As in "ADDED a.txt".
fn changes(step: &Step) -> Vec<String> {
    step.changes.iter().map(|it| format!("{} {}", it.kind().as_str_name(), it.path)).collect()
}
