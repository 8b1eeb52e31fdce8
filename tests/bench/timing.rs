//! Measuring and reporting.

use std::fs;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

/// Times in milliseconds.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let result = work.await;
        self.push(started.elapsed());
        result
    }

    pub async fn of<T>(rounds: u32, mut work: impl AsyncFnMut() -> T) -> Self {
        let mut samples = Self::default();
        for _ in 0..rounds {
            samples.time(work()).await;
        }
        samples
    }

    pub fn push(&mut self, time: Duration) {
        self.0.push(time.as_secs_f64() * 1000.0);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() * percent / 100]
    }
}

impl FromIterator<Samples> for Samples {
    fn from_iter<All: IntoIterator<Item = Self>>(all: All) -> Self {
        Self(all.into_iter().flat_map(|samples| samples.0).collect())
    }
}

pub fn report_ratio(work: &str, ours: f64, baseline: f64, unit: &str) {
    println!("  {work}: {:.2}x ({ours:.2} / {baseline:.2} {unit})", ours / baseline);
}

/// In user space and in the kernel, by all its threads.
pub fn cpu_time(process: Pid) -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1;
    after_name.split(' ').skip(11).take(2).map(|ticks| TICK * ticks.parse().unwrap()).sum()
}

/// A figure in `/proc/PID/status`, such as `VmRSS`.
pub fn memory_mib(process: Pid, field: &str) -> f64 {
    bulkhead_tests::footprint::kib(process, field) as f64 / 1024.0
}

/// Makes `VmHWM` count from now.
pub fn forget_peak_memory(process: Pid) {
    bulkhead_tests::footprint::forget_peak(process);
}
