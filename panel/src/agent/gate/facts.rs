//! The current state that the rules read. It is loaded anew for every decision.

use rusqlite::Connection;

use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::chats::{Chat, OwnedChat};
use crate::features::projects::ChatProject;
use crate::features::skills::{ChatSkills, UsableSkill};
use crate::features::web::engine::SearchEngine;
use crate::store::settings::{Capability, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Main,
    Subagent,
}

pub struct Facts {
    pub user: User,
    pub chat: Chat,
    pub settings: Settings,
    pub agent: Agent,
    pub project: Option<ChatProject>,
    pub has_search_engine: bool,
    pub skills: ChatSkills,
}

impl Facts {
    /// Fails once the account is deactivated, which ends the turn.
    pub fn load(db: &Connection, chat: &OwnedChat, agent: Agent) -> Result<Self> {
        let user = User::find_active(db, chat.user_id())?
            .ok_or_else(|| Error::Forbidden("This account has been deactivated.".into()))?;
        let mut facts = Self {
            user,
            chat: Chat::load(db, chat)?,
            settings: Settings::load(db)?,
            agent,
            project: ChatProject::load(db, chat)?,
            has_search_engine: SearchEngine::load(db)?.is_some(),
            skills: ChatSkills::default(),
        };
        if facts.may_use(Capability::Skills).is_ok() {
            let may_run = facts.may_use(Capability::Commands).is_ok();
            facts.skills = ChatSkills { usable: UsableSkill::all(db, &facts.user)?, may_run };
        }
        Ok(facts)
    }

    /// The chat's project, if it has documents and the model may read them.
    pub fn readable_project(&self) -> Option<&ChatProject> {
        let project = self.project.as_ref().filter(|project| !project.documents.is_empty());
        project.filter(|_| self.may_use(Capability::Projects).is_ok())
    }

    /// Decides both which tools a model is offered and whether its call may go on.
    pub fn may_use(&self, capability: Capability) -> Result<(), String> {
        let noun = capability.noun();
        self.user.may_use(capability, &self.settings)?;
        if self.chat.options.disabled.contains(&capability) {
            return Err(format!(
                "{noun} are switched off in this chat. The user can switch them on."
            ));
        }
        if self.agent == Agent::Subagent
            && matches!(capability, Capability::Subagents | Capability::Mcp)
        {
            return Err(format!("{noun} are not available to a subagent. Do the work yourself."));
        }
        // Converting reads and writes the workspace.
        if capability == Capability::Conversion { self.may_use(Capability::Files) } else { Ok(()) }
    }
}
