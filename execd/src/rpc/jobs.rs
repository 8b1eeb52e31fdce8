use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::jobs_server::Jobs;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{self, RunReply, RunRequest, run_request};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, watch};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use super::{
    Replies, Reply, Service, author, id, next, optional_id, out_of_order, reply_holding, take,
};
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::job::{
    self, Arguments, Environment, Install, Job, Kind, Process, Request, Rules, Server, Typed,
};
use crate::sandbox::Stdio;
use crate::sandbox::plan::{HELPERS, PACKAGES, PROJECT, SKILLS, VENV};
use crate::storage::input::Input;
use crate::storage::workspace::Workspace;

/// Chunks of output held for a reader that lags.
const BUFFERED_REPLIES: usize = 8;
const MAX_SKILLS: usize = 500;

enum Work {
    Sandbox(Job),
    Process(Request, Process),
}

/// Where a job's `input` goes while it runs.
enum Stdin {
    None,
    /// What still comes is dropped.
    Closed,
    Server(pipe::Sender),
    Process(mpsc::Sender<Typed>),
}

#[tonic::async_trait]
impl Jobs for Service {
    type RunStream = Replies<RunReply>;

    async fn run(&self, call: tonic::Request<Streaming<RunRequest>>) -> Reply<Self::RunStream> {
        let permit = Arc::new(take(&self.runs, "commands have results that nobody has read")?);
        let mut requests = call.into_inner();
        let Some(run_request::Part::Job(job)) = next(&mut requests).await?.part else {
            return Err(out_of_order());
        };
        let waiting = watch::Sender::new(false);
        let (work, stdin) = self.job(job, waiting.subscribe(), &mut requests).await?;
        let cancelled = feed_until_cancelled(requests, stdin, waiting);
        let (progress, parts) = mpsc::channel(BUFFERED_REPLIES);
        let (done, result) = mpsc::channel(1);
        let (daemon, counted) = (self.daemon.clone(), permit.clone());
        tokio::spawn(async move {
            let _counted = counted;
            let finished = match work {
                Work::Sandbox(job) => job::run(&daemon, job, progress, cancelled).await,
                Work::Process(request, process) => {
                    job::run_process(&daemon, (request, process), progress, cancelled).await
                }
            };
            // The caller may have gone.
            let _ = done.send(finished.map(Part::Finished)).await;
        });
        // The result follows the last of the output.
        let parts = ReceiverStream::new(parts).map(Ok).chain(ReceiverStream::new(result));
        reply_holding(permit, parts.map(|part| Ok(RunReply { part: Some(part?) })))
    }
}

async fn feed_until_cancelled(
    mut requests: Streaming<RunRequest>,
    mut stdin: Stdin,
    waiting: watch::Sender<bool>,
) {
    use run_request::Part::{Input, InputEnd, Resize, Waiting};
    loop {
        // A program that has closed its stdin is soon heard to have ended.
        match (requests.message().await.map(|it| it.map(|it| it.part)), &mut stdin) {
            (Ok(Some(Some(Input(data)))), Stdin::Server(pipe)) => _ = pipe.write_all(&data).await,
            (Ok(Some(Some(Input(data)))), Stdin::Process(it)) => {
                _ = it.send(Typed::Data(data)).await
            }
            (Ok(Some(Some(Resize(size)))), Stdin::Process(it)) => {
                _ = it.send(Typed::Resize(size)).await
            }
            (Ok(Some(Some(InputEnd(_)))), Stdin::Server(_) | Stdin::Process(_)) => {
                stdin = Stdin::Closed
            }
            (Ok(Some(Some(Input(_) | Resize(_) | InputEnd(_)))), Stdin::Closed) => {}
            (Ok(Some(Some(Waiting(now)))), _) => _ = waiting.send_replace(now),
            // A caller that has nothing more to send has not cancelled.
            (Ok(None), _) => return std::future::pending().await,
            _ => return,
        }
    }
}

impl Service {
    async fn job(
        &self,
        mut job: wire::Job,
        waiting: watch::Receiver<bool>,
        rest: &mut Streaming<RunRequest>,
    ) -> Result<(Work, Stdin), Status> {
        use wire::job::Kind::{Command, Computer, Helper};
        let (kind, mut request) = (job.kind.take(), self.request(job, waiting)?);
        let (kind, stdin) = match kind {
            Some(Command(command)) => (self.command(command, &mut request)?, Stdin::None),
            Some(Helper(helper)) => {
                // With a way out, what it reads there could leave.
                request.installer_settings = helper.installer_settings && request.tunnel.is_none();
                (Kind::Helper(self.receive_input(rest).await?), Stdin::None)
            }
            Some(wire::job::Kind::Install(wire::Install { bundle, venv })) => {
                let inside = if venv { VENV } else { PACKAGES };
                let install = Install { bundle: id("bundle", &bundle)?, inside };
                (Kind::Install(self.receive_input(rest).await?, install), Stdin::None)
            }
            Some(wire::job::Kind::Server(server)) => self.server(server, &mut request)?,
            Some(Computer(computer)) => {
                request.limits.seconds =
                    self.daemon.config.computers.hours.get().saturating_mul(3600);
                (Kind::Computer(self.show_chat(computer, &mut request)?), Stdin::None)
            }
            Some(wire::job::Kind::Process(process)) => return Ok(self.process(process, request)?),
            None => return Err(Status::invalid_argument("The job has no kind. Give it one.")),
        };
        Ok((Work::Sandbox(Job { request, kind }), stdin))
    }

