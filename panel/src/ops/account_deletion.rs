//! Erases an account, with its projects, its chats and their workspaces.

use serde_json::json;

use crate::base::error::Result;
use crate::features::accounts::manage::{self, Account};
use crate::features::workspaces::erasure;
use crate::features::{chats, projects};
use crate::store::audit::{self, Actor};
use crate::store::db::{Db, Progress};

/// The account must be deactivated, and its turns stopped.
pub async fn delete(db: &Db, admin_id: String, account: Account) -> Result<()> {
    let (id, admin) = (account.id.clone(), admin_id.clone());
    db.write(move |db| manage::begin_deletion(db, &id, &admin)).await?;
    erase(db, account.id, admin_id).await
}

/// Finishes what a stop has cut off. Call it once, before any request is served.
pub async fn resume(db: Db) -> Result<impl Future<Output = ()>> {
    let begun = db.read(manage::being_deleted).await?;
    Ok(async move {
        for (id, admin_id) in begun {
            // If this fails, the admin can delete it again.
            let _ = erase(&db, id, admin_id).await;
        }
    })
}

async fn erase(db: &Db, id: String, admin_id: String) -> Result<()> {
    delete_chats(db, id.clone()).await?;
    projects::deletion::delete_all_of(db, id.clone()).await?;
    let deleted = db.write(move |db| {
        // The request's own entry has only the id, which will mean nothing from now on.
        let detail = json!({ "username": manage::account(db, &id)?.username });
        audit::record(db, Actor::user(&admin_id), "user_deleted", &id, detail)?;
        manage::delete(db, &id)
    });
    deleted.await?;
    db.scrub().await
}

async fn delete_chats(db: &Db, user_id: String) -> Result<()> {
    let deleted = db.write_in_pieces(move |db| {
        if chats::erase_piece(db, Some(&user_id))? == Progress::Done {
            let Some(chat) = chats::any_of(db, &user_id)? else { return Ok(Progress::Done) };
            chats::delete(db, &chat)?;
            erasure::doom(db, &chat)?;
        }
        Ok(Progress::More)
    });
    deleted.await
}
