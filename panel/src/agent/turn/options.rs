//! Making and editing a chat, with only the model, servers and project that its owner may choose.
//!
//! The checks follow the write, so a refusal must roll the transaction back.

use rusqlite::Connection;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::features::chats::{self, Chat, ChatOptions, OwnedChat};
use crate::features::projects::{Membership, Setup};
use crate::features::providers::Effort;
use crate::features::{mcp, projects, usage};
use crate::store::settings::Capability;

/// The fields of `ChatOptions`. Those that are left out come from the project's setup, if there is one.
#[derive(Deserialize, ToSchema)]
pub struct NewChat {
    /// `provider/model`.
    model: Option<String>,
    #[serde(default)]
    instructions: String,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Effort>)]
    effort: Option<Option<Effort>>,
    temperature: Option<f64>,
    disabled: Option<Vec<Capability>>,
    project: Option<String>,
    mcp_servers: Option<Vec<String>>,
    /// Unlisted, unsearchable, and erased after 24 idle hours.
    temporary: Option<bool>,
}

/// Tells `null` from a field that is left out.
fn given<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<Effort>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl NewChat {
    pub fn create(self, db: &Connection, user_id: &str) -> Result<OwnedChat> {
        let setup = match &self.project {
            Some(project) => Setup::open_to(db, &Membership::check(db, user_id, project)?)?,
            None => Setup::default(),
        };
        let options = ChatOptions {
            model: self.model.or(setup.model).ok_or_else(|| {
                Error::invalid("A new chat needs a model. Choose one of those open to you.")
            })?,
            instructions: self.instructions,
            effort: self.effort.unwrap_or(setup.effort),
            temperature: self.temperature,
            disabled: self.disabled.unwrap_or(setup.disabled),
            project: self.project,
            mcp_servers: self.mcp_servers.or(setup.mcp_servers).unwrap_or_default(),
        };
        create_chat(db, user_id, &options, self.temporary == Some(true))
    }
}

pub fn create_chat(
    db: &Connection,
    user_id: &str,
    options: &ChatOptions,
    temporary: bool,
) -> Result<OwnedChat> {
    let chat = Chat::create(db, user_id, options, temporary)?;
    check(db, &chat, None).map(|()| chat)
}

pub fn edit_chat(db: &Connection, chat: &OwnedChat, patch: &Value) -> Result<()> {
    let before = Chat::load(db, chat)?.options;
    Chat::edit(db, chat, patch)?;
    check(db, chat, Some(&before))
}

/// Only new choices are checked, so a chat whose model is gone can still be renamed.
fn check(db: &Connection, chat: &OwnedChat, before: Option<&ChatOptions>) -> Result<()> {
    let ChatOptions { model, mcp_servers, project, .. } = Chat::load(db, chat)?.options;
    if before.is_none_or(|before| before.model != model) {
        usage::models::check_choice(db, chat.user_id(), &model)?;
    }
    let kept = before.map_or(&[][..], |before| &before.mcp_servers);
    mcp::check_choice(db, chat.user_id(), &mcp_servers, kept)?;
    // A server's instructions and descriptions reach the model before any call.
    if !mcp_servers.is_empty() {
        chats::mark_read_untrusted(db, chat)?;
    }
    if project.is_some() && before.is_none_or(|before| before.project != project) {
        projects::admit(db, chat)?;
    }
    Ok(())
}
