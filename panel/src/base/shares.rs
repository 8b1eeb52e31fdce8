//! Places that the whole site has, of which one user can hold only a few.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::base::error::{Error, Result};

pub struct Shares {
    site: Arc<Semaphore>,
    per_user: usize,
    users: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// Holds its places until it is dropped.
pub struct Share {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Shares {
    pub fn new(site: usize, per_user: usize) -> Self {
        Self { site: Arc::new(Semaphore::new(site)), per_user, users: Mutex::default() }
    }

    /// What a user wants beyond their share waits in a queue of their own, and so ahead of nobody.
    pub async fn take(&self, user_id: &str) -> Result<Share> {
        self.take_many(user_id, 1).await
    }

    /// More than a user's whole share counts as all of it.
    pub async fn take_many(&self, user_id: &str, places: usize) -> Result<Share> {
        let places = places.min(self.per_user).try_into().map_err(Error::internal)?;
        let own = self.of(user_id).acquire_many_owned(places).await.map_err(Error::internal)?;
        let site = self.site.clone().acquire_many_owned(places).await.map_err(Error::internal)?;
        Ok(Share { _permits: [own, site] })
    }

    /// `None` where `take` would wait.
    pub fn try_take(&self, user_id: &str) -> Option<Share> {
        let own = self.of(user_id).try_acquire_owned().ok()?;
        Some(Share { _permits: [own, self.site.clone().try_acquire_owned().ok()?] })
    }

    fn of(&self, user_id: &str) -> Arc<Semaphore> {
        let mut users = self.users.lock();
        users.get(user_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            users.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(self.per_user));
            users.insert(user_id.to_owned(), Arc::downgrade(&share));
            share
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_user_waits_for_their_own_share_and_everyone_for_the_site() {
        let shares = Shares::new(2, 1);
        let first = shares.take("ada").await;
        let mut second = shares.take("ada").boxed();
        assert!((&mut second).now_or_never().is_none());
        let _bobs = shares.take("bob").now_or_never().unwrap();
        assert!(shares.take("eve").now_or_never().is_none());
        drop(first);
        assert!(second.now_or_never().is_some());
    }
}
