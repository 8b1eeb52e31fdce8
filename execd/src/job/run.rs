//! The one path of every job. `stages` lists its steps, and they follow in that order.

use std::pin::pin;
use std::sync::Arc;

use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Finished, Limits};
use tokio::sync::mpsc::Sender;

use super::daemon::Daemon;
use super::equip::{self, Equipment, Shown};
use super::queue::Ticket;
use super::relay::relay;
use super::request::{Job, Kind, Request};
use crate::audit::Record;
use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::sandbox::plan::Plan;
use crate::sandbox::tunnel::Tunnel;
use crate::sandbox::{Outcome, Prepared};
use crate::storage::quota::Excess;
use crate::storage::workspace::{Locked, Settled, Target, Workspace};

/// A job that has a place in the queue, or a slot. It gives that up when this is dropped.
struct Run {
    daemon: Arc<Daemon>,
    ticket: Ticket,
    progress: Sender<Part>,
    limits: Limits,
    tunnel: Option<Arc<Tunnel>>,
}

/// How a sandbox ended, and the quota that stopped it, if one did.
type Ended = (Outcome, Option<Excess>);

/// Runs in a task of its own, so that the sandbox is tidied whatever becomes of the caller.
///
/// Everything but the result goes to `progress`, and output may still be on its way when this
/// returns. Dropping the receiver cancels the job.
pub async fn run(
    daemon: &Arc<Daemon>,
    job: Job,
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()> + Send + 'static,
) -> Result<Finished> {
    let task = daemon.tasks.spawn(stages(daemon.clone(), job, progress, cancelled));
    let finished = task.await.map_err(anyhow::Error::from)??;
    let execd_stopping = finished.ending() == Ending::Cancelled && daemon.stopping.is_cancelled();
    Ok(Finished { execd_stopping, ..finished })
}

async fn stages(
    daemon: Arc<Daemon>,
    job: Job,
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()>,
) -> Result<Finished> {
    let run = Run::enqueue(daemon, &job, progress).await?;
    let shown = Shown::bundles(&run.daemon, &job.request)?;
    let start = job.start_record(run.ticket.run);
    let finish = start.finish();
    let mut stopped = pin!(run.until_stopped(cancelled));

    let workspace = if let Kind::Command(it, _) = &job.kind { Some(it.clone()) } else { None };
    let kind = tokio::select! {
        biased;
        ending = &mut stopped => return never_started(ending, workspace).await,
        admitted = run.admit(job.kind, &job.request.target) => admitted?,
    };
    let (plan, equipment) = run.equip(job.request, kind, shown).await?;
    let (sandbox, equipment) = run.audit_and_confine(start, plan, equipment).await?;
    let ended = run.supervise(sandbox, &equipment, stopped).await;
    run.settle_and_audit(ended, equipment, finish).await
}

impl Run {
    /// Needs a sandbox that passed its self-check, no pause, and room in the queue.
    async fn enqueue(daemon: Arc<Daemon>, job: &Job, progress: Sender<Part>) -> Result<Self> {
        daemon.doctor.require_healthy().await?;
        let Request { target, argv, limits, tunnel, .. } = &job.request;
        let pool = match job.kind {
            Kind::Command(..) | Kind::Helper(_) | Kind::Install(..) => None,
            Kind::Server(_) => Some(daemon.config.servers),
        };
        let ticket =
            daemon.queue.join(&target.user, &target.workspace, argv.words(), *limits, pool)?;
        Ok(Self { daemon, ticket, progress, limits: *limits, tunnel: tunnel.clone() })
    }

