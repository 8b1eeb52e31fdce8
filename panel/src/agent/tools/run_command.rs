use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::shell::{self, Shell};
use super::tool::{Resolve, Spec, Tool};
use super::watch::Watch;
use super::{arguments, write_stdin};
use crate::agent::gate::rules::{self, Online};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::features::chats::ToolResult;
use crate::features::computers::Program;
use crate::features::computers::programs::Keep;
use crate::features::workspaces::{Fingerprint, Workspace};

/// No command may run this long, so a larger `timeout` is in milliseconds.
const MAX_PLAIN_SECONDS: f64 = 1999.0;

/// Also takes the names that models know from other agents.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    #[serde(alias = "cmd", deserialize_with = "arguments::code")]
    command: String,
    workdir: Option<String>,
    timeout_seconds: Option<f64>,
    timeout: Option<f64>,
    timeout_ms: Option<f64>,
    run_in_background: Option<bool>,
    network: Option<Network>,
    #[serde(rename = "description")]
    _description: Option<String>,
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
    keep: Keep,
    seconds: Option<f64>,
    in_background: bool,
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

impl Resolve for RunCommand {
    type Arguments = Arguments;
    type Found = Fingerprint;

    async fn look_up(given: &Arguments, workspace: &Workspace) -> Option<Result<Fingerprint>> {
        given.network.as_ref().filter(|it| it.is_wanted())?;
        // Not settled first: a process that keeps writing would have the person asked twice.
        Some(workspace.fingerprint().await)
    }

    fn resolve(
        given: Arguments,
        files: Result<Fingerprint>,
        _: &Connection,
        facts: &Facts,
    ) -> Result<Self> {
        let in_background = given.run_in_background == Some(true);
        if in_background && given.network.as_ref().is_some_and(Network::is_wanted) {
            return Err(Error::invalid("A command with `network` cannot run in the background."));
        } else if in_background && !facts.commands_last() {
            return Err(Error::invalid(
                "Nothing outlives its command here. Start it with & and use it in the same command.",
            ));
        }
        let online = match given.network.filter(Network::is_wanted) {
            None => None,
            Some(network) => Some(Online {
                hosts: rules::command_hosts(facts, network.names()).map_err(Error::Forbidden)?,
                files: files?,
                project: facts.readable_project().map(|it| it.bundle.clone()),
            }),
        };
        let timeout = given
            .timeout
            .map(|it| if it > MAX_PLAIN_SECONDS || it == 1000.0 { it / 1000.0 } else { it });
        let seconds = given.timeout_seconds.or(given.timeout_ms.map(|it| it / 1000.0)).or(timeout);
        let (command, keep) = match given.workdir.filter(|it| !it.is_empty()) {
            None => (given.command, Keep::VariablesAndFolder),
            Some(folder) => {
                let top = if folder.starts_with('/') { "" } else { "/workspace/" };
                let folder = shell_word(&format!("{top}{folder}"));
                (format!("cd {folder} || exit; {}", given.command), Keep::Variables)
            }
        };
        Ok(Self { command, keep, seconds, in_background, online })
    }
}

impl Tool for RunCommand {
    const NAME: &str = "run_command";
    const GROUP: Group = Group::Commands;

    fn spec(facts: &Facts) -> Spec {
        let (commands, programs) = (&facts.settings.commands, &facts.host.programs);
        let place = match facts.commands_last() {
            true => {
                "this chat's sandboxed computer, first in /workspace. The folder, exported \
                 variables, /tmp and background processes last between calls, until it idles."
            }
            false => "a new sandbox, in /workspace. Nothing but /workspace outlasts it.",
        };
        let network = match facts.settings.packages.in_chats {
            true => "pip, npm, cargo and go install as usual; no other network, and no stdin.",
            false => "No network or stdin.",
        };
        let mut description = format!(
            "Run bash in {place} {network} Limits: {} s (ask for up to {}), {} MiB, {} \
             processes.",
            commands.limits.seconds,
            commands.longest_seconds(),
            commands.limits.memory_mib,
            commands.limits.processes
        );
        if !programs.is_empty() {
            description += &format!(" Has {}.", programs.join(", "));
        }
        let mut properties =
            json!({ "command": { "type": "string" }, "timeout_seconds": { "type": "integer" } });
        if facts.commands_last() {
            properties["run_in_background"] = json!({ "type": "boolean", "description": "For long jobs and servers, whose ports the user can preview." });
        }
        if !commands.network_hosts.is_empty() {
            let hosts = json!({ "type": "string", "enum": commands.network_hosts });
            let description = "Hosts that it needs after all. The user is asked, and it runs in a new sandbox, in /workspace. Their stored tokens are added for you.";
            properties["network"] =
                json!({ "type": "array", "items": hosts, "description": description });
        }
        Spec::new(description, &["command"], properties)
    }

    fn action(&self) -> Action<'_> {
        self.online.as_ref().map_or(Action::RunCommand, Action::RunCommandOnline)
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let program = Program::command(self.command);
        if self.in_background {
            return run_in_background(context, program).await;
        }
        let (shell, mut watch) = (Shell::new(context, self.seconds), Watch::new(&context.host));
        let report = match self.online {
            None => shell.run(program, self.keep, |output| watch.show(output)).await?,
            online => shell.run_alone(program, online, |output| watch.show(output)).await?,
        };
        Ok(shell.advise(report).with_output(watch).into())
    }
}

async fn run_in_background(context: &Context<'_>, program: Program) -> Result<ToolResult> {
    let start = async {
        let computer = shell::computer(context).await?;
        let program = program.in_shell(&shell::name(context), Keep::Nothing);
        Ok((computer.spawn(&context.workspace, program).await?, computer))
    };
    let (process, computer) = context.unless_stopped(start).await?;
    write_stdin::report_start(context, &computer, &process).await
}
