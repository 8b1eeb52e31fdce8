//! The one path of every command: validate, authorise, audit, confine, run, settle.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Finished, Limits};
use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::mpsc::Sender;
use tokio::task::JoinHandle;

use crate::audit::{Event, Record};
use crate::bundle::Lease;
use crate::daemon::{Caller, Daemon};
use crate::error::{Error, Result};
use crate::extras::{Extras, Role};
use crate::input::Input;
use crate::queue::Ticket;
use crate::sandbox::hints::{self, Sample};
use crate::sandbox::plan::{HELPERS, Mount, PACKAGES, PROJECT, Plan, SKILLS};
use crate::sandbox::tunnel::Tunnel;
use crate::sandbox::{Outcome, Pipes, Vacant};
use crate::servers;
use crate::threads::blocking;
use crate::watch::until_excess;
use crate::workspace::{Budget, Excess, Locked, Settled, Target};

/// Just under what the kernel allows for one argument.
const MAX_COMMAND_BYTES: usize = 128_000;
const MAX_ARGUMENTS: usize = 4096;
const MAX_SKILLS: usize = 500;
const OUTPUT_CHUNK_BYTES: usize = 64 * 1024;

/// A request that has been validated. `Command::new` is the only way to get one.
pub struct Command {
    caller: Caller,
    target: Target,
    argv: Vec<String>,
    limits: Limits,
    /// Each bundle, and where the sandbox shows it.
    bundles: Vec<(Id, String)>,
    /// Shown in place of the workspace.
    input: Option<Input>,
    extras: Extras,
    keep_failed_work: bool,
}

impl Command {
    pub fn new(
        daemon: &Daemon,
        caller: Caller,
        target: Target,
        argv: Vec<String>,
        asked: Limits,
    ) -> Result<Self> {
        let invalid = |message: &str| Err(Error::Invalid(message.into()));
        if argv.first().is_none_or(String::is_empty) {
            return invalid("The command is empty. Name a program to run.");
        }
        if argv.len() > MAX_ARGUMENTS
            || argv.iter().map(String::len).sum::<usize>() > MAX_COMMAND_BYTES
        {
            return invalid(&format!(
                "A command is limited to {MAX_COMMAND_BYTES} bytes and {MAX_ARGUMENTS} arguments. \
                 Write it to a file and run that."
            ));
        }
        if argv.iter().any(|argument| argument.contains('\0')) {
            return invalid(
                "A command cannot contain a NUL character. Write it as an escape, such as \\0.",
            );
        }
        let limits = daemon.config.limits(asked);
        Ok(Self {
            caller,
            target,
            argv,
            limits,
            bundles: Vec::new(),
            input: None,
            extras: Extras::default(),
            keep_failed_work: true,
        })
    }

    pub fn showing(
        mut self,
        skills: HashMap<Id, Id>,
        project: Option<Id>,
        helpers: Option<Id>,
    ) -> Result<Self> {
        if skills.len() > MAX_SKILLS {
            return Err(Error::Invalid(format!(
                "A command can be shown {MAX_SKILLS} skills at most. Turn some off."
            )));
        }
        let skills = skills.into_iter().map(|(name, bundle)| (bundle, format!("{SKILLS}/{name}")));
        let others = [(project, PROJECT), (helpers, HELPERS)].into_iter();
        let others = others.filter_map(|(bundle, inside)| Some((bundle?, inside.into())));
        self.bundles = skills.chain(others).collect();
        Ok(self)
    }

    /// The target's workspace is then only a name in the queue and the audit log.
    pub fn without_workspace(self, input: Input) -> Self {
        Self { input: Some(input), ..self }
    }

    /// `program` is the bundle that a server runs from.
    pub fn with(mut self, extras: Extras, program: Option<Id>) -> Self {
        if matches!(extras.role, Role::Server(_)) {
            self.limits.seconds = servers::LIFETIME_SECONDS;
        }
        self.bundles.extend(program.map(|bundle| (bundle, PACKAGES.into())));
        Self { extras, ..self }
    }

    /// Unless the command succeeds, the workspace stays as it was.
    pub fn all_or_nothing(self) -> Self {
        Self { keep_failed_work: false, ..self }
    }

