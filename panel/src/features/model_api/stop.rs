//! Ends a text at the caller's stop sequences, which not every protocol can pass on.

pub struct StopSequences {
    sequences: Vec<String>,
    /// What may be the start of one.
    held: String,
    pub reached: bool,
}

impl StopSequences {
    /// None of them is empty.
    pub fn new(sequences: Vec<String>) -> Self {
        Self { sequences, held: String::new(), reached: false }
    }

    /// Returns the text that is now known to come before any of them.
    pub fn push(&mut self, text: &str) -> String {
        if self.reached {
            return String::new();
        }
        self.held.push_str(text);
        let longest = self.sequences.iter().map(String::len).max().unwrap_or(0);
        let near_end = self.held.len().saturating_sub(longest)..self.held.len();
        let begins_one = |rest: &str| {
            self.sequences.iter().any(|stop| stop.len() > rest.len() && stop.starts_with(rest))
        };
        let partial = near_end.into_iter().find(|&at| self.held.get(at..).is_some_and(begins_one));
        let undecided = partial.unwrap_or(self.held.len());
        match self.first_whole().filter(|at| *at <= undecided) {
            Some(at) => self.end_at(at),
            None => self.held.drain(..undecided).collect(),
        }
    }

    pub fn finish(&mut self) -> String {
        match self.first_whole() {
            Some(at) => self.end_at(at),
            None => std::mem::take(&mut self.held),
        }
    }

    fn first_whole(&self) -> Option<usize> {
        self.sequences.iter().filter_map(|stop| self.held.find(stop)).min()
    }

    fn end_at(&mut self, at: usize) -> String {
        self.reached = true;
        self.held.truncate(at);
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_text_ends_at_the_first_sequence_however_it_is_split(
            pieces in prop::collection::vec("[ab你]{0,4}", 0..6),
            sequences in prop::collection::vec("[ab你]{1,4}", 0..3),
        ) {
            let whole = pieces.concat();
            let end = sequences.iter().filter_map(|stop| whole.find(stop)).min();
            let mut stop = StopSequences::new(sequences);
            let passed: String = pieces.iter().map(|piece| stop.push(piece)).collect();
            prop_assert_eq!(passed + &stop.finish(), &whole[..end.unwrap_or(whole.len())]);
            prop_assert_eq!(stop.reached, end.is_some());
        }
    }
}
