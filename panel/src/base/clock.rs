//! Times are stored and sent as milliseconds since 1970.

pub const MINUTE_MS: i64 = 60 * 1000;
pub const DAY_MS: i64 = 24 * 60 * MINUTE_MS;

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
