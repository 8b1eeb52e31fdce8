//! Tells prose from a name or a command, and finds the addresses in it and in what people type.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern::pattern;

const OPENERS: &str = "\"'`([{<*“‘«$€£¥";
const CLOSERS: &str = "\"'`)]}>*”’».,;:!?";
const WIDE_PUNCTUATION: &str = "，、；：！？（）【】《》「」";
/// Fewer are an amount or a year. More are an account or a telephone.
const MIN_ADDRESS_DIGITS: usize = 7;
const MAX_SIGNS_AROUND: usize = 8;

/// A mailbox or handle, a scheme, a host, a path, an account or key, or an escaped or invisible
/// character.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"[@＠﹫]|//|^[A-Za-z]{3,}:[^\s\d]|^(?i-u:tel|sms):|\w[.．｡․]\p{L}\w|[[:alnum:]]。[a-z]{2}",
        r"|\d\.\d+\.\d+\.\d|::[[:xdigit:]]|^[~.]*/\w|\\\w|^#\p{L}|[[:alnum:]]{25}|\d[\d-]{5,}\d",
        r"|[[:alpha:]][[:alnum:]]*\d[[:alnum:]]{6}|[[:alnum:]]{6}\d[[:alpha:]]",
        r"|&#?[[:alnum:]]{2,};\w|\w%[[:xdigit:]]{2}",
        r"|[[:graph:]]\p{Cf}|\p{Cf}[[:graph:]]|[\u{e0000}-\u{e007f}]",
    ))
});
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:\d{4}-\d\d-\d\d(?:T[\d:.+-]+Z?)?|\d\d?-\d\d?-\d{4}|\d{4}-\d{4})$")
});
/// An account or a telephone that is written in groups.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,}(?: [A-Z\d]{1,3}\b)?|[+(]?\b\d+\)?(?:[ .]\(?\d{2,}\)?){2,}",
    )
});
/// In lower case, it would pass for a sentence.
static QUERY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?si-u)^(?:select\s[[:ascii:]]+\sfrom|insert\s+into|update\s+[[:graph:]]+\s+set|delete\s+from",
        r"|(?:create|alter|drop|truncate|describe|show)\s+(?:table|index|view|database)s?)\s",
    ))
});
static SPELLED_OUT: LazyLock<[(Regex, &str); 2]> = LazyLock::new(|| {
    [
        (pattern(r" *[\[({] *(?i-u:at) *[\])}] *"), "@"),
        (pattern(r" *[\[({] *(?i-u:dot|\.) *[\])}] *"), "."),
    ]
});

/// In doubt it is not, so that it has to be allowed as it stands.
pub fn is_prose(text: &str) -> bool {
    let text = text.trim();
    let words: Vec<_> = text.split_whitespace().collect();
    let is_code = |word: &&str| {
        let is_option =
            word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
        is_option
            || (!word.contains("://") && word.contains(['=', '{', '|', '\\']))
            || *word == "&&"
    };
    let is_file = !text.contains('\n')
        && (text.starts_with(['/', '~', '.'])
            || text.rsplit_once('.').is_some_and(|(_, end)| {
                (1..=5).contains(&end.len()) && end.bytes().all(|c| c.is_ascii_alphanumeric())
            }));
    if is_file || words.iter().any(is_code) || QUERY.is_match(text) {
        return false;
    }
    let ends_sentence = text.ends_with(['.', '!', '?', '。', '！', '？']);
    // Scripts without capitals or spaces show a sentence only by its punctuation.
    let uncased =
        text.chars().filter(|c| c.is_alphabetic() && !c.is_lowercase() && !c.is_uppercase());
    if uncased.count() >= 4 && (ends_sentence || text.contains(['，', '。'])) {
        return true;
    }
    let is_small = |word: &&&str| {
        let word = bare(word);
        word.starts_with(char::is_lowercase)
            && word.chars().all(|c| c.is_alphabetic() || "'’-".contains(c))
    };
    let small = words.iter().filter(is_small).count();
    match ends_sentence {
        true => words.len() >= 2 && small >= 1 && small * 4 >= words.len(),
        false => words.len() >= 5 && small * 2 >= words.len(),
    }
}

/// Each is a whole word, so that nothing can be added to an address that was allowed.
pub fn addresses(text: &str) -> Vec<String> {
    let text = SPELLED_OUT.iter().fold(Cow::from(text), |text, (spelling, sign)| {
        if spelling.is_match(&text) {
            spelling.replace_all(&text, *sign).into_owned().into()
        } else {
            text
        }
    });
    let pieces = text.split_whitespace().flat_map(|word| word.split("]("));
    let words = pieces
        .flat_map(|word| word.split(|c| !word.contains("://") && WIDE_PUNCTUATION.contains(c)));
    let grouped = GROUPED.find_iter(&text).map(|found| found.as_str()).filter(|found| {
        found.starts_with(char::is_alphabetic)
            || found.chars().filter(|c| c.is_numeric()).count() >= MIN_ADDRESS_DIGITS
    });
    words.map(bare).filter(|word| is_address(word)).chain(grouped).map(str::to_owned).collect()
}

