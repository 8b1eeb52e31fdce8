//! The one path of every job that has a sandbox of its own. `stages` lists its steps, and they
//! follow in that order.

use std::pin::pin;
use std::sync::Arc;

use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Finished};
use tokio::sync::mpsc::Sender;

use super::admission::{Run, audit_end, never_started, result, to_its_end};
use super::computer;
use super::daemon::Daemon;
use super::equip::{self, Equipment, Shown};
use super::request::{Job, Kind, Request};
use crate::audit::Record;
use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::sandbox::plan::Plan;
use crate::sandbox::{Outcome, Prepared};
use crate::storage::quota::Excess;
use crate::storage::workspace::{Locked, Target};

/// How a sandbox ended, and the quota that stopped it, if one did.
type Ended = (Outcome, Option<Excess>);

/// Everything but the result goes to `progress`, and output may still be on its way when this
/// returns. Dropping the receiver cancels the job.
pub async fn run(
    daemon: &Arc<Daemon>,
    job: Job,
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()> + Send + 'static,
) -> Result<Finished> {
    to_its_end(daemon, stages(daemon.clone(), job, progress, cancelled)).await
}

async fn stages(
    daemon: Arc<Daemon>,
    job: Job,
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()>,
) -> Result<Finished> {
    if let Kind::Computer(_) = job.kind {
        computer::make_way(&daemon, &job.request.target.workspace).await?;
    }
    let run = Run::enqueue(daemon, &job.request, job.kind.lane(), progress).await?;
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
    let (sandbox, mut equipment) = run.audit_and_confine(start, plan, equipment).await?;
    let ended = run.supervise(sandbox, &mut equipment, stopped).await;
    run.settle_and_audit(ended, equipment, finish).await
}

impl Run {
    /// Waits for a slot, and for the workspace.
    async fn admit(&self, kind: Kind, target: &Target) -> Result<Kind<Locked>> {
        self.wait_for_slot().await?;
        Ok(match kind {
            Kind::Command(workspace, rules) => {
                Kind::Command(self.lock(workspace, target).await?, rules)
            }
            Kind::Computer(workspace) => Kind::Computer(self.lock(workspace, target).await?),
            Kind::Helper(input) => Kind::Helper(input),
            Kind::Install(input, install) => Kind::Install(input, install),
            Kind::Server(server) => Kind::Server(server),
        })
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
        equipment: &mut Equipment,
        stopped: impl Future<Output = Ending>,
    ) -> Result<Ended> {
        let (mut sandbox, pipes) = sandbox?.start().await?;
        let way_out = self.tunnel.as_ref().zip(sandbox.sockets.take());
        let acceptor = way_out.map(|(tunnel, sockets)| tunnel.start_accepting(sockets));
        let computer = equipment.move_in(&self.daemon, sandbox.group());
        let _output = self.started(sandbox.group(), pipes);
        let (group, mut excess) = (sandbox.group(), None);
        let interruption = async {
            tokio::select! {
                ending = stopped => ending,
                () = self.until_time_limit() => Ending::TimeLimit,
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
        if let Some(computer) = computer {
            computer.move_out(&self.daemon).await;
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
            audit_end(&daemon, finish, &finished);
            finished
        })
        .await
    }
}
