//! Figures for Prometheus. No label names a person, a chat or a file.
//!
//! Counting is an atomic addition. Whatever can be looked up is looked up when it is asked for.

mod page;
mod report;

use std::time::Duration;

pub use report::report;

use crate::base::counter::Counter;

const STATUS_CLASSES: [&str; 4] = ["2xx", "3xx", "4xx", "5xx"];
const BUCKET_SECONDS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

static RESPONSES: [Counter; STATUS_CLASSES.len()] = [const { Counter::new() }; _];
static RESPONSES_BY_TIME: [Counter; BUCKET_SECONDS.len()] = [const { Counter::new() }; _];
static RESPONSE_MICROSECONDS: Counter = Counter::new();

/// `took` runs to the headers, so a stream counts only its start.
pub fn count_response(status: u16, took: Duration) {
    RESPONSES[usize::from(status / 100).clamp(2, 5) - 2].add(1);
    RESPONSES_BY_TIME[BUCKET_SECONDS.partition_point(|most| *most < took.as_secs_f64())].add(1);
    RESPONSE_MICROSECONDS.add(took.as_micros() as u64);
}
