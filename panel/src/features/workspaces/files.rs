//! Listing, reading, writing and arranging files. Contents are streamed, never held whole.

use bulkhead_proto::wire::{self, read_reply, write_request};
use bulkhead_proto::{MAX_CHUNK_BYTES, WorkspacePath};
use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use utoipa::ToSchema;

use super::Workspace;
use super::history::Cause;
use crate::base::error::{Error, Result};
use crate::exec::client;
use crate::features::chats::Changes;

/// HTTP/2 takes a backlog of tiny frames for an attack, and ends the connection that all users share.
const MIN_CHUNK_BYTES: usize = 16 * 1024;

#[derive(Serialize, ToSchema)]
pub struct FileListing {
    pub items: Vec<FileEntry>,
    /// Pass as `after` for the next page.
    pub next: Option<String>,
    pub quota: Quota,
    pub checkpoint: u64,
}

#[derive(Serialize, ToSchema)]
pub struct FileEntry {
    pub path: String,
    pub folder: bool,
    pub size: u64,
    pub modified_at: i64,
    /// Where it points, if it is a symbolic link. The API never follows one.
    pub link: Option<String>,
    /// A folder such as `node_modules`. It is not checkpointed, and its contents are not listed.
    pub rebuildable: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Quota {
    pub bytes: u64,
    pub max_bytes: u64,
    pub entries: u64,
    pub max_entries: u64,
    pub max_file_bytes: u64,
}

pub struct OpenedFile {
    /// Of the whole file, whatever range was asked for.
    pub size: u64,
    pub version: String,
    pub contents: BoxStream<'static, Result<Bytes>>,
}

impl OpenedFile {
    pub async fn collect(&mut self) -> Result<Vec<u8>> {
        crate::base::chunks::collect(&mut self.contents).await
    }
}

impl Workspace {
    /// As execd has it, which also knows of changes that the operator made.
    pub async fn newest_checkpoint(&self) -> Result<u64> {
        let request =
            wire::ListRequest { target: Some(self.target()), limit: 1, ..Default::default() };
        Ok(self.execd.workspaces().list(request).await?.into_inner().checkpoint)
    }

    pub async fn list(
        &self,
        path: &WorkspacePath,
        recursive: bool,
        after: String,
    ) -> Result<FileListing> {
        let request = wire::ListRequest {
            target: Some(self.target()),
            path: path.to_string(),
            recursive,
            after,
            limit: 0,
        };
        let listing = self.execd.workspaces().list(request).await?.into_inner();
        let wire::Usage { bytes, max_bytes, entries, max_entries, max_file_bytes, .. } =
            listing.usage.unwrap_or_default();
        let entry = |entry: wire::Entry| FileEntry {
            path: entry.path,
            folder: entry.folder,
            size: entry.size,
            modified_at: entry.modified_ms,
            link: Some(entry.link_target).filter(|target| !target.is_empty()),
            rebuildable: entry.rebuildable,
        };
        Ok(FileListing {
            items: listing.entries.into_iter().map(entry).collect(),
            next: Some(listing.next).filter(|next| !next.is_empty()),
            quota: Quota { bytes, max_bytes, entries, max_entries, max_file_bytes },
            checkpoint: listing.checkpoint,
        })
    }

    /// `length` bytes from `offset` (`None` for the rest), as of `checkpoint` (`None` for now).
    pub async fn open(
        &self,
        path: &WorkspacePath,
        checkpoint: Option<u64>,
        offset: u64,
        length: Option<u64>,
    ) -> Result<OpenedFile> {
        let request = wire::ReadRequest {
            target: Some(self.target()),
            path: path.to_string(),
            offset,
            length: length.unwrap_or(0),
            checkpoint: checkpoint.or(self.as_of).unwrap_or(0),
        };
        let mut replies = self.execd.workspaces().read(request).await?.into_inner();
        let Some(read_reply::Part::Info(info)) =
            self.execd.next(&mut replies).await?.and_then(|reply| reply.part)
        else {
            return Err(client::cut_off());
        };
        let state = (self.execd.clone(), replies);
        let contents = futures_util::stream::try_unfold(state, |(execd, mut replies)| async {
            match execd.next(&mut replies).await?.map(|reply| reply.part) {
                None => Ok(None),
                Some(Some(read_reply::Part::Data(data))) => Ok(Some((data, (execd, replies)))),
                Some(_) => Err(client::cut_off()),
            }
        });
        Ok(OpenedFile { size: info.size, version: info.version, contents: contents.boxed() })
    }

    /// If `contents` fails, nothing is written.
    pub async fn write(
        &self,
        path: &WorkspacePath,
        if_version: Option<String>,
        contents: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Changes> {
        let header = write_request::Header {
            target: self.changing_target(&self.label(Cause::Write)),
            path: path.to_string(),
            if_version: if_version.unwrap_or_default(),
        };
        let (sender, requests) = mpsc::channel(2);
        let mut client = self.execd.workspaces();
        let call = async { Ok::<_, Error>(client.write(ReceiverStream::new(requests)).await?) };
        let (step, ()) = tokio::try_join!(call, send_file(sender, header, contents))?;
        self.record(self.label(Cause::Write), step.into_inner()).await
    }

    pub async fn write_bytes(
        &self,
        path: &WorkspacePath,
        if_version: Option<String>,
        bytes: Vec<u8>,
    ) -> Result<Changes> {
        self.write(path, if_version, stream::iter([Ok(bytes.into())])).await
    }

    pub async fn make_folder(&self, path: &WorkspacePath) -> Result<Changes> {
        let request = wire::PathRequest {
            target: self.changing_target(&self.label(Cause::MakeFolder)),
            path: path.to_string(),
        };
        let step = self.execd.workspaces().make_folder(request).await?;
        self.record(self.label(Cause::MakeFolder), step.into_inner()).await
    }

    pub async fn delete(&self, path: &WorkspacePath) -> Result<Changes> {
        let request = wire::PathRequest {
            target: self.changing_target(&self.label(Cause::Delete)),
            path: path.to_string(),
        };
        let step = self.execd.workspaces().delete(request).await?;
        self.record(self.label(Cause::Delete), step.into_inner()).await
    }

    pub async fn rename(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<Changes> {
        let (from, to) = (from.to_string(), to.to_string());
        let request =
            wire::MoveRequest { target: self.changing_target(&self.label(Cause::Move)), from, to };
        let step = self.execd.workspaces().r#move(request).await?;
        self.record(self.label(Cause::Move), step.into_inner()).await
    }
}

/// A send fails only when the call has ended, and then the call has the reason.
async fn send_file(
    sender: mpsc::Sender<wire::WriteRequest>,
    header: write_request::Header,
    contents: impl Stream<Item = Result<Bytes>>,
) -> Result<()> {
    let send = |part| sender.send(wire::WriteRequest { part: Some(part) });
    let _ = send(write_request::Part::Header(header)).await;
    let mut contents = std::pin::pin!(contents);
    let (mut unsent, mut ended) = (BytesMut::new(), false);
    while !ended {
        match contents.try_next().await? {
            Some(bytes) => unsent.extend_from_slice(&bytes),
            None => ended = true,
        }
        while unsent.len() >= if ended { 1 } else { MIN_CHUNK_BYTES } {
            let chunk = unsent.split_to(unsent.len().min(MAX_CHUNK_BYTES)).freeze();
            if send(write_request::Part::Data(chunk)).await.is_err() {
                return Ok(());
            }
        }
    }
    let _ = send(write_request::Part::Commit(wire::Empty {})).await;
    Ok(())
}
