//! The current state that the rules read. It is loaded anew for every decision.

use rusqlite::Connection;

use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::chats::{Chat, OwnedChat};
use crate::features::computers::host::Host;
use crate::features::projects::ChatProject;
use crate::features::skills::UsableSkill;
use crate::features::web::engine::SearchEngine;
use crate::features::{memory, packages};
use crate::store::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Main,
    Subagent,
}

pub struct Facts {
    pub user: User,
    pub owned: OwnedChat,
    pub chat: Chat,
    pub settings: Settings,
    pub agent: Agent,
    pub project: Option<ChatProject>,
    pub has_search_engine: bool,
    pub has_notes: bool,
    pub host: Host,
    /// When the site's Python environment was installed.
    pub site_python: Option<i64>,
    /// Those shared with the user that its project leaves it, whether or not this chat may use skills.
    pub(super) shared_skills: Vec<UsableSkill>,
}

impl Facts {
    /// Fails once the account is deactivated, which ends the turn.
    pub fn load(db: &Connection, chat: &OwnedChat, agent: Agent) -> Result<Self> {
        let user = User::find_active(db, chat.user_id())?
            .ok_or_else(|| Error::Forbidden("This account has been deactivated.".into()))?;
        let (project, mut shared_skills) =
            (ChatProject::load(db, chat)?, UsableSkill::all(db, &user)?);
        if let Some(chosen) = project.as_ref().and_then(|project| project.skills.as_ref()) {
            shared_skills.retain(|skill| chosen.iter().any(|name| name == skill.name()));
        }
        Ok(Self {
            shared_skills,
            has_notes: memory::has_notes(db, &user.id)?,
            user,
            owned: chat.clone(),
            chat: Chat::load(db, chat)?,
            settings: Settings::load(db)?,
            agent,
            project,
            host: Host::load(db)?,
            site_python: packages::site_installed_at(db)?,
            has_search_engine: SearchEngine::load(db)?.is_some(),
        })
    }
}
