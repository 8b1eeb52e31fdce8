use rusqlite::Connection;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use super::watch::Watch;
use crate::agent::gate::rules::{self, Online};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::exec::bundles::Bundle;
use crate::exec::{Purpose, TunnelSpec};
use crate::features::chats::{Ending, ToolResult};
use crate::features::skills;
use crate::features::workspaces::{Command, Finished, Workspace};
use crate::store::settings::CommandSettings;

const MAX_COMMAND_BYTES: usize = 100_000;
const MAX_LISTED_CHANGES: usize = 20;
const MAX_LISTED_HOSTS: usize = 10;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    #[serde(deserialize_with = "command")]
    command: String,
    timeout_seconds: Option<u32>,
    network: Option<Network>,
}

/// `true` means every host that the admin listed.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a list of hosts")]
enum Network {
    All(bool),
    One(String),
    Some(Vec<String>),
}

pub struct RunCommand {
    command: String,
    timeout_seconds: Option<u32>,
    online: Option<Online>,
}

impl Network {
    fn is_wanted(&self) -> bool {
        match self {
            Self::All(wanted) => *wanted,
            Self::One(name) => !name.is_empty(),
            Self::Some(names) => !names.is_empty(),
        }
    }

    fn names(&self) -> Option<&[String]> {
        match self {
            Self::All(_) => None,
            Self::One(name) => Some(std::slice::from_ref(name)),
            Self::Some(names) => Some(names),
        }
    }
}

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let command = String::deserialize(deserializer)?;
    if command.trim().is_empty() || command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
        return Err(serde::de::Error::custom(format!(
            "give 1 to {MAX_COMMAND_BYTES} bytes without NUL; put a longer script in a file"
        )));
    }
    Ok(command)
}

impl Resolve for RunCommand {
    type Arguments = Arguments;
    /// The workspace's newest checkpoint.
    type Found = u64;

    async fn look_up(given: &Arguments, workspace: &Workspace) -> Option<Result<u64>> {
        given.network.as_ref().filter(|it| it.is_wanted())?;
        Some(workspace.newest_checkpoint().await)
    }

    fn resolve(
        given: Arguments,
        checkpoint: Result<u64>,
        _: &Connection,
        facts: &Facts,
    ) -> Result<Self> {
        let online = match given.network.filter(Network::is_wanted) {
            None => None,
            Some(network) => Some(Online {
                hosts: rules::command_hosts(facts, network.names()).map_err(Error::Forbidden)?,
                checkpoint: checkpoint?,
                project: facts.readable_project().map(|it| it.bundle.clone()),
            }),
        };
        Ok(Self { command: given.command, timeout_seconds: given.timeout_seconds, online })
    }
}

impl Tool for RunCommand {
    const NAME: &str = "run_command";
    const GROUP: Group = Group::Commands;

    fn spec(facts: &Facts) -> Spec {
        let CommandSettings { limits, network_hosts, .. } = &facts.settings.commands;
        let description = format!(
            "Run a bash command in a sandbox, in /workspace, without network or stdin. Only files in \
         /workspace persist. Limits: {} s, {} MiB.",
            limits.seconds, limits.memory_mib
        );
        let mut properties =
            json!({ "command": { "type": "string" }, "timeout_seconds": { "type": "integer" } });
        if !network_hosts.is_empty() {
            let hosts = json!({ "type": "string", "enum": network_hosts });
            let description = "Hosts that it needs after all. The user is asked.";
            properties["network"] =
                json!({ "type": "array", "items": hosts, "description": description });
        }
        Spec::new(description, &["command"], properties)
    }

