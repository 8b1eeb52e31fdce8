use bulkhead_proto::wire::checkpoints_server::Checkpoints;
use bulkhead_proto::wire::{
    self, CompareRequest, Empty, Fingerprint, FreeRequest, History, HistoryRequest, RestoreRequest,
    RevertRequest, Step, Storage, StorageRequest,
};
use tonic::{Request, Response};

use super::{Reply, Service, id};
use crate::base::threads::blocking;
use crate::storage::workspace::{Span, Undo};

#[tonic::async_trait]
impl Checkpoints for Service {
    async fn list_steps(&self, request: Request<HistoryRequest>) -> Reply<History> {
        let HistoryRequest { target, after, when_settled } = request.into_inner();
        let (target, workspace) = self.workspace(target)?;
        if when_settled {
            let _share = self.calls.take(&target.user)?;
            self.daemon.storage.workspaces.recover(&target.workspace).await?;
        }
        Ok(Response::new(blocking(move || workspace.steps_after(after)).await?))
    }

    async fn compare(&self, request: Request<CompareRequest>) -> Reply<Step> {
        let CompareRequest { target, spans, since_others } = request.into_inner();
        let (_, workspace) = self.workspace(target)?;
        Ok(Response::new(blocking(move || workspace.compare(&ranges(spans), since_others)).await?))
    }

    async fn restore(&self, request: Request<RestoreRequest>) -> Reply<Step> {
        let RestoreRequest { target, checkpoint, only_at_checkpoint } = request.into_inner();
        let only_at = Some(only_at_checkpoint).filter(|number| *number != 0);
        self.change(self.workspace(target)?, move |it| it.undo(Undo::Restore(checkpoint), only_at))
            .await
    }

    async fn revert(&self, request: Request<RevertRequest>) -> Reply<Step> {
        let RevertRequest { target, spans, redo } = request.into_inner();
        let undo = if redo { Undo::Redo(ranges(spans)) } else { Undo::Revert(ranges(spans)) };
        self.change(self.workspace(target)?, move |it| it.undo(undo, None)).await
    }

    async fn keep(&self, request: Request<wire::Target>) -> Reply<Empty> {
        let (_, workspace) = self.workspace(Some(request.into_inner()))?;
        Ok(Response::new(blocking(move || workspace.keep_newest().map(|()| Empty {})).await?))
    }

    async fn take_fingerprint(&self, request: Request<wire::Target>) -> Reply<Fingerprint> {
        let (target, workspace) = self.workspace(Some(request.into_inner()))?;
        let (share, daemon) = (self.calls.take(&target.user)?, self.daemon.clone());
        let take = move || {
            let _share = share;
            let checkpoint = workspace.empty_step()?.after;
            let rebuildable = workspace.rebuildable_digest()?.to_string();
            if daemon.computer(&target.workspace).is_ok_and(|it| !it.group.is_empty()) {
                workspace.write_out_pages()?;
            }
            Ok(Fingerprint { checkpoint, rebuildable })
        };
        Ok(Response::new(blocking(take).await?))
    }

    async fn free(&self, request: Request<FreeRequest>) -> Reply<Empty> {
        let FreeRequest { target, checkpoint } = request.into_inner();
        self.change(self.workspace(target)?, move |it| it.free(checkpoint).map(|()| Empty {})).await
    }

    async fn measure(&self, request: Request<StorageRequest>) -> Reply<Storage> {
        let user = id("user", &request.get_ref().user)?;
        let workspaces = self.daemon.storage.workspaces.clone();
        Ok(Response::new(blocking(move || Ok(workspaces.storage_of(&user))).await?))
    }
}

fn ranges(spans: Vec<wire::Span>) -> Vec<Span> {
    spans.into_iter().map(|span| span.before..span.after).collect()
}
