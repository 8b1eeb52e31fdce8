//! Remembers which lists an index has failed to renew, so that old copies stand in without a wait.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use url::Url;

const PATIENCE: Duration = Duration::from_secs(10);
/// For a list that has failed before while the rest of its index works, and so may just be slow.
const MORE_PATIENCE: Duration = Duration::from_secs(40);
const LEFT_ALONE: Duration = Duration::from_secs(60);
const REMEMBERED: Duration = Duration::from_secs(60 * 60);
/// One package can be broken by itself.
const FAILURES_OF_AN_OUTAGE: usize = 2;

#[derive(Default)]
pub struct Outages(Mutex<HashMap<Url, Instant>>);

impl Outages {
    /// How long to wait for a list of which there is an old copy. `None` means not to ask.
    pub fn patience_for(&self, list: &Url, now: Instant) -> Option<Duration> {
        let mut failures = self.0.lock();
        failures.retain(|_, at| now - *at < REMEMBERED);
        let of_index = || failures.iter().filter(|(url, _)| url.origin() == list.origin());
        let is_recent = |at: &Instant| now - *at < LEFT_ALONE;
        let is_down = of_index().filter(|(_, at)| is_recent(at)).count() >= FAILURES_OF_AN_OUTAGE;
        match failures.get(list) {
            _ if is_down => None,
            Some(at) if is_recent(at) => None,
            Some(_) if of_index().count() == 1 => Some(MORE_PATIENCE),
            _ => Some(PATIENCE),
        }
    }

    pub fn note_failure(&self, list: &Url, now: Instant) {
        self.0.lock().insert(list.clone(), now);
    }

    pub fn note_success(&self, list: &Url) {
        self.0.lock().remove(list);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failing_list_does_not_make_its_index_down() {
        let [a, b, c] = ["a", "b", "c"].map(|it| format!("http://i.test/{it}").parse().unwrap());
        let (outages, now) = (Outages::default(), Instant::now());
        let patience = |at| [&a, &c].map(|list| outages.patience_for(list, at));
        outages.note_failure(&a, now);
        assert_eq!(patience(now), [None, Some(PATIENCE)]);
        assert_eq!(patience(now + LEFT_ALONE), [Some(MORE_PATIENCE), Some(PATIENCE)]);
        outages.note_failure(&b, now);
        assert_eq!(patience(now), [None, None]);
        assert_eq!(patience(now + LEFT_ALONE), [Some(PATIENCE); 2]);
    }
}
