//! Opaque names for workspaces, users and bundles.

use std::fmt;

const MAX_BYTES: usize = 64;

/// Safe to use as one file name: it has no dot, slash or control character.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(String);

#[derive(Debug, thiserror::Error)]
#[error("an id is 1 to {MAX_BYTES} letters, digits, \"-\" or \"_\"")]
pub struct InvalidId;

impl Id {
    pub fn parse(text: &str) -> Result<Self, InvalidId> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        if (1..=MAX_BYTES).contains(&text.len()) && text.bytes().all(allowed) {
            Ok(Self(text.to_owned()))
        } else {
            Err(InvalidId)
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_one_plain_name() {
        assert_eq!(Id::parse("chat-1_A").unwrap().as_str(), "chat-1_A");
        for bad in ["", ".", "..", "a/b", "a b", "a\0", "é", &"x".repeat(65)] {
            assert!(Id::parse(bad).is_err(), "{bad:?}");
        }
    }
}
