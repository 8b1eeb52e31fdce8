//! `bulkhead-tools`: the code that reads hostile files, one subcommand for each job.
//!
//! execd shows the program to every sandbox, and the panel runs it there. Neither daemon links it.
#![forbid(unsafe_code)]

mod documents;
mod entries;
mod skills;
mod spill;
mod unzip;

use std::process::ExitCode;

use clap::Parser;

/// What Bulkhead runs inside its sandboxes to read files that it does not trust
#[derive(Parser)]
#[command(name = "bulkhead-tools", version)]
enum Tool {
    /// Read a document
    Read(documents::Read),
    /// Print the skills in a zip archive
    Skills(skills::Skills),
    /// Print some of the files of a zip archive
    Entries(entries::Entries),
    /// Print all the files of a zip archive, and then where each lies
    Spill(spill::Spill),
    /// Unpack a zip archive, and print the names that were left out as JSON
    Unzip(unzip::Unzip),
}

pub fn main() -> ExitCode {
    match Tool::parse() {
        Tool::Read(read) => read.main(),
        Tool::Skills(skills) => skills.main(),
        Tool::Entries(entries) => entries.main(),
        Tool::Spill(spill) => spill.main(),
        Tool::Unzip(unzip) => unzip.main(),
    }
}
