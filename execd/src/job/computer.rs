//! A computer is a job that lasts. This ties it to its workspace, and lets processes find it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::{Lane, Limits};

use super::daemon::Daemon;
use crate::base::error::{Error, Result};
use crate::base::threads::locked;
use crate::sandbox::Computer;
use crate::sandbox::cgroup::Group;
use crate::sandbox::plan::Plan;
use crate::storage::workspace::{Locked, Workspace};

/// A computer that is starting. It holds the lock, so no command is running that should freeze it.
pub struct Lodging {
    locked: Locked,
    id: Id,
    limits: Limits,
    requests: tokio::net::UnixStream,
    own_ports: Vec<u32>,
}

/// A computer that has started.
pub struct Lodger {
    id: Id,
    /// Kept in memory, since it is what knows of the computer.
    _workspace: Arc<Workspace>,
    _computer: Arc<Computer>,
}

/// Ends the workspace's previous computer. The queue refuses a second.
pub async fn make_way(daemon: &Daemon, workspace: &Id) -> Result<()> {
    if !daemon.launcher.can_run_computers() {
        return Err(Error::Refused(
            "This host cannot run computers, because execd has no cgroup that it can freeze."
                .into(),
        ));
    }
    daemon.end_jobs(|job| job.lane == Lane::Computer && job.workspace == *workspace).await;
    Ok(())
}

impl Lodging {
    pub fn equip(daemon: &Daemon, locked: Locked, id: Id, plan: &mut Plan) -> Result<Self> {
        let (requests, far_end) = UnixStream::pair()?;
        requests.set_nonblocking(true)?;
        (plan.workspace, plan.stdin) = (Some(locked.files_path()), Some(far_end.into()));
        plan.computer = Some(daemon.config.computers.memory_bytes());
        let is_usual = |ip: IpAddr| ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST;
        let own_ports =
            plan.listen.iter().filter(|it| is_usual(it.ip())).map(|it| it.port().into()).collect();
        Ok(Self { locked, id, limits: plan.limits, requests: requests.try_into()?, own_ports })
    }

    pub fn move_in(self, daemon: &Daemon, group: Arc<Group>) -> Lodger {
        let computer = Arc::new(Computer::new(group, self.limits, self.requests, self.own_ports));
        let workspace = daemon.storage.workspaces.get(&self.id);
        self.locked.house(Arc::<Computer>::downgrade(&computer));
        locked(&daemon.computers).insert(self.id.clone(), computer.clone());
        Lodger { id: self.id, _workspace: workspace, _computer: computer }
    }
}

impl Lodger {
    /// Once none of its processes is left, their last changes become a step.
    pub async fn move_out(self, daemon: &Daemon) {
        locked(&daemon.computers).remove(&self.id);
        daemon.settle(&self.id).await;
    }
}
