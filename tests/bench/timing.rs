//! Timing and reporting.

use std::time::Instant;

#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub async fn time(&mut self, work: impl Future<Output = ()>) {
        let started = Instant::now();
        work.await;
        self.0.push(started.elapsed().as_secs_f64() * 1000.0);
    }

    /// The median, and the 10th percentile, which other work on the machine disturbs less.
    pub fn milliseconds(&self) -> [f64; 2] {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        [2, 10].map(|fraction| sorted[sorted.len() / fraction])
    }
}

pub fn report(work: &str, ours: [f64; 2], baseline: [f64; 2], target: f64) {
    let compare = |at: usize| {
        format!("{:.2}x ({:.1} / {:.1} ms)", ours[at] / baseline[at], ours[at], baseline[at])
    };
    println!("{work}: median {}, 10th percentile {}, target {target}x", compare(0), compare(1));
}
