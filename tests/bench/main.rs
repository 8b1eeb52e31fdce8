//! Benchmarks. Each times the real daemons and a baseline in turn, and prints their ratio.
#![allow(clippy::unwrap_used, reason = "a benchmark that fails has no figure to give")]

mod commands;
mod mcp;
mod timing;

use clap::Parser;

/// Run as root, beside release builds of the daemons.
#[derive(Parser)]
struct Arguments {
    /// How often each side is timed
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[arg(long)]
    only: Option<Subject>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    Commands,
    Mcp,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments { rounds, only } = Arguments::parse();
    if only != Some(Subject::Mcp) {
        commands::run(rounds).await;
    }
    if only != Some(Subject::Commands) {
        mcp::run(rounds).await;
    }
}
