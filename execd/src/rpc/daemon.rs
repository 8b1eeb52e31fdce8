use std::sync::Arc;

use bulkhead_proto::wire::daemon_server::Daemon as DaemonService;
use bulkhead_proto::wire::{
    AuditRecord, AuditRequest, DaemonStatus, DoctorRequest, Empty, Lane, Limits, Report, Waits,
    WaitsRequest,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use super::{Replies, Reply, Service, id};
use crate::audit::Query;
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::job::Daemon;

#[tonic::async_trait]
impl DaemonService for Service {
    type ReadAuditStream = Replies<AuditRecord>;

    async fn status(&self, _: Request<Empty>) -> Reply<DaemonStatus> {
        let Daemon { config, queue, .. } = &*self.daemon;
        let (running, queued) = queue.count(Lane::Command);
        Ok(Response::new(DaemonStatus {
            version: env!("CARGO_PKG_VERSION").into(),
            paused: queue.is_paused(),
            running,
            queued,
            slots: config.queue.slots.get(),
            defaults: Some(config.limits(Limits::default())),
            ceilings: Some(config.ceilings()),
            uid: rustix::process::geteuid().as_raw(),
        }))
    }

    async fn doctor(&self, request: Request<DoctorRequest>) -> Reply<Report> {
        let (fresh, daemon) = (request.get_ref().fresh, self.daemon.clone());
        let counted = self.transfer()?;
        let task = self.daemon.tasks.spawn(async move {
            let _counted = counted;
            daemon.doctor.report(fresh).await
        });
        let report = task.await.map_err(|error| Error::Internal(error.into()))?;
        Ok(Response::new(Arc::unwrap_or_clone(report)))
    }

    async fn list_waits(&self, request: Request<WaitsRequest>) -> Reply<Waits> {
        Ok(Response::new(self.daemon.queue.waits(&id("user", &request.get_ref().user)?)))
    }

    async fn read_audit(&self, request: Request<AuditRequest>) -> Reply<Self::ReadAuditStream> {
        let (transfer, daemon) = (self.transfer()?, self.daemon.clone());
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let _transfer = transfer;
            if let Err(error) = send_audit(&daemon, request.into_inner(), &sender).await {
                let _ = sender.send(Err(error.into())).await;
            }
        });
        Ok(Response::new(Box::pin(ReceiverStream::new(receiver))))
    }
}

async fn send_audit(
    daemon: &Arc<Daemon>,
    request: AuditRequest,
    sender: &mpsc::Sender<Result<AuditRecord, Status>>,
) -> Result<()> {
    let (follow, mut written, log) = (request.follow, daemon.audit.written(), daemon.clone());
    let mut query = blocking(move || Query::new(&log.audit, request)).await?;
    loop {
        let batch;
        (batch, query) = blocking(move || Ok((query.next_batch()?, query))).await?;
        if batch.is_empty() && !follow {
            return Ok(());
        } else if batch.is_empty() {
            tokio::select! {
                () = sender.closed() => return Ok(()),
                () = daemon.stopping.cancelled() => return Ok(()),
                _ = written.changed() => {}
            }
        }
        for record in batch {
            if sender.send(Ok(record.into())).await.is_err() {
                return Ok(());
            }
        }
    }
}
