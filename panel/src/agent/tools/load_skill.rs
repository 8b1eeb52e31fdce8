use serde_json::json;

use super::Context;
use crate::agent::gate::LoadSkill;
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::skills::{MANIFEST, UsableSkill};

const NO_COMMANDS: &str = "\n[Commands are switched off, so no script can run. Do what you can \
    without, and tell the user what needs them.]";

pub fn spec() -> ToolSpec {
    let properties = json!({ "skill": { "type": "string" }, "page": { "type": "integer" } });
    super::spec("load_skill", "Get a skill's instructions.", &["skill"], properties)
}

pub async fn run(context: &Context<'_>, call: LoadSkill) -> Result<ToolResult> {
    let skill = UsableSkill::pick(&context.skills.usable, &call.skill)?.clone();
    let scripts = match (skill.has_scripts(), context.skills.may_run) {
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
    Ok(ToolResult::success(context.page(&text.await?, call.page)?))
}
