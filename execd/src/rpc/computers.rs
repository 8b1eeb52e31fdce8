use bulkhead_proto::wire::computers_server::Computers;
use bulkhead_proto::wire::reach_request::Part;
use bulkhead_proto::wire::{self, Carried, ComputerState, ComputerUse, Empty, Lane, ReachRequest};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::tunnels::copy_both_ways;
use super::{Replies, Reply, Service, next, out_of_order, take};
use crate::base::threads::blocking;
use crate::job::Daemon;

#[tonic::async_trait]
impl Computers for Service {
    type ReachStream = Replies<Carried>;

    async fn measure(&self, _: Request<Empty>) -> Reply<ComputerUse> {
        let Daemon { config, launcher, queue, .. } = &*self.daemon;
        let cgroups = launcher.cgroups().ok().flatten();
        Ok(Response::new(ComputerUse {
            running: queue.count(Lane::Computer).0,
            most: if launcher.can_run_computers() { config.computers.running } else { 0 },
            most_per_user: config.computers.running_per_user,
            memory_bytes: cgroups.map_or(0, |cgroups| cgroups.memory_of_computers()),
            max_memory_bytes: config.computers.memory_bytes(),
        }))
    }

    async fn inspect(&self, request: Request<wire::Target>) -> Reply<ComputerState> {
        let (id, daemon) =
            (self.target(Some(request.into_inner()))?.workspace, self.daemon.clone());
        let inspect = move || {
            let computer = daemon.computer(&id)?;
            let runs = daemon.queue.runs(|job| job.workspace == id && job.lane != Lane::Computer);
            Ok(ComputerState {
                memory_bytes: computer.group.memory_bytes(),
                process_memory_bytes: runs.iter().map(|it| (it.run, it.memory_bytes)).collect(),
                ports: computer.listening_ports(),
            })
        };
        Ok(Response::new(blocking(inspect).await?))
    }

    async fn reach(&self, call: Request<Streaming<ReachRequest>>) -> Reply<Self::ReachStream> {
        let (counted, mut requests) =
            (take(&self.ports, "connections are open")?, call.into_inner());
        let Some(Part::Port(wanted)) = next(&mut requests).await?.part else {
            return Err(out_of_order());
        };
        let target = self.target(wanted.target)?;
        let share = self.calls.take(&target.user)?;
        let port = wanted
            .port
            .try_into()
            .map_err(|_| Status::invalid_argument("There is no such port."))?;
        let stream = self.daemon.computer(&target.workspace)?.connect(port).await?;
        let inward = requests.map_while(|request| match request.ok()?.part? {
            Part::Data(data) => Some(data),
            Part::Port(_) => None,
        });
        let (replies, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let _counted = (counted, share);
            tokio::select! {
                () = copy_both_ways(stream, inward, &replies) => {}
                () = replies.closed() => {}
            }
        });
        Ok(Response::new(Box::pin(ReceiverStream::new(receiver))))
    }
}
