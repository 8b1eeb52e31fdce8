//! What each kind of job is shown, where it may write, and what becomes of that afterwards.

use std::sync::Weak;

use bulkhead_proto::wire::Step;

use super::admission::MAX_WAIT;
use super::computer::{Lodger, Lodging};
use super::daemon::Daemon;
use super::install::Staged;
use super::request::{Kind, Request, Rules};
use crate::base::error::Result;
use crate::base::scratch::Scratch;
use crate::sandbox::cgroup::{Group, members_of};
use crate::sandbox::plan::{INPUT, Mount, PACKAGES, Plan, VENV, Writable};
use crate::storage::bundle::Lease;
use crate::storage::data_folder::DataFolder;
use crate::storage::input::Input;
use crate::storage::quota::{Budget, Excess};
use crate::storage::watch::{Writer, until_excess};
use crate::storage::workspace::{Locked, Settled};

/// All that must outlast the sandbox.
pub struct Equipment {
    writes_to: WritesTo,
    writer: Writer,
    _shown: Shown,
}

enum WritesTo {
    Workspace(Locked, Rules),
    Nothing,
    Install(DataFolder, Staged),
    ServerData(DataFolder),
    /// Until it has started. Its processes are then watched and settled each by itself.
    Computer(Option<Lodging>),
}

/// What is mounted read-only stays on disk while this is held.
#[derive(Default)]
pub struct Shown {
    mounts: Vec<Mount>,
    leases: Vec<Lease>,
    input: Option<Input>,
    tunnel_files: Option<Scratch>,
}

impl Shown {
    /// Fails if a bundle is missing, so that the caller can publish it without waiting its turn.
    pub fn bundles(daemon: &Daemon, request: &Request) -> Result<Self> {
        let mut shown = Self::default();
        for (bundle, inside) in &request.bundles {
            shown.add_bundle(daemon.storage.bundles.lease(bundle)?, inside);
        }
        Ok(shown)
    }

    fn add_bundle(&mut self, lease: Lease, inside: &str) {
        self.mounts.push(Mount { host: lease.path.clone(), inside: inside.into() });
        self.leases.push(lease);
    }

    fn add_input(&mut self, input: Input) {
        self.mounts.push(Mount { host: input.path().into(), inside: INPUT.into() });
        self.input = Some(input);
    }
}

/// Writes to the disk, unless the job is a command or a helper that has no tunnel.
pub fn equip(
    daemon: &Daemon,
    run: u64,
    request: Request,
    kind: Kind<Locked>,
    mut shown: Shown,
) -> Result<(Plan, Equipment)> {
    let Request { target, argv, environment, limits, venv, tunnel, installer_settings, .. } =
        request;
    let max_file_bytes = Budget::new(daemon.config.quota).file_bytes();
    let mut plan = Plan::new(argv.words().into(), limits, max_file_bytes);
    if let Some(Ok(lease)) = venv.map(|bundle| daemon.storage.bundles.lease(&bundle)) {
        shown.add_bundle(lease, VENV);
    }
    match installer_settings {
        true => plan.show_installer_settings(),
        false => plan.hide_installer_settings(&daemon.config.sandbox),
    }
    if let Kind::Computer(locked) | Kind::Command(locked, Rules { packages: true, .. }) = &kind {
        let mount = Mount { host: locked.packages_path()?, inside: PACKAGES.into() };
        plan.writable.push(Writable { mount, links: true });
    }
    if let Some(tunnel) = tunnel {
        if let Kind::Command(..) = kind {
            plan.timeout += MAX_WAIT;
        }
        let folder = shown.tunnel_files.insert(daemon.storage.scratch.folder()?);
        tunnel.equip(&mut plan, folder.path())?;
    }
    let writes_to = match kind {
        Kind::Command(locked, rules) => {
            plan.workspace = Some(locked.files_path());
            plan.stdin = rules.all_or_nothing.then(|| locked.list_rebuildable()).transpose()?;
            WritesTo::Workspace(locked, rules)
        }
        Kind::Helper(input) => {
            shown.add_input(input);
            WritesTo::Nothing
        }
        Kind::Install(input, install) => {
            shown.add_input(input);
            let (folder, staged) = install.equip(daemon, &mut plan)?;
            WritesTo::Install(folder, staged)
        }
        Kind::Server(server) => WritesTo::ServerData(server.equip(daemon, &target, &mut plan)?),
        Kind::Computer(locked) => {
            WritesTo::Computer(Some(Lodging::equip(daemon, locked, target.workspace, &mut plan)?))
        }
    };
    let bytes_at_start = match &writes_to {
        WritesTo::Workspace(locked, _) => locked.bytes()?,
        WritesTo::Nothing | WritesTo::Computer(_) => 0,
        WritesTo::Install(folder, _) | WritesTo::ServerData(folder) => {
            plan.max_file_bytes = folder.max_file_bytes();
            folder.size()??
        }
    };
    let writer = Writer { all: daemon.storage.writers.clone(), run, bytes_at_start };
    plan.links =
        daemon.config.sandbox.links || plan.workspace.is_none() && !plan.writable.is_empty();
    plan.read_only.append(&mut shown.mounts);
    plan.show_programs(&daemon.config.sandbox);
    // Last, so that these win.
    plan.environment.extend(environment.variables());
    Ok((plan, Equipment { writes_to, writer, _shown: shown }))
}

