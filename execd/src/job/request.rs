//! A job that has been checked against execd's own limits.

use std::collections::HashMap;
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::Limits;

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
    /// Unless the job is a command, its workspace is only a name in the queue and the audit log.
    pub target: Target,
    pub argv: Arguments,
    pub environment: Environment,
    /// Within the ceilings.
    pub limits: Limits,
    /// Each bundle that must exist, and where the sandbox shows it.
    pub bundles: Vec<(Id, String)>,
    /// Bundles that are shown if they exist once the job's turn has come, and where.
    pub installed: Vec<(Id, &'static str)>,
    pub tunnel: Option<Arc<Tunnel>>,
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
}

#[derive(Clone, Copy)]
pub struct Rules {
    /// The command is refused if its workspace has moved on from this checkpoint.
    pub only_at: Option<u64>,
    /// Unless the command succeeds, the workspace stays as it was.
    pub all_or_nothing: bool,
}

pub struct Arguments(Vec<String>);

/// It may hold secrets, so it cannot be printed.
pub struct Environment(HashMap<String, String>);

impl Job {
    /// Names all that widens the sandbox. The environment stays out.
    pub fn start_record(&self, run: u64) -> Record {
        let Request { caller, target, argv, tunnel, .. } = &self.request;
        let (role, folders) = match &self.kind {
            Kind::Command(..) | Kind::Helper(_) => ("", Vec::new()),
            Kind::Install(..) => ("install", Vec::new()),
            Kind::Server(server) => ("server", server.folder_names()),
        };
        Record {
            event: Event::Start,
            caller: caller.name().into(),
            user: target.user.to_string(),
            workspace: target.workspace.to_string(),
            run,
            argv: argv.0.clone(),
            role: role.into(),
            hosts: tunnel.iter().flat_map(|tunnel| tunnel.hosts()).collect(),
            folders,
            ..Record::default()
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
