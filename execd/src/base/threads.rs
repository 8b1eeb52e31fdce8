//! Work that blocks, and state that threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;

use crate::base::error::Result;

pub const DISK_THREADS: usize = 64;

/// Runs disk work off the runtime's threads. Once begun, it completes even if the caller goes away.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // The runtime's own queue has no limit, and keeps work that nobody waits for any more.
    static THREADS: Semaphore = Semaphore::const_new(DISK_THREADS);
    let thread = THREADS.acquire().await;
    let work = move || {
        let _thread = thread;
        work()
    };
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

/// Locks despite poisoning, so that one failed request does not fail every later one.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
