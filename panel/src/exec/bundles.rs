//! Read-only trees that a sandbox is shown. The database holds their files; execd only keeps a copy.
//!
//! An id stands for one set of contents, so a copy is never out of date. When the contents change,
//! their owner picks a new id and dooms the old one. A bundle is published when execd asks for it.

use std::sync::Arc;

use bulkhead_proto::MAX_CHUNK_BYTES;
use bulkhead_proto::wire::{self, publish_request};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use rusqlite::Connection;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::base::error::{Error, Result};
use crate::exec::client::Execd;
use crate::store::db::{Db, Queries};

pub struct BundleFile {
    pub path: String,
    pub executable: bool,
    pub contents: Bytes,
}

type Files = BoxStream<'static, Result<BundleFile>>;

#[derive(Clone)]
pub struct Bundle {
    id: String,
    files: Arc<dyn Fn() -> Files + Send + Sync>,
}

impl Bundle {
    /// `files` is called only if execd lacks the bundle. It should load one file at a time.
    pub fn new<S>(id: String, files: impl Fn() -> S + Send + Sync + 'static) -> Self
    where
        S: Stream<Item = Result<BundleFile>> + Send + 'static,
    {
        Self { id, files: Arc::new(move || files().boxed()) }
    }

    /// Files that are compiled in. The id follows their contents, so an upgrade replaces them.
    pub fn built_in(files: &'static [(&str, &str)]) -> Self {
        Self::new(id_of(files), move || {
            futures_util::stream::iter(files).map(|(path, text)| {
                let contents = Bytes::from_static(text.as_bytes());
                Ok(BundleFile { path: (*path).into(), executable: false, contents })
            })
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// If loading a file fails, nothing is published.
    pub async fn publish(&self, execd: &Execd) -> Result<()> {
        let (sender, requests) = mpsc::channel(2);
        let mut client = execd.bundles();
        let call = async { Ok::<_, Error>(client.publish(ReceiverStream::new(requests)).await?) };
        tokio::try_join!(call, self.send(sender)).map(drop)
    }

    /// A send fails only when the call has ended, and then the call has the reason.
    async fn send(&self, sender: mpsc::Sender<wire::PublishRequest>) -> Result<()> {
        use publish_request::{File, Part};
        let send = |part| sender.send(wire::PublishRequest { part: Some(part) });
        let _ = send(Part::Bundle(self.id.clone())).await;
        let mut files = (self.files)();
        while let Some(BundleFile { path, executable, contents }) = files.try_next().await? {
            let _ = send(Part::File(File { path, executable })).await;
            for chunk in contents.chunks(MAX_CHUNK_BYTES) {
                let _ = send(Part::Data(contents.slice_ref(chunk))).await;
            }
        }
        let _ = send(Part::Commit(wire::Empty {})).await;
        Ok(())
    }
}

/// The same for the same names and contents.
pub fn id_of(files: &[(&str, &str)]) -> String {
    let mut digest = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
    for part in files.iter().flat_map(|(path, text)| [path, "\0", text, "\0"]) {
        digest.update(part.as_bytes());
    }
    hex::encode(digest.finish())
}

/// Repeats `attempt` while execd refuses it for want of one of `bundles`, publishing each once.
pub(super) async fn supplying<T, Attempt: Future<Output = Result<T>>>(
    execd: &Execd,
    mut bundles: Vec<Bundle>,
    mut attempt: impl FnMut() -> Attempt,
) -> Result<T> {
    loop {
        let refusal = match attempt().await {
            Err(Error::NotFound(refusal)) => refusal,
            outcome => return outcome,
        };
        let is_named = |bundle: &Bundle| refusal.contains(&format!("\"{}\"", bundle.id));
        let missing = bundles.iter().position(is_named).ok_or(Error::NotFound(refusal))?;
        bundles.swap_remove(missing).publish(execd).await?;
    }
}

/// Call in the transaction that replaces or deletes a bundle's files.
pub fn doom(db: &Connection, id: &str) -> Result<()> {
    db.run("REPLACE INTO doomed_bundles (id) VALUES (?)", [id]).map(drop)
}

/// What fails stays listed for the next attempt, and does not hold up the rest.
pub async fn remove_doomed(db: &Db, execd: &Execd) -> Result<()> {
    let sql = "SELECT id FROM doomed_bundles";
    let doomed: Vec<String> = db.read(|db| db.all(sql, [], |row| row.get(0))).await?;
    for id in doomed {
        if execd.bundles().remove(wire::BundleRequest { bundle: id.clone() }).await.is_ok() {
            db.write(move |db| db.run("DELETE FROM doomed_bundles WHERE id = ?", [id])).await?;
        }
    }
    Ok(())
}
