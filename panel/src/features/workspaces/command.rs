//! Runs a program in the workspace's sandbox.

use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};

use bulkhead_proto::wire;
use tokio_util::sync::CancellationToken;

use super::Workspace;
use super::history::Cause;
use crate::base::error::Result;
use crate::exec::bundles::{self, Bundle};
use crate::exec::client::CommandOutput;
use crate::exec::{SITE_VENV, chat_packages};
use crate::features::chats::{Changes, CommandEnd};
use crate::store::settings::Limits;

#[derive(Default)]
pub struct Command {
    pub argv: Vec<String>,
    pub limits: Limits,
    /// By name, to show at `/skills/<name>`.
    pub skills: HashMap<String, Bundle>,
    /// To show at `/project`.
    pub project: Option<Bundle>,
    /// To show at `/helpers`.
    pub helpers: Option<Bundle>,
    /// Show what the model has installed in this chat, ahead of the system's programs.
    /// Never for code that runs unasked because someone else chose it.
    pub with_packages: bool,
    /// The id of an open tunnel, which is the command's only network.
    pub tunnel: Option<String>,
    /// It is refused if the workspace has changed since this checkpoint.
    pub only_at_checkpoint: Option<u64>,
}

pub struct Finished {
    pub end: CommandEnd,
    /// Absent if it was cancelled before it started.
    pub changes: Option<Changes>,
    /// execd's own sentences: a limit that was hit, or what it removed.
    pub notes: Vec<String>,
}

impl Workspace {
    /// After `stop` it still waits for the result, which says what the command had changed.
    pub async fn run<Heard: Future<Output = ()>>(
        &self,
        command: Command,
        stop: &CancellationToken,
        mut listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Finished> {
        let Command {
            argv,
            limits,
            skills,
            project,
            helpers,
            with_packages,
            tunnel,
            only_at_checkpoint,
        } = command;
        let start = wire::Start {
            target: self.changing_target().await?,
            argv,
            limits: Some(limits.into()),
            skills: skills.iter().map(|(name, skill)| (name.clone(), skill.id().into())).collect(),
            project: project.as_ref().map_or("", Bundle::id).into(),
            helpers: helpers.as_ref().map_or("", Bundle::id).into(),
            venv: SITE_VENV.into(),
            packages: if with_packages { chat_packages(self.chat.id()) } else { String::new() },
            tunnel: tunnel.unwrap_or_default(),
            only_at_checkpoint: only_at_checkpoint.unwrap_or(0),
            ..wire::Start::default()
        };
        // Also fires on return, which ends the request stream.
        let cancel = stop.child_token();
        let _on_return = cancel.clone().drop_guard();
        let attempt = || self.execd.run_until(start.clone(), cancel.clone());
        let bundles = skills.into_values().chain(project).chain(helpers).collect();
        let mut run = bundles::supplying(&self.execd, bundles, attempt).await?;
        loop {
            match run.next().await? {
                Continue(output) => listen(output).await,
                Break(finished) => return self.finish(finished).await,
            }
        }
    }

    async fn finish(&self, finished: wire::Finished) -> Result<Finished> {
        let ending = finished.ending().into();
        let wire::Finished { status, cpu_ms, peak_memory_bytes, step, notes, .. } = finished;
        let changes = match step {
            Some(step) => Some(self.record(Cause::Command, step).await?),
            None => None,
        };
        Ok(Finished {
            end: CommandEnd { ending, status, cpu_ms, peak_memory_bytes },
            changes,
            notes,
        })
    }
}
