use bulkhead_proto::wire::commands_server::Commands;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{RunReply, RunRequest, Start, run_request};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Replies, Reply, Service, id, next, out_of_order};
use crate::error::{Result, blocking};
use crate::input::Input;
use crate::run::Command;

/// Chunks of output held for a reader that lags.
const BUFFERED_REPLIES: usize = 8;

#[tonic::async_trait]
impl Commands for Service {
    type RunStream = Replies<RunReply>;

    async fn run(&self, request: Request<Streaming<RunRequest>>) -> Reply<Self::RunStream> {
        let mut requests = request.into_inner();
        let Some(run_request::Part::Start(start)) = next(&mut requests).await?.part else {
            return Err(out_of_order());
        };
        let input_only = start.input_only;
        let (mut command, daemon) = (self.command(start)?, self.daemon.clone());
        if input_only {
            command = command.without_workspace(self.receive_input(&mut requests).await?);
        }
        let cancelled = async move {
            // A caller that has nothing more to send has not cancelled.
            if let Ok(None) = requests.message().await {
                std::future::pending().await
            }
        };
        let (progress, parts) = mpsc::channel(BUFFERED_REPLIES);
        let (done, result) = mpsc::channel(1);
        tokio::spawn(async move {
            let finished = command.run(&daemon, progress, cancelled).await;
            // The caller may have gone.
            let _ = done.send(finished.map(Part::Finished)).await;
        });
        let parts = ReceiverStream::new(parts).map(Ok).chain(ReceiverStream::new(result));
        Ok(Response::new(Box::pin(parts.map(|part| Ok(RunReply { part: Some(part?) })))))
    }
}

impl Service {
    fn command(&self, start: Start) -> Result<Command> {
        let skill = |(name, bundle): (&String, &String)| {
            Ok((id("skill name", name)?, id("bundle", bundle)?))
        };
        let skills = start.skills.iter().map(skill).collect::<Result<_>>()?;
        let optional =
            |bundle: &str| (!bundle.is_empty()).then(|| id("bundle", bundle)).transpose();
        let (project, helpers) = (optional(&start.project)?, optional(&start.helpers)?);
        let (target, limits) = (self.target(start.target)?, start.limits.unwrap_or_default());
        Command::new(&self.daemon, self.caller, target, start.argv, limits)?
            .showing(skills, project, helpers)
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
