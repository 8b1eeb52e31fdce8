//! The right to something that stays open, such as a preview or a terminal.

use std::time::Duration;

use rusqlite::Connection;
use tokio::sync::watch;

use crate::base::error::{Error, Result};
use crate::features::accounts::logins::{self, Credential};
use crate::features::chats::OwnedChat;
use crate::store::db::Db;
use crate::store::settings::{Capability, Settings};

/// For what this process does not hear of: expiry, and a reset from the command line.
pub const RECHECK: Duration = Duration::from_secs(10);

/// It lasts as long as the login, the account, the chat and the permission all do.
#[derive(Clone)]
pub struct LiveAccess {
    pub credential: Credential,
    pub chat: OwnedChat,
    pub needs: Option<Capability>,
}

impl LiveAccess {
    pub async fn check(&self, db: &Db) -> Result<()> {
        let access = self.clone();
        db.read(move |db| access.holds(db)).await
    }

    /// Waits until it no longer holds, and gives the reason.
    pub async fn lost(&self, db: &Db, mut revocations: watch::Receiver<()>) -> Error {
        loop {
            if let Err(reason) = self.check(db).await {
                return reason;
            }
            let _ = tokio::time::timeout(RECHECK, revocations.changed()).await;
        }
    }

    fn holds(&self, db: &Connection) -> Result<()> {
        let ended = || Error::Unauthenticated("Your login has ended. Log in again.".into());
        let user = logins::holder(db, &self.credential)?.ok_or_else(ended)?.user;
        OwnedChat::check(db, &user.id, self.chat.id())?;
        match self.needs {
            Some(needed) => user.may_use(needed, &Settings::load(db)?).map_err(Error::Forbidden),
            None => Ok(()),
        }
    }
}
