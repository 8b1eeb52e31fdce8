//! Passes a job's output on to its caller. A slow reader slows the job down, and never its timer.

use bulkhead_proto::wire::Started;
use bulkhead_proto::wire::run_reply::Part;
use bytes::{Bytes, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc::{self, Sender};

use crate::sandbox::Pipes;

const CHUNK_BYTES: usize = 64 * 1024;
/// As much as a pipe can hold.
const MAX_BACKLOG_CHUNKS: usize = 16;

/// Sends `started`, then the output. A part that is given to the result follows all that has been
/// printed until then, and so does the end of the output once the result is dropped. In a computer
/// the pipes themselves may never end.
pub fn relay(progress: Sender<Part>, started: Started, mut pipes: Pipes) -> Sender<Part> {
    let (sender, mut marks) = mpsc::channel(1);
    tokio::spawn(async move {
        let mut mark = Some(Part::Started(started));
        while let Some(part) = mark {
            let _ = progress.send(part).await;
            let Pipes { stdout, stderr } = &mut pipes;
            let flow = async {
                tokio::join!(
                    pass_on(stdout, Part::Stdout, &progress),
                    pass_on(stderr, Part::Stderr, &progress)
                );
                std::future::pending().await
            };
            mark = tokio::select! { biased; mark = marks.recv() => mark, never = flow => never };
            catch_up(&pipes.stdout, Part::Stdout, &progress).await;
            catch_up(&pipes.stderr, Part::Stderr, &progress).await;
        }
    });
    sender
}

/// Loses nothing if it is dropped.
async fn pass_on(pipe: &mut pipe::Receiver, wrap: fn(Bytes) -> Part, progress: &Sender<Part>) {
    while let Ok(place) = progress.reserve().await {
        let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
        if !matches!(pipe.read_buf(&mut chunk).await, Ok(1..)) {
            return;
        }
        place.send(wrap(chunk.freeze()));
    }
}

async fn catch_up(pipe: &pipe::Receiver, wrap: fn(Bytes) -> Part, progress: &Sender<Part>) {
    for _ in 0..MAX_BACKLOG_CHUNKS {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        // Directly, since the runtime may not have heard of the last bytes yet.
        if !matches!(rustix::io::read(pipe, rustix::buffer::spare_capacity(&mut chunk)), Ok(1..)) {
            return;
        }
        let _ = progress.send(wrap(chunk.into())).await;
    }
}
