//! Passes a job's output on to its caller. A slow reader slows the job down, and never its timer.

use bulkhead_proto::wire::Limits;
use bulkhead_proto::wire::run_reply::Part;
use bytes::{Bytes, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc::Sender;

use crate::sandbox::Pipes;

const CHUNK_BYTES: usize = 64 * 1024;

/// Sends `started`, then the output until both pipes end.
pub async fn relay(progress: Sender<Part>, limits: Limits, Pipes { stdout, stderr }: Pipes) {
    let _ = progress.send(Part::Started(limits)).await;
    tokio::join!(
        pass_on(stdout, Part::Stdout, &progress),
        pass_on(stderr, Part::Stderr, &progress)
    );
}

async fn pass_on(mut pipe: pipe::Receiver, wrap: fn(Bytes) -> Part, progress: &Sender<Part>) {
    loop {
        let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
        if !matches!(pipe.read_buf(&mut chunk).await, Ok(1..))
            || progress.send(wrap(chunk.freeze())).await.is_err()
        {
            return;
        }
    }
}
