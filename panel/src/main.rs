#![forbid(unsafe_code)]

use std::io::Write;
use std::net::TcpListener;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io, thread};

use anyhow::{Context, Result};
use bulkhead::ops::config::Config;
use bulkhead::ops::notify::Notifier;
use bulkhead::ops::{backup, confine, import, logging, rescue, up};
use clap::{Args, CommandFactory, Parser, Subcommand};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the panel and execd in the foreground
    Up {
        /// Where everything is kept [default: /var/lib/bulkhead as root, otherwise
        /// ~/.local/share/bulkhead]
        #[arg(long, value_name = "FOLDER")]
        data_dir: Option<PathBuf>,
        /// The address and port to serve on [default: 127.0.0.1:3000]
        #[arg(long, value_name = "ADDR")]
        listen: Option<String>,
    },
    /// Run the panel alone
    Serve(Serve),
    /// Write the database and all files to one archive, while Bulkhead runs
    Backup {
        /// As given to `up`
        #[arg(long, value_name = "FOLDER")]
        data_dir: Option<PathBuf>,
        /// Take FILE as a folder: add a dated archive to it, and keep only the newest N
        #[arg(long, value_name = "N")]
        keep: Option<NonZeroUsize>,
        /// Add the key, so that whoever has the archive has every stored secret
        #[arg(long)]
        include_key: bool,
        /// The archive to write, a tar.gz, or - for standard output
        file: PathBuf,
    },
    /// The step of `backup` that runs as the panel's account
    #[command(hide = true)]
    WriteBackup {
        #[arg(long)]
        data_dir: Option<PathBuf>,
        #[arg(long)]
        include_key: bool,
    },
    /// Check a backup, and fill an empty data folder from it
    Restore {
        /// As it will be given to `up`
        #[arg(long, value_name = "FOLDER")]
        data_dir: Option<PathBuf>,
        /// A copy of the old secret.key, for a backup that was made without it
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// The archive to read
        file: PathBuf,
    },
    /// Give a user a new password, and end every other way into their account
    ResetPassword {
        /// As given to `up`
        #[arg(long, value_name = "FOLDER")]
        data_dir: Option<PathBuf>,
        username: String,
    },
    /// Seal every stored secret with a new key
    RotateKey {
        /// As given to `up`
        #[arg(long, value_name = "FOLDER")]
        data_dir: Option<PathBuf>,
    },
    /// Bring in users and chats from another product
    #[command(subcommand)]
    Import(Import),
    /// The step of `import` that reads its folder
    #[command(hide = true)]
    SendFiles { folder: PathBuf },
    /// Print the OpenAPI description of the HTTP API
    Openapi,
    /// Print a completion script for a shell
    #[command(hide = true)]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each subcommand too
    #[command(hide = true, alias = "man")]
    Manual {
        /// Write the pages into this folder
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
    /// Try forbidden things before and after confining itself as `serve` does
    #[command(hide = true)]
    Probe {
        #[command(flatten)]
        serve: Serve,
        /// Files to try to open
        files: Vec<PathBuf>,
    },
    /// The step of `up` that becomes a daemon
    #[command(hide = true)]
    Launch,
}

#[derive(Subcommand)]
enum Import {
    /// Import Open WebUI's users, chats, uploads and folders; safe to repeat
    OpenWebui {
        /// As given to `up`
        #[arg(long, value_name = "FOLDER")]
        data_dir: Option<PathBuf>,
        #[command(flatten)]
        options: import::open_webui::Options,
        /// Open WebUI's data folder, which holds webui.db
        folder: PathBuf,
    },
}

#[derive(Args)]
struct Serve {
    /// A TOML file of settings, which the other options override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The address and port to serve on [default: 127.0.0.1:3000]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Serve on the listening socket that standard input is
    #[arg(long, conflicts_with = "listen")]
    listen_stdin: bool,
    /// Where the database is kept [default: /var/lib/bulkhead/panel]
    #[arg(long, value_name = "FOLDER")]
    state_dir: Option<PathBuf>,
    /// Where execd listens [default: /run/bulkhead/exec.sock]
    #[arg(long, value_name = "SOCKET")]
    execd_socket: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bulkhead: {error:#}");
            ExitCode::from(if error.is::<up::Unsupported>() { up::Unsupported::STATUS } else { 1 })
        }
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Up { data_dir, listen } => up::run(data_dir, listen)?,
        Command::Serve(options) => serve(options)?,
        Command::Backup { data_dir, keep, include_key, file } => {
            backup::back_up(data_dir, &file, keep, include_key)?
        }
        Command::WriteBackup { data_dir, include_key } => {
            logging::start()?;
            backup::write_archive(data_dir, include_key)?
        }
        Command::Restore { data_dir, key, file } => {
            logging::start()?;
            backup::restore(data_dir, &file, key.as_deref())?
        }
        Command::ResetPassword { data_dir, username } => {
            rescue::reset_password(data_dir, username)?
        }
        Command::RotateKey { data_dir } => rescue::rotate_key(data_dir)?,
        Command::Import(Import::OpenWebui { data_dir, options, folder }) => {
            logging::start()?;
            import::open_webui::run(data_dir, &folder, options)?;
        }
        Command::SendFiles { folder } => import::folder::send_files(&folder)?,
        Command::Openapi => println!("{}", bulkhead::http::openapi().to_pretty_json()?),
        Command::Completions { shell } => {
            // The generator panics on a write error.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bulkhead", &mut script);
            io::stdout().write_all(&script)?;
        }
        Command::Manual { out: Some(folder) } => clap_mangen::generate_to(Cli::command(), folder)?,
        Command::Manual { out: None } => {
            clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?
        }
        Command::Probe { serve, files } => {
            println!("{:#}", confine::probe(&serve.config()?, &files)?);
        }
        Command::Launch => match up::launch()? {},
    }
    Ok(())
}

impl Serve {
    fn config(self) -> Result<Config> {
        let file = Config::load(self.config.as_deref())?;
        Ok(Config {
            listen: self.listen.unwrap_or(file.listen),
            state_dir: self.state_dir.unwrap_or(file.state_dir),
            execd_socket: self.execd_socket.unwrap_or(file.execd_socket),
            ..file
        })
    }
}

fn serve(options: Serve) -> Result<()> {
    logging::start()?;
    // Some kernels name a program that was started by descriptor after the descriptor's number.
    nix::sys::prctl::set_name(c"bulkhead")?;
    let listen_stdin = options.listen_stdin;
    let config = options.config()?;
    let listener = if listen_stdin { inherited_listener()? } else { config.bind()? };
    let metrics_listener = config.bind_metrics()?;

    // Every open tab holds a connection, and the usual soft limit is only 1024.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    // Reads the cgroup's CPU quota, which is out of sight once confined.
    let cores = thread::available_parallelism().map_or(1, usize::from);

    let notifier = Notifier::connect()?;

    confine::apply(&config)?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(cores).enable_all().build()?;
    let outcome =
        runtime.block_on(bulkhead::server::run(config, listener, metrics_listener, notifier));
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    outcome
}

fn inherited_listener() -> Result<TcpListener> {
    let listener = TcpListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr().context("standard input is not a TCP socket")?;
    nix::unistd::dup2_stdin(fs::File::open("/dev/null")?)?;
    Ok(listener)
}
