//! The log is outside every quota, so this bounds what one user's input adds to it.

use std::collections::HashMap;

use crate::base::config::MIB;
use crate::base::error::{Error, Result};

const MAX_LOGGED_MIB_A_DAY: u64 = 32;
/// About what the log takes for a record, and for a character that JSON escapes.
const RECORD_BYTES: usize = 512;
const ESCAPED_BYTES: usize = 6;

/// How much each user's input has added to the log on one day.
#[derive(Default)]
pub struct Ration {
    day: i64,
    bytes: HashMap<String, u64>,
}

impl Ration {
    pub fn add(&mut self, user: &str, text: &str, begins_record: bool) -> Result<()> {
        let day = jiff::Timestamp::now().as_second() / (24 * 60 * 60);
        if day != self.day {
            *self = Self { day, ..Self::default() };
        }
        let escaped = text.bytes().filter(u8::is_ascii_control).count();
        let record = if begins_record { RECORD_BYTES } else { 0 };
        let more = (record + text.len() + escaped * (ESCAPED_BYTES - 1)) as u64;
        let logged = self.bytes.entry(user.into()).or_default();
        if *logged + more > MAX_LOGGED_MIB_A_DAY * MIB {
            return Err(Error::Exhausted(format!(
                "Input to your terminals and processes can add {MAX_LOGGED_MIB_A_DAY} MiB a day to \
                 the audit log. Upload large data as a file instead."
            )));
        }
        *logged += more;
        Ok(())
    }
}
