//! Looking at a folder again and again while a job writes to it.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, io};

use crate::base::config::MIB;
use crate::base::error::Result;
use crate::base::threads::{blocking, locked};
use crate::storage::quota::Excess;

/// A watch rests this many times as long as its last walk took.
const REST_PER_WALK: u32 = 10;
/// How long the disk may stay low with no job to blame, before every job is stopped.
const MAX_UNEXPLAINED: Duration = Duration::from_secs(1);
const MAX_WAIT_FOR_OTHERS: Duration = Duration::from_millis(700);

pub trait Watched: Send + Sync + 'static {
    const INTERVAL: Duration;

    /// This is cheap, and sees a file that is deleted but still open.
    fn check_disk(&self) -> Result<Option<Excess>>;

    /// The bytes in the folder, unless they are too many.
    fn walk(&self) -> Result<Result<u64, Excess>>;

    /// How many looks in a row must find too many, unless the disk is low.
    fn looks(&self) -> u32 {
        1
    }
}

/// The jobs that write to the state folder's disk.
pub struct Writers {
    device: u64,
    /// How much of it each has taken. That is known only while the disk is low.
    taken: Mutex<HashMap<u64, Option<u64>>>,
}

/// A job that may write. Hold it until its writes are undone, so that no other is blamed for them.
pub struct Writer {
    pub all: Arc<Writers>,
    pub run: u64,
    /// What its folder held when it began.
    pub bytes_at_start: u64,
}

/// Returns only if the folder goes over a quota, or the disk is low and this job took most of it.
pub async fn until_excess<Folder: Watched>(
    folder: Folder,
    writer: &Writer,
    processes: impl Fn() -> Vec<i32> + Send + Sync + 'static,
) -> Excess {
    let looks = folder.looks();
    let (watched, mut next_walk) = (Arc::new((folder, processes)), Instant::now());
    let (mut grown, mut healthy, mut explained) = (0, Instant::now(), Instant::now());
    let (device, mut over_in_a_row) = (writer.all.device, 0);
    writer.report(None);
    loop {
        tokio::time::sleep(Folder::INTERVAL).await;
        let (watched, started) = (watched.clone(), Instant::now());
        let walk = started >= next_walk;
        let look = move || {
            let (folder, processes) = &*watched;
            let low =
                folder.check_disk()?.map(|excess| (excess, deleted_but_open(&processes(), device)));
            let size = match (walk || low.is_some()).then(|| folder.walk()).transpose()? {
                // A folder that is moved during a walk can be counted twice.
                Some(Err(_)) => Some(folder.walk()?),
                size => size,
            };
            Ok((low, size))
        };
        // A look that fails is not final: settling has the last word.
        let Ok((low, size)) = blocking(look).await else { continue };
        match size {
            Some(Err(excess)) if low.is_some() || over_in_a_row + 1 >= looks => return excess,
            Some(Err(_)) => over_in_a_row += 1,
            Some(Ok(bytes)) => {
                over_in_a_row = 0;
                grown = bytes.saturating_sub(writer.bytes_at_start);
                next_walk = started + started.elapsed() * REST_PER_WALK;
            }
            None => {}
        }
        match low
            .map(|(excess, hidden)| (excess, writer.is_to_blame(grown + hidden, healthy.elapsed())))
        {
            Some((excess, Some(true))) => return excess,
            Some((excess, None)) if explained.elapsed() > MAX_UNEXPLAINED => return excess,
            Some((_, None)) => {}
            Some((_, Some(false))) => explained = Instant::now(),
            None => {
                writer.report(None);
                (healthy, explained) = (Instant::now(), Instant::now());
            }
        }
    }
}

impl Writers {
    pub fn on_disk_of(folder: &Path) -> io::Result<Self> {
        Ok(Self { device: folder.metadata()?.dev(), taken: Mutex::default() })
    }
}

impl Writer {
    fn report(&self, taken: Option<u64>) {
        locked(&self.all.taken).insert(self.run, taken);
    }

    /// `None` if no job is. Not before all have looked, since some look less often than others.
    fn is_to_blame(&self, taken: u64, low_for: Duration) -> Option<bool> {
        self.report(Some(taken));
        let all = locked(&self.all.taken);
        let have_looked = all.values().all(Option::is_some) || low_for > MAX_WAIT_FOR_OTHERS;
        let (run, _) = all.iter().filter(|(_, it)| **it >= Some(MIB)).max_by_key(|(_, it)| **it)?;
        Some(have_looked && *run == self.run)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        locked(&self.all.taken).remove(&self.run);
    }
}

/// The bytes that these processes hold in files without a name, which no walk can find.
fn deleted_but_open(processes: &[i32], device: u64) -> u64 {
    let descriptors = processes.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")));
    let files = descriptors.flatten().filter_map(|entry| fs::metadata(entry.ok()?.path()).ok());
    let deleted = files.filter(|file| file.dev() == device && file.nlink() == 0);
    let sizes: HashMap<_, _> = deleted.map(|it| (it.ino(), it.blocks() * 512)).collect();
    sizes.values().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each look takes one of `over`. One that finds too much walks twice.
    struct Scripted {
        over: Vec<bool>,
        looked: Arc<Mutex<usize>>,
        low: Option<Excess>,
    }

    impl Watched for Scripted {
        const INTERVAL: Duration = Duration::from_millis(1);

        fn check_disk(&self) -> Result<Option<Excess>> {
            Ok(self.low)
        }

        fn walk(&self) -> Result<Result<u64, Excess>> {
            let mut walks = locked(&self.looked);
            let over = self.over.get(*walks / 2).copied().unwrap_or(true);
            *walks += if over { 1 } else { 2 };
            Ok(if over { Err(Excess::Paths) } else { Ok(0) })
        }

        fn looks(&self) -> u32 {
            3
        }
    }

    #[tokio::test]
    async fn an_excess_must_last_for_its_looks_unless_the_disk_is_low() {
        for (low, looks) in [(None, 6), (Some(Excess::Disk(1)), 1)] {
            let all = Arc::new(Writers { device: 0, taken: Mutex::default() });
            let (writer, looked) = (Writer { all, run: 1, bytes_at_start: 0 }, Arc::default());
            let over = vec![true, true, false];
            let folder = Scripted { over, looked: Arc::clone(&looked), low };
            assert_eq!(until_excess(folder, &writer, Vec::new).await, Excess::Paths);
            assert_eq!(*locked(&looked) / 2, looks);
        }
    }
}
