//! What a call is aimed at: each argument that is not prose, and each address inside prose.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::prose;
use crate::base::digest::sha256;
use crate::base::text;

const MAX_PLACE_CHARS: usize = 200;

/// One value in a call's arguments, however deep.
pub struct Argument {
    /// As in `to[]` or `items[0].id`. Two places never share a spelling.
    pub place: String,
    pub value: String,
    pub is_text: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub place: String,
    pub value: String,
    pub in_prose: bool,
}

/// Those of one call. A grant keeps them.
#[derive(Default, Serialize, Deserialize)]
pub struct Targets {
    pub all: Vec<Target>,
    /// The places that hold prose.
    pub prose: Vec<String>,
}

impl Targets {
    pub fn of(arguments: &Value) -> Self {
        let (mut found, arguments) = (Self::default(), flattened(arguments));
        let is_prose = |it: &Argument| it.is_text && prose::is_prose(&it.value);
        // Where words are all that a call has, they are what it is aimed at.
        let has_other_target = !arguments.iter().all(is_prose);
        for argument in arguments {
            let in_prose = has_other_target && is_prose(&argument);
            let Argument { place, value, .. } = argument;
            if in_prose {
                let target = |value| Target { place: place.clone(), value, in_prose: true };
                found.all.extend(prose::addresses(&value).into_iter().map(target));
                found.prose.push(place);
            } else {
                found.all.push(Target { place, value, in_prose: false });
            }
        }
        let mut seen = HashSet::new();
        found.all.retain(|target| seen.insert(target.clone()));
        found
    }
}

pub fn flattened(arguments: &Value) -> Vec<Argument> {
    let mut found = Vec::new();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        flatten(step(name).trim_start_matches('.').into(), value, &mut found);
    }
    found
}

fn flatten(place: String, value: &Value, found: &mut Vec<Argument>) {
    let place = shortened(place);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields
                .iter()
                .for_each(|(name, inner)| flatten(place.clone() + &step(name), inner, found));
        }
        Value::Array(items) if !items.is_empty() => {
            // Recipients are a set. In any other list, a value's position may be its meaning.
            let is_mailbox = |it: &str| it.contains('@') && prose::is_address(it);
            let is_set = items.iter().all(|item| item.as_str().is_some_and(is_mailbox));
            for (at, item) in items.iter().enumerate() {
                flatten(
                    if is_set { format!("{place}[]") } else { format!("{place}[{at}]") },
                    item,
                    found,
                );
            }
        }
        Value::String(text) => found.push(Argument { place, value: text.clone(), is_text: true }),
        // `10.0` is `10`.
        Value::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            found.push(Argument { place, value: float.to_string(), is_text: false });
        }
        other => found.push(Argument { place, value: other.to_string(), is_text: false }),
    }
}

/// Every value beneath a place repeats it, so a long one is cut, and told apart by its digest.
fn shortened(place: String) -> String {
    if text::head(&place, MAX_PLACE_CHARS) == place {
        return place;
    }
    let head = Value::from(text::head(&place, MAX_PLACE_CHARS / 4));
    format!("[{head}… {}]", hex::encode(sha256(&place)))
}

fn step(name: &str) -> String {
    match !name.is_empty() && !name.contains(['.', '[']) {
        true => format!(".{name}"),
        false => format!("[{}]", Value::from(name)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_value_has_a_place_of_its_own() {
        let arguments = json!({
            "to": ["a@a.example"], "a.b": 1, "a": { "b": 2.0, "c": [[], null] },
            "words": "Ask b@a.example about it.",
        });
        let Targets { all, prose } = Targets::of(&arguments);
        let shown: Vec<_> = all.iter().map(|it| format!("{} {}", it.place, it.value)).collect();
        let expected = [
            "to[] a@a.example",
            "[\"a.b\"] 1",
            "a.b 2",
            "a.c[0] []",
            "a.c[1] null",
            "words b@a.example",
        ];
        assert_eq!((shown, prose), (expected.map(String::from).into(), vec!["words".into()]));
    }

    #[test]
    fn places_stay_short_and_distinct_however_deep() {
        let deep = (0..100).fold(json!([1, 1]), |inner, _| json!({ "n".repeat(90): inner }));
        let [first, second] = &flattened(&deep)[..] else { panic!("two values") };
        assert!(first.place.len() <= MAX_PLACE_CHARS + 10 && first.place != second.place);
    }
}
