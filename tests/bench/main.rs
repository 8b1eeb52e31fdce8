//! Benchmarks. Each times the real daemons and a baseline in turn, and prints their ratio.
#![allow(clippy::unwrap_used, reason = "a benchmark that fails has no figure to give")]

mod agentdojo;
mod chores;
mod commands;
mod computer;
mod corpus;
mod documents;
mod first_token;
mod footprint;
mod heavy;
mod history;
mod mcp;
mod meaning;
mod nginx;
mod panel;
mod projects;
mod source;
mod stamps;
mod streams;
mod timing;
mod transfers;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Run as root, beside release builds of the daemons; `tests/run bench` sees to both.
#[derive(Parser)]
struct Arguments {
    /// All of them, if none is named
    subjects: Vec<Subject>,
    /// How often each side is timed
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How many streams `crowd` holds
    #[arg(long, default_value_t = 1000)]
    streams: usize,
    /// How large the actions of `heavy` are, as a share of the sizes that it names
    #[arg(long, default_value_t = 100)]
    percent: usize,
    /// The files that `documents` reads; NAME.md among them has the text expected of NAME
    #[arg(long)]
    documents: Option<PathBuf>,
    /// A folder in which npm has installed @anthropic-ai/sandbox-runtime and @openai/codex
    #[arg(long)]
    peers: Option<PathBuf>,
    /// The program that `pip install open-terminal` gives, to time beside `computer`
    #[arg(long)]
    open_terminal: Option<PathBuf>,
    /// A folder of AgentDojo traces; without it, they are made from its Python package
    #[arg(long)]
    traces: Option<PathBuf>,
    /// The base URL of a real embeddings server and its model, whose results `meaning` then scores
    #[arg(long, num_args = 2, value_names = ["URL", "MODEL"])]
    embeddings: Vec<String>,
    /// Only this one of the twelve `projects`; may be repeated
    #[arg(long)]
    project: Vec<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Subject {
    Footprint,
    Commands,
    Computer,
    Mcp,
    Relay,
    Crowd,
    FirstToken,
    Heavy,
    History,
    Documents,
    Transfers,
    Chores,
    Agentdojo,
    Meaning,
    Projects,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments {
        subjects,
        rounds,
        streams,
        percent,
        documents,
        peers,
        open_terminal,
        traces,
        embeddings,
        project,
    } = Arguments::parse();
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    for subject in if subjects.is_empty() { Subject::value_variants() } else { &subjects } {
        println!("\n{subject:?}");
        match subject {
            Subject::Footprint => footprint::run().await,
            Subject::Commands => commands::run(rounds, peers.as_deref()).await,
            Subject::Computer => computer::run(rounds, open_terminal.as_deref()).await,
            Subject::Mcp => mcp::run(rounds).await,
            Subject::Relay => streams::relay().await,
            Subject::Crowd => streams::crowd(streams).await,
            Subject::FirstToken => first_token::run(rounds).await,
            Subject::Heavy => heavy::run(percent),
            Subject::History => history::run(rounds).await,
            Subject::Documents => documents::run(documents.as_deref(), rounds).await,
            Subject::Transfers => transfers::run().await,
            Subject::Meaning => match &embeddings[..] {
                [url, model] => meaning::quality(url, model).await,
                _ => meaning::speed().await,
            },
            Subject::Projects => projects::run(&project).await,
            Subject::Chores => chores::run().await,
            Subject::Agentdojo => agentdojo::run(traces.as_deref()).await,
        }
    }
}
