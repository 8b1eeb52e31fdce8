//! Prepares text and queries for SQLite's full-text index.
//!
//! Chinese, Japanese and Thai put no spaces between words, and people also search for `C++` or `"`.
//! So each such character is indexed as a word of its own, and each typed word becomes a phrase.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::base::fields::check_length;

const MAX_QUERY_CHARS: usize = 200;
const MIN_PREFIX_CHARS: usize = 3;

/// Text around a match, split so that clients can mark it without parsing anything.
#[derive(Debug, Serialize, ToSchema)]
pub struct Snippet {
    pub before: String,
    pub matched: String,
    pub after: String,
}

pub struct Query {
    words: Vec<String>,
}

/// The form in which text is indexed.
pub fn separated(text: &str) -> String {
    let mut separated = String::with_capacity(text.len() + text.len() / 4);
    for character in text.chars() {
        if stands_alone(character) {
            separated.extend([' ', character, ' ']);
        } else {
            separated.push(if character.is_control() { ' ' } else { character });
        }
    }
    separated
}

fn stands_alone(character: char) -> bool {
    match character {
        '\u{0300}'..='\u{036f}' => false, // accents typed as marks of their own
        '\u{0e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => true, // Thai to Myanmar; Khmer
        '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' => true, // CJK
        '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}' => true, // narrow kana; rare Han
        _ => !(character.is_alphanumeric() || character.is_whitespace() || character.is_control()),
    }
}

impl Query {
    /// `None` if there is nothing to search for.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        check_length("search", text, MAX_QUERY_CHARS)?;
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
        Ok((!words.is_empty()).then_some(Self { words }))
    }

    /// An FTS5 expression that needs every word. The last may be unfinished.
    pub fn expression(&self) -> String {
        let mut expression =
            self.words.iter().map(|word| phrase(word)).collect::<Vec<_>>().join(" AND ");
        let ending = self.words.last().and_then(|word| word.rsplit(stands_alone).next());
        if ending.is_some_and(|ending| ending.chars().count() >= MIN_PREFIX_CHARS) {
            expression.push('*');
        }
        expression
    }

    /// An FTS5 expression that needs any word, for ranking by a question in plain language.
    /// In scripts without spaces, each pair of neighbouring characters stands in for a word.
    pub fn loose_expression(&self) -> String {
        let text = separated(&self.words.join(" "));
        let tokens: Vec<_> = text.split_whitespace().collect();
        let is_syllable =
            |token: &str| token.chars().all(|c| stands_alone(c) && c.is_alphanumeric());
        let words = tokens.iter().filter(|token| !token.chars().all(stands_alone));
        let pairs = tokens.windows(2).filter(|pair| pair.iter().all(|token| is_syllable(token)));
        let phrases = (self.words.iter().map(|word| phrase(word)))
            .chain(words.map(|word| phrase(word)))
            .chain(pairs.map(|pair| phrase(&pair.concat())));
        Vec::from_iter(phrases.collect::<BTreeSet<_>>()).join(" OR ")
    }

    /// Up to `reach` characters after the first word found, and a third as many before it.
    pub fn snippet(&self, text: &str, reach: usize) -> Snippet {
        let found = self.words.iter().find_map(|word| find_ignoring_case(text, word));
        let found = found.unwrap_or_default();
        let (before, after) = (&text[..found.start], &text[found.end..]);
        let start = before.char_indices().rev().nth(reach / 3).map(|(index, _)| index);
        let end = after.char_indices().nth(reach).map(|(index, _)| index);
        Snippet {
            before: start.map_or(before.to_owned(), |start| format!("…{}", &before[start..])),
            matched: text[found].to_owned(),
            after: end.map_or(after.to_owned(), |end| format!("{}…", &after[..end])),
        }
    }
}

fn phrase(word: &str) -> String {
    format!("\"{}\"", separated(word).replace('"', "\"\""))
}

fn find_ignoring_case(text: &str, word: &str) -> Option<std::ops::Range<usize>> {
    let same = |a: char, b: char| a == b || a.to_lowercase().eq(b.to_lowercase());
    text.char_indices().find_map(|(start, _)| {
        let mut rest = text[start..].chars();
        let found = word.chars().all(|wanted| rest.next().is_some_and(|next| same(next, wanted)));
        found.then(|| start..text.len() - rest.as_str().len())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rusqlite::Connection;

    use super::*;

    fn finds(text: &str, query: &Query) -> bool {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(include_str!("db/format/1.sql")).unwrap();
        db.execute("INSERT INTO search (rowid, words) VALUES (1, ?)", [separated(text)]).unwrap();
        let mut search = db.prepare("SELECT 1 FROM search WHERE search MATCH ?").unwrap();
        search.exists([query.expression()]).unwrap()
    }

    #[test]
    fn words_match_whatever_their_case_accents_or_script() {
        let text = "Über das Café: 我们的数据库 uses C++, not \"C\".";
        let matches = |query| finds(text, &Query::parse(query).unwrap().unwrap());
        for query in ["über", "cafe", "数据", "c++", "\"", "use", "das uses", "NOT"] {
            assert!(matches(query), "{query}");
        }
        for query in ["据数", "c#", "das missing", "ses", "owner:x", "* OR *"] {
            assert!(!matches(query), "{query}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn any_word_of_a_text_finds_it(words in prop::collection::vec("[a-cÉ中文\"*+:()^🦀-]{1,5}", 1..5)) {
            let text = words.join(" ");
            let query = Query::parse(words.last().unwrap()).unwrap().unwrap();
            prop_assert!(finds(&text, &query));
            let Snippet { before, matched, after } = query.snippet(&text, 300);
            prop_assert_eq!(&matched, words.last().unwrap());
            prop_assert_eq!(before + &matched + &after, text);
        }
    }
}
