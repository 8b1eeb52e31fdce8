//! Erases the workspaces of deleted chats, even if execd was down at the time.

use bulkhead_proto::wire;
use rusqlite::Connection;

use crate::base::error::Result;
use crate::exec::client::Execd;
use crate::features::chats::OwnedChat;
use crate::store::db::{Db, Queries};

/// Call in the transaction that deletes the chat.
pub fn doom(db: &Connection, chat: &OwnedChat) -> Result<()> {
    db.run(
        "REPLACE INTO doomed_workspaces (id, user_id) VALUES (?, ?)",
        [chat.id(), chat.user_id()],
    )
    .map(drop)
}

/// What fails stays listed for the next attempt, and does not hold up the rest.
pub async fn erase_doomed(db: &Db, execd: &Execd) -> Result<()> {
    let sql = "SELECT id, user_id FROM doomed_workspaces";
    let doomed: Vec<(String, String)> = db.read(|db| db.all(sql, [], |row| row.try_into())).await?;
    for (id, user) in doomed {
        erase(db, execd, id, user).await?;
    }
    Ok(())
}

/// After `doom`. If execd fails, the workspace is left to `erase_doomed`.
pub async fn erase(db: &Db, execd: &Execd, id: String, user: String) -> Result<()> {
    let target = wire::Target { workspace: id.clone(), user, author: None };
    if execd.workspaces().erase(target).await.is_ok() {
        db.write(move |db| db.run("DELETE FROM doomed_workspaces WHERE id = ?", [id])).await?;
    }
    Ok(())
}
