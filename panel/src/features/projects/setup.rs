//! How a project's chats begin. It only chooses among what each person may use already.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Membership, ProjectRole};
use crate::base::error::{Error, Result};
use crate::base::text::{head, quoted};
use crate::features::accounts::User;
use crate::features::prompts::Prompt;
use crate::features::providers::Effort;
use crate::features::skills::UsableSkill;
use crate::features::{mcp, usage};
use crate::store::db::{Json, Queries};
use crate::store::settings::Capability;

const MAX_STARTERS: usize = 12;

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = ProjectSetup)]
pub struct Setup {
    /// `provider/model`; `null` leaves it to each person.
    pub model: Option<String>,
    pub effort: Option<Effort>,
    /// The tools that a new chat has switched off.
    pub disabled: Vec<Capability>,
    /// The names of the only skills that its chats have; `null` for all.
    pub skills: Option<Vec<String>>,
    /// The ids of the servers that a new chat has switched on; `null` leaves it to each person.
    pub mcp_servers: Option<Vec<String>>,
    pub starters: Vec<Prompt>,
}

impl Setup {
    pub fn load(db: &Connection, member: &Membership) -> Result<Self> {
        let stored = db.value("SELECT setup FROM projects WHERE id = ?", [member.project_id()])?;
        stored.map(|Json(setup)| setup).ok_or_else(|| Error::no_such("project"))
    }

    /// Without the model, skills and servers that this member may not use.
    pub fn open_to(db: &Connection, member: &Membership) -> Result<Self> {
        let (mut setup, user) = (Self::load(db, member)?, member.user_id());
        setup.model.take_if(|model| usage::models::check_choice(db, user, model).is_err());
        if let Some(servers) = &mut setup.mcp_servers {
            servers.retain(|id| mcp::check_choice(db, user, std::slice::from_ref(id), &[]).is_ok());
        }
        if let Some(skills) = &mut setup.skills {
            let usable = skills_of(db, user)?;
            skills.retain(|name| usable.contains(name));
        }
        Ok(setup)
    }

    /// An editor may keep what another has chosen, but add only what is open to them.
    pub fn save(mut self, db: &Connection, editor: &Membership) -> Result<()> {
        editor.require(db, ProjectRole::Editor)?;
        let (before, user) = (Self::load(db, editor)?, editor.user_id());
        if let Some(model) = self.model.as_ref().filter(|_| self.model != before.model) {
            usage::models::check_choice(db, user, model)?;
        }
        for names in self.skills.iter_mut().chain(&mut self.mcp_servers) {
            names.sort();
            names.dedup();
        }
        let servers = self.mcp_servers.as_deref().unwrap_or_default();
        mcp::check_choice(db, user, servers, &before.mcp_servers.unwrap_or_default())?;
        let known = [skills_of(db, user)?, before.skills.unwrap_or_default()].concat();
        if let Some(name) = self.skills.iter().flatten().find(|name| !known.contains(name)) {
            return Err(Error::Invalid(format!(
                "You have no skill named {}. Choose among yours.",
                quoted(head(name, 100))
            )));
        }
        if self.starters.len() > MAX_STARTERS {
            return Err(Error::Invalid(format!(
                "A project can have {MAX_STARTERS} starter prompts. Delete one first."
            )));
        }
        self.starters = self.starters.iter().map(Prompt::checked).collect::<Result<_>>()?;
        self.disabled =
            Capability::ALL.iter().copied().filter(|it| self.disabled.contains(it)).collect();
        db.run(
            "UPDATE projects SET setup = ? WHERE id = ?",
            params![Json(self), editor.project_id()],
        )
        .map(drop)
    }
}

fn skills_of(db: &Connection, user_id: &str) -> Result<Vec<String>> {
    let usable = UsableSkill::all(db, &User::load(db, user_id)?)?;
    Ok(usable.iter().map(|skill| skill.name().to_owned()).collect())
}
