//! The operator's command line. It is only a client of operator.sock.
#![forbid(unsafe_code)]

mod audit;
mod files;
mod output;
mod run;
mod site;

use std::io::{self, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use bulkhead_proto::Connection;
use bulkhead_proto::wire::Target;
use clap::{CommandFactory, Parser, Subcommand};
use tonic::Status;

use self::output::printable;

/// The user that a workspace made by `run` belongs to.
const OPERATOR: &str = "operator";
const FAILED: u8 = 1;
const UNREACHABLE: u8 = 3;
/// As a shell reports a writer whose reader has gone.
const BROKEN_PIPE: u8 = 141;

/// Inspect and control Bulkhead's exec daemon
#[derive(Parser)]
#[command(name = "bulkheadctl", version, after_long_help = EXIT_STATUS)]
struct Arguments {
    /// execd's operator socket
    #[arg(
        long,
        global = true,
        env = "BULKHEAD_SOCKET",
        default_value = "/run/bulkhead/operator.sock"
    )]
    socket: PathBuf,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 on success, 1 if the request or a check failed, 2 for a \
    mistake on the command line, 3 if execd cannot be reached. `run` exits as its command did, with \
    124 at the time limit, 137 if the command was stopped for another reason, and 125 if it could \
    not be started.";

#[derive(Subcommand)]
enum Command {
    /// Show whether commands can run, how many do, and their limits
    Status,
    /// Try every layer of the sandbox, and print the fix for any that fails
    Doctor,
    /// List running and waiting commands, with what they use
    Ps,
    /// End commands
    Kill {
        /// Their numbers, from `ps`
        #[arg(required_unless_present = "all", value_name = "RUN")]
        runs: Vec<u64>,
        /// End every running and waiting command
        #[arg(long, conflicts_with = "runs")]
        all: bool,
    },
    /// Refuse new commands until `resume`, even across a restart
    Pause,
    /// Let commands run again
    Resume,
    /// List workspaces, the most recently changed first
    Workspaces {
        /// Only those of this user
        #[arg(long, value_name = "ID")]
        user: Option<String>,
    },
    /// List the files of a workspace
    Ls {
        workspace: String,
        #[arg(default_value = ".")]
        folder: String,
        /// Include what is in subfolders
        #[arg(short = 'R', short_alias = 'r', long)]
        recursive: bool,
    },
    /// Print a file of a workspace
    Cat {
        workspace: String,
        path: String,
        /// As it was at this checkpoint
        #[arg(long, value_name = "NUMBER")]
        checkpoint: Option<u64>,
    },
    /// Erase a workspace that `run` made, with its checkpoints
    Rm { workspace: String },
    /// Run a command in a sandbox, making the workspace if need be
    Run(run::Options),
    /// Show the audit log, or verify it
    Audit(audit::Options),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each subcommand too
    Man {
        /// Write the pages into this folder
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
}

/// What every subcommand needs.
struct Session {
    connection: Connection,
    json: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { socket, json, command } = Arguments::parse();
    let is_run = matches!(command, Command::Run(_));
    let error = match dispatch(&socket, json, command).await {
        Ok(status) => return status.into(),
        Err(error) => error,
    };
    if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) {
        return BROKEN_PIPE.into();
    }
    let (status, message) = match error.downcast_ref::<Status>() {
        // A status that execd sent has no source; one from the transport has.
        Some(status) if std::error::Error::source(status).is_some() => {
            (UNREACHABLE, diagnose(&socket))
        }
        Some(status) => (FAILED, status.message().to_owned()),
        None => (FAILED, format!("{error:#}")),
    };
    eprintln!("bulkheadctl: {}", printable(&message));
    ExitCode::from(if is_run { run::NOT_STARTED } else { status })
}

async fn dispatch(socket: &Path, json: bool, command: Command) -> Result<u8> {
    let session = Session { connection: bulkhead_proto::connect(socket)?, json };
    match command {
        Command::Doctor => return site::doctor(session).await,
        Command::Run(options) => return run::run(session, options).await,
        Command::Status => site::status(session).await?,
        Command::Ps => site::ps(session).await?,
        Command::Kill { runs, all } => site::kill(session, runs, all).await?,
        Command::Pause => site::set_paused(session, true).await?,
        Command::Resume => site::set_paused(session, false).await?,
        Command::Workspaces { user } => files::workspaces(session, user).await?,
        Command::Ls { workspace, folder, recursive } => {
            files::ls(session, workspace, folder, recursive).await?
        }
        Command::Cat { workspace, path, checkpoint } => {
            files::cat(session, workspace, path, checkpoint).await?
        }
        Command::Rm { workspace } => files::rm(session, workspace).await?,
        Command::Audit(options) => audit::audit(session, options).await?,
        Command::Completions { shell } => {
            // The generator panics on a write error.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "bulkheadctl", &mut script);
            io::stdout().write_all(&script)?;
        }
        Command::Man { out: Some(folder) } => {
            clap_mangen::generate_to(Arguments::command(), folder)?
        }
        Command::Man { out: None } => {
            clap_mangen::Man::new(Arguments::command()).render(&mut io::stdout())?
        }
    }
    Ok(0)
}

fn diagnose(socket: &Path) -> String {
    let shown = socket.display();
    match UnixStream::connect(socket) {
        Ok(_) => format!(
            "execd closed the connection at {shown}. It admits only root and the operator group, so \
             try sudo. Otherwise it has just restarted."
        ),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            format!("This account may not open {shown}. Try sudo.")
        }
        Err(error) => format!(
            "execd is not listening at {shown}: {error}. Start Bulkhead, or pass the run/operator.sock \
             of its data folder with --socket."
        ),
    }
}

fn target(workspace: String) -> Option<Target> {
    Some(Target { workspace, user: OPERATOR.into(), author: None })
}
