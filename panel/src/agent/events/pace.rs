//! When the panel is short of CPU, readers take streamed text on a common beat, several events at once.
//!
//! A write to a client costs more than all else that an event needs.

use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::Instant;

/// Well under the time between two repaints of a reply.
const BEAT: Duration = Duration::from_millis(40);
/// Long enough that one slow request is not taken for pressure.
const WINDOW: Duration = Duration::from_millis(200);
/// The share of their time for which the async threads are busy, at which pacing begins.
const PRESSURE: f64 = 0.4;
/// Under half of that, since pacing itself halves the work.
const RELIEF: f64 = 0.15;

static SITE: LazyLock<Mutex<Pace>> = LazyLock::new(|| Mutex::new(Pace::new(Instant::now())));

/// When a reader that has just sent some text may go on, unless it may at once.
pub fn after_sending() -> Option<Instant> {
    SITE.lock().next_beat(Instant::now(), busy_time)
}

/// Since the start, on average over the async threads.
fn busy_time() -> Duration {
    let metrics = Handle::current().metrics();
    let each = (0..metrics.num_workers()).map(|worker| metrics.worker_total_busy_duration(worker));
    each.sum::<Duration>() / metrics.num_workers() as u32
}

struct Pace {
    window_began: Instant,
    busy_before: Duration,
    /// `None` without pressure.
    beat_ends: Option<Instant>,
}

impl Pace {
    fn new(now: Instant) -> Self {
        Self { window_began: now, busy_before: Duration::ZERO, beat_ends: None }
    }

    fn next_beat(&mut self, now: Instant, busy_time: impl FnOnce() -> Duration) -> Option<Instant> {
        let window = now - self.window_began;
        if window >= WINDOW {
            let busy = busy_time();
            let share = busy.saturating_sub(self.busy_before).div_duration_f64(window);
            let is_pressed = share > if self.beat_ends.is_some() { RELIEF } else { PRESSURE };
            let beat_ends = self.beat_ends.or(Some(now)).filter(|_| is_pressed);
            *self = Self { window_began: now, busy_before: busy, beat_ends };
        }
        self.beat_ends = self.beat_ends.map(|end| if end > now { end } else { now + BEAT });
        self.beat_ends
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_wait_only_under_pressure_and_never_past_one_beat() {
        let start = Instant::now();
        let mut pace = Pace::new(start);
        let mut wait = |ms, busy_ms| {
            let now = start + Duration::from_millis(ms);
            let beat = pace.next_beat(now, || Duration::from_millis(busy_ms));
            beat.map(|until| (until - now).as_millis())
        };
        assert_eq!([wait(100, 100), wait(400, 120)], [None, None]);
        assert_eq!([wait(600, 220), wait(630, 230)], [Some(40), Some(10)]);
        // The relief that pacing brings does not end it, but a quiet spell does.
        assert_eq!([wait(800, 270), wait(1000, 280)], [Some(40), None]);
    }
}
