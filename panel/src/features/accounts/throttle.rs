//! Limits on guessing. They are stored, so a restart does not lift them.
//!
//! Failures count against where they come from, never against a name alone: otherwise anyone could
//! lock anyone out. A browser in which the person has logged in before has a count of its own, so
//! it gets in even from the guesser's address.

use std::net::{IpAddr, Ipv6Addr};

use rusqlite::{Connection, params};

use super::Visitor;
use crate::base::clock::{DAY_MS, MINUTE_MS, now_ms};
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::store::db::Queries;
use crate::store::secrets::Secret;

pub const BROWSER_LIFETIME_MS: i64 = 365 * DAY_MS;
const WINDOW_MS: i64 = 15 * MINUTE_MS;
const PER_NAME_AND_SOURCE: u32 = 10;
const PER_ADDRESS: u32 = 100;
const CODES_PER_USER: u32 = 5;
const MAX_BROWSERS: u32 = 50;

/// Counted before the guess is checked, so that guesses in parallel gain nothing.
#[derive(Clone)]
pub struct Attempt(Vec<Counter>);

#[derive(Clone)]
struct Counter {
    /// A hash, since people type passwords into the name field.
    name: Vec<u8>,
    source: String,
    limit: u32,
}

impl Attempt {
    pub(super) fn at_password(db: &Connection, visitor: &Visitor, username: &str) -> Result<Self> {
        let by_name =
            |source| Counter { name: sha256(username), source, limit: PER_NAME_AND_SOURCE };
        let counters = match known_browser(db, visitor, username)? {
            Some(browser) => vec![by_name(format!("browser {browser}"))],
            None => vec![by_name(network(visitor.address)), by_address("login", visitor)],
        };
        Self::count(db, counters)
    }

    /// By name alone, since only someone who has the password gets this far.
    pub(super) fn at_code(db: &Connection, username: &str) -> Result<Self> {
        let (name, source) = (sha256(username), "code".into());
        Self::count(db, vec![Counter { name, source, limit: CODES_PER_USER }])
    }

    /// For anything else that a stranger can ask for and that costs work.
    pub fn at(db: &Connection, visitor: &Visitor, purpose: &str) -> Result<Self> {
        Self::count(db, vec![by_address(purpose, visitor)])
    }

    /// It was no failure. Earlier ones still count, or a guesser could hide behind real logins.
    pub fn refund(&self, db: &Connection) -> Result<()> {
        let sql =
            "UPDATE throttle SET count = count - 1 WHERE name = ? AND source = ? AND count > 0";
        self.0.iter().try_for_each(|it| db.run(sql, params![it.name, it.source]).map(drop))
    }

    /// The refusal must roll the transaction back, so that a refused attempt counts for nothing.
    fn count(db: &Connection, counters: Vec<Counter>) -> Result<Self> {
        let now = now_ms();
        db.run("DELETE FROM throttle WHERE ends_at <= ?", [now])?;
        for Counter { name, source, limit } in &counters {
            let counted: Option<(u32, i64)> = db.first(
                "INSERT INTO throttle (name, source, count, ends_at) VALUES (?, ?, 1, ?)
                 ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count, ends_at",
                params![name, source, now + WINDOW_MS],
                |row| row.try_into(),
            )?;
            if let Some((_, ends_at)) = counted.filter(|(count, _)| count > limit) {
                let minutes = (ends_at - now - 1) / MINUTE_MS + 1;
                return Err(Error::TooMany(format!(
                    "There have been too many attempts. Try again in {minutes} min."
                )));
            }
        }
        Ok(Self(counters))
    }
}

/// Returns the mark to leave in the browser, in place of the one that it had.
pub fn remember_browser(db: &Connection, user_id: &str, visitor: &Visitor) -> Result<Secret> {
    let (mark, old) = (Secret::random(), visitor.browser.as_ref().map(Secret::digest));
    db.run("DELETE FROM known_browsers WHERE token_hash = ?", [old])?;
    db.run(
        "INSERT INTO known_browsers (token_hash, user_id) VALUES (?, ?)",
        params![mark.digest(), user_id],
    )?;
    db.run(
        "DELETE FROM known_browsers WHERE rowid IN (
             SELECT rowid FROM known_browsers WHERE user_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        params![user_id, MAX_BROWSERS],
    )?;
    Ok(mark)
}

pub(super) fn forget_browsers(db: &Connection, user_id: &str) -> Result<()> {
    db.run("DELETE FROM known_browsers WHERE user_id = ?", [user_id]).map(drop)
}

pub(super) fn pardon(db: &Connection, username: &str) -> Result<()> {
    db.run("DELETE FROM throttle WHERE name = ?", [sha256(username)]).map(drop)
}

fn known_browser(db: &Connection, visitor: &Visitor, username: &str) -> Result<Option<String>> {
    db.value(
        "SELECT hex(token_hash) FROM known_browsers JOIN users ON id = user_id
         WHERE token_hash = ? AND username = ?",
        params![visitor.browser.as_ref().map(Secret::digest), username],
    )
}

fn by_address(purpose: &str, visitor: &Visitor) -> Counter {
    let source = format!("{purpose} {}", network(visitor.address));
    Counter { name: Vec::new(), source, limit: PER_ADDRESS }
}

/// Whoever has one IPv6 address has its whole /64.
fn network(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv6_network_counts_as_one_source() {
        let of = |address: &str| network(address.parse().unwrap());
        assert_eq!(of("2001:db8:0:1::5"), of("2001:db8:0:1:ffff::6"));
        assert_ne!(of("2001:db8:0:1::5"), of("2001:db8:0:2::5"));
        assert_eq!(of("::ffff:192.0.2.1"), of("192.0.2.1"));
        assert_ne!(of("::ffff:192.0.2.1"), of("::ffff:192.0.2.2"));
    }
}
