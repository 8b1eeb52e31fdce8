//! Benchmarks. Each times the real daemons and a baseline in turn, and prints their ratio.
#![allow(clippy::unwrap_used, reason = "a benchmark that fails has no figure to give")]

mod commands;
mod timing;

use clap::Parser;

/// Run as root, beside release builds of the daemons.
#[derive(Parser)]
struct Arguments {
    /// How often each side is timed
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments { rounds } = Arguments::parse();
    commands::run(rounds).await;
}
