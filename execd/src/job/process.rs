//! The path of a process in a computer. In the foreground it is a command: it has a slot, a time
//! limit and the workspace's lock. What it leaves running goes on in the background, without them.

use std::pin::pin;
use std::sync::Arc;

use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Finished, Lane, Step};
use tokio::sync::mpsc::{Receiver, Sender};

use super::admission::{Run, audit_end, never_started, result, to_its_end};
use super::background::Background;
use super::daemon::Daemon;
use super::input::{Recorder, Typed};
use super::request::Request;
use crate::audit::Record;
use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::sandbox::cgroup::members_of;
use crate::sandbox::{self, Computer, Place, Start, Stdio};
use crate::storage::watch::{Writer, until_excess};
use crate::storage::workspace::{Author, Locked, Workspace};

pub struct Process {
    pub computer: Arc<Computer>,
    pub workspace: Arc<Workspace>,
    /// It starts in the foreground if it has no input.
    pub stdio: Stdio,
    pub typed: Receiver<Typed>,
    pub background_author: Author,
}

/// As `run`.
pub async fn run_process(
    daemon: &Arc<Daemon>,
    (request, process): (Request, Process),
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()> + Send + 'static,
) -> Result<Finished> {
    to_its_end(daemon, stages(daemon.clone(), request, process, progress, cancelled)).await
}

async fn stages(
    daemon: Arc<Daemon>,
    request: Request,
    process: Process,
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()>,
) -> Result<Finished> {
    let (lane, role) = match process.stdio {
        Stdio::NoInput => (Lane::Command, ""),
        Stdio::Pipes => (Lane::Background, "background"),
        Stdio::Terminal(_) => (Lane::Background, "terminal"),
    };
    let run = Run::enqueue(daemon.clone(), &request, lane, progress).await?;
    let start = request.start_record(run.ticket.run, role);
    let finish = start.finish();
    let mut stopped = pin!(run.until_stopped(cancelled));

    let locked = tokio::select! {
        biased;
        ending = &mut stopped => return never_started(ending, Some(process.workspace)).await,
        admitted = run.admit_process(lane, &request, &process) => admitted?,
    };
    let (place, locked) = run.audit_and_make_place(start, &process.computer, locked).await?;
    let finished = run.supervise_process(request, process, place, locked, &finish, stopped).await;
    blocking(move || {
        audit_end(&daemon, finish, &finished);
        finished
    })
    .await
}

impl Run {
    /// Waits for a slot and the lock, or in the background only until the computer is thawed.
    async fn admit_process(
        &self,
        lane: Lane,
        request: &Request,
        process: &Process,
    ) -> Result<Option<Locked>> {
        if lane == Lane::Background {
            process.computer.thawed().await;
            return Ok(None);
        }
        self.wait_for_slot().await?;
        self.lock(process.workspace.clone(), &request.target).await.map(Some)
    }

    /// Side by side, for speed. A cgroup that could not be made is no error yet, since the end of
    /// that process is audited too.
    async fn audit_and_make_place(
        &self,
        start: Record,
        computer: &Arc<Computer>,
        mut locked: Option<Locked>,
    ) -> Result<(Result<Place>, Option<Locked>)> {
        let (daemon, computer) = (self.daemon.clone(), computer.clone());
        let audit = blocking(move || {
            locked.as_mut().map(|it| it.prepare_for_command(false)).transpose()?;
            daemon.audit.write(start).map(|()| locked)
        });
        let (locked, place) =
            tokio::join!(biased; audit, blocking(move || Ok(computer.make_place()?)));
        Ok((place, locked?))
    }

    /// Starts the program, and returns when nothing of it is left.
    async fn supervise_process(
        &self,
        Request { argv, environment, target, .. }: Request,
        Process { computer, workspace, stdio, typed, background_author }: Process,
        place: Result<Place>,
        mut locked: Option<Locked>,
        record: &Record,
        stopped: impl Future<Output = Ending>,
    ) -> Result<Finished> {
        let terminal = matches!(stdio, Stdio::Terminal(_));
        let (argv, environment) = (argv.words().into(), environment.variables().collect());
        locked.iter_mut().for_each(Locked::thaw);
        // What a person has left running stays theirs, unless this leaves something running too.
        if locked.is_none() || !workspace.terminal_is_author() {
            workspace.set_background_author(background_author.clone());
        }
        let started = computer.start(place?, Start { argv, environment, terminal }, stdio);
        let (mut process, pipes, keyboard) = started.await?;
        let (output, mut stopped) = (self.started(process.group(), pipes), pin!(stopped));

        if let Some(locked) = locked {
            let interruption = async {
                tokio::select! {
                    ending = &mut stopped => ending,
                    () = self.until_time_limit() => Ending::TimeLimit,
                }
            };
            let (finished, stays) = self.in_foreground(&mut process, locked, interruption).await;
            let finished = finished.map(|it| name_memory_limit(it, &computer));
            if !stays {
                process.end(&self.daemon.tasks).await;
                return finished;
            }
            workspace.set_background_author(background_author.clone());
            let _ = output.send(Part::Detached(finished?)).await;
        }
        let recorder = Recorder::new(self.daemon.clone(), record, terminal);
        let background = Background { run: self, workspace, author: background_author };
        let (outcome, notes) = background
            .supervise(&mut process, keyboard.map(|it| (recorder, typed, it)), stopped)
            .await;
        process.end(&self.daemon.tasks).await;
        let daemon = self.daemon.clone();
        self.daemon.tasks.spawn(async move { daemon.settle(&target.workspace).await });
        let finished = Finished { notes, ..result(outcome, Step::default().into(), 0) };
        Ok(name_memory_limit(finished, &computer))
    }

    /// Runs it as a command and settles. Also tells whether it has moved to the background.
    async fn in_foreground(
        &self,
        process: &mut sandbox::Process,
        mut locked: Locked,
        interruption: impl Future<Output = Ending>,
    ) -> (Result<Finished>, bool) {
        let (all, bytes_at_start) =
            (self.daemon.storage.writers.clone(), locked.bytes().unwrap_or(0));
        let writer = Writer { all, run: self.ticket.run, bytes_at_start };
        let (watch, members, mut excess) = (locked.watch(), members_of(process.group()), None);
        let interruption = async {
            tokio::select! {
                ending = interruption => ending,
                found = until_excess(watch, &writer, members) => {
                    excess = Some(found);
                    Ending::Quota
                }
            }
        };
        let outcome = process.wait_in_foreground(interruption).await;

        let settle = async {
            locked.freeze().await?;
            blocking(move || {
                let mut settled = match excess {
                    Some(excess) => locked.roll_back_for(excess)?,
                    None => locked.settle()?,
                };
                settled.notes.extend(locked.take_background_notes());
                Ok(result(outcome, settled, 0))
            })
            .await
        };
        let mut finished = match settle.await {
            Ok(finished) if finished.ending() != Ending::Quota && process.is_running() => finished,
            finished => return (finished, false),
        };
        let refusal = self.ticket.move_to_background().err();
        finished
            .notes
            .extend(refusal.iter().map(|why| format!("What it left running was ended. {why}")));
        (Ok(finished), refusal.is_none())
    }
}

fn name_memory_limit(finished: Finished, computer: &Computer) -> Finished {
    let shared_memory = finished.ending() == Ending::MemoryLimit && computer.never_filled_memory();
    Finished { shared_memory, ..finished }
}
