//! Forms of text in which what looks the same is the same, by Unicode's own tables.

use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::CodePointSetData;
use icu_properties::props::{Dash, DefaultIgnorableCodePoint};

/// Arabic's stroke that only stretches a word.
const TATWEEL: char = '\u{0640}';

/// The one of `names` that is `wanted`, or else the only one that looks like it. Case and accents
/// count, since they can be seen.
pub fn named<'a>(wanted: &str, names: &'a [String]) -> Option<&'a String> {
    names.iter().find(|name| *name == wanted).or_else(|| {
        let look = |name: &str| composed(&name.chars().flat_map(plain).collect::<String>());
        let wanted = look(wanted);
        let mut alike = names.iter().filter(|name| look(name) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// What searches compare: also without case, accents and vowel points.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for character in text.chars() {
        let start = folded.len();
        fold_into(&mut folded, character);
        // A sign that is spelled out, as ™ is, does not join the word before it.
        if !character.is_alphanumeric() && folded[start..].contains(char::is_alphanumeric) {
            folded.insert(start, ' ');
            folded.push(' ');
        }
    }
    composed(&folded)
}

/// One character's part of `folded`, with syllables still taken apart.
pub fn fold_into(folded: &mut String, character: char) {
    if character.is_ascii() {
        return folded.push(character.to_ascii_lowercase());
    }
    // Common Han characters have no other form, and the tables are slow.
    if matches!(character, '\u{4e00}'..='\u{9fff}') {
        return folded.push(character);
    }
    let bare = plain(character).filter(|&part| !is_accent(part) && part != TATWEEL);
    // By way of capitals, so that ß is ss and ς is σ.
    let capitals = bare.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    folded.extend(capitals.flat_map(char::to_lowercase));
}

/// Its compatibility decomposition, with one kind of each quote and dash, and nothing invisible.
fn plain(character: char) -> impl Iterator<Item = char> {
    let parts =
        DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(std::iter::once(character));
    parts.filter_map(|part| match part {
        '‘' | '’' | '‚' | '‛' | 'ʼ' | '′' => Some('\''),
        '“' | '”' | '„' | '‟' | '«' | '»' | '「' | '」' => Some('"'),
        _ if CodePointSetData::new::<Dash>().contains(part) => Some('-'),
        _ if CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(part) => None,
        _ => Some(part),
    })
}

fn composed(text: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(text).into_owned()
}

/// Marks above and below, and the points of Hebrew, Arabic and Syriac. Those of kana, Thai and the
/// scripts of India make another word, and are never left out in writing.
fn is_accent(character: char) -> bool {
    matches!(CanonicalCombiningClassMapBorrowed::new().get_u8(character), 10..=36 | 200..)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stands_for_the_only_one_that_looks_like_it() {
        let names = ["9.41\u{202f}AM.png", "re\u{301}sume\u{301}", "Ada’s – 1", "a b", "a\u{a0}b"];
        let names = names.map(String::from);
        let place =
            |wanted| named(wanted, &names).and_then(|it| names.iter().position(|n| n == it));
        let found = ["9.41 AM.png", "résumé", "Ada's - 1", "a b", "a\u{a0}b"].map(place);
        assert_eq!(found, [0, 1, 2, 3, 4].map(Some));
        assert_eq!(["a\u{2009}b", "resume", "9.41 am.png"].map(place), [None; 3]);
    }
}
