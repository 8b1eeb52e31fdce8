use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::sync::Arc;

use bulkhead_proto::MAX_CHUNK_BYTES;
use bulkhead_proto::wire::workspaces_server::Workspaces;
use bulkhead_proto::wire::{
    self, Empty, ListRequest, Listing, MoveRequest, Parts, PathRequest, ReadReply, ReadRequest,
    Step, WriteRequest, read_reply, write_request,
};
use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Streaming};

use super::{Replies, Reply, Service, id, next, out_of_order, path, reply_holding};
use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::storage::backup::Exporter;
use crate::storage::workspace::{Locked, Target, Upload, Workspace};

#[tonic::async_trait]
impl Workspaces for Service {
    type ReadStream = Replies<ReadReply>;
    type ReadFolderStream = Replies<Parts>;

    async fn list(&self, request: Request<ListRequest>) -> Reply<Listing> {
        let ListRequest { target, path: folder, recursive, after, limit } = request.into_inner();
        let ((target, workspace), folder) = (self.workspace(target)?, path(&folder)?);
        let list = move || workspace.list(&target, &folder, recursive, &after, limit as usize);
        Ok(Response::new(blocking(list).await?))
    }

    async fn read(&self, request: Request<ReadRequest>) -> Reply<Self::ReadStream> {
        let ReadRequest { target, path: file, offset, length, checkpoint } = request.into_inner();
        let ((target, workspace), path) = (self.workspace(target)?, path(&file)?);
        let transfer = (self.calls.take(&target.user)?, self.transfer()?);
        let (file, info) = blocking(move || {
            let (mut file, info) = workspace.open(&path, checkpoint)?;
            file.seek(SeekFrom::Start(offset.min(info.size)))?;
            Ok((file, info))
        })
        .await?;
        // Never more than `info` announces, though a command may be appending.
        let rest = info.size.saturating_sub(offset);
        let length = if length == 0 { rest } else { length.min(rest) };
        let parts = tokio_stream::once(Ok(read_reply::Part::Info(info)))
            .chain(chunks(file, length).map(|data| data.map(read_reply::Part::Data)));
        reply_holding(transfer, parts.map(|part| Ok(ReadReply { part: Some(part?) })))
    }

    async fn write(&self, request: Request<Streaming<WriteRequest>>) -> Reply<Step> {
        use write_request::Part;
        let (_transfer, mut parts) = (self.transfer()?, request.into_inner());
        let Some(Part::Header(header)) = next(&mut parts).await?.part else {
            return Err(out_of_order());
        };
        let ((target, workspace), path) = (self.workspace(header.target)?, path(&header.path)?);
        let share = self.calls.take(&target.user)?;
        let staging = (workspace.clone(), target.clone(), path.clone());
        let mut upload = blocking(move || Upload::new(staging.0, &staging.1, &staging.2)).await?;
        loop {
            upload = match next(&mut parts).await?.part {
                Some(Part::Data(data)) => {
                    blocking(move || upload.append(&data).map(|()| upload)).await?
                }
                Some(Part::Commit(_)) => break,
                Some(Part::Header(_)) | None => return Err(out_of_order()),
            };
        }
        drop(share);
        self.change((target, workspace), move |it| it.write(&path, upload, &header.if_version))
            .await
    }

    async fn make_folder(&self, request: Request<PathRequest>) -> Reply<Step> {
        let request = request.into_inner();
        let path = path(&request.path)?;
        self.change(self.workspace(request.target)?, move |it| it.make_folder(&path)).await
    }

    async fn r#move(&self, request: Request<MoveRequest>) -> Reply<Step> {
        let request = request.into_inner();
        let (from, to) = (path(&request.from)?, path(&request.to)?);
        self.change(self.workspace(request.target)?, move |it| it.rename(&from, &to)).await
    }

    async fn delete(&self, request: Request<PathRequest>) -> Reply<Step> {
        let request = request.into_inner();
        let path = path(&request.path)?;
        self.change(self.workspace(request.target)?, move |it| it.delete(&path)).await
    }

    async fn read_folder(&self, request: Request<PathRequest>) -> Reply<Self::ReadFolderStream> {
        let request = request.into_inner();
        let ((target, workspace), folder) = (self.workspace(request.target)?, path(&request.path)?);
        let transfer = (self.calls.take(&target.user)?, self.transfer()?);
        let mut batches = Exporter::spawn(move |out| {
            workspace.read_folder(&folder, |path, node, contents| out.node(path, node, contents))
        })?;
        // A missing folder fails the call itself, before the caller has begun a download.
        let first = batches.next().await.transpose()?;
        reply_holding(transfer, tokio_stream::iter(first.map(Ok)).chain(batches))
    }

    async fn reset_packages(&self, request: Request<wire::Target>) -> Reply<Empty> {
        let workspace = self.workspace(Some(request.into_inner()))?;
        self.change(workspace, |it| it.reset_packages().map(|()| Empty {})).await
    }

    async fn erase(&self, request: Request<wire::Target>) -> Reply<Empty> {
        let erased = id("workspace", &request.get_ref().workspace)?;
        self.daemon.end_jobs(|job| job.workspace == erased).await;
        let (daemon, name) = (self.daemon.clone(), erased.clone());
        blocking(move || daemon.audit.note_deletion(name.as_str())).await?;
        self.daemon.storage.workspaces.erase(&erased).await?;
        // A computer may have started in between.
        self.daemon.end_jobs(|job| job.workspace == erased).await;
        let daemon = self.daemon.clone();
        blocking(move || daemon.audit.erase_if_due(erased.as_str())).await?;
        Ok(Response::new(Empty {}))
    }
}

impl Service {
    pub(super) fn workspace(
        &self,
        target: Option<wire::Target>,
    ) -> Result<(Target, Arc<Workspace>)> {
        let target = self.target(target)?;
        let workspace = self.daemon.storage.workspaces.get(&target.workspace);
        Ok((target, workspace))
    }

    pub(super) async fn change<T: Send + 'static>(
        &self,
        (target, workspace): (Target, Arc<Workspace>),
        change: impl FnOnce(&mut Locked) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        let _share = self.calls.take(&target.user)?;
        let mut locked = self.daemon.storage.workspaces.lock(workspace, &target).await?;
        Ok(Response::new(blocking(move || change(&mut locked)).await?))
    }
}

/// Up to `left` bytes, read one chunk ahead of the caller.
fn chunks(file: File, mut left: u64) -> ReceiverStream<Result<Bytes>> {
    let (file, (sender, chunks)) = (Arc::new(file), mpsc::channel(1));
    tokio::spawn(async move {
        while left > 0
            && let Ok(place) = sender.reserve().await
        {
            let (file, length) = (file.clone(), left.min(MAX_CHUNK_BYTES as u64) as usize);
            let mut chunk = Vec::with_capacity(length);
            let read = blocking(move || {
                rustix::io::read(file, rustix::buffer::spare_capacity(&mut chunk))?;
                Ok(Bytes::from(chunk))
            })
            .await;
            left = match &read {
                Ok(chunk) if !chunk.is_empty() => left.saturating_sub(chunk.len() as u64),
                _ => 0,
            };
            place.send(read);
        }
    });
    ReceiverStream::new(chunks)
}
