//! Choices that are the same in every run, and how many rounds of them to make.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub struct Seeded(TestRng);

impl Seeded {
    pub fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u64() as usize % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// `long` if `BULKHEAD_LONG` is set, otherwise `usual`.
pub fn at_length<T>(usual: T, long: T) -> T {
    if std::env::var_os("BULKHEAD_LONG").is_some() { long } else { usual }
}
