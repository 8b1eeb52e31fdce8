//! The pool of reading connections. One user's reads, however slow, hold only part of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::connect;
use crate::base::acting;
use crate::base::error::Result;
use crate::base::shares::Shares;

const USERS_READERS: usize = 8;
const READERS_PER_USER: usize = 2;
/// For finding out who is calling, and for work in the background.
const SITES_READERS: usize = 4;
/// Each keeps a cache of pages.
const MAX_IDLE: usize = 4;

pub struct Readers {
    pub path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    of_users: Shares,
    of_site: Shares,
}

impl Readers {
    pub fn new(path: &Path) -> Arc<Self> {
        Arc::new(Self {
            path: path.to_owned(),
            idle: Mutex::default(),
            of_users: Shares::new(USERS_READERS, READERS_PER_USER),
            of_site: Shares::new(SITES_READERS, SITES_READERS),
        })
    }

    /// Not generic, since a task's code for each of the many reads would add megabytes.
    pub async fn run(self: Arc<Self>, work: Box<dyn FnOnce(&Connection) + Send>) -> Result<()> {
        let share = match acting::user() {
            Some(user_id) => self.of_users.take(&user_id).await?,
            None => self.of_site.take("").await?,
        };
        let span = tracing::Span::current();
        tokio::task::spawn_blocking(move || {
            let (_share, _span) = (share, span.entered());
            let idle = self.idle.lock().pop();
            let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
            work(&*connection.transaction()?);
            let mut idle = self.idle.lock();
            if idle.len() < MAX_IDLE {
                idle.push(connection);
            }
            Ok(())
        })
        .await?
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = connect(&self.path)?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(connection)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::join_all;
    use tokio::sync::RwLock;

    use super::*;
    use crate::store::db::Db;

    #[tokio::test]
    async fn one_users_endless_reads_leave_readers_for_others() {
        static GATE: RwLock<u8> = RwLock::const_new(0);
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let closed = GATE.write().await;
        let stuck = (0..2 * USERS_READERS).map(|_| db.read(|_| Ok(*GATE.blocking_read())));
        let mut stuck = acting::for_user("ada", join_all(stuck)).boxed();
        assert!((&mut stuck).now_or_never().is_none());

        let others = acting::for_user("bob", db.read(|_| Ok(())));
        tokio::time::timeout(std::time::Duration::from_secs(30), others).await.unwrap().unwrap();
        drop(closed);
        assert!(stuck.await.iter().all(Result::is_ok));
    }
}
