use std::sync::Arc;

use bulkhead_proto::wire::commands_server::Commands;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{RunReply, RunRequest, Start, run_request, start};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Status, Streaming};

use super::{Replies, Reply, Service, id, next, optional_id, out_of_order, reply_holding, take};
use crate::error::Result;
use crate::extras::{Environment, Extras, Role};
use crate::input::Input;
use crate::install::Install;
use crate::run::Command;
use crate::sandbox::plan::{PACKAGES, VENV};
use crate::servers::Server;
use crate::threads::blocking;

/// Chunks of output held for a reader that lags.
const BUFFERED_REPLIES: usize = 8;

#[tonic::async_trait]
impl Commands for Service {
    type RunStream = Replies<RunReply>;

    async fn run(&self, request: Request<Streaming<RunRequest>>) -> Reply<Self::RunStream> {
        let permit = Arc::new(take(&self.runs, "commands have results that nobody has read")?);
        let mut requests = request.into_inner();
        let Some(run_request::Part::Start(start)) = next(&mut requests).await?.part else {
            return Err(out_of_order());
        };
        let input_only = start.input_only;
        let ((mut command, stdin), daemon) = (self.command(start)?, self.daemon.clone());
        if input_only {
            command = command.without_workspace(self.receive_input(&mut requests).await?);
        }
        let cancelled = feed_until_cancelled(requests, stdin);
        let (progress, parts) = mpsc::channel(BUFFERED_REPLIES);
        let (done, result) = mpsc::channel(1);
        let counted = permit.clone();
        tokio::spawn(async move {
            let _counted = counted;
            let finished = command.run(&daemon, progress, cancelled).await;
            // The caller may have gone.
            let _ = done.send(finished.map(Part::Finished)).await;
        });
        let parts = ReceiverStream::new(parts).map(Ok).chain(ReceiverStream::new(result));
        reply_holding(permit, parts.map(|part| Ok(RunReply { part: Some(part?) })))
    }
}

/// Only a server has a `stdin`.
async fn feed_until_cancelled(
    mut requests: Streaming<RunRequest>,
    mut stdin: Option<pipe::Sender>,
) {
    loop {
        match (requests.message().await.map(|it| it.map(|it| it.part)), &mut stdin) {
            // A server that has closed its stdin is soon heard to have ended.
            (Ok(Some(Some(run_request::Part::Input(data)))), Some(pipe)) => {
                let _ = pipe.write_all(&data).await;
            }
            (Ok(Some(Some(run_request::Part::InputEnd(_)))), Some(_)) => stdin = None,
            // A caller that has nothing more to send has not cancelled.
            (Ok(None), _) => return std::future::pending().await,
            _ => return,
        }
    }
}

impl Service {
    /// With the writing end of its stdin, if it has one.
    fn command(&self, start: Start) -> Result<(Command, Option<pipe::Sender>)> {
        let skill = |(name, bundle): (&String, &String)| {
            Ok((id("skill name", name)?, id("bundle", bundle)?))
        };
        let skills = start.skills.iter().map(skill).collect::<Result<_>>()?;
        let optional = |bundle: &str| optional_id("bundle", bundle);
        let (project, helpers) = (optional(&start.project)?, optional(&start.helpers)?);
        let (target, limits) = (self.target(start.target)?, start.limits.unwrap_or_default());
        let command = Command::new(&self.daemon, self.caller, target, start.argv, limits)?
            .showing(skills, project, helpers)?;

        let (role, program, stdin) = match start.role {
            None => (Role::Command, None, None),
            Some(start::Role::Install(install)) => {
                let inside = if install.venv { VENV } else { PACKAGES };
                (Role::Install(Install { bundle: optional(&install.bundle)?, inside }), None, None)
            }
            Some(start::Role::Server(server)) => {
                let folders = server.folders.iter().map(|name| id("folder name", name));
                let (folders, (writer, reader)) = (folders.collect::<Result<_>>()?, pipe::pipe()?);
                let role = Server::new(&self.daemon, folders, reader.into_blocking_fd()?)?;
                (Role::Server(role), optional(&server.bundle)?, Some(writer))
            }
        };
        let installed = [(optional(&start.venv)?, VENV), (optional(&start.packages)?, PACKAGES)];
        let tunnel = optional_id("tunnel", &start.tunnel)?;
        let extras = Extras {
            role,
            environment: Environment::new(start.environment)?,
            installed: installed.into_iter().filter_map(|(id, at)| Some((id?, at))).collect(),
            tunnel: tunnel.map(|id| self.daemon.tunnels.get(&id)).transpose()?,
            only_at: Some(start.only_at_checkpoint).filter(|checkpoint| *checkpoint != 0),
        };
        Ok((command.with(extras, program), stdin))
    }

    async fn receive_input(&self, requests: &mut Streaming<RunRequest>) -> Result<Input, Status> {
        let (_transfer, daemon) = (self.transfer()?, self.daemon.clone());
        let mut input =
            blocking(move || Input::new(daemon.scratch.clone(), daemon.config.quota)).await?;
        loop {
            input = match next(requests).await?.part {
                Some(run_request::Part::Input(data)) => {
                    blocking(move || input.append(&data).map(|()| input)).await?
                }
                Some(run_request::Part::InputEnd(_)) => return Ok(input),
                _ => return Err(out_of_order()),
            };
        }
    }
}
