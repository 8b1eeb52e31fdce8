//! Where a model's command or Python code runs: in the chat's computer, or else alone in a sandbox.

use std::time::Duration;

use futures_util::future::OptionFuture;

use super::context::Context;
use super::report::Report;
use crate::agent::computer::open_for;
use crate::agent::gate::rules::{self, Online};
use crate::agent::gate::{Agent, Facts};
use crate::base::error::{Error, Result};
use crate::exec::bundles::Bundle;
use crate::exec::{Blocked, CommandOutput, Purpose, TunnelSpec};
use crate::features::chats::Ending;
use crate::features::computers::programs::{self, Keep};
use crate::features::computers::{Computer, Hold, Kind, Process, Program, Ran};
use crate::features::skills;
use crate::features::workspaces::Command;
use crate::store::settings::Limits;

const LAST_WORD: Duration = Duration::from_secs(2);
const MAX_LISTED_HOSTS: usize = 10;

pub struct Shell<'a> {
    context: &'a Context<'a>,
    /// The time limit that the call gets.
    seconds: u32,
}

impl<'a> Shell<'a> {
    pub fn new(context: &'a Context<'a>, asked_seconds: Option<f64>) -> Self {
        let commands = &context.facts.settings.commands;
        let asked = asked_seconds.filter(|seconds| *seconds > 0.0).map(|it| it.ceil() as u32);
        let seconds =
            asked.map_or(commands.limits.seconds, |it| it.min(commands.longest_seconds()));
        Self { context, seconds }
    }

