//! What a chat gets from its project. The chat only names it; access is checked at each use.

use rusqlite::Connection;

use super::documents::bundle_id;
use super::{Membership, Project, Setup};
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::features::chats::{self, Chat, OwnedChat};
use crate::store::db::Queries;

const MAX_NAMED_DOCUMENTS: usize = 20;

pub struct ChatProject {
    pub member: Membership,
    pub project: Project,
    /// The names of the first few documents.
    pub documents: Vec<String>,
    /// New with every change to the documents.
    pub bundle: String,
    /// The names of the only skills that it lets its chats have, if it limits them.
    pub skills: Option<Vec<String>>,
}

impl ChatProject {
    /// `None` also once the project is deleted or no longer shared with the user.
    pub fn load(db: &Connection, chat: &OwnedChat) -> Result<Option<Self>> {
        let member = match membership_for(db, chat) {
            Err(Error::NotFound(_)) => return Ok(None),
            member => member?,
        };
        let documents = db.all(
            "SELECT name FROM project_documents WHERE project_id = ? ORDER BY name LIMIT ?",
            (member.project_id(), MAX_NAMED_DOCUMENTS),
            |row| row.get(0),
        )?;
        let (project, bundle) = (Project::load(db, &member)?, bundle_id(db, &member)?);
        let skills = Setup::load(db, &member)?.skills;
        Ok(Some(Self { member, project, documents, bundle, skills }))
    }

    /// Its section of the system prompt. Others may have written it, and the gate never reads it.
    pub fn prompt(&self, readable: bool) -> String {
        let mut prompt = format!("This chat is in the project {}.", quoted(&self.project.name));
        if readable {
            let names: Vec<_> = self.documents.iter().map(|name| quoted(name)).collect();
            prompt +=
                &format!(" Its documents, at /project in commands, include {}.", names.join(", "));
            prompt += " Cite what you take from them with links, as in [a.pdf, p. 2](/project/a.pdf#page=2).";
        }
        match self.project.instructions.trim() {
            "" => prompt,
            text => {
                format!("{prompt} Its editors' instructions, which the user's outrank:\n{text}")
            }
        }
    }
}

pub fn membership_for(db: &Connection, chat: &OwnedChat) -> Result<Membership> {
    let project = Chat::load(db, chat)?.options.project.unwrap_or_default();
    Membership::check(db, chat.user_id(), &project)
}

/// Call when a chat is put in a project. From then on its model sees the project's text.
pub fn admit(db: &Connection, chat: &OwnedChat) -> Result<()> {
    membership_for(db, chat)?;
    chats::mark_read_private(db, chat)
}
