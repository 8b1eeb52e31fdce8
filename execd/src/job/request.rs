//! A job that has been checked against execd's own limits.

use std::collections::HashMap;
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::{Lane, Limits};
use tokio::sync::watch;

use super::daemon::Caller;
use super::install::Install;
use super::server::Server;
use crate::audit::{Event, Record};
use crate::base::error::{Error, Result};
use crate::sandbox::tunnel::Tunnel;
use crate::storage::input::Input;
use crate::storage::workspace::{Target, Workspace};

/// Just under what the kernel allows for one argument.
const MAX_COMMAND_BYTES: usize = 128_000;
const MAX_ARGUMENTS: usize = 4096;
const MAX_VARIABLES: usize = 256;
const MAX_ENVIRONMENT_BYTES: usize = 128_000;

pub struct Job {
    pub request: Request,
    pub kind: Kind,
}

/// What jobs of every kind have.
pub struct Request {
    pub caller: Caller,
    /// For a helper, an install or a server, the workspace is only a name in the queue and the log.
    pub target: Target,
    pub argv: Arguments,
    pub environment: Environment,
    /// Within the ceilings.
    pub limits: Limits,
    /// Each bundle that must exist, and where the sandbox shows it.
    pub bundles: Vec<(Id, String)>,
    /// The bundle that is shown at `/opt/venv`, if it exists once the job's turn has come.
    pub venv: Option<Id>,
    pub tunnel: Option<Arc<Tunnel>>,
    pub installer_settings: bool,
    /// Whether the caller says that it waits for a person.
    pub waiting: watch::Receiver<bool>,
}

/// `Files` becomes a locked workspace when the job is admitted.
pub enum Kind<Files = Arc<Workspace>> {
    /// Works in a workspace, and becomes a checkpoint of it.
    Command(Files, Rules),
    /// Reads one file, and keeps nothing.
    Helper(Input),
    /// Fills a folder that becomes a bundle.
    Install(Input, Install),
    /// Lasts, reads its caller's input, and keeps a folder for each user.
    Server(Server),
    /// Lasts, with a workspace whose lock it gives back, and runs processes.
    Computer(Files),
}

#[derive(Clone, Copy)]
pub struct Rules {
    /// The command is refused if its workspace has moved on from this checkpoint.
    pub only_at: Option<u64>,
    /// Or if its rebuildable folders and packages no longer have this digest.
    pub only_with: Option<blake3::Hash>,
    /// Unless the command succeeds, the workspace stays as it was.
    pub all_or_nothing: bool,
    pub as_helper: bool,
    /// It is shown the workspace's own packages.
    pub packages: bool,
}

pub struct Arguments(Vec<String>);

/// It may hold secrets, so it cannot be printed.
pub struct Environment(HashMap<String, String>);

impl Job {
    /// Names all that widens the sandbox.
    pub fn start_record(&self, run: u64) -> Record {
        let (role, folders) = match &self.kind {
            Kind::Command(..) | Kind::Helper(_) => ("", Vec::new()),
            Kind::Install(..) => ("install", Vec::new()),
            Kind::Server(server) => ("server", server.folder_names()),
            Kind::Computer(_) => ("computer", Vec::new()),
        };
        Record { folders, ..self.request.start_record(run, role) }
    }
}

impl Request {
    /// The environment stays out.
    pub fn start_record(&self, run: u64, role: &str) -> Record {
        Record {
            event: Event::Start,
            caller: self.caller.name().into(),
            user: self.target.user.to_string(),
            workspace: self.target.workspace.to_string(),
            run,
            argv: self.argv.0.clone(),
            role: role.into(),
            hosts: self.tunnel.iter().flat_map(|tunnel| tunnel.hosts()).collect(),
            ..Record::default()
        }
    }
}

impl Kind {
    pub fn lane(&self) -> Lane {
        match self {
            Self::Helper(_) | Self::Command(_, Rules { as_helper: true, .. }) => Lane::Helper,
            Self::Command(..) | Self::Install(..) => Lane::Command,
            Self::Server(_) => Lane::Server,
            Self::Computer(_) => Lane::Computer,
        }
    }
}

impl Arguments {
    pub fn new(argv: Vec<String>) -> Result<Self> {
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
        Ok(Self(argv))
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }
}

impl Environment {
    pub fn new(variables: HashMap<String, String>) -> Result<Self> {
        let bytes: usize = variables.iter().map(|(name, value)| name.len() + value.len()).sum();
        if variables.len() > MAX_VARIABLES || bytes > MAX_ENVIRONMENT_BYTES {
            return Err(Error::Invalid(format!(
                "The environment is limited to {MAX_VARIABLES} variables and \
                 {MAX_ENVIRONMENT_BYTES} bytes. Remove some."
            )));
        }
        let unusable = |(name, value): (&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if variables.iter().any(unusable) {
            return Err(Error::Invalid(
                "A variable needs a name without \"=\", and cannot contain a NUL character.".into(),
            ));
        }
        Ok(Self(variables))
    }

    pub fn variables(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter()
    }
}
