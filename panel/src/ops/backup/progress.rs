//! Lines on stderr that show a long job moving, few enough for a journal.

use std::fmt::Arguments;
use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_secs(2);

pub struct Progress(Instant);

impl Progress {
    pub fn begin(stage: &str) -> Self {
        eprintln!("{stage}");
        Self(Instant::now())
    }

    pub fn tell(&mut self, line: Arguments) {
        if self.0.elapsed() >= EVERY {
            eprintln!("  {line}");
            self.0 = Instant::now();
        }
    }
}