    fn request(&self, job: wire::Job, waiting: watch::Receiver<bool>) -> Result<Request> {
        let tunnel = optional_id("tunnel", &job.tunnel)?;
        Ok(Request {
            caller: self.caller,
            target: self.target(job.target)?,
            argv: Arguments::new(job.argv)?,
            environment: Environment::new(job.environment)?,
            limits: self.daemon.config.limits(job.limits.unwrap_or_default()),
            bundles: Vec::from_iter(shown_at(&job.helpers, HELPERS.into())?),
            venv: optional_id("bundle", &job.venv)?,
            installer_settings: false,
            waiting,
            tunnel: tunnel.map(|id| self.daemon.tunnels.get(&id)).transpose()?,
        })
    }

    fn command(&self, command: wire::Command, request: &mut Request) -> Result<Kind> {
        let wire::Command { skills, project, packages, all_or_nothing, as_helper, .. } = command;
        let only_at = Some(command.only_at_checkpoint).filter(|checkpoint| *checkpoint != 0);
        let digest = Some(command.only_with_rebuildable).filter(|digest| !digest.is_empty());
        let only_with = digest.map(blake3::Hash::from_hex).transpose();
        let only_with = only_with.map_err(|cause| Error::Invalid(cause.to_string()))?;
        let workspace = self.show_chat(wire::Computer { skills, project }, request)?;
        Ok(Kind::Command(
            workspace,
            Rules { only_at, only_with, all_or_nothing, as_helper, packages },
        ))
    }

    /// What a command and a computer are both shown.
    fn show_chat(&self, shown: wire::Computer, request: &mut Request) -> Result<Arc<Workspace>> {
        if shown.skills.len() > MAX_SKILLS {
            return Err(Error::Invalid(format!(
                "A command can be shown {MAX_SKILLS} skills at most. Turn some off."
            )));
        }
        for (name, bundle) in &shown.skills {
            let inside = format!("{SKILLS}/{}", id("skill name", name)?);
            request.bundles.push((id("bundle", bundle)?, inside));
        }
        request.bundles.extend(shown_at(&shown.project, PROJECT.into())?);
        Ok(self.daemon.storage.workspaces.get(&request.target.workspace))
    }

    fn server(&self, server: wire::Server, request: &mut Request) -> Result<(Kind, Stdin)> {
        let folders = server.folders.iter().map(|name| id("folder name", name));
        let (folders, (writer, reader)) = (folders.collect::<Result<_>>()?, pipe::pipe()?);
        request.bundles.extend(shown_at(&server.bundle, PACKAGES.into())?);
        request.limits.seconds = Server::LIFETIME_SECONDS;
        let server = Server::new(&self.daemon, folders, reader.into_blocking_fd()?)?;
        Ok((Kind::Server(server), Stdin::Server(writer)))
    }

    fn process(&self, process: wire::Process, mut request: Request) -> Result<(Work, Stdin)> {
        if request.tunnel.is_some() || !request.bundles.is_empty() || request.venv.is_some() {
            return Err(Error::Invalid("A process has only what its computer was given.".into()));
        }
        let computer = self.daemon.computer(&request.target.workspace)?;
        request.limits = wire::Limits { seconds: request.limits.seconds, ..computer.limits };
        let (sender, typed) = mpsc::channel(1);
        let (stdio, stdin) = match (process.terminal, process.background) {
            (Some(size), _) => (Stdio::Terminal(size), Stdin::Process(sender)),
            (None, true) => (Stdio::Pipes, Stdin::Process(sender)),
            (None, false) => (Stdio::NoInput, Stdin::None),
        };
        let workspace = self.daemon.storage.workspaces.get(&request.target.workspace);
        let background_author = author(process.background_author)?;
        Ok((
            Work::Process(
                request,
                Process { computer, workspace, stdio, typed, background_author },
            ),
            stdin,
        ))
    }

    async fn receive_input(&self, requests: &mut Streaming<RunRequest>) -> Result<Input, Status> {
        let (_transfer, daemon) = (self.transfer()?, self.daemon.clone());
        let mut input =
            blocking(move || Input::new(daemon.storage.scratch.clone(), daemon.config.quota))
                .await?;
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

/// The empty text stands for no bundle.
fn shown_at(bundle: &str, inside: String) -> Result<Option<(Id, String)>> {
    Ok(optional_id("bundle", bundle)?.map(|bundle| (bundle, inside)))
}
