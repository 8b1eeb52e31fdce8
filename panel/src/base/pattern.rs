//! Regular expressions that are written in the source.

use regex::Regex;

#[expect(clippy::expect_used, reason = "each pattern is fixed, and its module's tests compile it")]
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a malformed pattern")
}
