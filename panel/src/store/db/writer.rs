//! The writer thread. Writes that arrive together share one commit, and so one fsync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::Queries;
use crate::base::error::{Error, Result};

const MAX_BATCH: usize = 256;

/// Does the work, or is told why no transaction began. Returns the step that answers the caller.
type Job = Box<dyn FnOnce(Result<&Connection>) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<()>)>;

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Job>);

impl Writer {
    pub fn start(connection: Connection) -> std::io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        std::thread::Builder::new().name("db-writer".into()).spawn(move || {
            while let Ok(first) = jobs.recv() {
                run_batch(&connection, std::iter::once(first).chain(jobs.try_iter()));
            }
        })?;
        Ok(Self(sender))
    }

    pub fn submit<T, W>(&self, work: W) -> impl Future<Output = Result<T>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce(&Connection) -> Result<T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        // If the thread is gone the job is dropped, which the receiver reports.
        let _ = self.0.send(Box::new(move |connection| {
            let result = connection.and_then(|connection| all_or_nothing(connection, work));
            Box::new(move |committed| {
                drop(sender.send(result.and_then(|value| committed.map(|()| value))))
            })
        }));
        async { receiver.await.map_err(Error::internal)? }
    }
}

fn run_batch(connection: &Connection, jobs: impl Iterator<Item = Job>) {
    let begun = connection.run("BEGIN IMMEDIATE", []);
    let mut answers = Vec::new();
    for job in jobs.take(MAX_BATCH) {
        answers.push(job(begun.clone().map(|_| connection)));
        // Some errors, such as a full disk, make SQLite roll the whole transaction back.
        if connection.is_autocommit() {
            break;
        }
    }
    let committed = begun.and_then(|_| connection.run("COMMIT", [])).map(drop);
    if !connection.is_autocommit() {
        let _ = connection.run("ROLLBACK", []);
    }
    for answer in answers {
        answer(committed.clone());
    }
}

fn all_or_nothing<T>(
    connection: &Connection,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    connection.run("SAVEPOINT job", [])?;
    let result =
        catch_unwind(AssertUnwindSafe(|| work(connection))).unwrap_or(Err(Error::Internal));
    if !connection.is_autocommit() {
        if result.is_err() {
            connection.run("ROLLBACK TO job", [])?;
        }
        connection.run("RELEASE job", [])?;
    }
    result
}
