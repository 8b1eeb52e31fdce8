//! What each user stores, for admins. It gives sizes, and nothing of what is stored.

use bulkhead_proto::wire;
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::features::accounts::manage;
use crate::features::chats::keeping;
use crate::features::core::Core;
use crate::features::projects::documents;

#[derive(Serialize, ToSchema)]
pub struct UserStorage {
    user: String,
    username: String,
    chats: u64,
    /// Messages and their images, in the database.
    chat_bytes: u64,
    /// The documents of the projects that they own.
    project_bytes: u64,
    /// Workspaces, with the earlier versions that are kept for undo.
    file_bytes: u64,
    /// The quota for `file_bytes`.
    max_file_bytes: u64,
}

/// One user at a time, so that no reader is held for long.
pub async fn by_user(Core { db, execd, .. }: &Core) -> Result<Vec<UserStorage>> {
    let mut all = Vec::new();
    for manage::Account { id: user, username, .. } in db.read(manage::list).await? {
        let request = wire::StorageRequest { user: user.clone() };
        let files = execd.checkpoints().measure(request).await?.into_inner();
        let measured = db.read(move |db| {
            let (chats, chat_bytes) = keeping::size_of_all(db, &user)?;
            let project_bytes = documents::bytes_owned_by(db, &user)?;
            let (file_bytes, max_file_bytes) = (files.bytes, files.max_bytes);
            Ok(UserStorage {
                user,
                username,
                chats,
                chat_bytes,
                project_bytes,
                file_bytes,
                max_file_bytes,
            })
        });
        all.push(measured.await?);
    }
    all.sort_by_key(|it| std::cmp::Reverse(it.chat_bytes + it.project_bytes + it.file_bytes));
    Ok(all)
}
