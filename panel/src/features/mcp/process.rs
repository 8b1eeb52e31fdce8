//! A stdio server's sandbox, and the package installed for it. Only execd starts programs.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::Mcp;
use super::client::{Client, Fault, Handshake};
use super::credentials::Credentials;
use super::log::Logger;
use super::package::{Installed, Package, Program};
use super::launch::Launch;
use super::server::{Server};
use super::session::SessionOwner;
use crate::base::error::{Error, Result};
use crate::exec::Ending;
use crate::exec::{Exit, RunningServer, ServerEnd, ServerSpec};
use crate::store::settings::Limits;

/// How long a program that has closed its output gets to exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
/// With execd's pool full: how often to look again, and after how many looks to end another session.
const ROOM_PAUSE: Duration = Duration::from_millis(100);
const LOOKS_PER_EVICTION: usize = 10;
const MAX_EVICTIONS: usize = 5;
const PROCESSES: u32 = 128;

/// Dropping it kills the sandbox.
pub struct Process(Exit);

impl Process {
    /// How it ended, as a clause.
    pub async fn exit(self) -> String {
        match timeout(EXIT_PATIENCE, self.0).await {
            Ok(Ok(Ok(ServerEnd { ending, status, notes }))) => match ending {
                Ending::Exited => format!("it exited with status {status}"),
                Ending::Signalled => format!("it was ended by signal {}", status - 128),
                Ending::KilledByOperator => "the operator ended it".into(),
                _ => format!("it was ended ({})", notes.join(" ").trim_end_matches('.')),
            },
            Ok(Ok(Err(error))) => error.to_string(),
            _ => "it stopped answering".into(),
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
        let mut cause = String::new();
        for handshake in Handshake::ALL {
            let RunningServer { stdin, stdout, stderr, mut blocked, exit: running } =
                self.start_sandbox(owner, credentials).await?;
            tokio::spawn(log.clone().drain(stderr));
            let watcher = log.clone();
            tokio::spawn(async move {
                while let Some(blocked) = blocked.recv().await {
                    match blocked.wanted() {
                        Some(host) => watcher.refused(&host.to_string()),
                        None => watcher.note(&blocked.to_string()),
                    }
                }
            });
            match Client::over_stdio(stdin, stdout, handshake, log).await {
                Err(Fault::Closed) => {
                    let exit = Process(running).exit().await;
                    cause = format!("{exit} before it answered. Its log may say why");
                }
                Err(Fault::Other(why)) => cause = why,
                opened => return Ok((opened?, Process(running))),
            }
        }
        Err(Fault::Other(cause))
    }

    /// If execd's pool is full, an idle session makes room.
    async fn start_sandbox(
        &self,
        owner: &SessionOwner,
        credentials: &Credentials,
    ) -> Result<RunningServer> {
        let (SessionOwner { key, server, .. }, mut looks) = (owner, 0);
        loop {
            let spec = ServerSpec {
                server_id: key.server.clone(),
                user_id: key.user.clone(),
                argv: argv(server)?,
                env: credentials.values.clone().into_iter().collect(),
                bundle: server.installed.as_ref().map(|installed| installed.bundle.clone()),
                folders: server.settings.folders.clone(),
                hosts: server.settings.hosts.clone(),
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

fn argv(server: &Server) -> Result<Vec<String>> {
    let Launch::Stdio { command, args } = &server.launch else { return Err(Error::Internal) };
    let Program { package, command, args } = Program::parse(command, args)?;
    let command = match (package, &server.installed, command) {
        (Some(_), None, _) => return Err(Error::invalid("its package is not installed yet")),
        (Some(package), Some(installed), None) => {
            package.default_command(&installed.commands)?.into()
        }
        (.., command) => command.unwrap_or_default(),
    };
    Ok([command].into_iter().chain(args).collect())
}
