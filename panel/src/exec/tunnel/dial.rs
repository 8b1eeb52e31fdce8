//! A connection from the panel to a granted host: allowed, logged, measured and revocable.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::sleep;
use tokio_util::io::{InspectReader, InspectWriter};

use super::connections::{self, Outcome};
use super::{BUFFER_BYTES, Blocked, Reach, Relay, TunnelSpec};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::exec::Sandboxes;
use crate::store::db::Db;

/// How often an open connection checks that it is still allowed.
pub(super) const RECHECK_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Dialled {
    remote: TcpStream,
    meter: Arc<Meter>,
    revocable: bool,
}

/// Logs a connection's size however it ends.
struct Meter {
    db: Db,
    row: i64,
    sent: AtomicU64,
    received: AtomicU64,
}

impl Relay {
    /// The connection is in the log before a byte passes.
    pub(super) async fn dial(&self, spec: &TunnelSpec, target: &Target) -> Result<Dialled> {
        let Sandboxes { db, egress, .. } = &self.sandboxes;
        let (name, reach) = (target.to_string(), self.reach(spec, target).await);
        let reach = reach.ok_or_else(|| self.refuse(target))?;
        let dial = async |private_hosts| {
            egress.guarded(private_hosts).dial(&target.host(), target.port()).await
        };
        let stream = match dial(reach.private_hosts).await {
            Err(Error::Forbidden(_)) if reach.may_be_private => dial(vec![target.clone()]).await,
            dialled => dialled,
        };
        let remote =
            stream.inspect_err(|why| self.report(&name, Blocked::Failed(why.to_string())))?;
        let spec = spec.clone();
        let row = db.write(move |db| connections::record(db, &spec, &name, Outcome::Connected));
        let meter = Meter { db: db.clone(), row: row.await?, sent: 0.into(), received: 0.into() };
        Ok(Dialled { remote, meter: Arc::new(meter), revocable: reach.revocable })
    }

    pub(super) async fn copy(
        &self,
        target: &Target,
        dialled: Dialled,
        outward: impl AsyncRead + Unpin,
        inward: impl AsyncWrite + Unpin,
    ) -> Option<()> {
        let revocable = dialled.revocable;
        let (mut sandbox, mut remote) = (tokio::io::join(outward, inward), dialled.into_stream());
        let revoked = async {
            while self.reach(&self.spec, target).await.is_some() {
                sleep(RECHECK_EVERY).await;
            }
        };
        tokio::select! {
            copied = tokio::io::copy_bidirectional_with_sizes(&mut sandbox, &mut remote, BUFFER_BYTES, BUFFER_BYTES) => copied.ok().map(drop),
            () = revoked, if revocable => None,
        }
    }

    /// A policy that cannot be read refuses.
    pub(super) async fn reach(&self, spec: &TunnelSpec, target: &Target) -> Option<Reach> {
        let (policy, spec, target) = (self.sandboxes.policy.reach, spec.clone(), target.clone());
        self.sandboxes.db.read(move |db| policy(db, &spec, &target)).await.ok().flatten()
    }
}

impl Dialled {
    pub(super) fn into_stream(self) -> impl AsyncRead + AsyncWrite + Unpin + Send + 'static {
        let (of_reads, of_writes) = (self.meter.clone(), self.meter);
        let read = move |data: &[u8]| _ = of_reads.received.fetch_add(data.len() as u64, Relaxed);
        let written = move |data: &[u8]| _ = of_writes.sent.fetch_add(data.len() as u64, Relaxed);
        InspectWriter::new(InspectReader::new(self.remote, read), written)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let (row, sent, received) = (self.row, *self.sent.get_mut(), *self.received.get_mut());
        drop(self.db.write(move |db| connections::record_bytes(db, row, sent, received)));
    }
}
