use serde_json::json;

use super::{Context, run_command};
use crate::agent::gate::RunSkillScript;
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::skills::{UsableSkill, bundles_by_name};
use crate::features::workspaces::Command;

const NOT_FOUND: i32 = 127;
/// How a script fails when it is given a path from the top of the workspace.
const WRONG_FOLDER: [&str; 3] = ["No such file", "ENOENT", "Read-only file system"];

pub fn spec() -> ToolSpec {
    let properties = json!({
        "skill": { "type": "string" },
        "script": { "type": "string" },
        "args": { "type": "array", "items": { "type": "string" } },
    });
    let description = "Run a skill's script. Give files as /workspace/PATH.";
    super::spec("run_skill_script", description, &["skill", "script"], properties)
}

pub async fn run(context: &Context<'_>, call: RunSkillScript) -> Result<ToolResult> {
    let (db, skill) =
        (&context.host.core.db, UsableSkill::pick(&context.skills.usable, &call.skill)?);
    let (skills, skill) = (bundles_by_name(db, [skill]), skill.clone());
    let arguments = call.args.unwrap_or_default();
    let argv = db.read(move |db| skill.script_argv(db, &call.script, arguments)).await?;
    let command =
        Command { argv, skills, limits: context.settings.commands.limits, ..Command::default() };
    let mut result = run_command::run_shown(context, command).await?;

    let lacks_program = result.command.as_ref().is_some_and(|end| end.status == NOT_FOUND);
    if lacks_program || (!result.ok && result.output.contains("ModuleNotFoundError")) {
        result.output += "\n[The server lacks what is named above. Scripts do not see a chat's packages. An admin can add it for the whole site.]";
    } else if !result.ok && WRONG_FOLDER.iter().any(|sign| result.output.contains(sign)) {
        result.output +=
            "\n[Scripts start in their skill's folder. Give files as /workspace/PATH.]";
    }
    Ok(result)
}