    fn action(&self) -> Action<'_> {
        self.online.as_ref().map_or(Action::RunCommand, Action::RunCommandOnline)
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let mut limits = context.facts.settings.commands.limits;
        limits.seconds = self
            .timeout_seconds
            .filter(|seconds| *seconds > 0)
            .map_or(limits.seconds, |seconds| seconds.min(limits.seconds));
        let argv = vec!["bash".into(), "-c".into(), self.command];
        let skills = skills::bundles_by_name(&context.host.core.db, &context.facts.skills().usable);
        let project = context.project_bundle().await?;
        let command =
            Command { argv, limits, skills, project, with_packages: true, ..Command::default() };
        match self.online {
            None => run_shown(context, command).await,
            Some(online) => run_online(context, command, online).await,
        }
    }
}

async fn run_online(context: &Context<'_>, command: Command, online: Online) -> Result<ToolResult> {
    if command.project.as_ref().map(Bundle::id) != online.project.as_deref() {
        return Err(Error::Conflict(
            "The project changed after this command was approved, so it did not run. Ask again."
                .into(),
        ));
    }
    let chat = context.workspace.chat();
    let (subject, user_id) = (chat.id().into(), chat.user_id().into());
    let network = TunnelSpec { purpose: Purpose::Command, subject, user_id, hosts: online.hosts };
    let (tunnel, mut blocked) = context.host.core.sandboxes.open_tunnel(network).await?;
    let (tunnel_id, only_at_checkpoint) = (Some(tunnel.id().into()), Some(online.checkpoint));
    let command = Command { tunnel: tunnel_id, only_at_checkpoint, ..command };
    let mut result = run_shown(context, command).await?;
    if result.command.as_ref().is_some_and(|end| end.ending == Ending::Exited) {
        tunnel.linger();
    }
    for blocked in std::iter::from_fn(|| blocked.try_recv().ok()).take(MAX_LISTED_HOSTS) {
        result.output += &format!("\n[{blocked}]");
    }
    Ok(result)
}

/// Runs a command while the person watches its output, and words the result for the model.
pub async fn run_shown(context: &Context<'_>, command: Command) -> Result<ToolResult> {
    let mut watch = Watch::new(&context.host);
    let listen = |output| watch.show(output);
    let finished = context.workspace.run(command, context.host.stop, listen).await?;

    let result = ToolResult {
        ok: finished.end.ending == Ending::Exited && finished.end.status == 0,
        output: describe(watch.stdout.finish(), &watch.stderr.finish(), &finished),
        command: Some(finished.end),
        ..ToolResult::default()
    };
    Ok(result.with_step(finished.changes))
}

fn describe(stdout: String, stderr: &str, finished: &Finished) -> String {
    let mut sections = vec![stdout];
    if !stderr.is_empty() {
        sections.push(format!("[stderr]\n{stderr}"));
    }
    let status = finished.end.status;
    sections.push(match finished.end.ending {
        Ending::Exited if status == 0 => String::new(),
        Ending::Exited => format!("[exit code {status}]"),
        Ending::Signalled => format!("[ended by signal {}]", status - 128),
        Ending::TimeLimit => "[ended: time limit]".into(),
        Ending::MemoryLimit => "[ended: memory limit]".into(),
        Ending::ProcessLimit => "[ended: process limit]".into(),
        Ending::Quota => "[ended: disk quota]".into(),
        Ending::Cancelled => "[cancelled]".into(),
        Ending::KilledByOperator => "[killed by the operator]".into(),
    });
    sections.extend(finished.notes.iter().map(|note| format!("[{note}]")));
    if let Some(changes) = finished.changes.as_ref().filter(|changes| changes.total > 0) {
        let listed = &changes.files[..changes.files.len().min(MAX_LISTED_CHANGES)];
        sections
            .push(format!("[{}]", crate::features::chats::describe_changes(listed, changes.total)));
    }

    let mut output = String::new();
    for section in sections.iter().filter(|section| !section.is_empty()) {
        if !output.is_empty() && !output.ends_with('\n') {
            output.push('\n');
        }
        output.push_str(section);
    }
    if output.is_empty() { "[no output]".into() } else { output }
}
