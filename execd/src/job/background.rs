//! A process that runs without the workspace's lock: its input, and the quotas that still bind it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bulkhead_proto::wire::Ending;
use tokio::sync::mpsc::Receiver;

use super::admission::Run;
use super::input::{Recorder, Typed};
use crate::base::error::{Error, Result};
use crate::sandbox::cgroup::{Group, members_of};
use crate::sandbox::{Keyboard, Outcome, Process};
use crate::storage::quota::Excess;
use crate::storage::watch::{Watched, Writer, until_excess};
use crate::storage::workspace::{Author, Watch, Workspace};

/// With less CPU time than this since the last walk, a process cannot have written much.
const MIN_CPU_MS_FOR_WALK: u64 = 3;
/// A person's shell may only seem to be the cause. It is ended once this many looks in a row find
/// too much, by when a process that is the cause has been ended and its files taken back.
const LOOKS_AT_TERMINAL: u32 = 5;

pub struct Background<'a> {
    pub run: &'a Run,
    pub workspace: Arc<Workspace>,
    pub author: Author,
}

/// Walks the workspace only for a process that has run, so that one which waits costs nothing and
/// is not blamed for another's files. While the lock is held, its holder's own watch does that.
struct WhileActive {
    watch: Watch,
    workspace: Arc<Workspace>,
    group: Weak<Group>,
    walked_at_cpu_ms: AtomicU64,
    bytes: AtomicU64,
    looks: u32,
}

impl Background<'_> {
    /// Returns when nothing of the process is left, with the reason if this ended it.
    pub async fn supervise(
        self,
        process: &mut Process,
        input: Option<(Recorder, Receiver<Typed>, Keyboard)>,
        stopped: impl Future<Output = Ending>,
    ) -> (Outcome, Vec<String>) {
        let (mut recorder, input) =
            input.map(|(recorder, typed, keyboard)| (recorder, (typed, keyboard))).unzip();
        let is_terminal = recorder.as_ref().is_some_and(|it| it.is_terminal);
        let unrecorded = async {
            let (recorder, (typed, keyboard)) = recorder.as_mut().zip(input)?;
            let claim = || {
                self.workspace.set_background_author(self.author.clone());
                if is_terminal {
                    self.workspace.note_key();
                }
            };
            recorder.pass_on(typed, keyboard, claim).await.err()
        };
        let looks = if is_terminal { LOOKS_AT_TERMINAL } else { 1 };
        let (excess, mut notes) = (self.until_excess(process.group(), looks), Vec::new());
        let interruption = async {
            let (ending, note) = tokio::select! {
                ending = stopped => return ending,
                excess = excess => (Ending::Quota, excess.to_string()),
                Some(error) = unrecorded => (Ending::Cancelled, match error {
                    Error::Exhausted(limit) => limit,
                    _ => "Its input could not be audited.".into(),
                }),
            };
            notes.push(note);
            ending
        };
        let outcome = process.wait_in_background(interruption).await;
        if let Some(recorder) = &mut recorder {
            // The record of its end tells of a log that cannot be written.
            let _ = recorder.record().await;
        }
        (outcome, notes)
    }

    async fn until_excess(&self, group: Weak<Group>, looks: u32) -> Excess {
        let (watch, bytes_at_start) = Watch::without_lock(self.workspace.clone());
        let all = self.run.daemon.storage.writers.clone();
        let writer = Writer { all, run: self.run.ticket.run, bytes_at_start };
        let folder = WhileActive {
            watch,
            workspace: self.workspace.clone(),
            group: group.clone(),
            walked_at_cpu_ms: AtomicU64::new(0),
            bytes: AtomicU64::new(bytes_at_start),
            looks,
        };
        until_excess(folder, &writer, members_of(group)).await
    }
}

impl Watched for WhileActive {
    const INTERVAL: Duration = Duration::from_millis(250);

    fn check_disk(&self) -> Result<Option<Excess>> {
        self.watch.check_disk()
    }

    fn looks(&self) -> u32 {
        self.looks
    }

    fn walk(&self) -> Result<Result<u64, Excess>> {
        let cpu_ms = self.group.upgrade().map_or(0, |group| group.cpu_ms());
        let has_run = cpu_ms >= self.walked_at_cpu_ms.load(Ordering::Relaxed) + MIN_CPU_MS_FOR_WALK;
        if !has_run || self.workspace.is_locked() {
            return Ok(Ok(self.bytes.load(Ordering::Relaxed)));
        }
        Ok(self.watch.walk()?.inspect(|bytes| {
            self.bytes.store(*bytes, Ordering::Relaxed);
            self.walked_at_cpu_ms.store(cpu_ms, Ordering::Relaxed);
        }))
    }
}
