//! Something that runs in the background of a computer: its input, the end of its output, and Stop.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bulkhead_proto::MAX_CHUNK_BYTES;
use bulkhead_proto::wire::{self, run_request};
use bytes::Bytes;
use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::Program;
use super::computer::PATIENCE;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::exec::{CommandOutput, Ending, Run};
use crate::features::chats::CommandEnd;

const MAX_KEPT_BYTES: usize = 128 * 1024;
const MAX_COMMAND_CHARS: usize = 200;
/// Output is taken at up to 4 MB a second, so that an endless flood costs the site little.
const PAUSE_PER_BYTE: Duration = Duration::from_nanos(250);

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ProcessKind)]
pub enum Kind {
    Command,
    Python,
    Terminal,
}

#[derive(Clone)]
pub struct Process(Arc<Shared>);

struct Shared {
    id: u64,
    kind: Kind,
    command: String,
    started_at: i64,
    input: Option<mpsc::Sender<run_request::Part>>,
    is_input_closed: AtomicBool,
    cancel: CancellationToken,
    log: watch::Sender<Log>,
}

#[derive(Default)]
struct Log {
    tail: VecDeque<u8>,
    /// Since the model last read.
    unread_bytes: u64,
    end: Option<(CommandEnd, Vec<String>)>,
    end_told: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ProcessState {
    /// Its run number in `bulkheadctl ps` and the audit log.
    pub id: u64,
    pub kind: Kind,
    /// The start of it. Empty for a Python kernel or a terminal.
    pub command: String,
    pub started_at: i64,
    pub memory_bytes: u64,
    /// `null` while it runs.
    pub end: Option<CommandEnd>,
}

#[derive(Serialize, ToSchema)]
pub struct ProcessOutput {
    /// The last 128 KiB of both streams, since it went into the background.
    pub output: String,
    /// `null` while it runs.
    pub end: Option<CommandEnd>,
}

/// What the model has not seen.
pub struct Unread {
    pub output: Vec<u8>,
    /// Bytes before `output` that were not kept.
    pub missed: u64,
    /// With sentences about a limit that it met.
    pub end: Option<(CommandEnd, Vec<String>)>,
}

impl Process {
    pub(super) fn new(
        run: &Run,
        program: &Program,
        input: Option<mpsc::Sender<run_request::Part>>,
        cancel: CancellationToken,
    ) -> Self {
        let command = program.argv.last().filter(|_| program.kind == Kind::Command);
        let command = text::head(command.map_or("", |it| it.trim()), MAX_COMMAND_CHARS).into();
        let (id, kind, log) = (run.number(), program.kind, watch::Sender::default());
        let (started_at, is_input_closed) = (now_ms(), false.into());
        Self(Arc::new(Shared {
            id,
            kind,
            command,
            started_at,
            input,
            is_input_closed,
            cancel,
            log,
        }))
    }

    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// For the model.
    pub fn name(&self) -> String {
        match self.0.kind {
            Kind::Command => text::one_line(&self.0.command, 60),
            Kind::Python => "the Python kernel".into(),
            Kind::Terminal => "a terminal".into(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.0.log.borrow().end.is_none()
    }

    /// With sentences about a limit that it met.
    pub(super) fn end(&self) -> Option<(CommandEnd, Vec<String>)> {
        self.0.log.borrow().end.clone()
    }

    pub(super) fn state(&self, memory_bytes: u64) -> ProcessState {
        let Shared { id, kind, started_at, .. } = *self.0;
        let (command, end) = (self.0.command.clone(), self.end().map(|(end, _)| end));
        ProcessState { id, kind, command, started_at, memory_bytes, end }
    }

    pub(super) async fn keep_output(self, run: Run) {
        self.follow(run, |data| {
            self.0.log.send_modify(|log| {
                log.tail.extend(&data[..]);
                log.tail.drain(..log.tail.len().saturating_sub(MAX_KEPT_BYTES));
                log.unread_bytes += data.len() as u64;
            });
            sleep(PAUSE_PER_BYTE * data.len() as u32)
        })
        .await;
    }

    /// Gives its output to `take` until it ends.
    pub(super) async fn follow<Taken: Future<Output = ()>>(
        &self,
        run: Run,
        take: impl Fn(Bytes) -> Taken,
    ) {
        let listen = |output| {
            let taken = match output {
                CommandOutput::Stdout(data) | CommandOutput::Stderr(data) => Some(take(data)),
                CommandOutput::Queued(..) | CommandOutput::Started => None,
            };
            async { futures_util::future::OptionFuture::from(taken).await.unwrap_or_default() }
        };
        // The request to end waits behind input that is not being read. Dropping the call does not.
        let given_up = async {
            self.0.cancel.cancelled().await;
            sleep(PATIENCE / 2).await;
        };
        let killed = |ending: wire::Ending| wire::Finished {
            ending: ending.into(),
            status: 137,
            ..Default::default()
        };
        let end = tokio::select! {
            end = run.drain(listen) => end.unwrap_or_else(|_| killed(wire::Ending::ComputerEnded)),
            () = given_up => killed(wire::Ending::Cancelled),
        };
        // After a plain exit the notes are guesses about output that the model can read itself.
        let notes =
            if end.ending() == wire::Ending::Exited { Vec::new() } else { end.notes.clone() };
        self.0.log.send_modify(|log| log.end = Some((CommandEnd::from(&end), notes)));
        self.0.cancel.cancel();
    }

    /// Waits while the process reads none of what it was sent.
    pub async fn write(&self, data: Bytes) -> Result<()> {
        for chunk in data.chunks(MAX_CHUNK_BYTES) {
            self.send(run_request::Part::Input(data.slice_ref(chunk))).await?;
        }
        Ok(())
    }

    pub async fn close_input(&self) -> Result<()> {
        self.send(run_request::Part::InputEnd(wire::Empty {})).await?;
        self.0.is_input_closed.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub(super) async fn send(&self, part: run_request::Part) -> Result<()> {
        let input = self.0.input.as_ref().ok_or_else(|| {
            Error::invalid("That process takes no input. Start it with run_in_background instead.")
        })?;
        if self.0.is_input_closed.load(Ordering::Relaxed) || input.send(part).await.is_err() {
            return Err(Error::Conflict("That process takes no more input.".into()));
        }
        Ok(())
    }

    /// Returns when it has ended.
    pub async fn stop(&self) {
        self.0.cancel.cancel();
        let _ = timeout(PATIENCE, self.ended()).await;
    }

    pub(super) fn stop_when_dropped(&self) -> tokio_util::sync::DropGuard {
        self.0.cancel.clone().drop_guard()
    }

    pub async fn ended(&self) {
        let _ = self.0.log.subscribe().wait_for(|log| log.end.is_some()).await;
    }

    /// Returns at its end, or once it has unread output and has then been silent for `quiet`.
    pub async fn until_quiet(&self, quiet: Duration) {
        let mut log = self.0.log.subscribe();
        let _ = log.wait_for(|log| log.unread_bytes > 0 || log.end.is_some()).await;
        while self.is_running() && timeout(quiet, log.changed()).await.is_ok() {}
    }

    pub fn take_unread(&self) -> Unread {
        let mut unread = Unread { output: Vec::new(), missed: 0, end: None };
        self.0.log.send_if_modified(|log| {
            let kept = log.unread_bytes.min(log.tail.len() as u64);
            unread.output.extend(log.tail.range(log.tail.len() - kept as usize..));
            (unread.missed, unread.end) = (log.unread_bytes - kept, log.end.clone());
            (log.unread_bytes, log.end_told) = (0, log.end.is_some());
            false
        });
        unread
    }

    /// A sentence about its end, unless the model knows of that or it was a person's terminal.
    pub(super) fn take_end(&self) -> Option<String> {
        let mut untold = None;
        self.0.log.send_if_modified(|log| {
            untold = log.end.clone().filter(|_| !std::mem::replace(&mut log.end_told, true));
            false
        });
        let ((end, notes), id) = (untold?, self.0.id);
        let how = match end.ending {
            Ending::Cancelled => "stopped by the user".into(),
            _ => end.describe(),
        };
        let sentence =
            format!("Process {id} ({}) is gone ({how}). {}", self.name(), notes.join(" "));
        (self.0.kind != Kind::Terminal).then(|| sentence.trim_end().into())
    }

    pub fn output(&self) -> ProcessOutput {
        let log = self.0.log.borrow();
        let output = String::from_utf8_lossy(&Vec::from(log.tail.clone())).into_owned();
        ProcessOutput { output, end: log.end.as_ref().map(|(end, _)| end.clone()) }
    }
}
