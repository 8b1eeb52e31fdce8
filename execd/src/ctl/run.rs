//! `bulkheadctl run`. Ending it, as with Ctrl-C, ends the command.

use std::io::{self, Write};

use anyhow::{Result, bail};
use bulkhead_advice::Adviser;
use bulkhead_proto::wire::jobs_client::JobsClient;
use bulkhead_proto::wire::queued::Reason;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Change, Ending, Finished, Job, Limits, RunRequest, job, run_request};
use clap::value_parser;
use serde_json::{Value, json};

use crate::output::{self, printable};
use crate::{Session, target};

const TIMED_OUT: u8 = 124;
pub const NOT_STARTED: u8 = 125;
const STOPPED: u8 = 137;
/// For each stream, with `--json`.
const MAX_COLLECTED_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// The workspace to show at /workspace
    #[arg(long, value_name = "ID")]
    workspace: String,
    /// The time limit [default: execd's]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The memory limit [default: execd's]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(1..))]
    memory: Option<u32>,
    /// The limit on processes and threads [default: execd's]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..))]
    processes: Option<u32>,
    /// The CPU limit, where 100 is one CPU [default: execd's]
    #[arg(long, value_name = "PERCENT", value_parser = value_parser!(u32).range(1..))]
    cpu: Option<u32>,
    /// The program and its arguments; no shell is implied
    #[arg(required = true, trailing_var_arg = true)]
    argv: Vec<String>,
}

#[derive(Default)]
struct Collected {
    data: Vec<u8>,
    truncated: bool,
}

pub async fn run(session: Session, options: Options) -> Result<u8> {
    let [seconds, memory_mib, processes, cpu_percent] =
        [options.timeout, options.memory, options.processes, options.cpu].map(|it| it.unwrap_or(0));
    let job = Job {
        target: target(options.workspace),
        argv: options.argv,
        limits: Some(Limits { seconds, memory_mib, processes, cpu_percent }),
        kind: Some(job::Kind::Command(Default::default())),
        ..Job::default()
    };
    let request = tokio_stream::once(RunRequest { part: Some(run_request::Part::Job(job)) });
    let mut replies = JobsClient::new(session.connection).run(request).await?.into_inner();
    let (mut stdout, mut stderr) = (Collected::default(), Collected::default());
    let mut adviser = Adviser::default();
    while let Some(mut reply) = replies.message().await? {
        adviser.follow(&mut reply);
        match reply.part {
            Some(Part::Stdout(data)) if session.json => stdout.add(&data),
            Some(Part::Stderr(data)) if session.json => stderr.add(&data),
            Some(Part::Stdout(data)) => {
                io::stdout().write_all(&data).and_then(|()| io::stdout().flush())?
            }
            Some(Part::Stderr(data)) => io::stderr().write_all(&data)?,
            Some(Part::Queued(queued)) if queued.reason() == Reason::Workspace => {
                eprintln!("bulkheadctl: waiting for another change to the workspace")
            }
            Some(Part::Queued(queued)) => {
                eprintln!("bulkheadctl: waiting, at place {} in the queue", queued.place)
            }
            Some(Part::Finished(finished)) => {
                match session.json {
                    true => output::json(&describe(&finished, stdout, stderr))?,
                    false => finished
                        .notes
                        .iter()
                        .for_each(|it| eprintln!("bulkheadctl: {}", printable(it))),
                }
                return Ok(match finished.ending() {
                    Ending::Exited | Ending::Signalled => finished.status as u8,
                    Ending::TimeLimit => TIMED_OUT,
                    _ => STOPPED,
                });
            }
            Some(Part::Started(_) | Part::Detached(_)) | None => {}
        }
    }
    bail!("execd did not say how the command ended. `bulkheadctl audit` may.")
}

impl Collected {
    fn add(&mut self, data: &[u8]) {
        self.data.extend_from_slice(data);
        self.truncated |= self.data.len() > MAX_COLLECTED_BYTES;
        self.data.truncate(MAX_COLLECTED_BYTES);
    }
}

fn describe(finished: &Finished, stdout: Collected, stderr: Collected) -> Value {
    let step = finished.step.clone().unwrap_or_default();
    let change = |it: &Change| json!({ "path": it.path, "kind": it.kind().as_str_name().to_lowercase(), "size": it.size });
    json!({
        "ending": finished.ending().as_str_name().to_lowercase(), "status": finished.status,
        "stdout": String::from_utf8_lossy(&stdout.data), "stderr": String::from_utf8_lossy(&stderr.data),
        "truncated": stdout.truncated || stderr.truncated, "notes": finished.notes,
        "wall_ms": finished.wall_ms, "cpu_ms": finished.cpu_ms, "peak_memory_bytes": finished.peak_memory_bytes,
        "checkpoint": step.after, "total_changes": step.total_changes,
        "changes": step.changes.iter().map(change).collect::<Value>(),
    })
}
