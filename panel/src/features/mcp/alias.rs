//! The name under which a model sees a server's tool.

use crate::base::digest::sha256;

pub const SEPARATOR: &str = "__";
/// The lowest limit among providers.
const MAX_BYTES: usize = 64;
const MAX_SERVER_BYTES: usize = 20;

/// `<server>__<tool>` where every provider takes that. Otherwise what fits of it and a hash, so
/// the alias depends on these two names alone.
pub fn alias(server: &str, tool: &str) -> String {
    let plain = format!("{server}{SEPARATOR}{tool}");
    let splits_back = plain.find(SEPARATOR) == Some(server.len());
    if splits_back && plain.len() <= MAX_BYTES && portable(&plain) == plain {
        return plain;
    }
    let hash = hex::encode(&sha256(format!("{server}\0{tool}"))[..4]);
    let mut start = portable(server);
    start.truncate(MAX_SERVER_BYTES);
    start = portable(&format!("{start}{SEPARATOR}{tool}"));
    start.truncate(MAX_BYTES - hash.len() - 1);
    format!("{start}_{hash}")
}

fn portable(name: &str) -> String {
    let lead = name.starts_with(|c: char| c.is_ascii_digit() || c == '-').then_some('_');
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    lead.into_iter().chain(name.chars().map(plain)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_names_are_kept() {
        assert_eq!(alias("brave-search", "web_search"), "brave-search__web_search");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn aliases_are_portable_and_tell_tools_apart(
            whole in "[a1_. 你-]{2,90}", first in 1..90usize, second in 1..90usize,
        ) {
            let names: Vec<char> = whole.chars().collect();
            let split = |at: usize| {
                let (server, tool) = names.split_at(at.min(names.len() - 1));
                (String::from_iter(server), String::from_iter(tool))
            };
            let (one, other) = (split(first), split(second));
            let name = alias(&one.0, &one.1);
            prop_assert!(name.len() <= 64 && name.contains(SEPARATOR));
            prop_assert!(name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'));
            prop_assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
            prop_assert_eq!(name == alias(&other.0, &other.1), one == other);
        }
    }
}
