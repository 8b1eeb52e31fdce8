//! Bulkhead's exec daemon. `run.rs` is the path that every command takes.

mod audit;
mod backup;
mod bundle;
mod config;
mod daemon;
mod doctor;
mod error;
mod extract;
mod extras;
mod input;
mod install;
mod queue;
mod rpc;
mod run;
mod sandbox;
mod scratch;
mod serve;
mod servers;
mod store;
mod sys;
mod threads;
mod tree;
mod watch;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Keeps Bulkhead's workspaces and runs commands in a sandbox.
#[derive(Parser)]
#[command(name = "bulkhead-execd", version)]
enum Invocation {
    /// Serve the panel and bulkheadctl until SIGTERM
    Serve(serve::Options),
    /// The step of `bulkhead restore` that fills the state folder
    #[command(hide = true)]
    Restore { state_dir: std::path::PathBuf },

    // The rest are how this binary runs inside its own sandboxes.
    #[command(hide = true)]
    Listen { addresses: Vec<std::net::SocketAddr> },
    #[command(hide = true)]
    Probe { probe: doctor::Probe },
    #[command(hide = true)]
    Unzip(extract::unzip::Job),
}

fn main() -> ExitCode {
    // Every command waits for the init to start, so it does without the parser.
    if std::env::args_os().skip(1).eq([sandbox::init::ARGUMENT]) {
        return report(sandbox::init::main());
    }
    report(match Invocation::parse() {
        Invocation::Serve(options) => serve::main(options),
        Invocation::Restore { state_dir } => backup::restore::main(&state_dir),
        Invocation::Listen { addresses } => sandbox::listen::main(&addresses),
        Invocation::Probe { probe } => probe.main(),
        Invocation::Unzip(job) => return job.main(),
    })
}

fn report(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bulkhead-execd: {error:#}");
            ExitCode::FAILURE
        }
    }
}
