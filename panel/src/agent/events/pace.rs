//! On a busy site, readers take streamed text on a common beat, several events at once.
//!
//! A write to a client costs more than all else that an event needs.

use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Well under the time between two repaints of a reply.
const BEAT: Duration = Duration::from_millis(40);
/// With more events than this in a beat, the site is busy. Ten replies write about as many.
const BUSY_EVENTS: u64 = 20;

static SITE: LazyLock<Mutex<Pace>> = LazyLock::new(|| Mutex::new(Pace::new(Instant::now())));

/// When a reader that has just sent `events` may go on, unless it may at once.
pub fn after_sending(events: u64) -> Option<Instant> {
    SITE.lock().count(events, Instant::now())
}

struct Pace {
    beat_ends: Instant,
    events: u64,
    was_busy: bool,
}

impl Pace {
    fn new(now: Instant) -> Self {
        Self { beat_ends: now + BEAT, events: 0, was_busy: false }
    }

    fn count(&mut self, events: u64, now: Instant) -> Option<Instant> {
        if now >= self.beat_ends {
            let was_busy = self.events > BUSY_EVENTS && now < self.beat_ends + BEAT;
            *self = Self { was_busy, ..Self::new(now) };
        }
        self.events += events;
        self.was_busy.then_some(self.beat_ends)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_wait_only_while_the_site_is_busy_and_never_past_one_beat() {
        let start = Instant::now();
        let mut pace = Pace::new(start);
        let mut wait = |events, ms| {
            let now = start + Duration::from_millis(ms);
            pace.count(events, now).map(|until| (until - now).as_millis())
        };
        assert_eq!([wait(20, 0), wait(21, 40)], [None, None]);
        assert_eq!([wait(1, 80), wait(1, 110)], [Some(40), Some(10)]);
        // Both a quiet beat and a silent one end it.
        assert_eq!([wait(99, 120), wait(1, 200)], [None, None]);
    }
}
