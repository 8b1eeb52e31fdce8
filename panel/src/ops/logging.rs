//! The panel's log, on stderr. It holds ids, routes and causes, and never what a chat says.

use std::{env, io};

use anyhow::{Context, Result, bail};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

pub fn start() -> Result<()> {
    let level = match env::var("BULKHEAD_LOG") {
        Ok(level) => level.parse().context("BULKHEAD_LOG is not valid")?,
        Err(_) => LevelFilter::INFO,
    };
    // Below warnings, libraries quote what passes through them. rmcp does so at every level.
    let targets = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("bulkhead", level)
        .with_target("rmcp", LevelFilter::OFF);
    // A full disk or a closed pipe must not make a request fail.
    let lines = fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let log = tracing_subscriber::registry().with(targets);
    match env::var("BULKHEAD_LOG_FORMAT").as_deref() {
        Ok("json") => log.with(lines.json().flatten_event(true).with_span_list(false)).init(),
        Ok("text") | Err(_) => log.with(lines).init(),
        Ok(other) => bail!("BULKHEAD_LOG_FORMAT is {other:?}; set it to text or json"),
    }
    Ok(())
}
