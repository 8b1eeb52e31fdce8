use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::skills::UsableSkill;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    skill: String,
    path: String,
    page: Option<usize>,
}

pub struct ReadSkillFile {
    skill: UsableSkill,
    path: String,
    page: Option<usize>,
}

impl Resolve for ReadSkillFile {
    type Arguments = Arguments;
    type Found = ();

    fn resolve(given: Arguments, _: Result<()>, _: &Connection, facts: &Facts) -> Result<Self> {
        let skill = UsableSkill::pick(&facts.skills().usable, &given.skill)?.clone();
        Ok(Self { skill, path: given.path, page: given.page })
    }
}

impl Tool for ReadSkillFile {
    const NAME: &str = "read_skill_file";
    const GROUP: Group = Group::Skills;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({
            "skill": { "type": "string" },
            "path": { "type": "string" },
            "page": { "type": "integer" },
        });
        Spec::new("Read a skill's file.", &["skill", "path"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::ReadSkill
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let Self { skill, path, page } = self;
        let text = context.host.core.db.read(move |db| skill.read_text(db, &path)).await?;
        Ok(ToolResult::success(context.page(&text, page)?))
    }
}
