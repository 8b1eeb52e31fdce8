//! A lasting code, and the values in it, for each message that people can meet.
//!
//! A message is written as an English sentence where its error arises, in either daemon, and some
//! are stored that way. The files here list those sentences, as a gettext catalogue does, with
//! `{name}` for a value and `{@name}` for a value that is itself a message. The web app translates
//! from the same files, and its tests fail on a sentence that is missing from them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// Every file here but `parts.json`, whose names and clauses only occur inside messages.
const FILES: &[&str] = include!(concat!(env!("OUT_DIR"), "/codes.rs"));

/// The most particular first: those that begin with words, then those with the most.
static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let entries = FILES
        .iter()
        .filter_map(|file| serde_json::from_str::<BTreeMap<String, Entry>>(file).ok())
        .flatten();
    let mut patterns: Vec<_> =
        entries.map(|(code, entry)| Pattern::new(code, &entry.says)).collect();
    patterns.sort_by_key(|Pattern { lead, values, .. }| {
        let length = lead.len() + values.iter().map(|(_, after)| after.len()).sum::<usize>();
        (lead.is_empty(), std::cmp::Reverse(length))
    });
    patterns
});

pub type Params = BTreeMap<&'static str, String>;

#[derive(Deserialize)]
struct Entry {
    says: String,
}

struct Pattern {
    code: String,
    lead: String,
    /// Each value's name, with the words that follow it.
    values: Vec<(String, String)>,
}

/// Whatever follows the sentence, such as a provider's own words, is the value `more`.
pub fn identify(message: &str) -> Option<(&'static str, Params)> {
    PATTERNS.iter().find_map(|pattern| Some((pattern.code.as_str(), pattern.read(message)?)))
}

impl Pattern {
    fn new(code: String, says: &str) -> Self {
        let mut pattern = Self { code, lead: String::new(), values: Vec::new() };
        for (index, piece) in says.split('{').enumerate() {
            let is_name =
                |name: &str| name.chars().all(|it| it.is_ascii_lowercase() || "@_".contains(it));
            match piece.split_once('}').filter(|(name, _)| index > 0 && is_name(name)) {
                Some((name, after)) => {
                    pattern.values.push((name.replace('@', ""), after.to_owned()))
                }
                None => {
                    let words =
                        pattern.values.last_mut().map_or(&mut pattern.lead, |(_, after)| after);
                    words.extend([if index > 0 { "{" } else { "" }, piece]);
                }
            }
        }
        pattern
    }

    fn read(&'static self, message: &str) -> Option<Params> {
        let (mut rest, mut params) = (message.strip_prefix(&self.lead)?, Params::new());
        for (index, (name, after)) in self.values.iter().enumerate() {
            let (value, left) = if index + 1 < self.values.len() {
                rest.split_once(after)?
            } else {
                let whole = rest.strip_suffix(after).map(str::len);
                let end = whole.or_else(|| rest.find(&format!("{after} ")))?;
                (&rest[..end], &rest[end + after.len()..])
            };
            if value.is_empty() {
                return None;
            }
            params.insert(name, value.to_owned());
            rest = left;
        }
        if !rest.is_empty() {
            params.insert("more", rest.strip_prefix(char::is_whitespace)?.to_owned());
        }
        Some(params)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_sentence_is_known_by_its_own_code_and_values() {
        for file in FILES {
            assert!(serde_json::from_str::<BTreeMap<String, Entry>>(file).is_ok(), "{file:.80}");
        }
        for Pattern { code, lead, values } in PATTERNS.iter() {
            let value = |name: &str| format!("<{name}.txt>");
            let message =
                values.iter().fold(lead.clone(), |text, (name, after)| text + &value(name) + after);
            let params = values.iter().map(|(name, _)| (name.as_str(), value(name))).collect();
            assert_eq!(identify(&message), Some((code.as_str(), params)));
        }
    }

    #[test]
    fn what_follows_a_sentence_is_kept_and_an_unknown_one_has_no_code() {
        let (code, params) =
            identify("The username a.b is taken. Choose another. (HTTP 409)").unwrap();
        assert_eq!(
            (code, &*params["username"], &*params["more"]),
            ("username_taken", "a.b", "(HTTP 409)")
        );
        assert_eq!(identify("The moon is full."), None);
    }
}
