use serde_json::json;

use super::Context;
use super::watch::Watch;
use crate::agent::gate::InstallPackages;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;

pub fn spec() -> ToolSpec {
    let description = "Install packages from the index for this chat's commands. Give `packages` \
        or a requirements or lock `file`.";
    let properties = json!({
        "manager": { "type": "string", "enum": ["pip", "npm"] },
        "packages": { "type": "array", "items": { "type": "string" } },
        "file": { "type": "string" },
    });
    super::spec("install_packages", description, &[], properties)
}

pub async fn run(context: &Context<'_>, call: InstallPackages) -> Result<ToolResult> {
    let (host, list) = (&context.host, call.list.ok_or(Error::Internal)?);
    let mut watch = Watch::new(host);
    let listen = |output| watch.show(output);
    let install =
        host.core.packages.install_for_chat(context.workspace.chat(), list.clone(), listen);
    let installed = context.unless_stopped(install).await?;

    let describe = |wanted| match installed.find(list.manager, wanted) {
        Some(package) if package.commands.is_empty() => {
            format!("{} {}", package.name, package.version)
        }
        Some(it) => format!("{} {} (commands: {})", it.name, it.version, it.commands.join(", ")),
        None => format!("{} (already there, or not needed on this system)", wanted.name()),
    };
    let lines: Vec<_> = list.requirements.iter().map(describe).collect();
    let output = format!("Installed for this chat:\n{}", lines.join("\n"));
    Ok(ToolResult {
        ok: true,
        output: text::clip(&output, host.max_chars).into(),
        ..ToolResult::default()
    })
}
