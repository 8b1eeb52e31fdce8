//! Erases an account, with its projects, its chats and their workspaces.

use serde_json::json;

use crate::base::error::Result;
use crate::features::accounts::manage::{self, Account};
use crate::features::workspaces::erasure;
use crate::features::{chats, projects};
use crate::store::audit::{self, Actor};
use crate::store::db::Db;

const CHATS_AT_ONCE: u32 = 20;

/// The account must be deactivated, and its turns stopped.
pub async fn delete(db: &Db, admin_id: String, account: Account) -> Result<()> {
    let Account { id, username, .. } = account;
    delete_chats(db, &id).await?;
    projects::deletion::delete_all_of(db, id.clone()).await?;
    let deleted = db.write(move |db| {
        // The request's own entry has only the id, which will mean nothing from now on.
        let detail = json!({ "username": username });
        audit::record(db, Actor::user(&admin_id), "user_deleted", &id, detail)?;
        manage::delete(db, &id)
    });
    deleted.await?;
    db.scrub().await
}

/// A batch at a time, so that other people's writes get in between.
async fn delete_chats(db: &Db, user_id: &str) -> Result<()> {
    loop {
        let user_id = user_id.to_owned();
        let deleted = db.write(move |db| {
            let batch = chats::some_of(db, &user_id, CHATS_AT_ONCE)?;
            for chat in &batch {
                chats::delete(db, chat)?;
                erasure::doom(db, chat)?;
            }
            Ok(batch.len())
        });
        if deleted.await? == 0 {
            return Ok(());
        }
    }
}