    /// Every way in which a job is stopped from outside, while it waits or while it runs.
    async fn until_stopped(&self, cancelled: impl Future<Output = ()>) -> Ending {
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

    /// Waits for a slot, and for a command's workspace.
    async fn admit(&self, kind: Kind, target: &Target) -> Result<Kind<Locked>> {
        // A caller that is not reading misses only a place that is out of date anyway.
        self.ticket.slot(|place| drop(self.progress.try_send(Part::Queued(place)))).await?;
        let admitted = match kind {
            Kind::Command(workspace, rules) => {
                Kind::Command(self.daemon.storage.workspaces.lock(workspace, target).await?, rules)
            }
            Kind::Helper(input) => Kind::Helper(input),
            Kind::Install(input, install) => Kind::Install(input, install),
            Kind::Server(server) => Kind::Server(server),
        };
        self.daemon.queue.require_unpaused()?;
        Ok(admitted)
    }

    /// Decides all that the sandbox will see.
    async fn equip(
        &self,
        request: Request,
        kind: Kind<Locked>,
        shown: Shown,
    ) -> Result<(Plan, Equipment)> {
        let quick = self.tunnel.is_none() && matches!(kind, Kind::Command(..) | Kind::Helper(_));
        let (daemon, run) = (self.daemon.clone(), self.ticket.run);
        let equip = move || equip::equip(&daemon, run, request, kind, shown);
        if quick { equip() } else { blocking(equip).await }
    }

    /// Side by side, for speed. The sandbox is not told its command until the record is on disk.
    /// One that could not be built is no error yet, since the end of that job is audited too.
    async fn audit_and_confine(
        &self,
        start: Record,
        plan: Plan,
        mut equipment: Equipment,
    ) -> Result<(anyhow::Result<Prepared>, Equipment)> {
        let daemon = self.daemon.clone();
        let audit = blocking(move || {
            equipment.begin()?;
            daemon.audit.write(start).map(|()| equipment)
        });
        match tokio::join!(biased; audit, self.daemon.launcher.build(plan)) {
            (Ok(equipment), sandbox) => Ok((sandbox, equipment)),
            (Err(error), sandbox) => {
                if let Ok(sandbox) = sandbox {
                    sandbox.abandon().await;
                }
                Err(error)
            }
        }
    }

    /// Starts the command, and returns when none of its processes is left.
    async fn supervise(
        &self,
        sandbox: anyhow::Result<Prepared>,
        equipment: &Equipment,
        stopped: impl Future<Output = Ending>,
    ) -> Result<Ended> {
        let (mut sandbox, pipes) = sandbox?.start().await?;
        let way_out = self.tunnel.as_ref().zip(sandbox.sockets.take());
        let acceptor = way_out.map(|(tunnel, sockets)| tunnel.start_accepting(sockets));
        self.ticket.started(sandbox.group());
        // Nothing here waits for it, so a slow reader holds neither the slot nor the lock.
        tokio::spawn(relay(self.progress.clone(), self.limits, pipes));
        let (group, mut excess) = (sandbox.group(), None);
        let interruption = async {
            tokio::select! {
                ending = stopped => ending,
                found = equipment.until_excess(group) => {
                    excess = Some(found);
                    Ending::Quota
                }
            }
        };
        let outcome = sandbox.wait(interruption).await;
        if let Some(acceptor) = acceptor {
            acceptor.finish().await;
        }
        Ok((outcome, excess))
    }

    /// Both happen even if the sandbox never started.
    async fn settle_and_audit(
        &self,
        ended: Result<Ended>,
        mut equipment: Equipment,
        finish: Record,
    ) -> Result<Finished> {
        let daemon = self.daemon.clone();
        blocking(move || {
            let (succeeded, excess) =
                ended.as_ref().map_or((false, None), |(it, excess)| (it.succeeded(), *excess));
            let settled = equipment.settle(&daemon, succeeded, excess);
            let finished = ended.and_then(|(outcome, _)| {
                settled.map(|(settled, stored_bytes)| result(outcome, settled, stored_bytes))
            });
            daemon.audit.write_or_owe(match &finished {
                Ok(finished) => Record {
                    ending: finished.ending().as_str_name().to_lowercase(),
                    status: Some(finished.status),
                    wall_ms: finished.wall_ms,
                    ..finish
                },
                Err(_) => Record { ending: "failed".into(), ..finish },
            });
            finished
        })
        .await
    }
}

async fn never_started(ending: Ending, workspace: Option<Arc<Workspace>>) -> Result<Finished> {
    let step = blocking(move || workspace.map(|it| it.empty_step()).transpose()).await?;
    Ok(result(Outcome::never_started(ending), step.unwrap_or_default().into(), 0))
}

fn result(outcome: Outcome, settled: Settled, stored_bytes: u64) -> Finished {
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
        execd_stopping: false,
    }
}
