//! Starts a job in a sandbox and drains it. Commands, helpers, installs and servers all come here.

use std::future::{Ready, ready};
use std::sync::Arc;

use bulkhead_advice::Adviser;
use bulkhead_proto::wire::queued::Reason;
use bulkhead_proto::wire::{run_reply, run_request};
use bulkhead_proto::{MAX_CHUNK_BYTES, wire};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::Streaming;
use utoipa::ToSchema;

use super::bundles::{self, Bundle};
use super::client::{Execd, cut_off};
use super::pulse::Pulse;
use crate::base::error::{Error, Result};
use crate::base::text;

/// What the panel sends after the job itself.
pub struct Feed(BoxStream<'static, run_request::Part>);

/// A job that execd has accepted. Dropping it ends the job.
pub struct Run {
    first: Option<wire::RunReply>,
    replies: Streaming<wire::RunReply>,
    adviser: Adviser,
    number: u64,
    detached: bool,
    /// Nobody waits for its end, so once it has started it may outlive a stall of execd's.
    lasts: bool,
    pulse: Arc<Pulse>,
}

pub enum CommandOutput {
    Queued(u32, WaitingFor),
    Started,
    Stdout(Bytes),
    Stderr(Bytes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitingFor {
    /// Every slot of the site is taken.
    Site,
    /// The user's commands in other chats, or their subagents'.
    OwnCommands,
    /// Something else is changing the workspace.
    Workspace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited,
    Signalled,
    TimeLimit,
    MemoryLimit,
    ProcessLimit,
    Quota,
    Cancelled,
    KilledByOperator,
    ComputerEnded,
}

impl From<wire::Ending> for Ending {
    fn from(ending: wire::Ending) -> Self {
        match ending {
            wire::Ending::Exited => Self::Exited,
            wire::Ending::Signalled => Self::Signalled,
            wire::Ending::TimeLimit => Self::TimeLimit,
            wire::Ending::MemoryLimit => Self::MemoryLimit,
            wire::Ending::ProcessLimit => Self::ProcessLimit,
            wire::Ending::Quota => Self::Quota,
            wire::Ending::Cancelled => Self::Cancelled,
            wire::Ending::KilledByOperator => Self::KilledByOperator,
            wire::Ending::ComputerEnded => Self::ComputerEnded,
        }
    }
}

impl From<Reason> for WaitingFor {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Site => Self::Site,
            Reason::User => Self::OwnCommands,
            Reason::Workspace => Self::Workspace,
        }
    }
}

impl Feed {
    pub fn nothing() -> Self {
        Self(stream::empty().boxed())
    }

    /// No input. A job that is cancelled still reports its end.
    pub fn until(cancel: CancellationToken) -> Self {
        let cancelled = stream::once(cancel.cancelled_owned());
        Self(cancelled.map(|()| run_request::Part::Cancel(wire::Empty {})).boxed())
    }

    /// As `until`, and its timer stands still while `waiting` says so.
    pub fn waiting(mut waiting: watch::Receiver<bool>, cancel: CancellationToken) -> Self {
        if *waiting.borrow_and_update() {
            waiting.mark_changed();
        }
        let changes = stream::unfold(waiting, async |mut waiting| {
            waiting.changed().await.ok()?;
            let now = *waiting.borrow_and_update();
            Some((run_request::Part::Waiting(now), waiting))
        });
        Self(
            changes
                .take_until(cancel.clone().cancelled_owned())
                .chain(Self::until(cancel).0)
                .boxed(),
        )
    }

    /// What is sent to `parts`, until it is cancelled.
    pub fn typed(parts: mpsc::Receiver<run_request::Part>, cancel: CancellationToken) -> Self {
        let typed = ReceiverStream::new(parts).take_until(cancel.clone().cancelled_owned());
        Self(typed.chain(Self::until(cancel).0).boxed())
    }

    /// After a failed read there is no `InputEnd`, so nothing runs on half a file.
    pub fn input(chunks: impl Stream<Item = Result<Bytes>> + Send + 'static) -> Self {
        let end = run_request::Part::InputEnd(wire::Empty {});
        let parts = chunks.map_ok(run_request::Part::Input).chain(stream::iter([Ok(end)]));
        Self(tokio_stream::StreamExt::map_while(parts, Result::ok).boxed())
    }

    pub fn bytes(bytes: &Bytes) -> Self {
        let chunks = bytes.chunks(MAX_CHUNK_BYTES).map(|chunk| Ok(bytes.slice_ref(chunk)));
        Self::input(stream::iter(chunks.collect::<Vec<_>>()))
    }

    /// Outside `start`, whose future the compiler cannot prove `Send` if it sees the boxed stream.
    fn after(self, job: wire::Job) -> impl Stream<Item = wire::RunRequest> + Send + use<> {
        let parts = stream::iter([run_request::Part::Job(job)]).chain(self.0);
        parts.map(|part| wire::RunRequest { part: Some(part) })
    }
}

impl Execd {
    pub async fn run<Fed: Future<Output = Result<Feed>>, Heard: Future<Output = ()>>(
        &self,
        job: wire::Job,
        bundles: Vec<Bundle>,
        feed: impl Fn() -> Fed,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<wire::Finished> {
        self.supplied(job, bundles, feed).await?.drain(listen).await
    }

    /// Publishes those of `bundles` that execd lacks, and calls `feed` for each attempt.
    pub async fn supplied<Fed: Future<Output = Result<Feed>>>(
        &self,
        job: wire::Job,
        bundles: Vec<Bundle>,
        feed: impl Fn() -> Fed,
    ) -> Result<Run> {
        let attempt = || async { self.start(job.clone(), feed().await?).await };
        bundles::supplying(self, bundles, attempt).await
    }

    pub async fn start(&self, job: wire::Job, feed: Feed) -> Result<Run> {
        let lasts = match &job.kind {
            Some(wire::job::Kind::Process(process)) => process.background,
            kind => matches!(kind, Some(wire::job::Kind::Computer(_) | wire::job::Kind::Server(_))),
        };
        let mut replies = self.jobs().run(feed.after(job)).await?.into_inner();
        // A refusal comes in place of the first reply.
        let first = self.next(&mut replies).await?;
        let (adviser, pulse) = (Adviser::default(), self.pulse());
        Ok(Run { first, replies, adviser, number: 0, detached: false, lasts, pulse })
    }
}

impl Run {
    /// The result's notes say which limit or rule the job met, and what to do instead.
    pub async fn drain<Heard: Future<Output = ()>>(
        mut self,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<wire::Finished> {
        self.until_result(listen).await
    }

    /// As `drain`. A process that `is_detached` afterwards has a second result to come.
    pub async fn until_result<Heard: Future<Output = ()>>(
        &mut self,
        mut listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<wire::Finished> {
        loop {
            let output = match self.next().await? {
                run_reply::Part::Queued(it) => CommandOutput::Queued(it.place, it.reason().into()),
                run_reply::Part::Started(_) => CommandOutput::Started,
                run_reply::Part::Stdout(bytes) => CommandOutput::Stdout(bytes),
                run_reply::Part::Stderr(bytes) => CommandOutput::Stderr(bytes),
                run_reply::Part::Finished(end) | run_reply::Part::Detached(end) => return Ok(end),
            };
            listen(output).await;
        }
    }

    pub async fn until_started(&mut self) -> Result<wire::Started> {
        loop {
            match self.next().await? {
                run_reply::Part::Started(started) => return Ok(started),
                run_reply::Part::Queued(_) => {}
                _ => return Err(Error::Conflict("It was stopped before it could start.".into())),
            }
        }
    }

    /// Its number in execd's log, once it has started.
    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn is_detached(&self) -> bool {
        self.detached
    }

    async fn next(&mut self) -> Result<run_reply::Part> {
        let reply = match self.first.take() {
            Some(first) => Some(first),
            None if self.detached || (self.lasts && self.number > 0) => {
                self.replies.message().await?
            }
            None => {
                let reply = self.pulse.clone().unless_silent(self.replies.message());
                reply.await.map_err(|_| cut_off())??
            }
        };
        let mut reply = reply.ok_or_else(cut_off)?;
        self.adviser.follow(&mut reply);
        match &reply.part {
            Some(run_reply::Part::Started(started)) => self.number = started.run,
            Some(run_reply::Part::Detached(_)) => self.detached = true,
            _ => {}
        }
        reply.part.ok_or_else(cut_off)
    }
}

/// What a job has printed, in bounded memory.
pub struct Printed {
    /// Longer than its limit if the job printed more.
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
    max_stdout_bytes: usize,
}

impl Printed {
    const MAX_MESSAGE_BYTES: usize = 2000;

    pub fn new(max_stdout_bytes: usize) -> Self {
        Self { stdout: Vec::new(), stderr: Vec::new(), max_stdout_bytes }
    }

    /// Its result suits a `listen`.
    pub fn add(&mut self, output: CommandOutput) -> Ready<()> {
        match output {
            CommandOutput::Stdout(bytes) if self.stdout.len() <= self.max_stdout_bytes => {
                self.stdout.extend_from_slice(&bytes)
            }
            CommandOutput::Stderr(bytes) if self.stderr.len() <= Self::MAX_MESSAGE_BYTES => {
                self.stderr.extend_from_slice(&bytes)
            }
            _ => {}
        }
        ready(())
    }

    /// The start of stderr.
    pub fn message(&self) -> String {
        text::head(String::from_utf8_lossy(&self.stderr).trim(), Self::MAX_MESSAGE_BYTES).into()
    }
}
