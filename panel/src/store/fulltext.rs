//! Prepares text and queries for SQLite's full-text index.
//!
//! Chinese, Japanese and Thai put no spaces between words, and people also search for `C++` or `"`.
//! So each such character is indexed as a word of its own, and each typed word becomes a phrase.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::base::fields::check_length;
use crate::base::folding::{fold_into, folded};

const MAX_QUERY_CHARS: usize = 200;
const MIN_PREFIX_CHARS: usize = 3;
/// At either end of a word, these belong to the sentence.
const PUNCTUATION: [char; 17] =
    ['?', '!', '.', ',', ';', ':', '\'', '(', ')', '¿', '¡', '。', '、', '؟', '،', '।', '・'];

/// Text around a match, split so that clients can mark it without parsing anything.
#[derive(Debug, Serialize, ToSchema)]
pub struct Snippet {
    pub before: String,
    pub matched: String,
    pub after: String,
}

pub struct Query {
    /// Folded. Words in quotes are one of these together.
    words: Vec<String>,
    ends_in_quotes: bool,
}

/// The form in which text is indexed.
pub fn separated(text: &str) -> String {
    let mut separated = String::with_capacity(text.len() + text.len() / 4);
    for character in folded(text).chars() {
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
        '\u{0e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => true, // Thai to Myanmar; Khmer
        '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' => true, // CJK
        '\u{20000}'..='\u{3ffff}' => true,                         // rare Han
        _ => !(character.is_alphanumeric() || character.is_whitespace() || character.is_control()),
    }
}

impl Query {
    /// `None` if there is nothing to search for.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        check_length("search", text, MAX_QUERY_CHARS)?;
        let text = folded(text).replace(char::is_control, " ");
        let pieces: Vec<_> = text.split('"').collect();
        // A quote without its pair, or with nothing else, is a sign to search for.
        let has_phrases = pieces.len() % 2 == 1 && pieces.iter().any(|it| !it.trim().is_empty());
        let pieces = if has_phrases { pieces } else { vec![&*text] };
        let mut terms = Vec::new();
        for (index, piece) in pieces.into_iter().enumerate() {
            match index % 2 {
                0 => terms.extend(piece.split_whitespace().map(|word| (word, false))),
                _ => terms.extend(Some((piece.trim(), true)).filter(|it| !it.0.is_empty())),
            }
        }
        let trimmed = terms.iter().map(|&(term, quoted)| (term.trim_matches(PUNCTUATION), quoted));
        let trimmed: Vec<_> = trimmed.filter(|(term, _)| !term.is_empty()).collect();
        let terms = if trimmed.is_empty() { terms } else { trimmed };
        let words = terms.iter().map(|(term, _)| (*term).to_owned()).collect();
        Ok(terms.last().map(|&(_, ends_in_quotes)| Self { words, ends_in_quotes }))
    }

    /// An FTS5 expression that needs every word. The last may be unfinished.
    pub fn expression(&self) -> String {
        self.terms().join(" AND ")
    }

    /// An FTS5 expression for each word.
    pub fn terms(&self) -> Vec<String> {
        let mut terms: Vec<_> = self.words.iter().map(|word| phrase(word)).collect();
        let ending = self.words.last().and_then(|word| word.rsplit(stands_alone).next());
        if !self.ends_in_quotes
            && ending.is_some_and(|ending| ending.chars().count() >= MIN_PREFIX_CHARS)
            && let Some(last) = terms.last_mut()
        {
            last.push('*');
        }
        terms
    }

    /// FTS5 phrases of which any may occur, for ranking by a question in plain language.
    /// In scripts without spaces, each pair of neighbouring characters stands in for a word.
    pub fn loose_phrases(&self) -> BTreeSet<String> {
        let text = separated(&self.words.join(" "));
        let tokens: Vec<_> = text.split_whitespace().collect();
        let is_syllable =
            |token: &str| token.chars().all(|c| stands_alone(c) && c.is_alphanumeric());
        let words = tokens.iter().filter(|token| !token.chars().all(stands_alone));
        let pairs = tokens.windows(2).filter(|pair| pair.iter().all(|token| is_syllable(token)));
        let phrases = (self.words.iter().map(|word| phrase(word)))
            .chain(words.map(|word| phrase(word)))
            .chain(pairs.map(|pair| phrase(&pair.concat())));
        phrases.collect()
    }

    /// Up to `reach` characters after the first word found, and a third as many before it.
    pub fn snippet(&self, text: &str, reach: usize) -> Snippet {
        let found = self.words.iter().find_map(|word| find_folded(text, word));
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

fn find_folded(text: &str, word: &str) -> Option<std::ops::Range<usize>> {
    let (mut wanted, mut seen) = (String::new(), String::new());
    word.chars().for_each(|character| fold_into(&mut wanted, character));
    text.chars().for_each(|character| fold_into(&mut seen, character));
    let start = seen.find(&wanted)?;
    // Where the character begins whose folded form goes past `offset`.
    let mut place = |offset| {
        seen.clear();
        let found = text.char_indices().find(|&(_, character)| {
            fold_into(&mut seen, character);
            seen.len() > offset
        });
        found.map_or(text.len(), |(index, _)| index)
    };
    Some(place(start)..place(start + wanted.len()))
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

    #[test]
    fn text_that_looks_the_same_matches_and_is_marked() {
        let alike = [
            ("ΟΔΌΣ", "οδος"),
            ("ёлка", "Елка"),
            ("مُحَمَّـد", "محمد"),
            ("שָׁלוֹם", "שלום"),
            ("ＡＢＣ１", "abc1"),
            ("\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}", "한글"),
            ("ﾃﾞｰﾀ", "データ"),
            ("don’t", "don't"),
            ("e‑mail", "e-mail"),
            ("Straße", "STRASSE"),
            ("İzmir", "izmir"),
            ("ﬁ\u{ad}nal", "final"),
            ("cafe\u{301}", "café"),
        ];
        for (written, typed) in alike.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            let (text, query) = (format!("Ä {written} z"), Query::parse(typed).unwrap().unwrap());
            assert!(finds(&text, &query), "{typed}");
            assert_eq!(query.snippet(&text, 9).matched, written);
        }
    }

    #[test]
    fn quotes_make_a_phrase_and_a_sentences_marks_do_not_count() {
        let text = "The Acme™ harbour fee is due. かぎ";
        let matches = |query| finds(text, &Query::parse(query).unwrap().unwrap());
        let found = [
            "\"harbour fee\"",
            "“Harbour fee”?",
            "fee due?",
            "¿fee ?",
            "'fee', acme is",
            "かぎ？",
            ".",
        ];
        for query in found {
            assert!(matches(query), "{query}");
        }
        for query in ["\"fee harbour\"", "\"harb\"", "fee\"", "?", "かき", "\"\""] {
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
            prop_assert!(!matched.is_empty() && words.last().unwrap().contains(&matched));
            prop_assert_eq!(before + &matched + &after, text);
        }
    }
}
