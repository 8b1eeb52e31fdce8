//! The calls that count towards the caps on replies at once. One that waits for room does not.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// The owner of each, by a number that grows.
#[derive(Default)]
pub struct Running(Mutex<BTreeMap<u64, String>>);

/// Counts as running until it is dropped.
pub struct RunningCall(Arc<Running>, u64);

impl Running {
    pub fn begin(self: &Arc<Self>, user_id: &str) -> RunningCall {
        let mut calls = self.0.lock();
        let number = calls.last_key_value().map_or(0, |(last, _)| last + 1);
        calls.insert(number, user_id.to_owned());
        RunningCall(self.clone(), number)
    }
}

impl RunningCall {
    /// Of the calls that began before this one and still run.
    pub fn earlier_owners(&self) -> Vec<String> {
        self.0.0.lock().range(..self.1).map(|(_, owner)| owner.clone()).collect()
    }
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
