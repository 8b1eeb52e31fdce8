use serde_json::json;

use super::Context;
use crate::agent::gate::ReadSkillFile;
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::skills::UsableSkill;

pub fn spec() -> ToolSpec {
    let properties = json!({
        "skill": { "type": "string" },
        "path": { "type": "string" },
        "page": { "type": "integer" },
    });
    super::spec("read_skill_file", "Read a skill's file.", &["skill", "path"], properties)
}

pub async fn run(context: &Context<'_>, call: ReadSkillFile) -> Result<ToolResult> {
    let skill = UsableSkill::pick(&context.skills.usable, &call.skill)?.clone();
    let text = context.host.core.db.read(move |db| skill.read_text(db, &call.path)).await?;
    Ok(ToolResult::success(context.page(&text, call.page)?))
}
