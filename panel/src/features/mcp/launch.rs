//! How a server is started or reached, and the passwords and keys inside that.
//!
//! `sealing` keeps all of it out of the open. The patterns here only choose what is masked for admins and in results.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::pattern::pattern;
use crate::store::secrets::Secret;

pub const MASK: &str = "[redacted]";
/// How the name of an option or field that takes a secret ends.
const SECRET_NAME: &str = "(?i-u:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth(?:orization)?\
    |bearer|credentials?|cookie|sig(?:nature)?)";

/// In each of these, the first group is the secret.
static PASSWORD_IN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:://|^|=)[[:word:].%+-]*:([^\s/]\S*)@"));
/// A field of JSON, or a password in the way of `mysql -pWORD`.
static QUOTED_OR_JOINED: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [format!(r#"{SECRET_NAME}" *: *"((?:[^"\\]|\\.)+)""#), r"^-p([^=]{6,})$".to_owned()]
        .map(|source| pattern(&source))
});
static NAMED: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        format!(r"^-[[:word:]-]*{SECRET_NAME}=(.+)"),
        format!(r" --?[[:word:]-]*{SECRET_NAME} +([^\s-]\S*)"),
        format!(r#"{SECRET_NAME}["']? *[=:] *["']?([^&;"']+)"#),
        // Outside an address, `&` separates nothing.
        format!(r#"^[^?]*?{SECRET_NAME} *= *([^;"']+)"#),
    ]
    .map(|source| pattern(&source))
});
static OPTION_FOR_SECRET: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("^-[[:word:]-]*{SECRET_NAME}$")));
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[[:word:]+~-]{12,}"));
static HOST: LazyLock<Regex> = LazyLock::new(|| pattern(r"://(?:[^/\s]*@)?([^/?#;\s]*)"));

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schema(as = McpLaunch)]
pub enum Launch {
    Stdio { command: String, args: Vec<String> },
    Remote { url: String },
}

/// What is never taken for a secret, however it looks.
#[derive(Default)]
pub struct Harmless {
    /// How many of the first words only say which package to install and run.
    pub words: usize,
    /// Its name, wherever that stands.
    pub package: String,
}

impl Launch {
    /// What an admin is shown.
    pub fn masked(&self, harmless: &Harmless) -> Self {
        let mut words = masked_words(&self.words(), harmless).into_iter();
        let first = words.next().unwrap_or_default();
        match self {
            Self::Stdio { .. } => Self::Stdio { command: first, args: words.collect() },
            Self::Remote { .. } => Self::Remote { url: first },
        }
    }

    pub fn has_mask(&self) -> bool {
        self.words().iter().any(|word| word.contains(MASK))
    }

    pub fn secrets(&self, harmless: &Harmless) -> Vec<Secret> {
        let words = self.words();
        let spans = words.iter().zip(secret_spans(&words, harmless));
        let found = spans.flat_map(|(word, spans)| spans.into_iter().map(|span| &word[span]));
        found.map(|secret| Secret::new(secret.to_owned())).collect()
    }

    pub fn words(&self) -> Vec<&str> {
        match self {
            Self::Stdio { command, args } => {
                [command].into_iter().chain(args).map(String::as_str).collect()
            }
            Self::Remote { url } => vec![url],
        }
    }
}

pub fn masked_words(words: &[&str], harmless: &Harmless) -> Vec<String> {
    let mask = |(word, spans): (&&str, Vec<Range<usize>>)| {
        let mut word = (*word).to_owned();
        spans.into_iter().rev().for_each(|span| word.replace_range(span, MASK));
        word
    };
    words.iter().zip(secret_spans(words, harmless)).map(mask).collect()
}

/// For each word, in order and without overlaps.
fn secret_spans(words: &[&str], harmless: &Harmless) -> Vec<Vec<Range<usize>>> {
    let before = [""].into_iter().chain(words.iter().copied());
    let spans = before.zip(words).enumerate().map(|(place, (before, word))| {
        if place < harmless.words {
            return Vec::new();
        }
        let mut spans = spans_in(before, word, &harmless.package);
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        spans
    });
    spans.collect()
}

