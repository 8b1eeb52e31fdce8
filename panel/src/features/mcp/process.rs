//! A stdio server's sandbox, and the package installed for it. Only execd starts programs.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::Mcp;
use super::client::{Client, Fault, Handshake};
use super::credentials::Credentials;
use super::invocation::Invocation;
use super::log::Logger;
use super::package::{Installed, Package};
use super::session::SessionOwner;
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::exec::Ending;
use crate::exec::{Blocked, Exit, RunningServer, ServerEnd, ServerSpec};
use crate::net::gateway::credentials::Credential;
use crate::store::settings::Limits;

/// How long a program that has closed its output gets to exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
/// With execd's pool full: how often to look again, and after how many looks to end another session.
const ROOM_PAUSE: Duration = Duration::from_millis(100);
const LOOKS_PER_EVICTION: usize = 10;
const MAX_EVICTIONS: usize = 5;
const PROCESSES: u32 = 128;
const NOT_FOUND: i32 = 127;

/// Dropping it kills the sandbox.
pub struct Process {
    exit: Exit,
    program: String,
    /// The line of its stderr that best says what went wrong, once that has ended.
    last_words: JoinHandle<String>,
}

impl Process {
    /// How it ended and why, as a clause.
    pub async fn exit(self) -> String {
        let Self { exit, program, last_words } = self;
        let ServerEnd { ending, status, notes } = match timeout(EXIT_PATIENCE, exit).await {
            Ok(Ok(Ok(end))) => end,
            Ok(Ok(Err(error))) => return error.to_string(),
            _ => return "it stopped answering".into(),
        };
        let said = timeout(EXIT_PATIENCE, last_words).await.ok().and_then(Result::ok);
        let said = said.map(|it| it.trim_end_matches('.').to_owned()).filter(|it| !it.is_empty());
        let saying = said.map(|it| format!(", saying: {it}")).unwrap_or_default();
        match ending {
            Ending::Exited if status == NOT_FOUND => format!(
                "{program}, or a program that it runs, is not installed in the sandbox, which sees \
                 no file of your own computer. Use the server's npx or uvx form. It exited with \
                 status {status}{saying}"
            ),
            Ending::Exited if saying.is_empty() => {
                format!("it exited with status {status} and printed no error")
            }
            Ending::Exited => format!("it exited with status {status}{saying}"),
            Ending::Signalled => format!("it was ended by signal {}{saying}", status - 128),
            Ending::KilledByOperator => "the operator ended it".into(),
            _ => format!("it was ended ({})", notes.join(" ").trim_end_matches('.')),
        }
    }
}

impl Mcp {
    pub(super) async fn start_process(
        &self,
        owner: &SessionOwner,
        credentials: &Credentials,
        log: &Logger,
    ) -> Result<(Client, Process), Fault> {
        let (installed, mut values) = (owner.server.installed.as_ref(), credentials.values.clone());
        let tied = super::tied::untie(&mut values, &owner.server.settings.tied)?;
        let invocation = Invocation::new(&owner.launch, installed, values)?;
        let mut cause = String::new();
        for handshake in Handshake::ALL {
            let RunningServer { stdin, stdout, stderr, mut blocked, exit } =
                self.start_sandbox(owner, &invocation, &tied).await?;
            let last_words = tokio::spawn(log.clone().drain(stderr));
            let process = Process { exit, program: invocation.program.clone(), last_words };
            let watcher = log.clone();
            tokio::spawn(async move {
                while let Some(blocked) = blocked.recv().await {
                    match blocked {
                        Blocked::NotGranted { host, port: None } => watcher.refused(&host),
                        Blocked::NotGranted { host, port: Some(port) } => {
                            watcher.refused(
                                &Target::new(&host, port).map_or(host, |it| it.to_string()),
                            );
                        }
                        Blocked::Failed(why) => watcher.note(&why),
                    }
                }
            });
            match Client::over_stdio(stdin, stdout, handshake, log).await {
                Err(Fault::Closed) => cause = process.exit().await,
                Err(Fault::Other(why)) => cause = why,
                opened => return Ok((opened?, process)),
            }
        }
        Err(Fault::Other(cause))
    }

    /// If execd's pool is full, an idle session makes room.
    async fn start_sandbox(
        &self,
        owner: &SessionOwner,
        invocation: &Invocation,
        tied: &[Credential],
    ) -> Result<RunningServer> {
        let (SessionOwner { key, server, .. }, mut looks) = (owner, 0);
        loop {
            let spec = ServerSpec {
                server_id: key.server.clone(),
                user_id: key.user.clone(),
                argv: invocation.argv.clone(),
                env: invocation.env.clone().into_iter().collect(),
                helpers: invocation.helpers.clone(),
                bundle: server.installed.as_ref().map(|installed| installed.bundle.clone()),
                folders: server.settings.folders.clone(),
                hosts: server.settings.hosts.clone(),
                credentials: tied.to_vec(),
                limits: Limits {
                    memory_mib: server.settings.memory_mib,
                    processes: PROCESSES,
                    ..Limits::default()
                },
            };
            match self.sandboxes.start_server(spec).await {
                Err(Error::TooLarge(_)) if looks < MAX_EVICTIONS * LOOKS_PER_EVICTION => {
                    if looks % LOOKS_PER_EVICTION == 0 {
                        self.evict_for(&key.user);
                    }
                    looks += 1;
                    sleep(ROOM_PAUSE).await;
                }
                Err(Error::NotFound(_)) => {
                    return Err(Error::invalid("its package is gone; an admin can update it"));
                }
                started => return started,
            }
        }
    }

    pub(super) async fn install(
        &self,
        server_id: &str,
        Package { manager, spec, extras }: &Package,
        log: &Logger,
    ) -> Result<Installed> {
        log.note(&format!("Installing {spec} with {}.", manager.name()));
        let progress =
            |output: &[u8]| String::from_utf8_lossy(output).lines().for_each(|it| log.output(it));
        let program =
            self.sandboxes.install_program(server_id, *manager, spec, extras, progress).await?;
        log.note(&format!("Installed version {}.", program.version));
        Ok(Installed {
            bundle: program.bundle,
            version: program.version,
            commands: program.commands,
        })
    }
}
