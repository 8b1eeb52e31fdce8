//! Bounds the memory that one person's calls of one kind take together. Large calls wait for room,
//! in order. A small one never waits, since only their number bounds those.
//!
//! A request is in memory up to three times: as it was parsed, in the provider's form, and encoded.

use std::pin::pin;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use tokio::sync::Semaphore;

use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::base::shares::{Share, Shares};
use crate::base::text::outside_strings;

const MAX_CALLS: usize = 32;
/// For one request, and for all of one person's large ones.
const MAX_BYTES: usize = 16 << 20;
const SMALL_BYTES: usize = MAX_BYTES / MAX_CALLS;
const PEOPLE_AT_THEIR_LIMIT: usize = 64;
const MAX_UPLOADS: usize = 1024;
const QUICKLY_PARSED_BYTES: usize = 128 << 10;
/// What a parsed value takes beside its text. An object takes twice that.
const VALUE_BYTES: usize = 200;

pub struct Intake {
    calls: Shares,
    memory: Shares,
    /// Until a large body has room, its owner's next one is not read.
    turns: Shares,
}

/// A body as it arrives.
pub struct Incoming<S> {
    /// If the caller has said.
    pub length: Option<usize>,
    pub chunks: S,
}

/// To be held for as long as the request or its answer is in memory.
pub struct Room {
    _call: Share,
    _memory: Option<Share>,
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            calls: Shares::new(Semaphore::MAX_PERMITS, MAX_CALLS),
            memory: Shares::new(PEOPLE_AT_THEIR_LIMIT * MAX_BYTES, MAX_BYTES),
            turns: Shares::new(MAX_UPLOADS, 1),
        }
    }
}

impl Intake {
    /// `weigh` tells how much room the call needs.
    pub async fn take<T>(
        &self,
        user_id: &str,
        body: Incoming<impl Stream<Item = Result<Bytes>>>,
        weigh: fn(&[u8]) -> Result<usize>,
        parse: fn(&[u8]) -> Result<T>,
    ) -> Result<(T, Room)> {
        let call = self.calls.try_take(user_id).ok_or_else(|| {
            Error::TooMany(format!(
                "You have {MAX_CALLS} calls under way. Try again when one has ended."
            ))
        })?;
        let (bytes, _turn) = self.receive(user_id, body).await?;
        let weight =
            cpu::run_in_place(bytes.len() > QUICKLY_PARSED_BYTES, || weigh(&bytes)).await??;
        let mut room = Room { _call: call, _memory: None };
        if weight > SMALL_BYTES {
            room._memory = Some(self.memory.take_many(user_id, weight).await?);
        }
        Ok((cpu::run_in_place(weight > QUICKLY_PARSED_BYTES, || parse(&bytes)).await??, room))
    }

    async fn receive(
        &self,
        user_id: &str,
        Incoming { length, chunks }: Incoming<impl Stream<Item = Result<Bytes>>>,
    ) -> Result<(Vec<u8>, Option<Share>)> {
        let (mut chunks, mut bytes, mut turn) = (pin!(chunks), Vec::new(), None);
        while let Some(chunk) = chunks.try_next().await? {
            let at_least = length.unwrap_or(0).max(bytes.len() + chunk.len());
            if at_least > MAX_BYTES {
                return Err(too_large());
            }
            if at_least > SMALL_BYTES && turn.is_none() {
                turn = Some(self.turns.take(user_id).await?);
                // Not kept, since a call that held some room while it waited for more could wait for ever.
                drop(self.memory.take_many(user_id, at_least).await?);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, turn))
    }
}

/// Refuses a request whose bytes and values are too many together.
pub fn checked_weight(bytes: usize, values: usize) -> Result<usize> {
    Some(bytes + values * VALUE_BYTES).filter(|weight| *weight <= MAX_BYTES).ok_or_else(too_large)
}

/// About how many values this JSON has, with each object counted twice. It parses nothing.
pub fn count_values(json: &[u8]) -> usize {
    let weight = |(_, byte)| match byte {
        b'{' => 2,
        b'[' | b',' => 1,
        _ => 0,
    };
    outside_strings(json).map(weight).sum()
}

fn too_large() -> Error {
    Error::TooLarge(format!(
        "The request is larger than {} MiB, with {VALUE_BYTES} bytes counted for each JSON value. \
         Send fewer or smaller images, messages or tools.",
        MAX_BYTES >> 20
    ))
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, StreamExt, stream};

    use super::*;

    #[test]
    fn only_what_is_outside_texts_counts() {
        assert_eq!(count_values(br#"{"a,[{\"{,\\": [1, {}], "b": ","}"#), 7);
    }

    /// Its body is one byte, and then never ends unless `is_whole`.
    async fn call<const WEIGHT: usize>(
        intake: &Intake,
        user: &str,
        length: Option<usize>,
        is_whole: bool,
    ) -> Result<Room> {
        let rest = stream::pending().take(usize::from(!is_whole));
        let chunks = stream::iter([Ok(Bytes::from("1"))]).chain(rest);
        Ok(intake.take(user, Incoming { length, chunks }, |_| Ok(WEIGHT), |_| Ok(())).await?.1)
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_large_call_waits_for_its_owners_room_and_a_small_one_passes_it() {
        let intake = Intake::default();
        let large = |user| call::<MAX_BYTES>(&intake, user, Some(MAX_BYTES), true);
        let first = large("ada").await.unwrap();
        let mut second = large("ada").boxed();
        assert!((&mut second).now_or_never().is_none());
        assert!(large("bob").now_or_never().unwrap().is_ok());
        for length in [Some(SMALL_BYTES), None] {
            let small = call::<SMALL_BYTES>(&intake, "ada", length, true);
            assert!(small.now_or_never().unwrap().is_ok());
        }
        let huge = call::<1>(&intake, "ada", Some(MAX_BYTES + 1), false);
        assert!(matches!(huge.now_or_never(), Some(Err(Error::TooLarge(_)))));
        drop(first);
        assert!(second.now_or_never().unwrap().is_ok());
    }

    #[tokio::test]
    async fn a_call_counts_while_its_body_arrives() {
        let intake = Intake::default();
        let stalled = || call::<1>(&intake, "ada", Some(2), false).boxed();
        let mut all = Vec::from_iter((0..MAX_CALLS).map(|_| stalled()));
        assert!(all.iter_mut().all(|call| call.now_or_never().is_none()));
        assert!(matches!(stalled().now_or_never(), Some(Err(Error::TooMany(_)))));
        all.pop();
        assert!(stalled().now_or_never().is_none());
    }
}
