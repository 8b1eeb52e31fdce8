//! Runs a program in the workspace's sandbox.

use std::collections::HashMap;

use bulkhead_proto::wire;
pub use bulkhead_proto::wire::Fingerprint;
use futures_util::future;
use tokio_util::sync::CancellationToken;

use super::Workspace;
use super::history::{Cause, Label};
use crate::base::error::Result;
use crate::exec::bundles::Bundle;
use crate::exec::{CommandOutput, Feed, SITE_VENV, Tunnel};
use crate::features::chats::{Changes, CommandEnd};
use crate::store::settings::Limits;

#[derive(Default)]
pub struct Command<'a> {
    pub argv: Vec<String>,
    pub environment: HashMap<String, String>,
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
    /// The command's only network.
    pub tunnel: Option<&'a Tunnel>,
    /// It is refused unless the workspace still has this.
    pub only_with: Option<Fingerprint>,
}

pub struct Finished {
    pub end: CommandEnd,
    /// Absent if it was cancelled before it started.
    pub changes: Option<Changes>,
    /// A limit or rule that it met, and what execd removed.
    pub notes: Vec<String>,
}

impl Workspace {
    /// Of the files and packages as they are now.
    pub async fn fingerprint(&self) -> Result<Fingerprint> {
        Ok(self.execd.checkpoints().take_fingerprint(self.target()).await?.into_inner())
    }

    /// After `stop` it still waits for the result, which says what the command had changed.
    pub async fn run<Heard: Future<Output = ()>>(
        &self,
        command: Command<'_>,
        stop: &CancellationToken,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Finished> {
        let (skills, project, helpers) = (&command.skills, &command.project, &command.helpers);
        let id = |bundle: &Option<Bundle>| bundle.as_ref().map_or("", Bundle::id).to_owned();
        let Fingerprint { checkpoint, rebuildable } = command.only_with.unwrap_or_default();
        let kind = wire::Command {
            skills: skills.iter().map(|(name, skill)| (name.clone(), skill.id().into())).collect(),
            project: id(project),
            packages: command.with_packages,
            only_at_checkpoint: checkpoint,
            only_with_rebuildable: rebuildable,
            ..wire::Command::default()
        };
        let job = wire::Job {
            target: self.changing_target(&self.label(Cause::Command)),
            argv: command.argv,
            limits: Some(command.limits.into()),
            environment: command.environment,
            helpers: id(helpers),
            venv: SITE_VENV.into(),
            tunnel: command.tunnel.map_or("", Tunnel::id).into(),
            kind: Some(wire::job::Kind::Command(kind)),
        };
        let bundles = skills.values().chain(project).chain(helpers).cloned().collect();
        // Also fires on return, which ends the request stream.
        let cancel = stop.child_token();
        let _on_return = cancel.clone().drop_guard();
        let feed = || {
            future::ok(match command.tunnel {
                Some(tunnel) => Feed::waiting(tunnel.questions().waiting(), cancel.clone()),
                None => Feed::until(cancel.clone()),
            })
        };
        let finished = self.execd.run(job, bundles, feed, listen).await?;
        self.finish(finished).await
    }

    /// For a process in the chat's computer, with the author of what it changes in the background.
    /// Its result must be given to `finish`, unless it starts there.
    pub fn process_target(
        &self,
        in_background: Cause,
    ) -> (Option<wire::Target>, Option<wire::Author>) {
        // Without the call, whose result says only what it did in the foreground.
        let later = self.changing_target(&Label { cause: in_background, ..Label::default() });
        (self.changing_target(&self.label(Cause::Command)), later.and_then(|it| it.author))
    }

    pub async fn finish(&self, finished: wire::Finished) -> Result<Finished> {
        let end = CommandEnd::from(&finished);
        let changes = match finished.step {
            Some(step) => Some(self.record(self.label(Cause::Command), step).await?),
            None => None,
        };
        Ok(Finished { end, changes, notes: finished.notes })
    }
}