    /// Runs in a task of its own, so that the sandbox is tidied whatever becomes of the caller.
    ///
    /// Everything but the result goes to `progress`. Dropping its receiver cancels the command.
    pub async fn run(
        self,
        daemon: &Arc<Daemon>,
        progress: Sender<Part>,
        cancelled: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Finished> {
        let task = daemon.tasks.spawn(run(daemon.clone(), self, progress, cancelled));
        let (mut finished, output) = task.await.map_err(anyhow::Error::from)??;
        if finished.ending() == Ending::Cancelled && daemon.stopping.is_cancelled() {
            finished.notes.push(hints::EXECD_STOPPED.into());
        }
        // Only now wait for a slow reader, who so holds neither slot nor lock.
        if let Some(output) = output {
            let (stdout, stderr) = output.await.map_err(anyhow::Error::from)?;
            finished.notes.extend(hints::for_output(finished.status, &stdout, &stderr));
        }
        Ok(finished)
    }
}

/// The task that passes on stdout and stderr.
type Output = JoinHandle<(Sample, Sample)>;

async fn run(
    daemon: Arc<Daemon>,
    command: Command,
    progress: Sender<Part>,
    cancelled: impl Future<Output = ()>,
) -> Result<(Finished, Option<Output>)> {
    let Command { caller, target, argv, limits, bundles, input, extras, keep_failed_work } =
        command;
    let has_workspace = input.is_none() && matches!(extras.role, Role::Command);
    let workspace = has_workspace.then(|| daemon.workspaces.get(&target.workspace));
    let pool = matches!(extras.role, Role::Server(_)).then_some(daemon.config.servers);
    let tunnel = extras.tunnel.clone();

    // Authorise: a sound sandbox, no pause, a slot and the workspace's lock.
    daemon.doctor.require_healthy().await?;
    let ticket = daemon.queue.join(&target.user, &target.workspace, &argv, limits, pool)?;
    let leases =
        bundles.iter().map(|(id, _)| daemon.bundles.lease(id)).collect::<Result<Vec<_>>>()?;
    let mut stopped = pin!(async {
        tokio::select! {
            biased;
            ending = ticket.stopped() => ending,
            () = cancelled => Ending::Cancelled,
            () = progress.closed() => Ending::Cancelled,
            Some(()) = async { tunnel.as_ref()?.closed().await; Some(()) } => Ending::Cancelled,
            () = daemon.stopping.cancelled() => Ending::Cancelled,
        }
    });
    let to_lock = workspace.clone();
    let admitted = async {
        // A caller that is not reading misses only a place that is out of date anyway.
        ticket.slot(|place| drop(progress.try_send(Part::Queued(place)))).await?;
        match to_lock {
            Some(workspace) => daemon.workspaces.lock(workspace, &target).await.map(Some),
            None => Ok(None),
        }
    };
    let mut locked = tokio::select! {
        biased;
        ending = &mut stopped => {
            let step = blocking(move || workspace.map(|it| it.standstill()).transpose()).await?;
            let settled = step.unwrap_or_default().into();
            return Ok((result(Outcome::never_started(ending), settled, limits), None));
        }
        locked = admitted => locked?,
    };
    daemon.queue.require_unpaused()?;

    let start = extras.describe(Record {
        event: Event::Start,
        caller: caller.name().into(),
        user: target.user.to_string(),
        workspace: target.workspace.to_string(),
        run: ticket.run,
        argv: argv.clone(),
        ..Record::default()
    });
    let mount = |(lease, (_, inside)): (&Lease, _)| Mount { host: lease.path.clone(), inside };
    let mut plan = Plan {
        workspace: locked.as_ref().map(Locked::files_path),
        read_only: leases
            .iter()
            .zip(bundles)
            .map(mount)
            .chain(input.as_ref().map(Input::mount))
            .collect(),
        ..Plan::new(argv, limits, Budget::new(daemon.config.quota).file_bytes())
    };
    let (finish, only_at, uses_disk) = (start.finish(), extras.only_at, extras.uses_disk());
    let equipper = daemon.clone();
    let equip = move || extras.equip(&equipper, &target, &mut plan).map(|it| (plan, it));
    let (plan, equipment) = if uses_disk { blocking(equip).await? } else { equip()? };

    // Audit and confine, side by side. The sandbox gets its command once the workspace is found
    // fit for it and the record is on disk.
    let auditor = daemon.clone();
    let audit = blocking(move || {
        let watch = locked.as_mut().map(|it| it.prepare_for_command(only_at)).transpose()?;
        auditor.audit.write(start).map(|()| (locked, watch))
    });
    let (audited, vacant) = tokio::join!(biased; audit, daemon.launcher.build(plan));
    let (mut locked, watch) = match audited {
        Ok(prepared) => prepared,
        Err(error) => {
            if let Ok(vacant) = vacant {
                vacant.abandon().await;
            }
            return Err(error);
        }
    };

    // Run.
    let too_large = async {
        match watch {
            Some(watch) => until_excess(watch).await,
            None => equipment.excess().await,
        }
    };
    let ran = async {
        supervise(vacant?, limits, &ticket, tunnel.as_ref(), too_large, &progress, stopped).await
    }
    .await;

    // Settle, and audit the end even if the sandbox never started.
    let auditor = daemon.clone();
    blocking(move || {
        let _mounted = (leases, input);
        let succeeded = ran.as_ref().is_ok_and(|(outcome, ..)| outcome.succeeded());
        let settled = match (&mut locked, ran.as_ref().ok().and_then(|(_, excess, _)| *excess)) {
            (None, excess) => equipment.settle(&auditor, succeeded, excess),
            (Some(locked), Some(excess)) => locked.roll_back_for(excess).map(|it| (it, 0)),
            (Some(locked), None) if !succeeded && !keep_failed_work => {
                locked.roll_back().map(|step| (step.into(), 0))
            }
            (Some(locked), None) => locked.settle().map(|it| (it, 0)),
        };
        let done = ran.and_then(|(outcome, _, output)| {
            let (settled, stored_bytes) = settled?;
            Ok((Finished { stored_bytes, ..result(outcome, settled, limits) }, Some(output)))
        });
        auditor.audit.write_or_owe(match &done {
            Ok((finished, _)) => Record {
                ending: finished.ending().as_str_name().to_lowercase(),
                status: Some(finished.status),
                wall_ms: finished.wall_ms,
                ..finish
            },
            Err(_) => Record { ending: "failed".into(), ..finish },
        });
        done
    })
    .await
}

/// Returns when no process of the command is left, with the quota that stopped it, if one did.
async fn supervise(
    vacant: Vacant,
    limits: Limits,
    ticket: &Ticket,
    tunnel: Option<&Arc<Tunnel>>,
    too_large: impl Future<Output = Excess>,
    progress: &Sender<Part>,
    stopped: impl Future<Output = Ending>,
) -> Result<(Outcome, Option<Excess>, Output)> {
    let (mut sandbox, pipes) = vacant.start().await?;
    let porter = tunnel.zip(sandbox.sockets.take()).map(|(tunnel, sockets)| tunnel.attend(sockets));
    ticket.started(sandbox.group());
    let output = relay(progress.clone(), limits, pipes);
    let mut excess = None;
    let interruption = async {
        tokio::select! {
            ending = stopped => ending,
            found = too_large => {
                excess = Some(found);
                Ending::Quota
            }
        }
    };
    let outcome = sandbox.wait(interruption).await;
    if let Some(porter) = porter {
        porter.finish().await;
    }
    Ok((outcome, excess, output))
}

fn result(outcome: Outcome, settled: Settled, limits: Limits) -> Finished {
    let Outcome { ending, status, wall_ms, cpu_ms, peak_memory_bytes } = outcome;
    let notes = hints::for_ending(ending, limits).into_iter().chain(settled.notes).collect();
    let ending = if settled.excess.is_some() { Ending::Quota } else { ending }.into();
    Finished {
        ending,
        status,
        wall_ms,
        cpu_ms,
        peak_memory_bytes,
        step: Some(settled.step),
        notes,
        stored_bytes: 0,
    }
}

/// Sends `started`, then the output. A slow reader slows the command down, and never its timer.
fn relay(progress: Sender<Part>, limits: Limits, Pipes { stdout, stderr }: Pipes) -> Output {
    tokio::spawn(async move {
        let _ = progress.send(Part::Started(limits)).await;
        tokio::join!(
            pass_on(stdout, Part::Stdout, &progress),
            pass_on(stderr, Part::Stderr, &progress)
        )
    })
}

async fn pass_on(
    mut pipe: impl AsyncRead + Unpin,
    wrap: fn(Bytes) -> Part,
    progress: &Sender<Part>,
) -> Sample {
    let mut sample = Sample::default();
    loop {
        let mut chunk = BytesMut::with_capacity(OUTPUT_CHUNK_BYTES);
        if !matches!(pipe.read_buf(&mut chunk).await, Ok(1..)) {
            return sample;
        }
        sample.add(&chunk);
        if progress.send(wrap(chunk.freeze())).await.is_err() {
            return sample;
        }
    }
}
