//! The `chat_packages` table: how much disk each chat's packages take.

use rusqlite::params;

use super::{PackageList, Packages};
use crate::base::error::{Error, Result};
use crate::exec::CommandOutput;
use crate::exec::bundles;
use crate::exec::{Install, Installed, Place, chat_packages};
use crate::features::chats::OwnedChat;
use crate::store::db::Queries;

/// Once a user's chats hold this much, further installs are refused.
const MAX_USER_MIB: u64 = 5 * 1024;

impl Packages {
    pub async fn install_for_chat<Heard: Future<Output = ()>>(
        &self,
        chat: &OwnedChat,
        PackageList { manager, requirements }: PackageList,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Installed> {
        let (chat_id, user_id) = (chat.id().to_owned(), chat.user_id().to_owned());
        let place = Place::Chat { chat_id: chat_id.clone(), user_id: user_id.clone() };
        let sql =
            "SELECT coalesce(sum(bytes), 0) FROM chat_packages JOIN chats ON chats.id = chat_id
                   WHERE user_id = ?";
        let used: Option<u64> = self.db.read(move |db| db.value(sql, [user_id])).await?;
        if used >= Some(MAX_USER_MIB << 20) {
            return Err(Error::TooLarge(format!(
                "Packages in the user's chats have reached {MAX_USER_MIB} MiB. Delete chats that have \
                 some, or ask an admin to add these to the site's environment."
            )));
        }
        let installed =
            self.sandboxes.install(Install { manager, requirements, place }, listen).await?;
        let bytes = installed.bytes;
        let recorded = self.db.write(move |db| {
            let sql = "REPLACE INTO chat_packages (chat_id, bytes)
                SELECT id, ? FROM chats WHERE id = ?";
            match db.run(sql, params![bytes, chat_id])? {
                // The chat was deleted meanwhile.
                0 => bundles::doom(db, &chat_packages(&chat_id)),
                _ => Ok(()),
            }
        });
        recorded.await.map(|()| installed)
    }
}
