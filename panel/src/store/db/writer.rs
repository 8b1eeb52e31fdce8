//! The writer thread. Writes that arrive together share one commit, and so one fsync.
//!
//! Work that grows with what a user has, such as an import or a deletion, comes in pieces, which
//! have a queue of their own. The two queues take turns, so a write waits for one piece at most.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::Queries;
use crate::base::error::{Error, Result};

/// After this long, a commit takes in no further write or piece.
const COMMIT_AFTER: Duration = Duration::from_millis(8);

/// Does the work, or is told why no transaction began. Returns the step that answers the caller.
type Job = Box<dyn FnOnce(Result<&Connection>) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<()>)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Writes,
    Pieces,
}

#[derive(Clone)]
pub struct Writer {
    sender: mpsc::Sender<(Lane, Job)>,
    pub load: Arc<Load>,
}

#[derive(Default)]
pub struct Load {
    waiting_writes: AtomicUsize,
    most_rows: AtomicU64,
}

impl Writer {
    pub fn start(connection: Connection) -> std::io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name("db-writer".into());
        thread.spawn(move || take_turns(&connection, &receiver))?;
        Ok(Self { sender, load: Arc::default() })
    }

    pub fn submit<T, W>(
        &self,
        lane: Lane,
        work: W,
    ) -> impl Future<Output = Result<T>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce(&Connection, &Load) -> Result<T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let (load, writes) = (self.load.clone(), usize::from(lane == Lane::Writes));
        let span = tracing::Span::current();
        load.waiting_writes.fetch_add(writes, Relaxed);
        let job: Job = Box::new(move |connection| {
            let _span = span.enter();
            load.waiting_writes.fetch_sub(writes, Relaxed);
            let result = connection.and_then(|db| all_or_nothing(db, |db| work(db, &load)));
            Box::new(move |committed| {
                drop(sender.send(result.and_then(|value| committed.map(|()| value))))
            })
        });
        // If the thread is gone the job is dropped, which the receiver reports.
        let _ = self.sender.send((lane, job));
        async { receiver.await.map_err(Error::internal)? }
    }
}

impl Load {
    /// Whether pieces that began to run then should be committed now.
    pub fn wants_the_writer(&self, began: Instant) -> bool {
        self.waiting_writes.load(Relaxed) > 0 || began.elapsed() > COMMIT_AFTER
    }

    /// Runs one write or piece.
    pub fn measure<T>(&self, db: &Connection, work: impl FnOnce(&Connection) -> T) -> T {
        let before = db.total_changes();
        let result = work(db);
        self.most_rows.fetch_max(db.total_changes() - before, Relaxed);
        result
    }

    pub fn most_rows(&self) -> u64 {
        self.most_rows.load(Relaxed)
    }
}

fn take_turns(connection: &Connection, receiver: &mpsc::Receiver<(Lane, Job)>) {
    let mut pieces = VecDeque::new();
    loop {
        let first = if pieces.is_empty() { receiver.recv().ok() } else { None };
        if first.is_none() && pieces.is_empty() {
            return;
        }
        let writes = first.into_iter().chain(receiver.try_iter()).filter_map(|job| match job {
            (Lane::Writes, write) => Some(write),
            (Lane::Pieces, piece) => {
                pieces.push_back(piece);
                None
            }
        });
        run_batch(connection, writes);
        run_batch(connection, pieces.pop_front().into_iter());
    }
}

fn run_batch(connection: &Connection, mut jobs: impl Iterator<Item = Job>) {
    let Some(first) = jobs.next() else { return };
    let begun = connection.run("BEGIN IMMEDIATE", []);
    let (began, mut answers) = (Instant::now(), Vec::new());
    for job in std::iter::once(first).chain(jobs) {
        answers.push(job(begun.clone().map(|_| connection)));
        // Some errors, such as a full disk, make SQLite roll the whole transaction back.
        if connection.is_autocommit() || began.elapsed() > COMMIT_AFTER {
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
