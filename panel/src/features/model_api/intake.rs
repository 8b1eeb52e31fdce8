//! Bounds the memory that one person's calls take together. A call that does not fit waits.
//!
//! A request is in memory up to three times: as it was parsed, in the provider's form, and encoded.

use bytes::Bytes;
use futures_util::Stream;

use crate::base::error::{Error, Result};
use crate::base::shares::{Share, Shares};
use crate::base::{chunks, cpu};

/// For one request, and for all of one person's.
const MAX_BYTES: usize = 16 << 20;
const PEOPLE_AT_THEIR_LIMIT: usize = 64;
const MAX_UPLOADS: usize = 1024;
/// Up to this, a request is read without a turn, and parsed on the async threads.
const SMALL_BYTES: usize = 128 << 10;
/// What a parsed value takes beside its text. An object takes twice that.
const VALUE_BYTES: usize = 200;

pub struct Intake {
    memory: Shares,
    turns: Shares,
}

/// A body as it arrives.
pub struct Incoming<S> {
    /// If the caller has said.
    pub length: Option<usize>,
    pub chunks: S,
}

/// A body that has arrived, and has no room yet.
pub struct Received {
    bytes: Bytes,
    /// Until it has, its owner's next large body is not read.
    _turn: Option<Share>,
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            memory: Shares::new(PEOPLE_AT_THEIR_LIMIT * MAX_BYTES, MAX_BYTES),
            turns: Shares::new(MAX_UPLOADS, 1),
        }
    }
}

impl Intake {
    pub async fn receive(
        &self,
        user_id: &str,
        Incoming { length, chunks }: Incoming<impl Stream<Item = Result<Bytes>>>,
    ) -> Result<Received> {
        let mut turn = None;
        if length.is_none_or(|length| length > SMALL_BYTES) {
            turn = Some(self.turns.take(user_id).await?);
            // Not kept, since a call that held some room while it waited for more could wait for ever.
            drop(self.memory.take_many(user_id, length.unwrap_or(0)).await?);
        }
        let bytes = chunks::collect_up_to(chunks, MAX_BYTES, too_large).await?.into();
        Ok(Received { bytes, _turn: turn })
    }

    /// `weigh` tells how much room the call needs, which the share then holds.
    pub async fn parse<T>(
        &self,
        user_id: &str,
        body: Received,
        weigh: fn(&[u8]) -> Result<usize>,
        read: fn(&[u8]) -> Result<T>,
    ) -> Result<(T, Share)> {
        let bytes = &body.bytes;
        let weight = cpu::run_in_place(bytes.len() > SMALL_BYTES, || weigh(bytes)).await??;
        let room = self.memory.take_many(user_id, weight).await?;
        Ok((cpu::run_in_place(weight > SMALL_BYTES, || read(bytes)).await??, room))
    }
}

/// Refuses a request whose bytes and values are too many together.
pub fn checked_weight(bytes: usize, values: usize) -> Result<usize> {
    Some(bytes + values * VALUE_BYTES).filter(|weight| *weight <= MAX_BYTES).ok_or_else(too_large)
}

/// About how many values this JSON has, with each object counted twice. It parses nothing.
pub fn count_values(json: &[u8]) -> usize {
    let (mut bytes, mut is_in_text, mut values) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_text = !is_in_text,
            b'\\' => _ = bytes.next(),
            _ if is_in_text => {}
            b'{' => values += 2,
            b'[' | b',' => values += 1,
            _ => {}
        }
    }
    values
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
    use futures_util::{FutureExt, stream};

    use super::*;

    #[test]
    fn only_what_is_outside_texts_counts() {
        assert_eq!(count_values(br#"{"a,[{\"{,\\": [1, {}], "b": ","}"#), 7);
    }

    #[tokio::test]
    async fn a_body_is_not_read_until_its_owner_has_room_for_it() {
        let intake = Intake::default();
        let receive = |user, length| {
            intake.receive(user, Incoming { length: Some(length), chunks: stream::empty() })
        };
        let first = receive("ada", MAX_BYTES).await.unwrap();
        assert!(receive("ada", SMALL_BYTES + 1).now_or_never().is_none());
        let (_, room) = intake.parse("ada", first, |_| Ok(1), |_| Ok(())).await.unwrap();
        let mut second = receive("ada", MAX_BYTES).boxed();
        assert!((&mut second).now_or_never().is_none());
        assert!(receive("bob", MAX_BYTES).now_or_never().is_some());
        drop(room);
        assert!(second.now_or_never().is_some());
    }
}
