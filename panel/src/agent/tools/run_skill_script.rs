use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::report::Report;
use super::tool::{Resolve, Spec, Tool};
use super::watch::Watch;
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::skills::{UsableSkill, bundles_by_name};
use crate::features::workspaces::Command;

const NOT_FOUND: i32 = 127;
/// How a script fails when it is given a path from the top of the workspace.
const WRONG_FOLDER: [&str; 3] = ["No such file", "ENOENT", "Read-only file system"];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    skill: String,
    script: String,
    args: Option<Vec<String>>,
}

pub struct RunSkillScript {
    skill: UsableSkill,
    script: String,
    args: Vec<String>,
}

impl Resolve for RunSkillScript {
    type Arguments = Arguments;
    type Found = ();

    fn resolve(given: Arguments, _: Result<()>, _: &Connection, facts: &Facts) -> Result<Self> {
        let skill = UsableSkill::pick(&facts.skills().usable, &given.skill)?.clone();
        Ok(Self { skill, script: given.script, args: given.args.unwrap_or_default() })
    }
}

impl Tool for RunSkillScript {
    const NAME: &str = "run_skill_script";
    const GROUP: Group = Group::SkillScripts;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({
            "skill": { "type": "string" },
            "script": { "type": "string" },
            "args": { "type": "array", "items": { "type": "string" } },
        });
        let description = "Run a skill's script. Give files as /workspace/PATH.";
        Spec::new(description, &["skill", "script"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::RunSkillScript
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (db, Self { skill, script, args }) = (&context.host.core.db, self);
        let skills = bundles_by_name(db, [&skill]);
        let argv = db.read(move |db| skill.script_argv(db, &script, args)).await?;
        let command = Command {
            argv,
            skills,
            limits: context.facts.settings.commands.limits,
            ..Command::default()
        };
        let mut watch = Watch::new(&context.host);
        let finished =
            context.workspace.run(command, context.host.stop, |output| watch.show(output));
        let mut result: ToolResult = Report::from(finished.await?).with_output(watch).into();

        let lacks_program = result.command.as_ref().is_some_and(|end| end.status == NOT_FOUND);
        if lacks_program || (!result.ok && result.output.contains("ModuleNotFoundError")) {
            result.output += "\n[The server lacks what is named above. An admin can add it on the skill's page. Scripts do not see a chat's packages, but after a pip install you can run this one with run_command.]";
        } else if !result.ok && WRONG_FOLDER.iter().any(|sign| result.output.contains(sign)) {
            result.output +=
                "\n[Scripts start in their skill's folder. Give files as /workspace/PATH.]";
        }
        Ok(result)
    }
}
