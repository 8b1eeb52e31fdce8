use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::skills::{MANIFEST, UsableSkill};

const NO_COMMANDS: &str = "\n[Commands are switched off, so no script can run. Do what you can \
    without, and tell the user what needs them.]";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    skill: String,
    page: Option<usize>,
}

pub struct LoadSkill {
    skill: UsableSkill,
    page: Option<usize>,
}

impl Resolve for LoadSkill {
    type Arguments = Arguments;
    type Found = ();

    fn resolve(given: Arguments, _: Result<()>, _: &Connection, facts: &Facts) -> Result<Self> {
        let skill = UsableSkill::pick(&facts.skills().usable, &given.skill)?.clone();
        Ok(Self { skill, page: given.page })
    }
}

impl Tool for LoadSkill {
    const NAME: &str = "load_skill";
    const GROUP: Group = Group::Skills;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "skill": { "type": "string" }, "page": { "type": "integer" } });
        Spec::new("Get a skill's instructions.", &["skill"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::ReadSkill
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let skill = self.skill;
        let scripts = match (skill.has_scripts(), context.facts.skills().may_run) {
            (false, _) => "",
            (true, true) => "\n[Run its scripts with run_skill_script.]",
            (true, false) => NO_COMMANDS,
        };
        let text = context.host.core.db.read(move |db| {
            let (instructions, mut paths) = (skill.instructions(db)?, skill.paths(db)?);
            paths.retain(|path| path != MANIFEST);
            Ok(match paths.is_empty() {
                true => instructions,
                false => format!(
                    "{instructions}\n\n[Its files, in {}: {}]{scripts}",
                    skill.folder(),
                    json!(paths)
                ),
            })
        });
        Ok(ToolResult::success(context.page(&text.await?, self.page)?))
    }
}
