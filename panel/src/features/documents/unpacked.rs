//! All the files of a large zip archive. A sandbox unpacks it into one nameless file of the panel's,
//! so no name in it is ever a path here.

use bulkhead_proto::{tools, wire};
use futures_util::future::{self, FutureExt};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::helper;
use crate::base::error::{Error, Result};
use crate::base::stretch::Stretch;
use crate::exec::client::Execd;
use crate::exec::{CommandOutput, Feed, Printed};
use crate::store::db::Db;
use crate::store::settings::Limits;
use crate::store::spool;

const MAX_FILES: usize = 50_000;
const MAX_BYTES: usize = 2 << 30;
const MAX_LISTING_BYTES: usize = 16 << 20;
const LIMITS: Limits = Limits { seconds: 600, ..helper::LIMITS };

/// Each file's path, as the archive has it, and contents. `except` is a name to leave out.
pub async fn unpack(
    db: &Db,
    execd: &Execd,
    user_id: &str,
    archive: Stretch,
    except: &str,
) -> Result<Vec<(String, Stretch)>> {
    let (files, bytes) = (MAX_FILES.to_string(), MAX_BYTES.to_string());
    let argv = [tools::PROGRAM, "spill", helper::INPUT, &files, &bytes, except];
    let job = wire::Job {
        target: Some(helper::target_outside_chats(user_id)),
        argv: argv.map(str::to_owned).into(),
        limits: Some(LIMITS.into()),
        kind: Some(wire::job::Kind::Helper(wire::Helper::default())),
        ..wire::Job::default()
    };
    let (sender, output) = mpsc::channel(2);
    let running = async move {
        let mut printed = Printed::new(0);
        let listen = |output| match output {
            CommandOutput::Stdout(bytes) => {
                let sender = sender.clone();
                async move { drop(sender.send(Ok(bytes)).await) }.boxed()
            }
            other => printed.add(other).boxed(),
        };
        let feed = || future::ok(Feed::input(archive.chunks()));
        let end = execd.run(job, Vec::new(), feed, listen).await?;
        helper::result(printed, end.ending().into(), end.status)
    };
    let most = MAX_BYTES + MAX_LISTING_BYTES;
    let saving = spool::receive(db, ReceiverStream::new(output), most, damaged);
    let (_, file) = tokio::try_join!(running.boxed(), saving)?;
    files_in(Stretch::whole(file)?).await
}

async fn files_in(all: Stretch) -> Result<Vec<(String, Stretch)>> {
    let end = all.size().checked_sub(8).ok_or_else(damaged)?;
    let length =
        u64::from_be_bytes(*all.read_part(end, 8).await?.first_chunk().ok_or_else(damaged)?);
    let start = end.checked_sub(length).filter(|_| length <= MAX_LISTING_BYTES as u64);
    let listing = all.read_part(start.ok_or_else(damaged)?, length).await?;
    let listed = tokio::task::spawn_blocking(move || {
        let listed: Vec<(String, u64, u64)> = serde_json::from_slice(&listing).ok()?;
        listed.into_iter().map(|(path, at, size)| Some((path, all.part(at, size)?))).collect()
    });
    Option::ok_or_else(listed.await?, damaged)
}

fn damaged() -> Error {
    Error::invalid("It is not a zip archive, or is damaged.")
}
