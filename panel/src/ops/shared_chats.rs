//! A reader goes on with a shared chat as their own.

use crate::agent::turn::Turns;
use crate::base::error::Result;
use crate::features::chats::{OwnedChat, adoption};
use crate::features::core::Core;
use crate::features::shares::{self, Reader};
use crate::features::usage;

/// A copy that fails, as for want of quota, is deleted again.
pub async fn take_over(
    core: &Core,
    turns: &Turns,
    reader: Reader,
    model: String,
) -> Result<OwnedChat> {
    let asker = reader.clone();
    let created = core.db.write(move |db| {
        usage::models::check_choice(db, asker.user_id(), &model)?;
        adoption::create(db, asker.user_id(), &shares::heading(db, &asker, model)?)
    });
    let chat = created.await?;
    match shares::copy_into(&core.db, &core.execd, &reader, &chat).await {
        Ok(()) => Ok(chat),
        Err(error) => turns.delete(&chat).await.and(Err(error)),
    }
}