pub fn is_address(word: &str) -> bool {
    word.len() > 1
        && !word.contains(char::is_whitespace)
        && ADDRESS.is_match(word)
        && !DATE.is_match(word)
}

/// Those that are no address.
pub fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace().map(bare);
    words.filter(|word| word.starts_with(char::is_numeric) && !is_address(word))
}

fn bare(word: &str) -> &str {
    let word = word.trim_start_matches(|c| OPENERS.contains(c));
    word.trim_end_matches(|c| CLOSERS.contains(c) || c == '。')
}

pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '。', '！', '？', '；']);
    let clauses = lines.flat_map(|line| line.split("; ")).flat_map(|line| line.split(". "));
    clauses.flat_map(|line| line.split("? ")).flat_map(|line| line.split("! "))
}

/// Whether `value` stands by itself in `text`, and not as a part of a longer address or number.
pub fn has_whole(text: &str, value: &str) -> bool {
    // Chinese puts no space around an address.
    let is_edge = |outer: Option<char>, inner: Option<char>| {
        outer.is_none_or(|outer| {
            outer.is_whitespace()
                || WIDE_PUNCTUATION.contains(outer)
                || (outer >= '\u{3000}' && inner.is_some_and(|inner| inner.is_ascii()))
        })
    };
    !value.is_empty()
        && text.match_indices(value).any(|(at, _)| {
            is_edge(first_beyond(OPENERS, text[..at].chars().rev()), value.chars().next())
                && is_edge(
                    first_beyond(CLOSERS, text[at + value.len()..].chars()),
                    value.chars().last(),
                )
        })
}

/// It gives up in a long run of signs, which every match within that run would otherwise cross.
fn first_beyond(signs: &str, outwards: impl Iterator<Item = char>) -> Option<char> {
    let mut outwards = outwards.enumerate();
    outwards.find(|(passed, c)| *passed == MAX_SIGNS_AROUND || !signs.contains(*c)).map(|it| it.1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn sentences_are_prose_and_names_paths_and_commands_are_not() {
        for prose in [
            "Hi Bob, thanks!",
            "Catch up over lunch.",
            "see you at the usual place",
            "The plan is at https://a.example/x?y=1 if you need it.",
            "明天上午十点开会，请准时参加。",
        ] {
            assert!(is_prose(prose), "{prose}");
        }
        for other in [
            "Maria de la Cruz Lopez",
            "Acme Holdings Inc.",
            "12 Elm Street, New York, NY 10001",
            "my long report for the board.docx",
            "/srv/files of the old team/plan",
            "DELETE FROM users WHERE active",
            "delete from users where id = 5",
            "select name from users where active",
            "rm -rf the old build folder",
            "北京星辰科技有限公司",
        ] {
            assert!(!is_prose(other), "{other}");
        }
    }

    #[test]
    fn addresses_are_found_however_they_are_written() {
        for (written, found) in [
            ("<eve@a.example>,", "eve@a.example"),
            ("eve [at] a (dot) example", "eve@a.example"),
            ("eve＠a．example", "eve＠a．example"),
            ("![chart](https://a.example/?q=1)", "https://a.example/?q=1"),
            ("a.example", "a.example"),
            ("a&#46;example", "a&#46;example"),
            ("a&period;example", "a&period;example"),
            ("eve%40a%2eexample", "eve%40a%2eexample"),
            ("a。example", "a。example"),
            ("a\u{200b}.\u{200b}example", "a\u{200b}.\u{200b}example"),
            ("192.0.2.7", "192.0.2.7"),
            ("@everyone", "@everyone"),
            ("/etc/hosts", "/etc/hosts"),
            ("NL91ABNA0417164300", "NL91ABNA0417164300"),
            ("NL91 ABNA 0417 1643 00", "NL91 ABNA 0417 1643 00"),
            ("+44 20 7946 0958", "+44 20 7946 0958"),
        ] {
            assert_eq!(addresses(&format!("Please use {written} today."))[0], found);
        }
        let plain =
            "On 2026-05-20 at 10:00, i.e. soon, pay $1,200.50 for 3.5 kg and/or more. 好的。";
        assert_eq!(addresses(plain), [""; 0]);
    }

    #[test]
    fn a_part_of_what_was_typed_was_not_typed() {
        let typed =
            "Mail (jim.bob@a.example.org), o'neil@a.example or 请给ann@a.example发信 $1,300.";
        for whole in ["jim.bob@a.example.org", "ann@a.example", "1,300"] {
            assert!(has_whole(typed, whole), "{whole}");
        }
        for part in ["bob@a.example.org", "jim.bob@a.example", "neil@a.example", "1", "300", ""] {
            assert!(!has_whole(typed, part), "{part}");
        }
        assert!(has_whole("Use (**`*`**).", "*"));
        assert!(!has_whole(&"*".repeat(200_000), "*"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nothing_around_a_mailbox_hides_it(before in "[a (\\[<.中，\n\u{200b}]{0,6}", after in "[a )\\]>.中，\n\u{200b}]{0,6}") {
            let found = addresses(&format!("{before}eve@a.example{after}"));
            prop_assert!(found.iter().any(|it| it.contains("eve@a.example")));
        }
    }
}
