//! Bulkhead's exec daemon. `job/run.rs` is the path that every job takes.
//!
//! The modules are layers, and each imports only from those listed after it.

mod serve;

mod rpc;

mod job;

mod doctor;

mod sandbox;

mod audit;

mod storage;

mod base;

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
}

fn main() -> ExitCode {
    // Every command waits for the init to start, so it does without the parser.
    if std::env::args_os().skip(1).eq([sandbox::init::ARGUMENT]) {
        return report(sandbox::init::main());
    }
    report(match Invocation::parse() {
        Invocation::Serve(options) => serve::main(options),
        Invocation::Restore { state_dir } => storage::backup::restore::main(&state_dir),
        Invocation::Listen { addresses } => sandbox::listen::main(&addresses),
        Invocation::Probe { probe } => probe.main(),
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