    pub async fn run<Heard: Future<Output = ()>>(
        &self,
        program: Program,
        keep: Keep,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Report> {
        let Context { workspace, host, facts, .. } = self.context;
        let opened =
            facts.commands_last().then(|| self.context.unless_stopped(computer(self.context)));
        let computer = match OptionFuture::from(opened).await {
            Some(Ok(computer)) => computer,
            without @ (None | Some(Err(Error::TooLarge(_)))) => {
                let no_room = without.and_then(Result::err).map(|why| {
                    format!("This ran in a new sandbox, of which only /workspace lasts. {why}")
                });
                return Ok(self.run_alone(program, None, listen).await?.with_notes(no_room));
            }
            Some(Err(error)) => return Err(error),
        };
        let (kind, program) = (program.kind, program.in_shell(&name(self.context), keep));
        let Ran { finished, process } =
            computer.run(workspace, (program, self.seconds), host.stop, listen).await?;
        if kind == Kind::Python && finished.end.status == programs::KERNEL_DIED {
            // execd will say why in a moment.
            for kernel in computer.processes().iter().filter(|it| it.kind() == Kind::Python) {
                let _ = tokio::time::timeout(LAST_WORD, kernel.ended()).await;
            }
        }
        let left = process.filter(|it| it.kind() == Kind::Command).map(|it| it.id());
        let note =
            left.map(|id| format!("What it started goes on in the background as process {id}."));
        let is_shared = matches!(finished.end.ending, Ending::MemoryLimit | Ending::ProcessLimit);
        let sharers = running(&computer).filter(|_| is_shared);
        let note = note.or(sharers.map(|it| format!("These processes share that limit: {it}.")));
        let report = Report { process: left, ..Report::from(finished) };
        Ok(report.with_notes(note).with_notes(news(self.context, &computer)))
    }

    /// In a sandbox of its own, which has the hosts that it was approved for.
    pub async fn run_alone<Heard: Future<Output = ()>>(
        &self,
        program: Program,
        online: Option<Online>,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Report> {
        let Context { host, facts, workspace, .. } = self.context;
        let (chat, project) = (workspace.chat(), self.context.project_bundle().await?);
        if online
            .as_ref()
            .is_some_and(|it| project.as_ref().map(Bundle::id) != it.project.as_deref())
        {
            return Err(Error::Conflict(
                "The project changed after this command was approved, so it did not run. Ask again."
                    .into(),
            ));
        }
        let hosts = online.as_ref().map(|it| it.hosts.clone()).unwrap_or_default();
        let network =
            TunnelSpec { hosts, ..TunnelSpec::new(Purpose::Command, chat.id(), chat.user_id()) };
        let (tunnel, mut blocked) = host.core.sandboxes.open_tunnel(network).await?;
        let Program { argv, mut environment, .. } = program.alone(online.is_some());
        environment.extend(programs::environment(&facts.user.username));
        let command = Command {
            argv,
            environment,
            limits: Limits { seconds: self.seconds, ..facts.settings.commands.limits },
            skills: skills::bundles_by_name(&host.core.db, &facts.skills().usable),
            project,
            helpers: Some(programs::helpers()),
            with_packages: true,
            tunnel: Some(&tunnel),
            only_with: online.as_ref().map(|it| it.files.clone()),
        };
        let finished = workspace.run(command, host.stop, listen).await;
        let finished = finished.map_err(|error| match error {
            Error::Conflict(why) => {
                Error::Conflict(with_suspects(why, host.core.computers.find(chat)))
            }
            other => other,
        })?;
        if online.is_some() && finished.end.ending == Ending::Exited {
            tunnel.linger();
        }
        let blocked = std::iter::from_fn(|| blocked.try_recv().ok()).collect();
        Ok(Report::from(finished).with_notes(explain(facts, blocked)))
    }

    /// After a time limit, says what the model can really do about it.
    pub fn advise(&self, mut report: Report) -> Report {
        let facts = &self.context.facts;
        let longest = facts.settings.commands.longest_seconds();
        let timed_out = report.end.as_ref().is_some_and(|end| end.ending == Ending::TimeLimit);
        if let Some(note) = report.notes.first_mut().filter(|_| timed_out) {
            *note += " Do less at a time";
            if self.seconds < longest {
                *note += &format!(", or set timeout_seconds (up to {longest})");
            }
            *note += if facts.commands_last() {
                ", or use run_command's run_in_background."
            } else {
                "."
            };
        }
        report
    }
}

pub async fn computer(context: &Context<'_>) -> Result<Hold> {
    open_for(context.host.core, &context.facts).await
}

/// Of an agent's shell and Python variables. A subagent's `cd` must move nobody else.
pub fn name(context: &Context<'_>) -> String {
    match context.facts.agent {
        Agent::Main => "main".into(),
        Agent::Subagent => context.host.message.to_string(),
    }
}

/// What has happened meanwhile is kept for the main agent, which alone knew how things were.
pub fn news(context: &Context<'_>, computer: &Computer) -> Vec<String> {
    let lasting = (context.facts.agent == Agent::Main).then(|| computer.take_news());
    let asking = computer.is_asking().then(|| "A program waits for the user's answer.".into());
    let refused = explain(&context.facts, computer.take_blocked());
    lasting.into_iter().flatten().chain(refused).chain(asking).collect()
}

/// With the way to ask for each host.
fn explain(facts: &Facts, blocked: Vec<Blocked>) -> Vec<String> {
    let explained = |blocked: &Blocked| match blocked {
        Blocked::NotGranted { host, port } => {
            let name = port.map_or(host.clone(), |port| format!("{host}:{port}"));
            match rules::command_hosts(facts, Some(std::slice::from_ref(&name))) {
                Ok(_) => {
                    format!("{blocked} To ask for it, run the command with network: [{name:?}].")
                }
                Err(_) => {
                    format!("{blocked} An admin can add it to the hosts that commands may ask for.")
                }
            }
        }
        Blocked::Failed(_) => blocked.to_string(),
    };
    blocked.iter().take(MAX_LISTED_HOSTS).map(explained).collect()
}

pub fn find_process(context: &Context<'_>, id: u64) -> Result<(Hold, Process)> {
    let computer = context.host.core.computers.find(context.workspace.chat());
    let find = |computer: &Computer| {
        Some((computer.hold(), models_own(computer).find(|it| it.id() == id)?))
    };
    computer.as_ref().and_then(find).ok_or_else(|| {
        let listed = computer.as_ref().and_then(running).unwrap_or("nothing".into());
        Error::NotFound(format!(
            "There is no process {id}; it may have gone with an earlier computer. Running now: {listed}."
        ))
    })
}

/// To a refusal for changed files, adds what may be changing them.
pub fn with_suspects(refusal: String, computer: Option<Computer>) -> String {
    match computer
        .as_ref()
        .filter(|_| refusal == bulkhead_proto::WORKSPACE_CHANGED)
        .and_then(running)
    {
        Some(running) => format!(
            "{refusal} These run in the background: {running}. If one keeps changing /workspace, \
             as with a log, stop it first or have it write to /tmp."
        ),
        None => refusal,
    }
}

/// Never a person's terminal.
fn models_own(computer: &Computer) -> impl Iterator<Item = Process> {
    computer.processes().into_iter().filter(|it| it.kind() != Kind::Terminal)
}

/// A list for the model, unless it is empty.
pub fn running(computer: &Computer) -> Option<String> {
    let running = models_own(computer).filter(Process::is_running);
    let listed: Vec<_> = running.map(|it| format!("{} ({})", it.id(), it.name())).collect();
    (!listed.is_empty()).then(|| listed.join(", "))
}
