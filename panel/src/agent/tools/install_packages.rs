use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use super::watch::Watch;
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::exec::Manager;
use crate::features::chats::ToolResult;
use crate::features::computers::Why;
use crate::features::packages::PackageList;
use crate::features::workspaces::Workspace;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    manager: Option<Manager>,
    packages: Option<Vec<String>>,
    file: Option<Path>,
}

pub struct InstallPackages {
    list: PackageList,
}

impl Resolve for InstallPackages {
    type Arguments = Arguments;
    /// What `file` lists.
    type Found = PackageList;

    fn further_group(given: &Arguments) -> Option<Group> {
        given.file.as_ref().map(|_| Group::Files)
    }

    async fn look_up(given: &Arguments, workspace: &Workspace) -> Option<Result<PackageList>> {
        let Path(path) = given.file.as_ref()?;
        let opened = workspace.open_text(path, None).await;
        Some(opened.and_then(|it| PackageList::from_file(path.name(), &it.file.content)))
    }

    fn resolve(
        given: Arguments,
        in_file: Result<PackageList>,
        _: &Connection,
        _: &Facts,
    ) -> Result<Self> {
        let names = given.packages.unwrap_or_default();
        let list = match given.file {
            None => PackageList::named(given.manager.unwrap_or(Manager::Pip), &names)?,
            Some(_) if names.is_empty() => in_file?,
            Some(_) => return Err(Error::invalid("Give `packages` or `file`, not both.")),
        };
        Ok(Self { list })
    }
}

impl Tool for InstallPackages {
    const NAME: &str = "install_packages";
    const GROUP: Group = Group::Installs;

    fn spec(_: &Facts) -> Spec {
        let description = "Install packages from the index for this chat's commands. Give `packages` \
        or a requirements or lock `file`.";
        let properties = json!({
            "manager": { "type": "string", "enum": ["pip", "npm"] },
            "packages": { "type": "array", "items": { "type": "string" } },
            "file": { "type": "string" },
        });
        Spec::new(description, &[], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::Install(&self.list)
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (host, list) = (&context.host, self.list);
        let mut watch = Watch::new(host);
        let listen = |output| watch.show(output);
        let install =
            host.core.packages.install_for_chat(context.workspace.chat(), list.clone(), listen);
        let installed = context.unless_stopped(install).await?;

        let describe = |wanted| match installed.find(list.manager, wanted) {
            Some(package) if package.commands.is_empty() => {
                format!("{} {}", package.name, package.version)
            }
            Some(it) => {
                format!("{} {} (commands: {})", it.name, it.version, it.commands.join(", "))
            }
            None => format!("{} (already there, or not needed on this system)", wanted.name()),
        };
        let lines: Vec<_> = list.requirements.iter().map(describe).collect();
        let mut output = format!("Installed for this chat:\n{}", lines.join("\n"));
        if let Some(computer) = host.core.computers.find(context.workspace.chat()) {
            computer.end(Why::Packages).await;
            output +=
                "\n[To show them, the computer restarts: its processes and variables are gone.]";
        }
        Ok(ToolResult {
            ok: true,
            output: text::clip(&output, host.max_chars).into(),
            ..ToolResult::default()
        })
    }
}
