use bulkhead_proto::wire::operator_server::Operator;
use bulkhead_proto::wire::{
    AuditChain, Empty, Ending, KillRequest, PauseRequest, Runs, WorkspaceSummary,
};
use tonic::{Request, Response, Status};

use super::{Replies, Reply, Service};
use crate::audit::{Event, Record};
use crate::base::threads::blocking;

#[tonic::async_trait]
impl Operator for Service {
    type ListWorkspacesStream = Replies<WorkspaceSummary>;

    async fn list_runs(&self, _: Request<Empty>) -> Reply<Runs> {
        Ok(Response::new(Runs { runs: self.daemon.queue.runs(|_| true) }))
    }

    async fn kill(&self, request: Request<KillRequest>) -> Reply<Empty> {
        let (run, daemon) = (request.get_ref().run, self.daemon.clone());
        let Some(found) = daemon.queue.runs(|_| true).into_iter().find(|it| it.run == run) else {
            return Err(Status::not_found(format!(
                "No command with the number {run} is running or waiting. `bulkheadctl ps` lists them."
            )));
        };
        let (caller, user, workspace) = (self.caller.name().into(), found.user, found.workspace);
        let record =
            Record { event: Event::Kill, caller, user, workspace, run, ..Record::default() };
        blocking(move || {
            let audited = daemon.audit.write(record);
            // A full disk is a good reason to kill a command, so it must not prevent that.
            daemon.queue.stop(Ending::KilledByOperator, |candidate, _| candidate == run);
            audited
        })
        .await?;
        Ok(Response::new(Empty {}))
    }

    async fn set_paused(&self, request: Request<PauseRequest>) -> Reply<Empty> {
        let (paused, daemon) = (request.get_ref().paused, self.daemon.clone());
        blocking(move || daemon.set_paused(paused)).await?;
        Ok(Response::new(Empty {}))
    }

    async fn list_workspaces(&self, _: Request<Empty>) -> Reply<Self::ListWorkspacesStream> {
        let summaries = self.daemon.storage.workspaces.summaries().into_iter().map(Ok);
        Ok(Response::new(Box::pin(tokio_stream::iter(summaries))))
    }

    async fn verify_audit(&self, _: Request<Empty>) -> Reply<AuditChain> {
        let daemon = self.daemon.clone();
        let verdict = blocking(move || daemon.audit.verify()).await?;
        verdict.map(Response::new).map_err(|problem| {
            Status::data_loss(format!("{problem} Compare the log with its mirror in the journal."))
        })
    }
}
