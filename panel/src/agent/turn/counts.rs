//! How many turns have ended in each way, since the panel started.

use crate::base::counter::Counter;
use crate::features::chats::Status;

const ENDINGS: [(Status, &str); 6] = [
    (Status::Completed, "completed"),
    (Status::Stopped, "stopped"),
    (Status::Failed, "failed"),
    (Status::Interrupted, "interrupted"),
    (Status::Length, "length"),
    (Status::RoundLimit, "round_limit"),
];

static ENDED: [Counter; ENDINGS.len()] = [const { Counter::new() }; _];

pub(super) fn count(status: Status) {
    if let Some(ending) = ENDINGS.iter().position(|(ending, _)| *ending == status) {
        ENDED[ending].add(1);
    }
}

pub fn by_ending() -> impl Iterator<Item = (&'static str, u64)> {
    ENDINGS.iter().zip(&ENDED).map(|((_, name), count)| (*name, count.get()))
}
