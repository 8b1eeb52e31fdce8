//! What each person's model calls cost, and what they may spend it on.

mod ledger;
pub mod limits;
pub mod models;

pub use ledger::{Month, UsageReport, export, record, report};
use rusqlite::Connection;

use crate::base::error::Result;
use crate::features::accounts::User;
use crate::features::chats::OwnedChat;
use crate::features::providers::Model;

/// Asked before every model call. Returns the model, less the fallbacks that are closed to the user.
pub fn admit(db: &Connection, chat: &OwnedChat, mut model: Model) -> Result<Model> {
    let user = User::load(db, chat.user_id())?;
    models::check(db, &user, &model.id)?;
    limits::check(db, &user, chat)?;
    model.fallbacks.retain(|id| models::check(db, &user, id).is_ok());
    Ok(model)
}
