//! What every job goes through: the queue, the ways of being stopped, and the record of its end.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bulkhead_proto::wire::queued::Reason;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Finished, Lane, Limits, Queued, Started};
use tokio::sync::mpsc::Sender;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::daemon::Daemon;
use super::queue::{Listing, Ticket};
use super::relay::relay;
use super::request::Request;
use crate::audit::Record;
use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::sandbox::cgroup::Group;
use crate::sandbox::tunnel::Tunnel;
use crate::sandbox::{Outcome, Pipes};
use crate::storage::workspace::{Locked, Settled, Target, Workspace};

/// How long in all the timer of a command stands still while it waits for a person.
pub const MAX_WAIT: Duration = Duration::from_secs(15 * 60);

/// A job that has a place in the queue, or a slot. It gives that up when this is dropped.
pub struct Run {
    pub daemon: Arc<Daemon>,
    pub ticket: Ticket,
    pub tunnel: Option<Arc<Tunnel>>,
    progress: Sender<Part>,
    limits: Limits,
    lane: Lane,
    waiting: watch::Receiver<bool>,
}

/// Runs `stages` in a task of its own, so that a job is tidied whatever becomes of the caller.
pub async fn to_its_end(
    daemon: &Daemon,
    stages: impl Future<Output = Result<Finished>> + Send + 'static,
) -> Result<Finished> {
    let finished = daemon.tasks.spawn(stages).await.map_err(anyhow::Error::from)??;
    let was_stopped = matches!(finished.ending(), Ending::Cancelled | Ending::ComputerEnded);
    Ok(Finished { execd_stopping: was_stopped && daemon.stopping.is_cancelled(), ..finished })
}

impl Run {
    /// Needs a sandbox that passed its self-check, no pause, and room in the queue.
    pub async fn enqueue(
        daemon: Arc<Daemon>,
        request: &Request,
        lane: Lane,
        progress: Sender<Part>,
    ) -> Result<Self> {
        daemon.doctor.require_healthy().await?;
        let (Target { user, workspace, .. }, limits) = (request.target.clone(), request.limits);
        let listing = Listing { lane, user, workspace, limits };
        let ticket = daemon.queue.join(listing, request.argv.words())?;
        let (tunnel, waiting) = (request.tunnel.clone(), request.waiting.clone());
        Ok(Self { daemon, ticket, progress, limits, lane, waiting, tunnel })
    }

    /// Every way in which a job is stopped from outside, while it waits or while it runs.
    pub async fn until_stopped(&self, cancelled: impl Future<Output = ()>) -> Ending {
        let tunnel_closed = async {
            self.tunnel.as_ref()?.closed().await;
            Some(())
        };
        tokio::select! {
            biased;
            ending = self.ticket.stopped() => ending,
            () = cancelled => Ending::Cancelled,
            () = self.progress.closed() => Ending::Cancelled,
            Some(()) = tunnel_closed => Ending::Cancelled,
            () = self.daemon.stopping.cancelled() => Ending::Cancelled,
        }
    }

    /// Counts from its first poll.
    pub async fn until_time_limit(&self) {
        let (mut left, mut may_wait) = (Duration::from_secs(self.limits.seconds.into()), MAX_WAIT);
        let mut waiting = self.waiting.clone();
        while self.lane == Lane::Command && !may_wait.is_zero() {
            let running = Instant::now();
            let waits = timeout(left, waiting.wait_for(|it| *it)).await.is_ok_and(|it| it.is_ok());
            left = left.saturating_sub(running.elapsed());
            if !waits || left.is_zero() {
                break;
            }
            // Nobody else is to wait for this person. Without room there, it keeps its slot.
            let (_, stopped) = (self.ticket.move_to_background(), Instant::now());
            let _ = timeout(may_wait, waiting.wait_for(|it| !*it)).await;
            self.ticket.return_to(self.lane);
            may_wait = may_wait.saturating_sub(stopped.elapsed());
        }
        sleep(left).await;
    }

    pub async fn wait_for_slot(&self) -> Result<()> {
        self.ticket.slot(|place| self.report(place)).await
    }

    /// Until the result is dropped, the workspace's computer is frozen.
    pub async fn lock(&self, workspace: Arc<Workspace>, target: &Target) -> Result<Locked> {
        if workspace.is_locked() {
            self.report(Queued { place: 1, reason: Reason::Workspace.into() });
        }
        let locked = self.daemon.storage.workspaces.lock(workspace, target).await?;
        self.daemon.queue.require_unpaused().map(|()| locked)
    }

    /// A caller that is not reading misses only a place that is out of date anyway.
    fn report(&self, place: Queued) {
        let _ = self.progress.try_send(Part::Queued(place));
    }

    /// Output is relayed until the result is dropped. Nothing here waits for that, so a slow reader
    /// holds neither the slot nor the lock.
    pub fn started(&self, group: Weak<Group>, pipes: Pipes) -> Sender<Part> {
        self.ticket.started(group);
        let started = Started { run: self.ticket.run, limits: Some(self.limits) };
        relay(self.progress.clone(), started, pipes)
    }
}

/// Blocks.
pub fn audit_end(daemon: &Daemon, finish: Record, finished: &Result<Finished>) {
    daemon.audit.write_or_owe(match finished {
        Ok(finished) => Record {
            ending: finished.ending().as_str_name().to_lowercase(),
            status: Some(finished.status),
            wall_ms: finished.wall_ms,
            ..finish
        },
        Err(_) => Record { ending: "failed".into(), ..finish },
    });
}

pub async fn never_started(ending: Ending, workspace: Option<Arc<Workspace>>) -> Result<Finished> {
    let step = blocking(move || workspace.map(|it| it.empty_step()).transpose()).await?;
    Ok(result(Outcome::never_started(ending), step.unwrap_or_default().into(), 0))
}

pub fn result(outcome: Outcome, settled: Settled, stored_bytes: u64) -> Finished {
    let Outcome { ending, status, wall_ms, cpu_ms, peak_memory_bytes } = outcome;
    Finished {
        ending: if settled.excess.is_some() { Ending::Quota } else { ending }.into(),
        status,
        wall_ms,
        cpu_ms,
        peak_memory_bytes,
        step: Some(settled.step),
        notes: settled.notes,
        stored_bytes,
        ..Finished::default()
    }
}
