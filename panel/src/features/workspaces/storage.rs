//! Where a person's disk quota has gone, so that they can choose what to free.

use bulkhead_proto::wire;
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::exec::client::Execd;
use crate::features::chats::{Chat, OwnedChat};
use crate::store::db::Db;

#[derive(Serialize, ToSchema)]
pub struct Storage {
    /// Files, and the earlier versions that are kept for undo.
    pub bytes: u64,
    pub max_bytes: u64,
    /// The 100 largest, largest first.
    pub chats: Vec<ChatStorage>,
}

#[derive(Serialize, ToSchema)]
pub struct ChatStorage {
    pub id: String,
    pub title: String,
    pub file_bytes: u64,
    /// Of earlier versions that are kept until the person frees them.
    pub kept_bytes: u64,
    /// The newest checkpoint.
    pub checkpoint: u64,
}

pub async fn of_user(db: &Db, execd: &Execd, user: String) -> Result<Storage> {
    let request = wire::StorageRequest { user: user.clone() };
    let wire::Storage { bytes, max_bytes, largest } =
        execd.checkpoints().measure(request).await?.into_inner();
    db.read(move |db| {
        let mut chats = Vec::new();
        for wire::storage::Workspace { workspace: id, bytes: file_bytes, kept_bytes } in largest {
            // One whose chat has just been deleted is about to go.
            let Ok(chat) = OwnedChat::check(db, &user, &id) else { continue };
            let Chat { title, checkpoint, .. } = Chat::load(db, &chat)?;
            chats.push(ChatStorage { id, title, file_bytes, kept_bytes, checkpoint });
        }
        Ok(Storage { bytes, max_bytes, chats })
    })
    .await
}
