//! The calls that are under way, which bounds how far they can overshoot a budget.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::error::{Error, Result};

const MAX_FOR_ONE_USER: usize = 32;

/// The owner of each, by a number that grows.
#[derive(Default)]
pub struct Running(Mutex<BTreeMap<u64, String>>);

/// Counts as running until it is dropped.
pub struct RunningCall(Arc<Running>, u64);

impl Running {
    pub fn begin(self: &Arc<Self>, user_id: &str) -> Result<RunningCall> {
        let mut calls = self.0.lock();
        if calls.values().filter(|owner| *owner == user_id).count() >= MAX_FOR_ONE_USER {
            return Err(Error::TooMany(format!(
                "You have {MAX_FOR_ONE_USER} calls under way. Try again when one has ended."
            )));
        }
        let number = calls.last_key_value().map_or(0, |(last, _)| last + 1);
        calls.insert(number, user_id.to_owned());
        Ok(RunningCall(self.clone(), number))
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