fn spans_in(before: &str, word: &str, package: &str) -> Vec<Range<usize>> {
    // `-p` is a port or a package as often as a password, and `-a` is Redis's.
    let is_short_password = matches!(before, "-p" | "-P" | "-a")
        && (word.len() > 5 || !word.bytes().all(|c| c.is_ascii_digit() || c == b'.'))
        && !word.starts_with(['/', '.'])
        && (package.is_empty() || !word.contains(package));
    let is_value = !word.is_empty() && !word.starts_with("--");
    if is_value && (is_short_password || OPTION_FOR_SECRET.is_match(before)) {
        return std::iter::once(0..word.len()).collect();
    }
    let groups = |pattern: &Regex| -> Vec<_> {
        pattern.captures_iter(word).filter_map(|found| Some(found.get(1)?.range())).collect()
    };
    let mut spans = groups(&PASSWORD_IN_ADDRESS);
    spans.extend(QUOTED_OR_JOINED.iter().flat_map(groups));
    if matches!(before, "-u" | "--user") {
        spans.extend(word.find(':').map(|colon| colon + 1..word.len()));
    }
    // In a program's source, these would find its variables.
    if word.contains('\n') {
        return spans;
    }
    spans.extend(NAMED.iter().flat_map(groups));
    if !word.starts_with(['/', '.']) {
        let hosts = groups(&HOST);
        let keys = LONG_WORD.find_iter(word).filter(|found| {
            looks_random(found.as_str())
                && !package.contains(found.as_str())
                && !hosts.iter().any(|host| host.contains(&found.start()))
        });
        spans.extend(keys.map(|found| found.range()));
    }
    spans
}

fn looks_random(word: &str) -> bool {
    let count = |text: &str, kind: fn(&u8) -> bool| text.bytes().filter(kind).count();
    let is_mixed = |run: &str| {
        let (digits, capitals) =
            (count(run, u8::is_ascii_digit), count(run, u8::is_ascii_uppercase));
        (run.len() >= 12 && (2..run.len()).contains(&digits))
            || (run.len() >= 20 && (5..run.len()).contains(&capitals))
    };
    word.split(['-', '_']).any(is_mixed)
        || (word.len() >= 20 && count(word, u8::is_ascii_digit) >= 9)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(line: &str) -> String {
        let harmless = Harmless { words: 0, package: "s3bucket2server".into() };
        masked_words(&line.split('|').collect::<Vec<_>>(), &harmless).join("|")
    }

    #[test]
    fn passwords_and_keys_are_masked_wherever_a_readme_puts_them() {
        for line in [
            "postgresql://app:{}@db:5432/main",
            "--url=redis://:{}@cache",
            "app:{}@tcp(db:3306)/main",
            "--password|{}",
            "-p|{}",
            "-p{}",
            "-a|{}",
            "-u|admin:{}",
            "--config|{\n  \"apiKey\": \"{}\"\n}",
            "--figma-api-key={}",
            "serve --access-token {} --quiet",
            "Server=db;Password={};Database=main",
            r#"--config|{"apiKey": "{}", "depth": 2}"#,
            "--header|Authorization: {}",
            "https://a.example/mcp?profile=main&api_key={}",
        ] {
            for secret in ["hunter", "p@ss/wörd"] {
                assert_eq!(masked(&line.replace("{}", secret)), line.replace("{}", MASK));
            }
        }
        assert_eq!(masked("Server=db;Password=ab&cd;"), format!("Server=db;Password={MASK};"));
        for line in ["{}", "https://a.example/s/{}/mcp", "https://{}@a.example", "--id={}"] {
            for key in ["sk_live_4eC39HqLyjWDarjtT1", "3f2a9c1e-77b0-4d1e-9a55-0c6d2e8b1f47"] {
                assert_eq!(masked(&line.replace("{}", key)), line.replace("{}", MASK));
            }
        }
    }

    #[test]
    fn ordinary_arguments_are_left_alone() {
        for line in [
            "npx|-y|@modelcontextprotocol/server-filesystem@2026.8.31|/data/report2026q3final",
            "npx|-p|s3bucket2server|serve|-p|8080",
            "uvx|-p|3.12|mcp-server-time|--local-timezone=America/New_York",
            "--no-auth|--verbose",
            "https://a1b2c3d4e5f6g7.example:8443/mcp?transport=sse",
            "-e|const token = read();\nserve(token);",
        ] {
            assert_eq!(masked(line), line);
        }
    }
}