impl Equipment {
    /// The last check before a job is audited. `settle` must follow.
    pub fn begin(&mut self) -> Result<()> {
        match &mut self.writes_to {
            WritesTo::Workspace(locked, rules) => {
                locked.require_unchanged(rules.only_at, rules.only_with)?;
                locked.prepare_for_command(rules.all_or_nothing)
            }
            _ => Ok(()),
        }
    }

    /// Opens a computer for processes, once its sandbox has started.
    pub fn move_in(&mut self, daemon: &Daemon, group: Weak<Group>) -> Option<Lodger> {
        let WritesTo::Computer(lodging) = &mut self.writes_to else { return None };
        Some(lodging.take()?.move_in(daemon, group.upgrade()?))
    }

    /// Returns only if what the job writes grows too large.
    pub async fn until_excess(&self, group: Weak<Group>) -> Excess {
        let processes = members_of(group);
        match &self.writes_to {
            WritesTo::Workspace(locked, _) => {
                until_excess(locked.watch(), &self.writer, processes).await
            }
            WritesTo::Nothing | WritesTo::Computer(_) => std::future::pending().await,
            WritesTo::Install(folder, _) | WritesTo::ServerData(folder) => {
                until_excess(folder.clone(), &self.writer, processes).await
            }
        }
    }

    /// Keeps or undoes what the job wrote. Also returns the bytes of a folder that is no workspace.
    pub fn settle(
        &mut self,
        daemon: &Daemon,
        succeeded: bool,
        excess: Option<Excess>,
    ) -> Result<(Settled, u64)> {
        let measure = |folder: &DataFolder| excess.map_or_else(|| folder.size(), |it| Ok(Err(it)));
        let size = match &mut self.writes_to {
            WritesTo::Workspace(locked, rules) => {
                let settled = match excess {
                    Some(excess) => locked.roll_back_for(excess)?,
                    None if rules.all_or_nothing && !succeeded => locked.roll_back()?.into(),
                    None => locked.settle()?,
                };
                return Ok((settled, 0));
            }
            WritesTo::Nothing | WritesTo::Computer(_) => Ok(0),
            WritesTo::Install(folder, staged) => {
                let size = measure(folder)?;
                if succeeded && size.is_ok() {
                    staged.publish(daemon)?;
                }
                size
            }
            WritesTo::ServerData(folder) => measure(folder)?,
        };
        let notes = size.err().iter().map(Excess::to_string).collect();
        Ok((Settled { step: Step::default(), notes, excess: size.err() }, size.unwrap_or(0)))
    }
}
